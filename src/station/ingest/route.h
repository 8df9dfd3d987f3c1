/* The way back to a node, through the network server that last heard it. Runs inside a write transaction. */
#pragma once

#include "station/station.h"

typedef enum {
    TK_ROUTE_SETTINGS, /* replaces what the server still holds for the node, where it can */
    TK_ROUTE_HEARD,    /* tried once, and then forgotten */
} tk_route_kind;

/* Returns the message's number in the outbox, or 0. */
int64_t tk_route_downlink(tk_station *station, const char *eui, tk_route_kind kind, const uint8_t *bytes,
                          size_t size, tk_error *error);
