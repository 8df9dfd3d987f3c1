/* What a network server hands to an application, in the form of The Things Stack or of ChirpStack. */
#pragma once

#include "sim/devices/air.h"

typedef enum { TK_SERVER_TTS, TK_SERVER_CHIRPSTACK } tk_network_server;

typedef struct {
    const char *gateway;
    int rssi;
    int64_t time_us; /* since 1970, by the gateway's clock */
} tk_reception;

/* An uplink or a join. */
typedef struct {
    tk_network_server server;
    uint64_t dev_eui;
    const char *device;         /* the server's name for it */
    double latitude, longitude; /* NAN if the server has none */
    tk_region region;
    const tk_transmission *transmission;
    const tk_reception *receptions; /* the strongest first */
    int reception_count;
    int64_t received_us; /* since 1970, by the server's clock */
} tk_server_uplink;

typedef struct {
    char topic[160];
    char *payload; /* JSON, to be freed; NULL if memory ran out */
} tk_server_message;

tk_server_message tk_server_uplink_message(const tk_server_uplink *uplink);
/* The statistics that a gateway publishes beside ChirpStack's uplinks. */
tk_server_message tk_server_stats_message(tk_region region, const char *gateway, int64_t time_us);
