/* Tells the maintainers, once, of each thing that needs them. Runs inside a write transaction. */
#pragma once

#include "common/message.h"
#include "station/station.h"

void tk_health_status(tk_station *station, const char *eui, tk_time time, const tk_status *status);

/* Looks for silent nodes, a lost broker and a full disk. */
void tk_health_check(tk_station *station);
