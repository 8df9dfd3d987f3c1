/* Every fault that the simulator can bring about, and what each does to the chain from animal to phone. */
#pragma once

#include "sim/sim.h"

typedef enum { TK_GATEWAY_DEAD, TK_GATEWAY_WRONG_CLOCK } tk_gateway_fault;
typedef enum {
    TK_SERVER_DOWN,
    TK_SERVER_OUT_OF_REACH, /* of the station; it still acknowledges the nodes */
    TK_SERVER_FORGETS,      /* every session */
    TK_SERVER_WRONG_CLOCK,
} tk_server_fault;
typedef enum { TK_STATION_DOWN, TK_STATION_RESTARTS } tk_station_fault;
typedef enum { TK_CLOCK_STEPPED, TK_CLOCK_WRONG_AT_START } tk_clock_fault;
typedef enum {
    TK_SERVICE_HANGS,
    TK_SERVICE_THROTTLES,
    TK_SERVICE_UNAVAILABLE,
    TK_SERVICE_REFUSES, /* the account */
} tk_service_fault;

/* Masks of tk_sim_fault bits. */
enum {
    TK_NODE_FAULTS = (1 << TK_SIM_FAULT_GATEWAY) - 1,
    TK_SITE_FAULTS = ((1 << TK_SIM_FAULT_COUNT) - 1) & ~TK_NODE_FAULTS,
};

/* "camera,modem", "all" or "none", as a mask. Only those in `possible` are taken. */
bool tk_sim_faults_parse(const char *list, unsigned possible, unsigned *faults, tk_error *error);

/* One of the fault's varieties, each as likely. */
int tk_sim_fault_draw(tk_sim_fault fault, tk_random *random);

/* "the camera is frozen" */
const char *tk_episode_text(const tk_episode *episode);

/* Whether it is over as soon as it has begun. */
bool tk_episode_is_instant(const tk_episode *episode);
/* Whether the node can see nothing while it lasts. */
bool tk_episode_blinds(const tk_episode *episode, const tk_sim_setup *hardware);
/* Whether nothing can pass its target while it lasts. Loss and throttling are not cuts. */
bool tk_episode_cuts(const tk_episode *episode, const tk_sim_setup *hardware);
