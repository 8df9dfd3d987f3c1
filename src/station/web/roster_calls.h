/* What the calls for nodes and for contacts share. Each returns an HTTP status. */
#pragma once

#include "station/manage/import.h"
#include "station/web/call.h"

/* Stores the body as the row call->id, or a new one, and sets call->id. */
int tk_api_save_row(tk_api_call *call, const tk_roster *roster);

/* The first prepares for the second. */
int tk_api_read_workbook(tk_api_call *call, const tk_roster *roster);
int tk_api_import(tk_api_call *call, const tk_roster *roster);
