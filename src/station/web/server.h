/* The HTTP server: webhook, API and dashboard. */
#pragma once

#include "http/server.h"
#include "station/station.h"

typedef struct {
    tk_http_server *http;
    const char *address; /* to open in a browser */
} tk_web_server;

/* Refuses to listen beyond loopback without a password. */
bool tk_web_server_start(tk_web_server *server, tk_station *station, tk_error *error);
void tk_web_server_stop(tk_web_server *server);
