/* What nodes and people say they saw, sorted into visits and incidents. Runs inside a write transaction. */
#pragma once

#include "common/message.h"
#include "station/station.h"

/* An alert or a doubt, of a sighting at `time`. Returns how many sightings are new in it. */
int tk_sighting_by_node(tk_station *station, const char *eui, tk_time time, const tk_alert *alert);

/* The evidence for an all-clear: a visit end or, from a node of the first release, a status. */
void tk_sighting_ended(tk_station *station, const char *eui, tk_time heard, const tk_visit_end *end);
void tk_sighting_status(tk_station *station, const char *eui, tk_time heard, const tk_status *status);

typedef struct {
    tk_place place;
    const char *place_name, *reporter;
    const char *address; /* of the reporter, if it came by text */
    bool by_ranger;      /* it warns at once; a villager's goes to rangers */
    const char *words;   /* the reporter's own, which only rangers read */
} tk_person_report;

/* Returns the visit. Only a ranger clears it. */
int64_t tk_sighting_by_person(tk_station *station, const tk_person_report *report);
