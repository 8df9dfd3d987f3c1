/* `tusker simulate --site`. */
#pragma once

#include "sim/network_server.h"
#include "sim/nodes.h"

typedef struct {
    const char *folder;
    tk_network_server server;            /* if the site names none */
    int64_t start_us;                    /* since 1970; 0 for the dusk of a fixed day */
    const char *uplinks, *page, *traced; /* each may be NULL */
    bool as_json, timeline;
} tk_rehearse_options;

/* Takes all but the number of nodes from `line`. */
bool tk_rehearse_site(tk_pool *pool, const tk_nodes_plan *line, const tk_rehearse_options *options,
                      tk_error *error);
