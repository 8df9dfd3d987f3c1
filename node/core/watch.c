#include "node/core/watch.h"

#include "common/cells.h"
#include "node/core/installer.h"

enum {
    HOUR_S = 3600,
    /* The least time between two looks: */
    REST_S = 5,
    BUSY_REST_S = 12, /* an elephant takes about that long to cross the PIR's reach */
    LOW_BATTERY_BUSY_REST_S = 25,
    ELEPHANT_REST_S = TK_MIN_HOLDOFF_S,
    FAILURE_REST_S = 15,
    MOST_FAILURE_DOUBLINGS = 4,
    LOOK_TRIES = 3,
    FAILED_LOOK_PERIOD_S = 600,
    CHECK_PATIENCE_S = 300, /* a check would delay an alert, so it waits this long for the PIR to rest */
    /* A PIR is busy beyond: */
    TRIGGER_BURST = 120,
    TRIGGER_PERIOD_S = 100,
    /* and is given the longer rest only beyond, which takes hours of a gale or a stuck PIR: */
    BUSY_BURST = 1000,
    BUSY_PERIOD_S = 20,
    /* Spares the flash: */
    FRAME_BURST = 16,
    FRAME_PERIOD_S = 1800,
    /* A picture costs three looks, so a site that keeps fooling the model gets coarser ones beyond: */
    PICTURE_BURST = 6,
    PICTURE_PERIOD_S = 3 * HOUR_S,
    COARSE_PICTURE_BYTES = 2 * TK_PICTURE_PACKET_BYTES,
    /* Doubtful looks may have the shutter at about one look in fifty of a busy day: */
    SHUTTER_BURST = 6,
    SHUTTER_PERIOD_S = 2 * HOUR_S,
    SHUTTER_MS = 1000,
    /* Elephants get used to one that sounds all night, and it empties the battery: */
    SIREN_BURST = 3,
    SIREN_PERIOD_S = 1800,
    /* As in a tk_look. Models are tested on uncorrected frames that reach 35; half a kelvin is a new case. */
    MOST_PATTERN = 50,
    HARMLESS_PATTERN = 10, /* twice the sensor's noise */
    LONGEST_CHECK_PERIOD_S = 24 * HOUR_S,
    FLAT_RECHECK_S = 1800,
    AIM_RECHECK_S = 2 * HOUR_S,
    FLAT_CHECKS_FOR_FAULT = 2,
    MOST_LEARNING_CHECKS = 4,
};

static tk_vision_link_result try_look(tk_node *node, tk_shutter_use shutter, tk_look *look)
{
    const tk_saved *saved = &node->state.saved;
    tk_line command = {0}, answer = {0};
    uint32_t identity;
    tk_vision_link_result result = tk_vision_link_open(&node->vision_link, true);
    if (result == TK_VISION_LINK_OK && (shutter == TK_SHUTTER_CHECK || !node->radio.reporter.model) &&
        (result = tk_vision_link_ask(&node->vision_link, "MODEL", &answer)) == TK_VISION_LINK_OK &&
        tk_text_number(answer.text, UINT32_MAX, &identity))
        node->radio.reporter.model = (uint16_t)identity;
    if (result == TK_VISION_LINK_OK && node->aim_is_new &&
        (result = tk_vision_link_ask(&node->vision_link, "AIMED", NULL)) == TK_VISION_LINK_OK) {
        node->aim_is_new = false;
        tk_state_condition(&node->state, TK_FAULT_MOVED, false);
    }
    if (result != TK_VISION_LINK_OK)
        return TK_VISION_LINK_UNREACHABLE;
    tk_line_add(&command, "ML %d %d %u %d", saved->frames, saved->threshold_permille,
                (unsigned)tk_state_now(&node->state), shutter);
    result = tk_vision_link_ask(&node->vision_link, command.text, &answer);
    return result == TK_VISION_LINK_OK && !tk_look_parse(answer.text, look) ? TK_VISION_LINK_UNREACHABLE
                                                                            : result;
}

/* The driver has already resynchronised; what is left is a power cycle, and then a fault. A camera that has
 * failed before gets one try, after longer rests, so that it cannot drain the battery. */
