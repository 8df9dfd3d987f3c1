/* The first chip's hold on the vision part: it switches the power and passes commands, by a call or over the
 * link. */
#pragma once

#include "node/core/vision.h"

typedef struct {
    const tk_board *board;
    tk_vision *local; /* NULL if a second chip has the camera */
    bool on;
    bool silent; /* a reply ran out of time, so none is waited for until the chip is switched on again */
    uint64_t switched_us; /* when it was last switched on or off */
    uint64_t on_us;       /* in all, for whoever counts the charge */
    tk_line_reader reader;
} tk_vision_link;

typedef enum { TK_VISION_LINK_OK, TK_VISION_LINK_REFUSED, TK_VISION_LINK_UNREACHABLE } tk_vision_link_result;

/* Switches the camera on. With `for_camera`, a second chip stays in reset, drawing little, while the camera
 * starts. */
tk_vision_link_result tk_vision_link_open(tk_vision_link *vision_link, bool for_camera);
void tk_vision_link_close(tk_vision_link *vision_link);

/* Passes the reply's lines on, but for the last. `*reason` says why it failed, until the next call. */
tk_vision_link_result tk_vision_link_command(tk_vision_link *vision_link, const char *command,
                                             const tk_reply *reply, const char **reason);

/* Keeps the last line of the reply before "OK". `answer` may be NULL. */
tk_vision_link_result tk_vision_link_ask(tk_vision_link *vision_link, const char *command, tk_line *answer);
