/* Tables as CSV. Those of nodes and contacts can be imported again. */
#pragma once

#include "station/core/clock.h"
#include "station/store/db.h"

#include <stdio.h>

#define TK_EXPORT_NAMES "events, incidents, visits, messages, audit, nodes or contacts"

/* Written piece by piece, each in a short transaction, so that a slow reader holds nothing up. */
typedef struct {
    const char *sql;
    tk_time since;
    int64_t last_id;
    bool started, finished;
} tk_export;

/* False if there is no such table. */
bool tk_export_start(tk_export *export, const char *name, tk_time since);
bool tk_export_write_piece(tk_export *export, tk_db *db, FILE *stream, tk_error *error);
