#pragma once

#include "station/core/config.h"

/* A contact's address as it was typed, pasted or saved by a spreadsheet, in the form that its channel wants.
 * NULL if it cannot be one. */
const char *tk_address_parse(tk_pool *pool, const tk_service *channel, const char *typed, tk_error *error);
