/* All that is done by the clock: time-outs, all-clears, fallbacks, looking for problems, and retention. */
#pragma once

#include "station/station.h"

/* By tk_monotonic(). It starts zeroed. */
typedef struct {
    bool has_run;
    tk_time ran_at, due, tidy_at;
} tk_upkeep;

/* Does what is due. Returns when to call it next, by tk_monotonic(), if no transaction comes before. */
tk_time tk_upkeep_run(tk_upkeep *upkeep, tk_station *station);
