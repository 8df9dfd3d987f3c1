/* Finds a dead gateway: from its own messages where it sends any, and otherwise from what it has failed to
 * hear. Only gateways that have heard one of the site's nodes count. Runs inside a write transaction. */
#pragma once

#include "station/station.h"

/* The gateway of a row of gateway_nodes is one that its node relies on. */
#define TK_HEARS_MOST "share >= 0.6"

/* Node `n` has been heard only by gateways that are now dead. */
#define TK_NODE_IS_CUT_OFF                                                      \
    "ifnull((SELECT min(dead) FROM gateway_nodes JOIN gateways ON id = gateway" \
    " WHERE eui = n.eui AND " TK_HEARS_MOST "), 0)"

/* Whether staff already know why the node could not be heard at some time after `since`. */
bool tk_gateways_explain(tk_station *station, const char *eui, tk_time since);

/* For each uplink: the first, and then the second for each gateway that heard it. */
void tk_gateways_expect(tk_station *station, const char *eui);
void tk_gateway_heard_node(tk_station *station, const char *gateway, const char *eui, tk_time time);

void tk_gateway_stats(tk_station *station, const char *gateway, tk_time time);
void tk_gateway_connection(tk_station *station, const char *gateway, bool online, tk_time time);

void tk_gateways_check(tk_station *station);