static bool look_or_fault(tk_node *node, tk_shutter_use shutter, tk_look *look)
{
    tk_watch *watch = &node->watch;
    tk_vision_link_result result = TK_VISION_LINK_OK;
    for (int tries = watch->failed_looks ? 1 : LOOK_TRIES; tries > 0; tries--) {
        result = try_look(node, shutter, look);
        if (result == TK_VISION_LINK_OK) {
            watch->failed_looks = 0;
            return true;
        }
        tk_vision_link_close(&node->vision_link);
        /* A jammed shutter must not blind the node. */
        if (shutter >= TK_SHUTTER_FIRST && tries == 2 && result == TK_VISION_LINK_REFUSED) {
            shutter = TK_SHUTTER_NEVER;
            tk_state_fault(&node->state, TK_FAULT_CAMERA);
        }
    }
    tk_state_fault(&node->state, result == TK_VISION_LINK_REFUSED ? TK_FAULT_CAMERA : TK_FAULT_PROCESSOR);
    tk_say(&node->radio.notices, "the look failed; try FLIR");
    watch->rest_until_s = tk_state_now(&node->state) + (FAILURE_REST_S << watch->failed_looks);
    watch->failed_looks += watch->failed_looks < MOST_FAILURE_DOUBLINGS;
    return false;
}

/* The camera is checked once in each status interval, so that a fault is known within two. */
static uint32_t next_check_s(const tk_node *node)
{
    const tk_watch *watch = &node->watch;
    uint32_t period_s = tk_earlier(node->state.saved.status_minutes * 60u, LONGEST_CHECK_PERIOD_S);
    uint32_t regular_s = watch->checked_s ? watch->checked_s + period_s : node->state.start_s;
    return watch->recheck_s ? tk_earlier(regular_s, watch->recheck_s) : regular_s;
}

static uint32_t next_own_look_s(const tk_node *node)
{
    const tk_visit *visit = &node->radio.visit;
    uint32_t next_s = tk_visit_next_look_s(visit), timer_s = node->state.saved.timer_minutes * 60u;
    if (node->walk_until_s) /* the view may still change, and somebody is there */
        return UINT32_MAX;
    next_s = tk_earlier(next_s, next_check_s(node));
    if (timer_s)
        next_s = tk_earlier(next_s, visit->looked_s + timer_s);
    /* An elephant may have set the PIR off, so a failed look is soon taken again. */
    if (node->watch.failed_looks)
        return visit->looked_s +
               (node->watch.failed_looks < MOST_FAILURE_DOUBLINGS ? 0 : FAILED_LOOK_PERIOD_S);
    return next_s;
}

static tk_shutter_use choose_shutter(const tk_node *node, bool triggered, uint32_t now_s)
{
    if (node->watch.failed_looks)
        return TK_SHUTTER_NEVER;
    uint32_t due_by_s = triggered ? tk_later(now_s, CHECK_PATIENCE_S) - CHECK_PATIENCE_S : now_s;
    bool view_in_doubt = tk_visit_awaits_last_look(&node->radio.visit, due_by_s) && !node->watch.recognised;
    if (!node->walk_until_s && (due_by_s >= next_check_s(node) || view_in_doubt))
        return TK_SHUTTER_CHECK;
    if (node->state.saved.conditions & TK_FAULT_SHUTTER)
        return TK_SHUTTER_FIRST;
    bool allowed = tk_bucket_allows(&node->watch.shutters, now_s, SHUTTER_BURST, SHUTTER_PERIOD_S);
    return allowed && node->watch.pattern > HARMLESS_PATTERN ? TK_SHUTTER_IN_DOUBT : TK_SHUTTER_NEVER;
}

static void take_check(tk_node *node, const tk_look *look, uint32_t now_s)
{
    tk_watch *watch = &node->watch;
    tk_state *state = &node->state;
    watch->checked_s = now_s;
    watch->recheck_s = 0;
    if (look->pattern > MOST_PATTERN)
        tk_state_condition(state, TK_FAULT_SHUTTER, true);
    else if (look->pattern && look->pattern <= MOST_PATTERN * 2 / 3)
        tk_state_condition(state, TK_FAULT_SHUTTER, false);

    watch->flat_checks = look->aim == TK_AIM_FLAT ? watch->flat_checks + (watch->flat_checks < UINT8_MAX) : 0;
    if (watch->flat_checks == 0 || watch->flat_checks >= FLAT_CHECKS_FOR_FAULT)
        tk_state_condition(state, TK_FAULT_COVERED, watch->flat_checks > 0);
    else
        watch->recheck_s = now_s + FLAT_RECHECK_S;

    if (look->aim == TK_AIM_SAME || look->aim == TK_AIM_MOVED)
        tk_state_condition(state, TK_FAULT_MOVED, look->aim == TK_AIM_MOVED);
    bool learning = look->aim == TK_AIM_LEARNING && watch->learning_checks < MOST_LEARNING_CHECKS;
    watch->learning_checks += learning;
    if (learning || look->aim == TK_AIM_STRANGE)
        watch->recheck_s = now_s + AIM_RECHECK_S;
}

