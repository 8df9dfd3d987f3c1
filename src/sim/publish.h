/* Hands a run's uplinks, in order of time, to a file, a webhook and an MQTT broker. */
#pragma once

#include "sim/network_server.h"
#include "sim/nodes.h"

typedef struct {
    tk_network_server server;
    const char *file; /* one JSON message a line; each of these may be NULL */
    const char *webhook, *webhook_secret;
    const char *broker, *broker_user, *broker_password; /* HOST or HOST:PORT */
    int64_t start_us; /* since 1970; 0 stamps each uplink as it is published */
    double play_s;    /* spreads the run over this much real time */
} tk_sinks;

bool tk_publish(const tk_nodes_run *run, const tk_sinks *sinks, tk_error *error);

/* Microseconds since 1970. */
int64_t tk_wall_clock_us(void);
