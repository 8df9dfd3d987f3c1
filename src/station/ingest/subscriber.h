#pragma once

#include "station/station.h"

/* Starts the thread that takes uplinks from the MQTT broker, if one is configured. */
void tk_subscriber_start(tk_station *station);
