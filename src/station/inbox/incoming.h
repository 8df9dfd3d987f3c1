/* Texts and receipts that a service posts to the station. */
#pragma once

#include "http/request.h"
#include "station/station.h"

/* Admits a call to /incoming/NAME, whose server's context is the station. Returns 0, or the status of a
 * refusal. */
int tk_incoming_admit(tk_request *r, const char *name, tk_error *error);
