#include "node/core/selftest_vision.h"

#include "node/core/findings.h"
#include "node/core/vision.h"

#include <stdlib.h>

enum {
    WATCH_MS = 5500,       /* FLIR advises waiting 5 s for the camera's own first correction */
    SLOWEST_PERCENT = 200, /* of the modelled cycles; boards have taken 99 to 135 */
};

static int ms_since(const tk_vision *vision, int64_t us)
{
    return (int)(((int64_t)tk_board_now(vision->board) - us) / 1000);
}

static bool camera_works(const tk_vision *vision, tk_lepton_result result, const tk_reply *reply)
{
    tk_pins suspects = 0;
    if (result == TK_LEPTON_SILENT)
        suspects = TK_PINS(CAMERA_POWER) | TK_PINS(CAMERA_SDA) | TK_PINS(CAMERA_SCL);
    else if (result == TK_LEPTON_NO_VIDEO)
        suspects = TK_PINS(CAMERA_SELECT) | TK_PINS(CAMERA_SCK) | TK_PINS(CAMERA_MISO);
    if (result != TK_LEPTON_OK)
        tk_report_failure(vision->board, reply, "camera", tk_lepton_result_text(result), suspects);
    return result == TK_LEPTON_OK;
}

/* The mean step from a pixel to its right-hand neighbour, which a correction makes smaller. */
static int roughness(const tk_lepton *lepton)
{
    int sum = 0;
    for (int y = 0; y < lepton->height; y++)
        for (int x = 1; x < lepton->width; x++)
            sum += abs(lepton->pixels[y * lepton->width + x] - lepton->pixels[y * lepton->width + x - 1]);
    return sum / (lepton->height * (lepton->width - 1));
}

static void test_shutter(tk_vision *vision, const tk_reply *reply)
{
    tk_lepton *lepton = &vision->lepton;
    bool at_start = lepton->corrections;
    int before = roughness(lepton);
    while (!lepton->corrections && ms_since(vision, vision->camera_powered_us) < WATCH_MS)
        if (!camera_works(vision, tk_lepton_capture(lepton), reply))
            return;
    if (at_start)
        tk_say(reply, "NOTE shutter: the camera closed it by itself before the first frame; that is the "
                      "battery's worst case");
    else if (lepton->corrections)
        tk_say(reply, "NOTE shutter: the camera closed it by itself, within %d ms of its start",
               ms_since(vision, vision->camera_powered_us));
    else
        tk_say(reply, "NOTE shutter: the camera left it open for its first %d ms, as asked", WATCH_MS);
    if (lepton->shutter_locked) {
        tk_say(reply, "NOTE shutter: it is locked at this temperature, and was not tried");
        return;
    }
    int64_t asked_us = (int64_t)tk_board_now(vision->board);
    tk_lepton_result result = tk_lepton_correct(lepton);
    int took_ms = ms_since(vision, asked_us);
    if (result != TK_LEPTON_OK || tk_lepton_capture(lepton) != TK_LEPTON_OK || !lepton->corrected)
        tk_say(reply, "FAIL shutter: no corrected frame follows it; the camera's supply must give 500 mA");
    else
        tk_say(reply,
               "PASS shutter: a correction took %d ms; neighbouring pixels differed by %d hundredths of a "
               "kelvin before it and %d after",
               took_ms, before, roughness(lepton));
}

static void test_camera(tk_vision *vision, const tk_reply *reply)
{
    const tk_lepton *lepton = &vision->lepton;
    if (!camera_works(vision, tk_vision_capture(vision), reply))
        return;
    tk_say(reply, "PASS camera: Lepton %s, %dx%d, first frame %d ms after its start, sensor at %d C",
           lepton->part, lepton->width, lepton->height, ms_since(vision, vision->camera_powered_us),
           (lepton->sensor_centikelvin - 27315) / 100);
    test_shutter(vision, reply);
}

static void test_model(const tk_vision *vision, const tk_reply *reply)
{
    const tk_board *board = vision->board;
    const tk_node_model *model = vision->model;
    if (!board->count_cycles || !model->run)
        return;
    int64_t start_us = (int64_t)tk_board_now(board);
    uint32_t cycles = board->count_cycles(board->context, model->run, model->context);
    if (!cycles) {
        tk_say(reply, "NOTE model: it ran in %d ms, but the core's cycle counter stands still",
               ms_since(vision, start_us));
        return;
    }
    unsigned percent =
        model->modelled_cycles ? (unsigned)((cycles * 200ull / model->modelled_cycles + 1) / 2) : 0;
    tk_say(reply, "%s model: %u ran in %d ms and %u cycles, %u per cent of the %u modelled",
           percent <= SLOWEST_PERCENT ? "PASS" : "FAIL", (unsigned)model->identity,
           ms_since(vision, start_us), (unsigned)cycles, percent, (unsigned)model->modelled_cycles);
}

const char *tk_selftest_vision(void *self, char *const *arguments, const tk_reply *reply)
{
    (void)arguments;
    test_camera(self, reply);
    test_model(self, reply);
    return NULL;
}
