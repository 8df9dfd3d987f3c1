/* A site's network server: it answers the nodes through the gateways, and holds messages for the station. */
#pragma once

#include "sim/site/gateways.h"

enum { TK_SERVER_MOST_DOWNLINKS = 16, TK_SERVER_MOST_HELD = 1000 /* as Mosquitto does by default */ };

typedef struct {
    int count;
    struct {
        uint8_t size, bytes[TK_AIR_MOST_BYTES];
    } waiting[TK_SERVER_MOST_DOWNLINKS];
} tk_waiting_downlinks;

typedef struct {
    tk_gateways gateways;
    bool down;
    /* Added to virtual time, these give each clock's microseconds since 1970. */
    int64_t epoch_us, gateway_epochs_us[TK_SITE_MOST_GATEWAYS];
    tk_waiting_downlinks *downlinks; /* for each node */
    int first, count;                /* of those held, oldest first */
    struct {
        uint64_t due_us;
        tk_server_message message;
    } held[TK_SERVER_MOST_HELD];
} tk_site_server;

tk_site_server *tk_site_server_make(tk_pool *pool, const tk_site *site, tk_region region, uint64_t seed);

/* Decides what becomes of a frame that has just ended. If it arrives, a message is held for the station. */
tk_air_reply tk_site_server_carry(tk_site_server *server, const tk_radio_frame *frame,
                                  const tk_radio_frame *rivals, int rival_count);

/* False if the node's queue is full. */
bool tk_site_server_queue_downlink(tk_site_server *server, int node, const uint8_t *bytes, size_t size);

/* When the oldest message is ready, or TK_NEVER. */
uint64_t tk_site_server_due_us(const tk_site_server *server);
/* The caller frees its payload. */
tk_server_message tk_site_server_take(tk_site_server *server);
