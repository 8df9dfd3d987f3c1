/* When each link from animal to phone was cut, by the schedule of faults alone. */
#pragma once

#include "sim/site/schedule.h"
#include "sim/site/spans.h"

typedef struct {
    tk_spans blind, pir_dead;
    tk_spans out;      /* blind, or its own radio is dead */
    tk_spans stranded; /* every gateway in its reach is dead, or the server or the station is */
    tk_spans cut;      /* stranded, or its own radio is dead */
    bool has_gateway;  /* in reach. Having none is not a cut, and excuses nothing */
} tk_node_chain;

typedef struct {
    tk_node_chain *nodes;
    tk_spans *channels, *gateways, server, station;
    tk_spans *people;   /* their channel is cut, and so is any that they fall back on */
    bool *gateway_used; /* it is in some node's reach */
} tk_chain;

tk_chain tk_chain_make(tk_pool *pool, const tk_site *site, const tk_schedule *schedule,
                       const tk_sim_setup *hardware);

/* The first moment from `us` on after which nothing between the node and the person is cut for `length_us`.
 */
uint64_t tk_chain_whole_us(const tk_chain *chain, int node, int person, uint64_t us, uint64_t length_us);
