#pragma once

#include "station/station.h"

/* Runs the sender against the real services, with a thread for each request under way. */
void tk_senders_start(tk_station *station);
