/* Keeps every clock from dropping or delaying a warning.
 *
 * Stored times are by the station's wall clock. When that steps, those of everything still under way are
 * moved along in one transaction, so spans stay true. The network server's time gives a message's age only if
 * there is another reason to think that it was held up; otherwise the message is live, and the difference is
 * a problem. */
#pragma once

#include "station/station.h"

/* Each runs its own transaction. The first is for the start, and sees a step while the station was away if
 * the computer has not restarted or the clock went back. */
bool tk_timekeeping_start(tk_station *station, tk_error *error);
void tk_timekeeping_follow_step(tk_station *station);

/* The rest run inside a write transaction. */

/* Records that the station runs, and whether it can hear. */
void tk_timekeeping_mark(tk_station *station);

/* A time before which no uplink was missed; 0 if it has never listened. */
tk_time tk_timekeeping_listened(tk_db *db);

/* When the latest long outage of the station or its link ended, or 0. */
tk_time tk_timekeeping_resumed(tk_station *station);

typedef enum {
    TK_ARRIVED_LIVE,
    TK_ARRIVED_KEPT,         /* the broker or the server kept it while the station was away */
    TK_ARRIVED_OUT_OF_ORDER, /* after a later one of the same node */
} tk_arrival;

/* When the network server heard an uplink, by the station's clock. `received` is its own time for that, or 0.
 */
tk_time tk_timekeeping_heard(tk_station *station, tk_time received, tk_time arrived, tk_arrival how);
