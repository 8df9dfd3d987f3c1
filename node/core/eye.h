/* The first chip's hold on the vision part: it switches the power and passes commands, by a call or over the
 * link. */
#pragma once

#include "node/core/vision.h"

typedef struct {
    const tk_board *board;
    tk_vision *local; /* NULL if a second chip has the camera */
    bool on;
    uint64_t off_since_us;
    tk_line_reader reader;
} tk_eye;

typedef enum { TK_EYE_OK, TK_EYE_REFUSED, TK_EYE_UNREACHABLE } tk_eye_result;

/* Switches the camera on. With `for_camera`, a second chip stays in reset, drawing little, while the camera
 * starts. */
tk_eye_result tk_eye_open(tk_eye *eye, bool for_camera);
void tk_eye_close(tk_eye *eye);

/* Passes the reply's lines on, but for the last. `*reason` says why it failed, until the next call. */
tk_eye_result tk_eye_command(tk_eye *eye, const char *command, const tk_reply *reply, const char **reason);

/* Keeps the last line of the reply before "OK". `answer` may be NULL. */
tk_eye_result tk_eye_ask(tk_eye *eye, const char *command, tk_line *answer);
