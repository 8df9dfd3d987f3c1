#pragma once

#include "station/ingest/envelope.h"
#include "station/station.h"

/* Stores one message, once, with all that follows from it; `kept` says that it waited for the station. Runs
 * inside a write transaction. */
void tk_record(tk_station *station, const tk_envelope *envelope, tk_time arrived, bool kept, const char *raw,
               size_t raw_size);
