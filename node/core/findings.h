/* The lines of a self-test: "PASS part: ...", "NOTE part: ..." or "FAIL part: ...", the last followed by a
 * "CHECK ..." for each wire that could be at fault. */
#pragma once

#include "node/core/shell.h"

/* Of the suspects it names those that lead nowhere or, if none does, all. */
static inline void tk_report_failure(const tk_board *board, const tk_reply *reply, const char *part,
                                     const char *problem, tk_pins suspects)
{
    tk_say(reply, "FAIL %s: %s", part, problem);
    tk_pins floating = 0;
    for (int pin = 0; board->floats && pin < TK_PIN_COUNT; pin++)
        if (suspects >> pin & 1 && board->floats(board->context, pin))
            floating |= 1u << pin;
    for (int pin = 0; board->name_pin && pin < TK_PIN_COUNT; pin++) {
        tk_line wire = {0};
        if ((floating ? floating : suspects) >> pin & 1)
            board->name_pin(board->context, pin, &wire);
        if (wire.length)
            tk_say(reply, "CHECK %s", wire.text);
    }
}
