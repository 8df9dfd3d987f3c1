/* The monthly report: one HTML page to print or send. It names places and villages, and no person. */
#pragma once

#include "station/core/config.h"
#include "station/store/db.h"

#include <stdio.h>

/* `month` is as 2025-03, in local time. Runs inside a read transaction, and fails only for a bad month. */
bool tk_monthly_write(tk_db *db, const tk_config *config, const char *month, FILE *stream, tk_error *error);
