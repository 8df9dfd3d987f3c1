#include "node/core/installer.h"

enum { CONSOLE_S = 300, WALK_S = 600 };

void tk_installer_open_console(tk_node *node)
{
    if (!node->console_until_s)
        node->parts.board->serial_open(node->parts.board->context, TK_SERIAL_CONSOLE, true);
    node->console_until_s = tk_state_now(&node->state) + CONSOLE_S;
}

void tk_installer_notify(void *context, tk_line *line)
{
    tk_node *node = context;
    if (node->console_until_s) {
        tk_reply notices = tk_terminal_notices(&node->console);
        notices.line(notices.context, line);
    }
}

void tk_installer_start_walk_test(tk_node *node)
{
    node->walk_until_s = tk_state_now(&node->state) + WALK_S;
    node->watch.rest_until_s = 0;
    node->walk_has_begun = false;
}

void tk_installer_start_link_test(tk_node *node)
{
    node->radio.link_test_due = true;
    tk_radio_hurry(&node->radio);
}

void tk_installer_add_to_walk(tk_node *node)
{
    const char *reason;
    const char *command = node->walk_has_begun ? "WALKED" : "WALKED FIRST";
    node->walk_has_begun |= tk_vision_link_command(&node->vision_link, command, &node->radio.notices,
                                                   &reason) == TK_VISION_LINK_OK;
}

void tk_installer_show_look(tk_node *node, const tk_look *look)
{
    tk_line line = {0};
    tk_look_format(look, &line);
    tk_installer_open_console(node);
    tk_installer_notify(node, &line);
    tk_board_blink(node->parts.board, look->seen == TK_SEEN_PERSON ? 3 : 0);
}

bool tk_installer_serve(tk_node *node)
{
    const tk_board *board = node->parts.board;
    uint32_t now_s = tk_state_now(&node->state);
    if (board->take_pulse(board->context, TK_PIN_BUTTON)) {
        tk_installer_open_console(node);
        if (!node->walk_until_s) { /* a bouncing button asks for one test */
            tk_installer_start_walk_test(node);
            tk_installer_start_link_test(node);
        }
    }
    if (node->walk_until_s) {
        if (now_s >= node->walk_until_s) {
            node->walk_until_s = node->watch.learning_checks = 0;
            node->aim_is_new = true;
            node->watch.recheck_s = now_s;
        }
        tk_board_set(board, TK_PIN_LED, node->walk_until_s && tk_board_get(board, TK_PIN_PIR));
    }
    if (!node->console_until_s)
        return false;
    if (tk_terminal_serve(&node->console)) {
        tk_installer_open_console(node);
        return true;
    }
    if (now_s >= node->console_until_s) {
        board->serial_open(board->context, TK_SERIAL_CONSOLE, false);
        node->console_until_s = 0;
    }
    return false;
}
