/* An uplink as a network server would hand it to an application. */
#pragma once

#include "sim/line.h"

#include <jansson.h>

typedef enum { TK_SERVER_TTS, TK_SERVER_CHIRPSTACK } tk_server;

typedef struct {
    tk_server server;
    int node;
    tk_region region;
    const tk_transmission *transmission;
    int64_t received_us; /* since 1970 */
} tk_delivery;

json_t *tk_delivery_json(const tk_delivery *delivery);
void tk_delivery_topic(const tk_delivery *delivery, char *topic, size_t size);
