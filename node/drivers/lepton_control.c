/* The Lepton's I2C port. */
#include "common/bytes.h"
#include "node/drivers/lepton.h"
#include "node/drivers/lepton_protocol.h"

#include <string.h>

#define START_LIMIT_US TK_SECONDS(8)
#define CORRECTION_LIMIT_US TK_SECONDS(3)
#define BOOT_POLL_US TK_MS(10)
#define BUSY_POLL_US 500

typedef struct {
    const tk_board *board;
    uint64_t deadline_us;
} control;

static bool write_words(const control *c, uint16_t address, const uint16_t *words, int count)
{
    uint8_t bytes[2 + 2 * TK_CCI_MOST_WORDS];
    tk_big_endian_put(bytes, 2, address);
    for (int i = 0; i < count; i++)
        tk_big_endian_put(bytes + 2 + 2 * i, 2, words[i]);
    return c->board->i2c_write(c->board->context, TK_CCI_ADDRESS, bytes, 2 + 2 * (size_t)count);
}

static bool read_words(const control *c, uint16_t address, uint16_t *words, int count)
{
    uint8_t bytes[2 * TK_CCI_MOST_WORDS];
    if (!write_words(c, address, NULL, 0) ||
        !c->board->i2c_read(c->board->context, TK_CCI_ADDRESS, bytes, 2 * (size_t)count))
        return false;
    for (int i = 0; i < count; i++)
        words[i] = tk_big_endian_get(bytes + 2 * i, 2);
    return true;
}

/* False once the time is up. */
static bool pause(const control *c, uint64_t us)
{
    tk_board_wait(c->board, us);
    return tk_board_now(c->board) < c->deadline_us;
}

static bool wait_until_idle(const control *c, uint16_t *status)
{
    for (;;) {
        bool booted = read_words(c, TK_CCI_STATUS, status, 1) && *status & TK_CCI_BOOTED;
        if (booted && !(*status & TK_CCI_BUSY))
            return true;
        if (!pause(c, booted ? BUSY_POLL_US : BOOT_POLL_US))
            return false;
    }
}

/* A command's low bits say whether the words are read (0) or written (1). */
static tk_lepton_result try_command(const control *c, uint16_t code, uint16_t *words, uint16_t count)
{
    bool gets = (code & 3) == 0, sets = (code & 3) == 1;
    uint16_t status;
    if (!wait_until_idle(c, &status) || (sets && !write_words(c, TK_CCI_DATA, words, count)) ||
        !write_words(c, TK_CCI_LENGTH, &count, 1) || !write_words(c, TK_CCI_COMMAND, &code, 1) ||
        !wait_until_idle(c, &status))
        return TK_LEPTON_SILENT;
    if (status >> 8)
        return TK_LEPTON_REFUSED;
    return !gets || read_words(c, TK_CCI_DATA, words, count) ? TK_LEPTON_OK : TK_LEPTON_SILENT;
}

/* A camera that is still starting may refuse what it will accept a moment later. */
static tk_lepton_result command(const control *c, uint16_t code, uint16_t *words, uint16_t count)
{
    tk_lepton_result result;
    do
        result = try_command(c, code, words, count);
    while (result != TK_LEPTON_OK && pause(c, BOOT_POLL_US));
    return result;
}

static tk_lepton_result wait_for_correction(const control *c)
{
    do {
        uint16_t status[2];
        tk_lepton_result result = command(c, TK_CCI_GET_FFC_STATUS, status, 2);
        if (result != TK_LEPTON_OK || status[0] == 0)
            return result;
    } while (pause(c, BOOT_POLL_US));
    return TK_LEPTON_CORRECTING;
}

