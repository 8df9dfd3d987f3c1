/* One herd is one incident.
 *
 * A sighting joins an incident that has a node nearby and has not gone quiet; otherwise it starts one. Each
 * address hears of each node once: first as a warning, then as updates. An incident ends as
 *   cleared     after a quiet time with a sound link, or by a ranger; those who were warned are told
 *   false       by a ranger; those who were warned are told
 *   superseded  when a new incident starts nearby while its all-clear is withheld
 *   unknown     after a day in doubt
 *   late        at once, if it was long over when it was reported
 *
 * Everything here runs inside a transaction. */
#pragma once

#include "station/station.h"

typedef struct {
    const char *eui;
    tk_time time;
    int count;
    bool doubtful_age;
} tk_sighting;

void tk_incident_sighting(tk_station *station, const tk_sighting *sighting);

/* Ends holds and incidents whose time has come. */
void tk_incidents_advance(tk_station *station);

/* Why the link to all nodes is in doubt, or NULL. */
const char *tk_link_doubt(tk_station *station);

/* Why the silence of the nodes of incident `i` proves nothing, or NULL. ?1 is now, and ?2 the quiet time. */
#define TK_NODE_DOUBT                                                                         \
    "(SELECT name || CASE WHEN silent THEN ' is silent' WHEN faults & 23 THEN ' has a fault'" \
    " ELSE ' lost an uplink' END FROM incident_nodes JOIN nodes USING (eui)"                  \
    " WHERE incident = i.id AND (silent OR faults & 23 OR gap_at > ?1 - ?2))"

/* A ranger's decisions. They return false if the incident does not exist or is past that step. */
bool tk_incident_acknowledge(tk_station *station, int64_t id);
bool tk_incident_mark_false(tk_station *station, int64_t id);
bool tk_incident_clear(tk_station *station, int64_t id);
