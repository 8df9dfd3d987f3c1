/* The threads that work by the clock. */
#pragma once

#include "station/station.h"

/* Time-outs, all-clears, silent nodes, retention and the heartbeat. */
void tk_upkeep_start(tk_station *station);

/* Forwards events to InfluxDB, if one is configured, from wherever it last got to. */
void tk_influx_start(tk_station *station);
