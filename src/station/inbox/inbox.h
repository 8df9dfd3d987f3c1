/* What people text to the station. Runs inside a write transaction.
 *
 * A text is only ever compared with known words and names; nothing of it reaches a villager, except what a
 * ranger writes to a village. Answers go to the number that it claims to come from, so forging one teaches
 * nothing. */
#pragma once

#include "station/station.h"

/* `channel` is the one that it came by, and takes the answer. `id` is the service's name for it, or "". */
void tk_inbox_text(tk_station *station, const char *channel, const char *sender, const char *text,
                   const char *id);
