/* Takes a new firmware from the console into the slot that is not running; see boot/slots.h.
 *
 *     PUT 0 ... PUT n  ->  UPDATE START  ->  (restart, on trial)  ->  UPDATE KEEP, or UPDATE BACK
 *
 * Every command is safe to repeat, because its answer may be lost. */
#pragma once

#include "node/boot/slots.h"
#include "node/core/shell.h"

enum {
    TK_UPDATE_PIECE_BYTES = 88, /* what a sealed line holds */
    TK_TRIAL_S = 600,
};

/* Starts zeroed but for the board. */
typedef struct {
    const tk_board *board;
    uint32_t received; /* bytes of the new firmware, from its start */
    bool restart_due;
} tk_update;

/* With the tk_update as `self`. */
extern const tk_shell_command tk_update_commands[];

/* Restarts the chip if a command asked for that, or a trial has run out. */
void tk_update_serve(const tk_update *update);

/* Whether the last update gave way to the firmware that is running, without being asked to. */
bool tk_update_failed(const tk_update *update);
