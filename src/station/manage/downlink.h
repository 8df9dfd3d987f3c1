#pragma once

#include "station/station.h"

#include <jansson.h>

/* Queues new settings for a node, inside a write transaction. With none, the node only reports its own. */
bool tk_downlink_queue(tk_station *station, const char *eui, const json_t *settings, tk_error *error);
