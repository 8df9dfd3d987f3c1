#include "node/core/vision_link.h"

#include "node/core/second_chip.h"
#include "node/drivers/lepton_protocol.h"
#include "node/drivers/serial.h"

#include <string.h>

#define LEAST_OFF_US TK_MS(250)  /* for the camera's rails to fall */
#define SUPPLY_RISE_US TK_MS(10) /* and to rise, with its own reset */
#define GREETING_LIMIT_US TK_MS(300)
#define REPLY_LIMIT_US TK_SECONDS(60) /* a start, a correction and ten captures, each at its own limit */

static tk_vision_link_result start_second_chip(tk_vision_link *vision_link, bool for_camera)
{
    const tk_board *board = vision_link->board;
    tk_board_wait(board, SUPPLY_RISE_US + (for_camera ? TK_CCI_QUIET_US : 0));
    board->serial_open(board->context, TK_SERIAL_LINK, true);
    tk_board_set(board, TK_PIN_PROCESSOR_RESET, true);
    vision_link->reader = (tk_line_reader){0};
    uint64_t deadline_us = tk_board_now(board) + GREETING_LIMIT_US;
    while (tk_board_now(board) < deadline_us &&
           tk_serial_receive(board, TK_SERIAL_LINK, &vision_link->reader, deadline_us))
        if (strcmp(vision_link->reader.line.text, TK_SECOND_CHIP_GREETING) == 0)
            return !for_camera || tk_vision_link_ask(vision_link, "WARM", NULL) == TK_VISION_LINK_OK
                       ? TK_VISION_LINK_OK
                       : TK_VISION_LINK_UNREACHABLE;
    return TK_VISION_LINK_UNREACHABLE;
}

tk_vision_link_result tk_vision_link_open(tk_vision_link *vision_link, bool for_camera)
{
    const tk_board *board = vision_link->board;
    tk_board_wait_until(board, vision_link->switched_us + LEAST_OFF_US);
    vision_link->switched_us = tk_board_now(board);
    if (!vision_link->local)
        tk_board_set(board, TK_PIN_PROCESSOR_RESET, false);
    tk_board_set(board, TK_PIN_CAMERA_POWER, true);
    vision_link->on = true;
    vision_link->silent = false;
    if (!vision_link->local)
        return start_second_chip(vision_link, for_camera);
    tk_vision_camera_powered(vision_link->local, (int64_t)(tk_board_now(board) + SUPPLY_RISE_US));
    return TK_VISION_LINK_OK;
}

void tk_vision_link_close(tk_vision_link *vision_link)
{
    if (!vision_link->on)
        return;
    if (!vision_link->local) /* first, because a port whose peer has lost power may never stop */
        vision_link->board->serial_open(vision_link->board->context, TK_SERIAL_LINK, false);
    tk_board_set(vision_link->board, TK_PIN_CAMERA_POWER, false);
    vision_link->on = false;
    uint64_t now_us = tk_board_now(vision_link->board);
    vision_link->on_us += now_us - vision_link->switched_us;
    vision_link->switched_us = now_us;
}

static tk_vision_link_result await_reply(tk_vision_link *vision_link, const tk_reply *reply,
                                         const char **reason)
{
    tk_line *line = &vision_link->reader.line;
    uint64_t deadline_us = tk_board_now(vision_link->board) + REPLY_LIMIT_US;
    while (tk_board_now(vision_link->board) < deadline_us &&
           tk_serial_receive(vision_link->board, TK_SERIAL_LINK, &vision_link->reader, deadline_us) &&
           !vision_link->reader.spoiled && tk_line_remove_seal(line) == TK_LINE_SEALED) {
        if (strcmp(line->text, "OK") == 0)
            return TK_VISION_LINK_OK;
        if ((*reason = tk_text_after(line->text, "NOT OK ")))
            return strcmp(*reason, TK_SHELL_DAMAGED) == 0 ? TK_VISION_LINK_UNREACHABLE
                                                          : TK_VISION_LINK_REFUSED;
        reply->line(reply->context, line);
    }
    vision_link->silent = tk_board_now(vision_link->board) >= deadline_us;
    *reason = "the second chip does not answer clearly";
    return TK_VISION_LINK_UNREACHABLE;
}

tk_vision_link_result tk_vision_link_command(tk_vision_link *vision_link, const char *command,
                                             const tk_reply *reply, const char **reason)
{
    tk_line line = {0};
    tk_line_add(&line, "%s", command);
    *reason = NULL;
    if (vision_link->local) {
        *reason = tk_vision_run(vision_link->local, line.text, reply);
        return *reason ? TK_VISION_LINK_REFUSED : TK_VISION_LINK_OK;
    }
    if (vision_link->silent) {
        *reason = "the second chip does not answer";
        return TK_VISION_LINK_UNREACHABLE;
    }
    /* One reply has its own limit, but a look may wait for several. */
    vision_link->board->feed_watchdog(vision_link->board->context);
    tk_line_add_seal(&line);
    tk_serial_send(vision_link->board, TK_SERIAL_LINK, &line);
    return await_reply(vision_link, reply, reason);
}

static void keep_line(void *context, tk_line *line)
{
    if (context)
        *(tk_line *)context = *line;
}

tk_vision_link_result tk_vision_link_ask(tk_vision_link *vision_link, const char *command, tk_line *answer)
{
    const char *reason;
    return tk_vision_link_command(vision_link, command, &(tk_reply){answer, keep_line}, &reason);
}
