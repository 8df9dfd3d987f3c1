/* How visits end, and who may be told so. Runs inside a write transaction.
 *
 * A visit ends as
 *   cleared     on evidence (its node was heard after a quiet time, and saw none), or by a ranger
 *   false       by a ranger
 *   superseded  when the same node begins another that warns everyone
 *   unknown     after a day in doubt, or when its node is removed or moved
 *   late        at once, if it was long over when it was reported
 * and an incident ends with the last of its visits.
 *
 * An address gets "no sighting since" once every visit that it was warned of is cleared, and only while no
 * node or report in its range has an elephant, or is known to be unable to tell of one. */
#pragma once

#include "station/station.h"

/* A node that stands further than this from a visit of its own has been moved. */
#define TK_MOVED_KM 0.2

/* False if it is not open. */
bool tk_visit_close(tk_station *station, int64_t id, const char *outcome, bool by_ranger);

/* Brings an incident's end into line with its visits. */
void tk_incident_settle(tk_station *station, int64_t id);

/* Ends the visits whose time has come, and sends the all-clears that are due. Returns when more may be. */
tk_time tk_all_clear_advance(tk_station *station);

/* Why the link to all nodes is in doubt, or NULL. It needs no transaction. */
const char *tk_link_doubt(tk_station *station);
