/* A whole site in one virtual time: the nodes' own code, the air, a network server, the station's own code
 * and its alert services. The station's messages go to sim/site/services.c and nowhere else. */
#pragma once

#include "sim/site/schedule.h"
#include "sim/site/server.h"
#include "sim/site/services.h"
#include "sim/view.h"

typedef struct {
    const tk_site *site;
    const tk_sim_model *model;
    tk_sim_setup hardware;
    const tk_schedule *schedule;
    const char *const *commands; /* typed at every node's console; ends with NULL; may be NULL */
    uint64_t seed;
    FILE *uplinks; /* gets the server's messages, one a line; may be NULL */
} tk_rehearsal_plan;

/* What the world knows afterwards. Nothing here comes from the station's database. */
typedef struct {
    const tk_rehearsal_plan *plan;
    tk_fleet *fleet;
    const tk_gateways *gateways;
    tk_phone_message *arrivals; /* in order of time */
    uint64_t *heartbeats_us;
    int arrival_count, heartbeat_count;
} tk_rehearsal;

/* Fails if a command is refused, if the firmware does what a real part would not allow, or if the station
 * cannot start. */
bool tk_rehearse(tk_pool *pool, const tk_rehearsal_plan *plan, tk_rehearsal *rehearsal, tk_error *error);
