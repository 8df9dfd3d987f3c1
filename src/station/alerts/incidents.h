/* One herd is one incident, made of visits: one for each stay at each place. These are a ranger's decisions
 * about them. They run inside a write transaction, and return false if the subject does not exist or is past
 * that step. */
#pragma once

#include "station/alerts/all_clear.h"
#include "station/alerts/warn.h"

/* Stops the alert from going to further rangers, and warns villagers who were waiting for one. */
bool tk_incident_acknowledge(tk_station *station, int64_t id);
bool tk_incident_clear(tk_station *station, int64_t id);
/* Marks the visits of one node. With a NULL `eui` it fails if the incident has visits at several places. */
bool tk_incident_mark_false(tk_station *station, int64_t id, const char *eui);

/* Warns everyone of what only rangers were told. */
bool tk_visit_confirm(tk_station *station, int64_t id);
bool tk_visit_clear(tk_station *station, int64_t id);
/* Those who were warned are told, unless another visit still warns them. Undoing it warns them again. */
bool tk_visit_mark_false(tk_station *station, int64_t id);
bool tk_visit_undo_false(tk_station *station, int64_t id);

/* Makes a visit one for all, without a ranger. */
bool tk_visit_promote(tk_station *station, int64_t id);

/* Ends holds and visits whose time has come. Returns when that is next. */
tk_time tk_incidents_advance(tk_station *station);

/* Why open incident `i` cannot be cleared yet, or NULL. */
#define TK_INCIDENT_DOUBT \
    "(SELECT doubt FROM visits WHERE incident = i.id AND ended IS NULL AND doubt IS NOT NULL)"
