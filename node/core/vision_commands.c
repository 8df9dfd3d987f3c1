#include "common/thumbnail.h"
#include "node/core/selftest_vision.h"
#include "node/core/vision.h"
#include "node/drivers/lepton_protocol.h"

#include <math.h>

#define PICTURE_FORMAT 0x544b5001u /* "TKP", version 1 */
_Static_assert(sizeof(tk_picture) == 4816, "a new layout needs a new version, and code to read the old");

enum { SHELVES = 2 };
static const struct {
    const char *name;
    tk_area_name area;
} shelves[SHELVES] = {{"latest", TK_AREA_LATEST}, {"alerting", TK_AREA_ALERTING}};

static const char flash_fails[] = "the flash does not keep what is written";
static const char no_such_shelf[] = "the shelves are LATEST and ALERTING";

static void mount(const tk_vision *vision, int shelf, tk_ring *ring)
{
    tk_ring_mount(ring, vision->board, shelves[shelf].area, PICTURE_FORMAT, sizeof(tk_picture));
}

static bool mount_shelf(const tk_vision *vision, const char *name, tk_ring *ring)
{
    for (int i = 0; i < SHELVES; i++) {
        if (tk_text_same(name, shelves[i].name)) {
            mount(vision, i, ring);
            return true;
        }
    }
    return false;
}

static const char *blink(void *self, char *const *arguments, const tk_reply *reply)
{
    (void)arguments, (void)reply;
    tk_board_blink(((tk_vision *)self)->board, 3);
    return NULL;
}

static const char *flir(void *self, char *const *arguments, const tk_reply *reply)
{
    tk_vision *vision = self;
    if (arguments[0] && !tk_text_same(arguments[0], "FFC"))
        return "the only argument is FFC";
    tk_lepton_result result = tk_vision_capture(vision);
    if (arguments[0] && result == TK_LEPTON_OK &&
        (result = tk_lepton_correct(&vision->lepton)) == TK_LEPTON_OK)
        result = tk_vision_capture(vision);
    if (result != TK_LEPTON_OK)
        return tk_lepton_result_text(result);
    tk_say(reply, "%dx%d coldest %d hottest %d", vision->lepton.width, vision->lepton.height,
           vision->lepton.coldest, vision->lepton.hottest);
    return NULL;
}

static const char *ml(void *self, char *const *arguments, const tk_reply *reply)
{
    tk_vision *vision = self;
    uint32_t frames = TK_MAX_FRAMES, permille = 0, clock_s = 0, shutter = TK_SHUTTER_IN_DOUBT;
    if (arguments[0] && (!tk_text_number(arguments[0], TK_MAX_FRAMES, &frames) || !frames))
        return "frames go from 1 to 5";
    if (arguments[1] && !tk_text_number(arguments[1], TK_MAX_THRESHOLD, &permille))
        return "the threshold goes from 0 to 996";
    if (arguments[2] && !tk_text_number(arguments[2], UINT32_MAX, &clock_s))
        return "the clock is a number of seconds";
    if (arguments[3] && !tk_text_number(arguments[3], TK_SHUTTER_USE_COUNT - 1, &shutter))
        return "the shutter is 0 never, 1 in doubt, 2 first or 3 a check";
    tk_lepton_result result =
        tk_vision_look(vision, &(tk_look_request){(int)frames, (float)permille / 1000, clock_s, shutter});
    if (result != TK_LEPTON_OK)
        return tk_lepton_result_text(result);
    tk_line line = {0};
    tk_look_format(&vision->look, &line);
    reply->line(reply->context, &line);
    return NULL;
}

static const char *model(void *self, char *const *arguments, const tk_reply *reply)
{
    (void)arguments;
    tk_say(reply, "%u", (unsigned)((tk_vision *)self)->model->identity);
    return NULL;
}

static const char *warm(void *self, char *const *arguments, const tk_reply *reply)
{
    (void)arguments, (void)reply;
    tk_vision *vision = self;
    tk_vision_camera_powered(vision, (int64_t)tk_board_now(vision->board) - TK_CCI_QUIET_US);
    return NULL;
}

static const char *store(void *self, char *const *arguments, const tk_reply *reply)
{
    (void)reply;
    tk_vision *vision = self;
    bool saved = tk_scenery_save(&vision->scenery);
    if (arguments[0]) {
        tk_ring ring;
        if (!mount_shelf(vision, arguments[0], &ring))
            return no_such_shelf;
        if (!vision->has_look)
            return "there is no frame; run ML first";
        uint32_t visit = 0;
        if (arguments[1] && !tk_text_number(arguments[1], UINT16_MAX, &visit))
            return "expected a visit's number";
        tk_picture *picture = &vision->picture;
        picture->seen = vision->look.seen;
        picture->label = vision->look.label;
        picture->confidence = vision->look.confidence;
        picture->votes = vision->look.votes;
        picture->frames = vision->look.frames;
        picture->has_visit = arguments[1] != NULL;
        picture->visit = (uint16_t)visit;
        saved &= tk_ring_append(&ring, tk_vision_picture(vision));
    }
    return saved ? NULL : flash_fails;
}

