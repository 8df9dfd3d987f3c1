#include "node/core/node.h"

enum {
    CONSOLE_S = 300,
    WALK_S = 600,
    CHORES_S = 3600,
    CHECK_S = 24 * 3600,
    /* After an elephant, so that a view which stays is known for scenery before the next trigger. */
    SCENERY_CHECK_S = TK_SCENERY_AGE_S + 600,
    SCENERY_CHECKS = 2,
    REST_S = 5,
    ELEPHANT_REST_S = TK_MIN_HOLDOFF_S,
    FAILURE_REST_S = 15,
    MOST_FAILURE_DOUBLINGS = 7,
    LOOK_TRIES = 3,
    LOOK_BURST = 120,
    LOOK_PERIOD_S = 100,
    FRAME_BURST = 16, /* spares the flash */
    FRAME_PERIOD_S = 1800,
    /* Of a lithium-ion cell at rest. Below the second, the camera's load could reset the node. */
    BATTERY_LOW_MV = 3450,
    BATTERY_FLAT_MV = 3250,
    BATTERY_UNWIRED_MV = 2500, /* no cell that runs the node reads less, so the divider is at fault */
};

static bool take_ration(tk_ration *ration, uint32_t now_s, uint32_t burst, uint32_t period_s)
{
    uint32_t full_at_s = (ration->full_at_s > now_s ? ration->full_at_s : now_s) + period_s;
    if (full_at_s - now_s > burst * period_s)
        return false;
    ration->full_at_s = full_at_s;
    return true;
}

static void keep_console_open(tk_node *node)
{
    if (!node->console_until_s)
        node->parts.board->serial_open(node->parts.board->context, TK_SERIAL_CONSOLE, true);
    node->console_until_s = tk_state_now(&node->state) + CONSOLE_S;
}

static void notify(void *context, tk_line *line)
{
    tk_node *node = context;
    if (node->console_until_s) {
        tk_reply notices = tk_terminal_notices(&node->console);
        notices.line(notices.context, line);
    }
}

void tk_node_start(tk_node *node, const tk_node_parts *parts)
{
    const tk_board *board = parts->board;
    *node = (tk_node){.parts = *parts,
                      .vision_link = {board, parts->vision},
                      .console = {board, TK_SERIAL_CONSOLE, tk_node_run_command, node}};
    tk_state_load(&node->state, board);
    tk_radio_init(&node->radio, &node->state, parts->modem, (tk_reply){node, notify});
    keep_console_open(node);
    const tk_lorawan_settings *network = &node->state.saved.network;
    tk_say(&node->radio.notices, "Tusker node. %s",
           network->has_keys && network->has_region ? "Type HELP." : "It needs KEYS and REGION; type HELP.");
}

void tk_node_start_walk_test(tk_node *node)
{
    node->walk_until_s = tk_state_now(&node->state) + WALK_S;
    node->rest_until_s = 0;
}

void tk_node_start_link_test(tk_node *node)
{
    node->radio.link_test_due = true;
    tk_radio_hurry(&node->radio);
}

static void check_battery(tk_node *node)
{
    uint16_t millivolts = node->parts.board->battery_mv(node->parts.board->context);
    node->battery_flat = millivolts < BATTERY_FLAT_MV && millivolts > BATTERY_UNWIRED_MV;
    if (millivolts < BATTERY_LOW_MV)
        tk_state_fault(&node->state, TK_FAULT_BATTERY);
    if (node->battery_flat)
        tk_state_fault(&node->state, TK_FAULT_CAMERA);
}

static tk_vision_link_result try_look(tk_node *node, tk_look *look, bool asks_model)
{
    const tk_saved *saved = &node->state.saved;
    tk_line command = {0}, answer = {0};
    uint32_t identity;
    tk_vision_link_result result = tk_vision_link_open(&node->vision_link, true);
    if (result == TK_VISION_LINK_OK && asks_model &&
        (result = tk_vision_link_ask(&node->vision_link, "MODEL", &answer)) == TK_VISION_LINK_OK &&
        tk_text_number(answer.text, UINT32_MAX, &identity))
        node->radio.reporter.model = (uint16_t)identity;
    if (result != TK_VISION_LINK_OK)
        return TK_VISION_LINK_UNREACHABLE;
    tk_line_add(&command, "ML %d %d %u", saved->frames, saved->threshold_permille,
                (unsigned)tk_state_now(&node->state));
    result = tk_vision_link_ask(&node->vision_link, command.text, &answer);
    return result == TK_VISION_LINK_OK && !tk_look_parse(answer.text, look) ? TK_VISION_LINK_UNREACHABLE
                                                                            : result;
}

