/* The ways by which texts and receipts come in. */
#pragma once

#include "http/request.h"
#include "station/station.h"

/* Admits a call to /incoming/NAME, whose server's context is the station. Returns 0, or the status of a
 * refusal. */
int tk_incoming_admit(tk_request *r, const char *name, tk_error *error);

/* Starts the thread that reads the inbox of each gammu channel, if there is one. */
void tk_incoming_start_modems(tk_station *station);
