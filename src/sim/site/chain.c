#include "sim/site/chain.h"

#include "sim/site/gateways.h"

static tk_spans *cuts_of(tk_chain *chain, const tk_episode *episode)
{
    switch (episode->fault) {
    case TK_SIM_FAULT_GATEWAY: return &chain->gateways[episode->target];
    case TK_SIM_FAULT_SERVER: return &chain->server;
    case TK_SIM_FAULT_STATION: return &chain->station;
    case TK_SIM_FAULT_SERVICE: return &chain->channels[episode->target];
    default: return &chain->nodes[episode->target].cut;
    }
}

static void add_route(tk_pool *pool, const tk_site *site, int spreading, tk_chain *chain, int node)
{
    tk_node_chain *own = &chain->nodes[node];
    tk_spans no_gateway = {0};
    for (int gateway = 0; gateway < site->gateway_count; gateway++) {
        if (tk_link_margin_db(site, node, gateway, spreading) <= -TK_FADING_DB)
            continue;
        no_gateway = own->has_gateway ? tk_spans_intersection(pool, no_gateway, chain->gateways[gateway])
                                      : chain->gateways[gateway];
        own->has_gateway = chain->gateway_used[gateway] = true;
    }
    own->out = tk_spans_union(pool, own->blind, own->cut);
    own->stranded = tk_spans_union(pool, no_gateway, tk_spans_union(pool, chain->server, chain->station));
    own->cut = tk_spans_union(pool, own->cut, own->stranded);
}

tk_chain tk_chain_make(tk_pool *pool, const tk_site *site, const tk_schedule *schedule,
                       const tk_sim_setup *hardware)
{
    tk_chain chain = {
        TK_NEW(pool, tk_node_chain, site->node_count), TK_NEW(pool, tk_spans, site->config.channel_count),
        TK_NEW(pool, tk_spans, site->gateway_count), .gateway_used = TK_NEW(pool, bool, site->gateway_count)};
    for (const tk_episode *e = schedule->episodes; e < schedule->episodes + schedule->episode_count; e++) {
        tk_span span = {e->start_us, e->end_us};
        if (tk_episode_cuts(e, hardware))
            tk_spans_add(pool, cuts_of(&chain, e), span);
        if (tk_episode_blinds(e, hardware))
            tk_spans_add(pool, &chain.nodes[e->target].blind, span);
        if (tk_episode_is(e, TK_SIM_FAULT_PIR, TK_PIR_DEAD))
            tk_spans_add(pool, &chain.nodes[e->target].pir_dead, span);
    }
    for (int node = 0; node < site->node_count; node++)
        add_route(pool, site, hardware->spreading, &chain, node);
    chain.people = TK_NEW(pool, tk_spans, site->person_count);
    for (int i = 0; i < site->person_count; i++) {
        const tk_person *person = &site->people[i];
        chain.people[i] = chain.channels[person->channel];
        if (person->fallback_channel >= 0)
            chain.people[i] =
                tk_spans_intersection(pool, chain.people[i], chain.channels[person->fallback_channel]);
    }
    return chain;
}

uint64_t tk_chain_whole_us(const tk_chain *chain, int node, int person, uint64_t us, uint64_t length_us)
{
    for (;;) {
        tk_span span = {us, us + length_us};
        const tk_span *cut = tk_spans_find(chain->nodes[node].cut, span);
        if (!cut && !(cut = tk_spans_find(chain->people[person], span)))
            return us;
        us = cut->end_us;
    }
}
