/* Storing nodes and contacts, from a form or a spreadsheet. */
#pragma once

#include "station/manage/roster.h"
#include "station/web/call.h"

/* Stores the body as the row call->id, or a new one, and sets call->id. Returns an HTTP status. */
int tk_api_save_row(tk_api_call *call, const tk_roster *roster);