static const char *aimed(void *self, char *const *arguments, const tk_reply *reply)
{
    (void)arguments, (void)reply;
    tk_scenery *scenery = &((tk_vision *)self)->scenery;
    tk_aim_allow_change(&tk_scenery_surroundings(scenery)->aim);
    scenery->changed = true;
    return NULL;
}

static float view_degrees(const tk_vision *vision)
{
    return vision->lepton.width > TK_PICTURE_WIDTH ? TK_LEPTON_3_VIEW_DEGREES : TK_LEPTON_2_VIEW_DEGREES;
}

static void tell_mount(const tk_vision *vision, const tk_aim *aim, const tk_reply *reply)
{
    if (aim->ground.metres <= 0) {
        tk_say(reply, "not calibrated, so size is not judged");
        return;
    }
    tk_mount mount = tk_ground_mount(&aim->ground, view_degrees(vision));
    tk_say(reply, "calibrated: %d cm high, %d degrees down%s", (int)lroundf(mount.height_m * 100),
           (int)lroundf(mount.tilt_degrees),
           aim->misses ? ", but the view has changed, so size is not judged" : "");
}

static const char *mount_camera(void *self, char *const *arguments, const tk_reply *reply)
{
    enum { LOWEST_CM = 50, HIGHEST_CM = 1500, STEEPEST_DEGREES = 45 };
    tk_vision *vision = self;
    uint32_t height_cm = 0, degrees = 0;
    bool upwards = arguments[0] && arguments[1] && arguments[1][0] == '-';
    if (arguments[0] && !tk_text_same(arguments[0], "OFF") &&
        (!tk_text_number(arguments[0], HIGHEST_CM, &height_cm) || height_cm < LOWEST_CM || !arguments[1] ||
         !tk_text_number(arguments[1] + upwards, STEEPEST_DEGREES, &degrees)))
        return "give the lens's height from 50 to 1500 cm and its tilt from -45 to 45 degrees down, or OFF";
    tk_lepton_result result = tk_vision_capture(vision); /* which tells the camera's field of view */
    if (result != TK_LEPTON_OK)
        return tk_lepton_result_text(result);
    tk_aim *aim = &tk_scenery_surroundings(&vision->scenery)->aim;
    if (arguments[0]) {
        float tilt_degrees = upwards ? -(float)degrees : (float)degrees;
        tk_aim_calibrate(aim, tk_ground_from_mount((tk_mount){(float)height_cm / 100, tilt_degrees},
                                                   view_degrees(vision)));
        vision->scenery.changed = true;
        tk_sketch sketch;
        tk_sketch_make(&sketch, vision->lepton.pixels, vision->lepton.width);
        tk_scenery_accept(&vision->scenery, &sketch);
    }
    tell_mount(vision, aim, reply);
    return tk_scenery_save(&vision->scenery) ? NULL : flash_fails;
}

static const char *walked(void *self, char *const *arguments, const tk_reply *reply)
{
    const float person_metres = 1.7f; /* a taller guess is the safer: everything then measures larger */
    tk_vision *vision = self;
    tk_aim *aim = &tk_scenery_surroundings(&vision->scenery)->aim;
    const tk_box *person = tk_vision_lone_person(vision);
    tk_ground ground;
    if (arguments[0])
        aim->walk = (tk_walk){0};
    bool added = person && tk_walk_add(&aim->walk, person);
    vision->scenery.changed |= added || arguments[0];
    if (added && tk_ground_from_walk(&aim->walk, person_metres, &ground)) {
        tk_aim_calibrate(aim, ground);
        tell_mount(vision, aim, reply);
    }
    return NULL;
}

/* The stream that goes by radio, in lines of hex. */
static const char *picture_stream(void *self, char *const *arguments, const tk_reply *reply)
{
    enum { LEAST_BYTES = 16, LINE_BYTES = 64 };
    tk_vision *vision = self;
    uint32_t most;
    if (!tk_text_number(arguments[0], TK_PICTURE_MAX_BYTES, &most) || most < LEAST_BYTES)
        return "a picture has 16 to 336 bytes";
    if (!vision->has_look)
        return "there is no frame; run ML first";
    if (vision->look.seen != TK_SEEN_ELEPHANT && (!vision->look.doubt || vision->look.people))
        return "it may show only people";
    const tk_picture *picture = tk_vision_picture(vision);
    /* The raw frame is no longer needed, and lends the coder its memory. */
    _Static_assert(sizeof(tk_thumbnail_work) <= sizeof vision->lepton.pixels, "the coder must fit");
    uint8_t stream[TK_PICTURE_MAX_BYTES];
    size_t size = tk_picture_boxes_encode(&vision->boxes, stream);
    size += tk_thumbnail_encode((tk_thumbnail_work *)vision->lepton.pixels, &picture->pixels[0][0],
                                stream + size, most - size);
    for (size_t at = 0; at < size; at += LINE_BYTES) {
        tk_line line = {0};
        tk_line_add_hex(&line, stream + at, size - at < LINE_BYTES ? size - at : LINE_BYTES);
        reply->line(reply->context, &line);
    }
    return NULL;
}

