/* Lines on a serial port. */
#pragma once

#include "common/text.h"
#include "node/board.h"

/* Adds CR LF. */
void tk_serial_send(const tk_board *board, tk_serial port, const tk_line *line);

/* Waits for the next whole line, which may be spoiled. Takes what has already arrived even if the deadline is
 * past, but gives up on a peer that never pauses. */
bool tk_serial_receive(const tk_board *board, tk_serial port, tk_line_reader *reader, uint64_t deadline_us);