static bool is_sighting(const tk_look *look)
{
    return look->seen == TK_SEEN_ELEPHANT || look->doubt;
}

/* A view that is hidden or not the installed one says nothing of where the elephants were. */
static bool could_see(const tk_look_report *report)
{
    int aim = report->look.aim;
    return !report->failed && (is_sighting(&report->look) ||
                               (aim != TK_AIM_FLAT && aim != TK_AIM_STRANGE && aim != TK_AIM_MOVED));
}

static void sound_siren(tk_node *node, uint32_t now_s)
{
    tk_watch *watch = &node->watch;
    if (node->state.saved.siren_s && !watch->siren_until_s &&
        tk_bucket_take(&watch->sirens, now_s, SIREN_BURST, SIREN_PERIOD_S)) {
        watch->siren_until_s = now_s + node->state.saved.siren_s;
        tk_board_set(node->parts.board, TK_PIN_SIREN, true);
    }
}

static void queue_alert(tk_node *node, tk_look_report *report, bool opens_visit, uint32_t now_s)
{
    const tk_queued_alert *alert = tk_alerts_add(&node->radio.alerts, &report->look, opens_visit, now_s);
    report->sequence = alert->sequence;
    report->visit = tk_queued_alert_visit(alert);
    report->sightings = alert->sightings;
    if (opens_visit) {
        node->radio.picture = (tk_picture_sender){report->visit, now_s};
        tk_radio_hurry(&node->radio);
    }
}

static void add_to_picture(void *context, tk_line *line)
{
    tk_picture_sender *picture = context;
    int size = tk_text_hex(line->text, picture->stream + picture->size, TK_PICTURE_MAX_BYTES - picture->size);
    picture->size += size > 0 ? size : 0;
}

/* Whatever part of it comes through is worth sending. The vision part refuses one that shows only people. */
static void fetch_picture(tk_node *node, uint32_t now_s)
{
    int bytes = node->state.saved.picture_bytes;
    if (bytes > COARSE_PICTURE_BYTES &&
        !tk_bucket_take(&node->watch.pictures, now_s, PICTURE_BURST, PICTURE_PERIOD_S))
        bytes = COARSE_PICTURE_BYTES;
    tk_line command = {0};
    const char *reason;
    tk_line_add(&command, "PICTURE %d", bytes);
    tk_vision_link_command(&node->vision_link, command.text,
                           &(tk_reply){&node->radio.picture, add_to_picture}, &reason);
}

static void store(tk_node *node, const tk_look_report *report, uint32_t now_s)
{
    tk_line command = {0};
    tk_line_add(&command, "STORE");
    if (report->sightings == 1)
        tk_line_add(&command, " ALERTING");
    else if (report->triggered &&
             tk_bucket_take(&node->watch.stored_frames, now_s, FRAME_BURST, FRAME_PERIOD_S))
        tk_line_add(&command, " LATEST");
    if (report->sightings && command.length > sizeof "STORE")
        tk_line_add(&command, " %d", report->visit);
    if (tk_vision_link_ask(&node->vision_link, command.text, NULL) == TK_VISION_LINK_REFUSED)
        tk_state_fault(&node->state, TK_FAULT_STORAGE);
}

static void rest_after(tk_node *node, const tk_look_report *report, uint32_t now_s)
{
    tk_watch *watch = &node->watch;
    uint32_t rest_s = report->triggered ? REST_S : 0;
    if (node->walk_until_s) {
        rest_s = 0;
    } else if (report->look.seen == TK_SEEN_ELEPHANT) {
        rest_s = ELEPHANT_REST_S;
    } else if (report->triggered &&
               !tk_bucket_take(&watch->triggers, now_s, TRIGGER_BURST, TRIGGER_PERIOD_S)) {
        tk_state_fault(&node->state, TK_FAULT_PIR);
        if (node->battery.low) {
            rest_s = LOW_BATTERY_BUSY_REST_S;
        } else if (!tk_bucket_take(&watch->busy_looks, now_s, BUSY_BURST, BUSY_PERIOD_S)) {
            watch->busy_looks.full_at_s = now_s + BUSY_BURST * BUSY_PERIOD_S; /* only a calm refills it */
            rest_s = BUSY_REST_S;
        }
    }
    watch->rest_until_s = now_s + rest_s;
}

