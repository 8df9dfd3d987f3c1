#pragma once

#include "station/station.h"

/* Forwards events to InfluxDB, if one is configured, from wherever it last got to. */
void tk_influx_start(tk_station *station);