/* The driver has already resynchronised; what is left is a power cycle, and then a fault. A camera that has
 * failed before gets one try, after ever longer rests, so that it cannot drain the battery. */
static bool look_or_fault(tk_node *node, tk_look *look, bool triggered)
{
    tk_vision_link_result result = TK_VISION_LINK_OK;
    for (int tries = node->failed_looks ? 1 : LOOK_TRIES; tries > 0; tries--) {
        result = try_look(node, look, !triggered || !node->radio.reporter.model);
        if (result == TK_VISION_LINK_OK) {
            node->failed_looks = 0;
            return true;
        }
        tk_vision_link_close(&node->vision_link);
    }
    tk_state_fault(&node->state, result == TK_VISION_LINK_REFUSED ? TK_FAULT_CAMERA : TK_FAULT_PROCESSOR);
    tk_say(&node->radio.notices, "the look failed; try FLIR");
    node->rest_until_s = tk_state_now(&node->state) + (FAILURE_REST_S << node->failed_looks);
    node->failed_looks += node->failed_looks < MOST_FAILURE_DOUBLINGS;
    return false;
}

/* True if the sighting opens a visit. */
static bool raise_alert(tk_node *node, tk_look_report *report, uint32_t now_s)
{
    tk_saved *saved = &node->state.saved;

    node->looks.full_at_s -=
        node->looks.full_at_s > LOOK_PERIOD_S ? LOOK_PERIOD_S : 0; /* the PIR was right */
    node->rest_until_s = now_s + (node->walk_until_s ? 0 : ELEPHANT_REST_S);
    bool opens = tk_alerts_add(&node->radio.alerts, &report->look, now_s);
    report->sequence = saved->queue[saved->queued - 1].sequence;
    report->sightings = node->radio.alerts.sightings;
    if (opens)
        tk_radio_hurry(&node->radio);
    return opens;
}

static void plan_check(tk_node *node, const tk_look_report *report, uint32_t now_s)
{
    bool elephant = !report->failed && report->look.seen == TK_SEEN_ELEPHANT;
    if (report->triggered && !elephant && node->checks_left)
        return;
    node->checks_left = !elephant            ? 0
                        : report->triggered  ? SCENERY_CHECKS
                        : !node->checks_left ? 1
                                             : node->checks_left - 1;
    node->check_s = now_s + (node->checks_left ? SCENERY_CHECK_S
                             : report->failed  ? CHORES_S << node->failed_looks / 2
                                               : CHECK_S);
}

static void store(tk_node *node, const tk_look_report *report, bool opens_visit, uint32_t now_s)
{
    const char *command = "STORE";
    if (opens_visit)
        command = "STORE ALERTING";
    else if (report->triggered && take_ration(&node->stored_frames, now_s, FRAME_BURST, FRAME_PERIOD_S))
        command = "STORE LATEST";
    if (tk_vision_link_ask(&node->vision_link, command, NULL) == TK_VISION_LINK_REFUSED)
        tk_state_fault(&node->state, TK_FAULT_STORAGE);
}

static void show_walker(tk_node *node, const tk_look *look)
{
    tk_line line = {0};
    tk_look_format(look, &line);
    keep_console_open(node);
    notify(node, &line);
    tk_board_blink(node->parts.board, look->seen == TK_SEEN_PERSON ? 3 : 0);
}