static void take_result(tk_node *node, const tk_look_report *report, tk_shutter_use shutter, uint32_t now_s)
{
    const tk_look *look = &report->look;
    if (look->seen == TK_SEEN_ELEPHANT)
        sound_siren(node, now_s);
    if (report->triggered)
        tk_status_count(&node->state.saved, 0, look->seen == TK_SEEN_ELEPHANT, look->seen == TK_SEEN_PERSON);
    node->watch.recognised = look->aim == TK_AIM_RECOGNISED || look->aim == TK_AIM_SAME;
    if (node->watch.recognised) {
        node->watch.flat_checks = 0;
        tk_state_condition(&node->state, TK_FAULT_COVERED, false);
    }
    if (look->pattern)
        node->watch.pattern = look->pattern;
    if (shutter == TK_SHUTTER_CHECK)
        take_check(node, look, now_s);
    if (shutter == TK_SHUTTER_IN_DOUBT && look->shutters)
        tk_bucket_take(&node->watch.shutters, now_s, SHUTTER_BURST, SHUTTER_PERIOD_S);
    tk_battery_draw(&node->battery, TK_SHUTTER_UA, look->shutters * SHUTTER_MS);
    rest_after(node, report, now_s);
}

static void count_charge(tk_node *node)
{
    uint32_t chip_microamps =
        node->parts.vision ? TK_PROCESSOR_UA : TK_SECOND_CHIP_UA / 2; /* half in reset */
    tk_battery_draw(&node->battery, TK_CAMERA_UA + chip_microamps,
                    (uint32_t)(node->vision_link.on_us / 1000));
    node->vision_link.on_us %= 1000;
}

static void look(tk_node *node, bool triggered)
{
    tk_look_report report = {triggered};
    tk_shutter_use shutter = choose_shutter(node, triggered, tk_state_now(&node->state));
    report.failed = !look_or_fault(node, shutter, &report.look);
    if (node->parts.vision)
        tk_vision_link_close(&node->vision_link);
    uint32_t now_s = tk_state_now(&node->state);
    node->radio.reporter.sees = !report.failed;
    if (!report.failed)
        take_result(node, &report, shutter, now_s);
    tk_sighting sighting =
        tk_visit_add(&node->radio.visit, could_see(&report) ? &report.look : NULL, triggered,
                     shutter == TK_SHUTTER_CHECK || node->watch.recognised, now_s);
    if (sighting != TK_SIGHTING_NONE)
        queue_alert(node, &report, sighting == TK_SIGHTING_OPENS, now_s);
    if (node->parts.observe)
        node->parts.observe(node->parts.board->context, &report);

    /* The alert goes first, and the slow work while it is on the air. */
    tk_radio_serve_urgent(&node->radio);
    if (node->state.changed)
        tk_state_save(&node->state);
    if (node->walk_until_s && !report.failed)
        tk_installer_add_to_walk(node);
    if (!report.failed)
        store(node, &report, now_s);
    if (sighting == TK_SIGHTING_OPENS && node->state.saved.picture_bytes)
        fetch_picture(node, now_s);
    tk_vision_link_close(&node->vision_link);
    count_charge(node);
    if (node->walk_until_s && !report.failed)
        tk_installer_show_look(node, &report.look);
}

static bool has_motion(const tk_node *node)
{
    return node->watch.motion || tk_board_get(node->parts.board, TK_PIN_PIR);
}

bool tk_watch_serve(tk_node *node)
{
    const tk_board *board = node->parts.board;
    tk_watch *watch = &node->watch;
    uint32_t now_s = tk_state_now(&node->state);
    if (watch->siren_until_s && now_s >= watch->siren_until_s) {
        tk_board_set(board, TK_PIN_SIREN, false);
        watch->siren_until_s = 0;
    }
    /* A pulse during a look or a rest is looked at afterwards, and so is a PIR that is still high. */
    watch->motion |= board->take_pulse(board->context, TK_PIN_PIR);
    bool triggered = has_motion(node);
    if (now_s < watch->rest_until_s || !(triggered || now_s >= next_own_look_s(node)))
        return false;
    watch->motion = false;
    tk_status_count(&node->state.saved, triggered, 0, 0);
    tk_battery_check(&node->battery);
    if (node->battery.flat) {
        watch->rest_until_s = now_s + HOUR_S;
        node->radio.reporter.sees = false;
        tk_visit_add(&node->radio.visit, NULL, triggered, false, now_s);
    } else {
        look(node, triggered);
    }
    return true;
}

uint32_t tk_watch_wake_time(const tk_node *node)
{
    const tk_watch *watch = &node->watch;
    uint32_t look_s = tk_later(watch->rest_until_s, has_motion(node) ? 0 : next_own_look_s(node));
    return watch->siren_until_s ? tk_earlier(look_s, watch->siren_until_s) : look_s;
}
