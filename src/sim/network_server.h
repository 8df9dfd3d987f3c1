/* An uplink as a network server would hand it to an application. */
#pragma once

#include "sim/line.h"

#include <jansson.h>

typedef enum { TK_SERVER_TTS, TK_SERVER_CHIRPSTACK } tk_network_server;

typedef struct {
    tk_network_server server;
    int node;
    tk_region region;
    const tk_transmission *transmission;
    int64_t received_us; /* since 1970 */
} tk_server_uplink;

json_t *tk_delivery_json(const tk_server_uplink *delivery);
void tk_delivery_topic(const tk_server_uplink *delivery, char *topic, size_t size);
