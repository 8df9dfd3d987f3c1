#include "common/cells.h"
#include "node/core/installer.h"
#include "node/core/watch.h"

enum { CHORES_S = 3600 };

void tk_node_start(tk_node *node, const tk_node_parts *parts)
{
    const tk_board *board = parts->board;
    *node = (tk_node){.parts = *parts,
                      .vision_link = {board, parts->vision},
                      .update = {board},
                      .console = {board, TK_SERIAL_CONSOLE, tk_node_run_command, node}};
    tk_state_load(&node->state, board);
    tk_battery_init(&node->battery, &node->state, parts->modem->node_asleep_microamps + TK_PIR_UA);
    tk_radio_init(&node->radio, &node->battery, parts->modem, (tk_reply){node, tk_installer_notify});
    tk_installer_open_console(node);
    const tk_lorawan_settings *network = &node->state.saved.network;
    tk_say(&node->radio.notices, "Tusker node. %s",
           network->has_keys && network->has_region ? "Type HELP." : "It needs KEYS and REGION; type HELP.");
}

static void sleep(tk_node *node)
{
    const tk_board *board = node->parts.board;
    uint32_t now_s = tk_state_now(&node->state);
    uint32_t wake_s = tk_earlier(tk_radio_wake_time(&node->radio), tk_watch_wake_time(node));
    if (wake_s <= now_s)
        return;
    wake_s = tk_earlier(wake_s, now_s + TK_LONGEST_SLEEP_S);
    board->sleep_until(board->context, node->walk_until_s ? tk_board_now(board) + TK_MS(100)
                                                          : TK_SECONDS(wake_s - node->state.start_s));
}

void tk_node_step(tk_node *node)
{
    node->parts.board->feed_watchdog(node->parts.board->context);
    bool worked = tk_installer_serve(node);
    tk_state_condition(&node->state, TK_FAULT_UPDATE, tk_update_failed(&node->update));
    worked |= tk_watch_serve(node);
    if (tk_state_now(&node->state) >= node->chores_s) {
        tk_battery_check(&node->battery);
        node->state.changed |= node->chores_s != 0; /* for the clock and the counts */
        node->chores_s = tk_state_now(&node->state) + CHORES_S;
    }
    worked |= tk_radio_serve(&node->radio);
    if (node->state.changed)
        tk_state_save(&node->state);
    tk_update_serve(&node->update);
    if (!worked) /* or a wait in that work may have swallowed a reason to wake */
        sleep(node);
}
