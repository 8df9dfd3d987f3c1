/* A line of nodes over some nights. */
#pragma once

#include "sim/outcome.h"
#include "sim/scenario.h"
#include "sim/view.h"

typedef struct {
    const tk_sim_model *model;
    tk_sim_setup hardware;
    tk_scenario scenario;
    const char *const *pictures; /* shared out among the nodes, instead of rendered scenes; may be NULL */
    int picture_count;
    const char *const *commands; /* typed at every node's console; ends with NULL; may be NULL */
    unsigned faults;
} tk_nodes_plan;

/* What is left of one node after its run. */
typedef struct {
    const tk_transmission *transmissions;
    const tk_sim_look *looks;
    int transmission_count, look_count;
} tk_node_record;

typedef struct {
    const tk_nodes_plan *plan;
    uint64_t length_us;
    bool knows_truth; /* what was really in view */
    tk_node_record *nodes;
    tk_outcome outcome;
    tk_meter meter; /* of all nodes, with the trace of one alert if there was any */
    bool has_alert_trace;
} tk_nodes_run;

/* Fails if a command is refused, or if the firmware does what a real part would not allow. */
bool tk_nodes_simulate(tk_pool *pool, const tk_nodes_plan *plan, tk_nodes_run *run, tk_error *error);

/* Nodes count from 0. */
static inline uint64_t tk_nodes_dev_eui(int node)
{
    return tk_sim_default_setup().dev_eui + (uint64_t)node;
}
#define TK_NODE_NAME "node-%02d" /* of the node's number plus one */
