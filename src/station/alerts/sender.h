#pragma once

#include "station/station.h"

/* Starts the threads that empty the outbox. Each channel has its own, so none waits for another. */
void tk_senders_start(tk_station *station);
