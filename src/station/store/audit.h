/* The log of who did what. */
#pragma once

#include "station/store/db.h"

/* Inside the write transaction of the deed itself, so that there is never one without the other. */
TK_PRINTF(3) void tk_audit(tk_db *db, const char *who, const char *format, ...);
