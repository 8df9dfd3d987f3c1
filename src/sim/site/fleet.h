/* A site's nodes, in one virtual time.
 *
 * A class A node learns nothing from outside but the answer to its own frame. So each runs ahead on a thread
 * of its own until it transmits, and waits there. Frames are answered in the order in which they end, once
 * every other node has run at least that far. The result does not depend on how the threads are scheduled. */
#pragma once

#include "sim/sim.h"

typedef struct tk_fleet tk_fleet;

typedef struct {
    int node;
    bool audible;
    tk_transmission sent;
} tk_radio_frame;

static inline uint64_t tk_radio_frame_end_us(const tk_radio_frame *frame)
{
    return frame->sent.start_us + frame->sent.airtime_us;
}

typedef struct {
    tk_sim_setup setup;
    const char *const *commands; /* typed at its console; ends with NULL */
} tk_fleet_order;

/* Installs a node for each order, and runs them until `length_us`. */
tk_fleet *tk_fleet_start(tk_pool *pool, const tk_fleet_order *orders, int count, uint64_t length_us,
                         tk_error *error);

/* The next frame to end, if it does so by `until_us`; or NULL. It must be answered before the next call.
 * `rivals` has room for two frames of each node, and gets those that share the air with it. */
const tk_radio_frame *tk_fleet_next(tk_fleet *fleet, uint64_t until_us, tk_radio_frame *rivals,
                                    int *rival_count);
void tk_fleet_answer(tk_fleet *fleet, int node, const tk_air_reply *reply);

/* A node has refused a command or broken a rule, so there is no use in going on. */
bool tk_fleet_has_failed(const tk_fleet *fleet);

/* Ends the threads, early if need be. Fails if a node refused a command or broke a rule, and gives its
 * number. */
bool tk_fleet_stop(tk_fleet *fleet, int *failed_node, tk_error *error);
/* After the stop. It is in the pool. */
const tk_sim *tk_fleet_node(const tk_fleet *fleet, int node);
