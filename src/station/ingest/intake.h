/* Messages between arrival and the disk. Those that arrive together share one transaction, and those that
 * cannot be stored wait in memory. Acknowledge a message only after a flush that began later succeeds. */
#pragma once

#include "station/ingest/envelope.h"
#include "station/station.h"

enum { TK_INTAKE_BATCH = 4000 };

void tk_intake_open(tk_station *station);
void tk_intake_close(tk_station *station);

/* Add nothing while this is true. */
bool tk_intake_full(tk_station *station);

/* Returns false, with the reason, for a malformed message, which is kept all the same. */
bool tk_intake_add(tk_station *station, const char *text, size_t size, const char *event, tk_error *error);

/* The same for a message by MQTT, and for one that the network server stored while the station was away. */
void tk_intake_publish(tk_station *station, const char *topic, const char *payload, size_t size);
void tk_intake_recover(tk_station *station, const tk_envelope *envelope);

/* The broker has kept the station's session, so the messages that come first may be old. */
void tk_intake_resume(tk_station *station);

bool tk_intake_flush(tk_station *station);
