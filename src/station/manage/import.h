/* A spreadsheet of nodes or contacts: all of its rows are stored, or none. */
#pragma once

#include "station/manage/roster.h"

enum { TK_MAX_ROSTER_BYTES = 2 << 20, TK_MAX_ROSTER_ROWS = 10000 };

typedef struct {
    bool replace;    /* contacts that are not in the file go */
    bool preview;    /* nothing is changed */
    const char *who; /* for the log; may be NULL */
} tk_import_options;

/* Adds rows, and updates those already there, inside a write transaction. `report`, unless NULL, is an object
 * that gets the counts added, updated and removed, and three lists of texts: changes, notes and errors. */
bool tk_roster_import(const tk_roster *roster, tk_db *db, const tk_config *config, const char *csv,
                      size_t size, tk_import_options options, json_t *report, tk_error *error);