static const char *frames(void *self, char *const *arguments, const tk_reply *reply)
{
    (void)arguments;
    for (int shelf = 0; shelf < SHELVES; shelf++) {
        tk_ring ring;
        mount(self, shelf, &ring);
        for (int32_t slot = 0; slot < (int32_t)ring.slots; slot++) {
            uint32_t number;
            const tk_picture *picture = tk_ring_record(&ring, slot, &number);
            if (!picture || picture->seen >= TK_SEEN_COUNT)
                continue;
            tk_line line = {0};
            tk_line_add(&line, "frame %s %u clock %u coldest %d hottest %d ", shelves[shelf].name,
                        (unsigned)number, (unsigned)picture->clock_s, picture->coldest, picture->hottest);
            tk_look_format(&(tk_look){picture->seen, picture->label, picture->confidence, picture->votes,
                                      picture->frames},
                           &line);
            if (picture->has_visit)
                tk_line_add(&line, " visit %d", picture->visit);
            reply->line(reply->context, &line);
        }
    }
    return NULL;
}

static void print_rows(const tk_picture *picture, const tk_reply *reply)
{
    for (int row = 0; row < TK_PICTURE_HEIGHT; row++) {
        tk_line line = {0};
        tk_line_add(&line, "row %d ", row);
        tk_line_add_hex(&line, picture->pixels[row], TK_PICTURE_WIDTH);
        reply->line(reply->context, &line);
    }
}

static const char *view(void *self, char *const *arguments, const tk_reply *reply)
{
    (void)arguments;
    tk_lepton_result result = tk_vision_capture(self);
    if (result != TK_LEPTON_OK)
        return tk_lepton_result_text(result);
    print_rows(tk_vision_picture(self), reply);
    return NULL;
}

static const char *frame(void *self, char *const *arguments, const tk_reply *reply)
{
    tk_ring ring;
    uint32_t wanted, number;
    if (!mount_shelf(self, arguments[0], &ring))
        return no_such_shelf;
    if (!tk_text_number(arguments[1], UINT32_MAX, &wanted))
        return "expected a frame's number";
    for (int32_t slot = 0; slot < (int32_t)ring.slots; slot++) {
        const tk_picture *picture = tk_ring_record(&ring, slot, &number);
        if (!picture || number != wanted)
            continue;
        print_rows(picture, reply);
        return NULL;
    }
    return "no such frame";
}

static const char *help(void *self, char *const *arguments, const tk_reply *reply)
{
    (void)self, (void)arguments;
    tk_shell_help(tk_vision_commands, reply);
    return NULL;
}

const tk_shell_command tk_vision_commands[] = {
    {"BLINK", "", "flash the LED", 0, 0, blink},
    {"FLIR", "[FFC]", "take a frame, after closing the shutter if asked", 0, 1, flir},
    {"ML", "[frames [threshold [clock [shutter]]]]", "classify what is in view", 0, 4, ml},
    {"MOUNT", "[cm degrees|OFF]", "tell the camera's height and tilt, or show them", 0, 2, mount_camera},
    {"MODEL", "", "the model's identity", 0, 0, model},
    {"FRAMES", "", "list the frames in flash", 0, 0, frames},
    {"FRAME", "LATEST|ALERTING number", "print one, in hex", 2, 2, frame},
    {"VIEW", "", "print what the camera sees now, in hex", 0, 0, view},
    {"SELFTEST", "", NULL, 0, 1, tk_selftest_vision},
    {"HELP", "", NULL, 0, 0, help},
    /* From the first chip: the camera has had its quiet time; the last look was of a walk test; that test is
     * over; code the last look's picture; and write what that look left to flash. */
    {"WARM", "", NULL, 0, 0, warm},
    {"WALKED", "[FIRST]", NULL, 0, 1, walked},
    {"AIMED", "", NULL, 0, 0, aimed},
    {"PICTURE", "bytes", NULL, 1, 1, picture_stream},
    {"STORE", "[LATEST|ALERTING [visit]]", NULL, 0, 2, store},
    {0},
};

const char *tk_vision_run(void *self, char *text, const tk_reply *reply)
{
    return tk_shell_run(tk_vision_commands, self, text, reply);
}