static void look(tk_node *node, bool triggered)
{
    tk_look_report report = {triggered};
    report.failed = !look_or_fault(node, &report.look, triggered);
    if (node->parts.vision)
        tk_vision_link_close(&node->vision_link);
    uint32_t now_s = tk_state_now(&node->state);
    bool opens_visit = false;
    if (triggered && !report.failed) {
        node->rest_until_s = now_s + (node->walk_until_s ? 0 : REST_S);
        tk_status_count(&node->state.saved, 0, report.look.seen == TK_SEEN_ELEPHANT,
                        report.look.seen == TK_SEEN_PERSON);
        opens_visit = report.look.seen == TK_SEEN_ELEPHANT && raise_alert(node, &report, now_s);
    }
    if (node->parts.observe)
        node->parts.observe(node->parts.board->context, &report);
    tk_radio_serve_urgent(&node->radio);
    if (node->state.changed)
        tk_state_save(&node->state);
    if (!report.failed)
        store(node, &report, opens_visit, now_s);
    tk_vision_link_close(&node->vision_link);
    plan_check(node, &report, now_s);
    if (node->walk_until_s && !report.failed)
        show_walker(node, &report.look);
}

/* True if it looked. */
static bool watch(tk_node *node)
{
    const tk_board *board = node->parts.board;
    uint32_t now_s = tk_state_now(&node->state);
    node->motion |= board->take_pulse(board->context, TK_PIN_PIR);
    bool triggered = node->motion || tk_board_get(board, TK_PIN_PIR);
    if (now_s < node->rest_until_s || !(triggered || now_s >= node->check_s))
        return false;
    check_battery(node);
    if (triggered && !node->walk_until_s && !take_ration(&node->looks, now_s, LOOK_BURST, LOOK_PERIOD_S)) {
        tk_state_fault(&node->state, TK_FAULT_PIR);
        node->rest_until_s = node->looks.full_at_s - (LOOK_BURST - 1) * LOOK_PERIOD_S;
        return false;
    }
    tk_status_count(&node->state.saved, triggered, 0, 0);
    if (node->battery_flat)
        node->rest_until_s = now_s + CHORES_S;
    else
        look(node, triggered);
    /* The look covers the pulses during it. A PIR that is still high after the rest triggers again. */
    node->motion = false;
    if (triggered)
        board->take_pulse(board->context, TK_PIN_PIR);
    return true;
}

/* True if there may be more to read. */
static bool serve_installer(tk_node *node)
{
    const tk_board *board = node->parts.board;
    uint32_t now_s = tk_state_now(&node->state);
    if (board->take_pulse(board->context, TK_PIN_BUTTON)) {
        keep_console_open(node);
        if (!node->walk_until_s) { /* a bouncing button asks for one test */
            tk_node_start_walk_test(node);
            tk_node_start_link_test(node);
        }
    }
    if (node->walk_until_s) {
        node->walk_until_s = now_s < node->walk_until_s ? node->walk_until_s : 0;
        tk_board_set(board, TK_PIN_LED, node->walk_until_s && tk_board_get(board, TK_PIN_PIR));
    }
    if (!node->console_until_s)
        return false;
    if (tk_terminal_serve(&node->console)) {
        keep_console_open(node);
        return true;
    }
    if (now_s >= node->console_until_s) {
        board->serial_open(board->context, TK_SERIAL_CONSOLE, false);
        node->console_until_s = 0;
    }
    return false;
}

static void sleep(tk_node *node)
{
    const tk_board *board = node->parts.board;
    uint32_t now_s = tk_state_now(&node->state), wake_s = tk_radio_wake_time(&node->radio);
    if (node->motion || tk_board_get(board, TK_PIN_PIR))
        wake_s = node->rest_until_s < wake_s ? node->rest_until_s : wake_s;
    if (wake_s <= now_s)
        return;
    wake_s = wake_s - now_s < TK_LONGEST_SLEEP_S ? wake_s : now_s + TK_LONGEST_SLEEP_S;
    board->sleep_until(board->context, node->walk_until_s ? tk_board_now(board) + TK_MS(100)
                                                          : TK_SECONDS(wake_s - node->state.start_s));
}

void tk_node_step(tk_node *node)
{
    node->parts.board->feed_watchdog(node->parts.board->context);
    bool worked = serve_installer(node);
    worked |= watch(node);
    if (tk_state_now(&node->state) >= node->chores_s) {
        check_battery(node);
        node->state.changed |= node->chores_s != 0; /* for the clock and the counts */
        node->chores_s = tk_state_now(&node->state) + CHORES_S;
    }
    worked |= tk_radio_serve(&node->radio);
    if (node->state.changed)
        tk_state_save(&node->state);
    if (!worked) /* or a wait in that work may have swallowed a reason to wake */
        sleep(node);
}