static tk_lepton_result identify(const control *c, tk_lepton *lepton)
{
    static const struct {
        const char *number, *name;
        int width;
    } parts[] = {{"500-0659", "2.0", 80},  {"500-0763", "2.5", 80},   {"500-0726", "3.0", 160},
                 {"500-0771", "3.5", 160}, {"500-0758", "3.1R", 160}, {"500-1387", "UW", 160}};
    uint16_t words[TK_CCI_MOST_WORDS];
    tk_lepton_result result = command(c, TK_CCI_GET_PART_NUMBER, words, TK_CCI_MOST_WORDS);
    if (result != TK_LEPTON_OK)
        return result;
    char number[8];
    for (size_t i = 0; i < sizeof number; i++)
        number[i] = (char)(words[i / 2] >> i % 2 * 8);
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        if (memcmp(number, parts[i].number, sizeof number) == 0) {
            lepton->part = parts[i].name;
            lepton->width = parts[i].width;
            lepton->height = parts[i].width * 3 / 4;
            return TK_LEPTON_OK;
        }
    }
    return TK_LEPTON_UNKNOWN_PART;
}

/* A camera that refuses this still works, and its telemetry tells what its shutter does. */
static void stop_automatic_corrections(const control *c)
{
    uint16_t mode[TK_CCI_MOST_WORDS];
    if (try_command(c, TK_CCI_GET_FFC_MODE, mode, TK_CCI_MOST_WORDS) != TK_LEPTON_OK)
        return;
    mode[0] = mode[1] = 0;
    try_command(c, TK_CCI_SET_FFC_MODE, mode, TK_CCI_MOST_WORDS);
}

tk_lepton_result tk_lepton_start(tk_lepton *lepton, const tk_board *board, int64_t powered_us)
{
    static const struct {
        uint16_t code, value;
    } settings[] = {{TK_CCI_SET_TELEMETRY, 1}, {TK_CCI_SET_TELEMETRY_PLACE, 0}, {TK_CCI_SET_AGC, 0}};
    lepton->board = board;
    lepton->has_previous = lepton->corrected = false;
    lepton->corrections = 0;
    control c = {board, (uint64_t)powered_us + START_LIMIT_US};
    tk_board_set(board, TK_PIN_CAMERA_SELECT, true);
    tk_board_wait_until(board, (uint64_t)(powered_us + TK_CCI_QUIET_US));

    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        tk_lepton_result result = command(&c, settings[i].code, (uint16_t[]){settings[i].value, 0}, 2);
        if (result != TK_LEPTON_OK)
            return result;
    }
    /* The new format needs a resynchronisation, which runs while the camera gets ready. */
    lepton->idle_since_us = tk_board_now(board);
    stop_automatic_corrections(&c);
    tk_lepton_result result = identify(&c, lepton);
    return result == TK_LEPTON_OK ? wait_for_correction(&c) : result;
}

tk_lepton_result tk_lepton_correct(tk_lepton *lepton)
{
    control c = {lepton->board, tk_board_now(lepton->board) + CORRECTION_LIMIT_US};
    tk_lepton_result result = command(&c, TK_CCI_RUN_FFC, NULL, 0);
    lepton->corrections += result == TK_LEPTON_OK && !lepton->shutter_locked;
    return result == TK_LEPTON_OK ? wait_for_correction(&c) : result;
}

const char *tk_lepton_result_text(tk_lepton_result result)
{
    static const char *const texts[] = {
        [TK_LEPTON_OK] = "ok",
        [TK_LEPTON_SILENT] = "the camera does not answer on I2C, or has no supply",
        [TK_LEPTON_REFUSED] = "the camera refuses its settings",
        [TK_LEPTON_UNKNOWN_PART] = "the camera is not a Lepton 2.0, 2.5, 3.0, 3.1R, 3.5 or UW",
        [TK_LEPTON_NO_VIDEO] = "no whole frame arrives on SPI",
        [TK_LEPTON_FROZEN] = "the picture is frozen",
        [TK_LEPTON_BLANK] = "the picture is blank",
        [TK_LEPTON_CORRECTING] = "the flat-field correction does not end",
    };
    return texts[result];
}
