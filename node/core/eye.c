#include "node/core/eye.h"

#include "node/core/second_chip.h"
#include "node/drivers/lepton_protocol.h"
#include "node/drivers/serial.h"

#include <string.h>

#define LEAST_OFF_US TK_MS(250)  /* for the camera's rails to fall */
#define SUPPLY_RISE_US TK_MS(10) /* and to rise, with its own reset */
#define GREETING_LIMIT_US TK_MS(300)
#define REPLY_LIMIT_US TK_SECONDS(45) /* a start and five captures, each at its own limit */

static tk_eye_result start_second_chip(tk_eye *eye, bool for_camera)
{
    const tk_board *board = eye->board;
    tk_board_wait(board, SUPPLY_RISE_US + (for_camera ? TK_CCI_QUIET_US : 0));
    board->serial_open(board->context, TK_SERIAL_LINK, true);
    tk_board_set(board, TK_PIN_PROCESSOR_RESET, true);
    eye->reader = (tk_line_reader){0};
    uint64_t deadline_us = tk_board_now(board) + GREETING_LIMIT_US;
    while (tk_board_now(board) < deadline_us &&
           tk_serial_receive(board, TK_SERIAL_LINK, &eye->reader, deadline_us))
        if (strcmp(eye->reader.line.text, TK_SECOND_CHIP_GREETING) == 0)
            return !for_camera || tk_eye_ask(eye, "WARM", NULL) == TK_EYE_OK ? TK_EYE_OK : TK_EYE_UNREACHABLE;
    return TK_EYE_UNREACHABLE;
}

tk_eye_result tk_eye_open(tk_eye *eye, bool for_camera)
{
    const tk_board *board = eye->board;
    tk_board_wait_until(board, eye->off_since_us + LEAST_OFF_US);
    if (!eye->local)
        tk_board_set(board, TK_PIN_PROCESSOR_RESET, false);
    tk_board_set(board, TK_PIN_CAMERA_POWER, true);
    eye->on = true;
    if (!eye->local)
        return start_second_chip(eye, for_camera);
    tk_vision_camera_powered(eye->local, (int64_t)(tk_board_now(board) + SUPPLY_RISE_US));
    return TK_EYE_OK;
}

void tk_eye_close(tk_eye *eye)
{
    if (!eye->on)
        return;
    if (!eye->local) /* first, because a port whose peer has lost power may never stop */
        eye->board->serial_open(eye->board->context, TK_SERIAL_LINK, false);
    tk_board_set(eye->board, TK_PIN_CAMERA_POWER, false);
    eye->on = false;
    eye->off_since_us = tk_board_now(eye->board);
}

static tk_eye_result await_reply(tk_eye *eye, const tk_reply *reply, const char **reason)
{
    tk_line *line = &eye->reader.line;
    uint64_t deadline_us = tk_board_now(eye->board) + REPLY_LIMIT_US;
    while (tk_board_now(eye->board) < deadline_us &&
           tk_serial_receive(eye->board, TK_SERIAL_LINK, &eye->reader, deadline_us) && !eye->reader.spoiled &&
           tk_line_remove_seal(line) == TK_LINE_SEALED) {
        if (strcmp(line->text, "OK") == 0)
            return TK_EYE_OK;
        if ((*reason = tk_text_after(line->text, "NOT OK ")))
            return strcmp(*reason, TK_SHELL_DAMAGED) == 0 ? TK_EYE_UNREACHABLE : TK_EYE_REFUSED;
        reply->line(reply->context, line);
    }
    *reason = "the second chip does not answer clearly";
    return TK_EYE_UNREACHABLE;
}

tk_eye_result tk_eye_command(tk_eye *eye, const char *command, const tk_reply *reply, const char **reason)
{
    tk_line line = {0};
    tk_line_add(&line, "%s", command);
    *reason = NULL;
    if (eye->local) {
        *reason = tk_vision_run(eye->local, line.text, reply);
        return *reason ? TK_EYE_REFUSED : TK_EYE_OK;
    }
    tk_line_add_seal(&line);
    tk_serial_send(eye->board, TK_SERIAL_LINK, &line);
    return await_reply(eye, reply, reason);
}

static void keep_line(void *context, tk_line *line)
{
    if (context)
        *(tk_line *)context = *line;
}

tk_eye_result tk_eye_ask(tk_eye *eye, const char *command, tk_line *answer)
{
    const char *reason;
    return tk_eye_command(eye, command, &(tk_reply){answer, keep_line}, &reason);
}
