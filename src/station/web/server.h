/* The HTTP server: webhook, API and dashboard. */
#pragma once

#include "http/server.h"
#include "station/station.h"

/* NULL on failure. Refuses to listen beyond loopback without a password. */
tk_http_server *tk_web_server_start(tk_station *station, tk_error *error);
