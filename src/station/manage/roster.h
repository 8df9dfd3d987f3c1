/* Nodes and contacts, from a form or a spreadsheet; both pass the same checks. Runs inside a write
 * transaction, which the caller must abort if a function fails. */
#pragma once

#include "base/table/table.h"
#include "station/core/config.h"
#include "station/store/db.h"

#include <jansson.h>

/* Both kinds of row start with these columns. A position stands in one pair of them, or in one cell. */
enum {
    TK_ROSTER_NAME,
    TK_ROSTER_LATITUDE,
    TK_ROSTER_LONGITUDE,
    TK_ROSTER_Y,
    TK_ROSTER_X,
    TK_ROSTER_POSITION
};
/* A contact goes on with its role, which sheets also call its type. */
enum { TK_ROSTER_ROLE = TK_ROSTER_POSITION + 1, TK_ROSTER_TYPE };

typedef struct {
    tk_pool pool; /* the caller frees it */
    tk_db *db;
    const tk_config *config;
    const char *const *cells;
    const bool *present; /* a column that is not keeps what is stored */
    int64_t id;          /* of the contact to change, or 0; set by storing */

    /* Set by storing. */
    const char *identity;   /* two rows of a file must not share it */
    json_t *before, *after; /* `before` is NULL for a new row */
} tk_roster_row;

typedef struct {
    const char *name;
    const tk_column *columns;
    int column_count;
    bool (*store)(tk_roster_row *row, tk_error *error);
} tk_roster;

extern const tk_roster tk_roster_nodes, tk_roster_contacts;

/* What storing did, as "Changed A: radius_km 3 → 5"; NULL if nothing. */
const char *tk_roster_row_change(tk_roster_row *row);

/* Stores an object with the file's column names, through `row`, which needs its db, config and id. */
bool tk_roster_save(const tk_roster *roster, tk_roster_row *row, const json_t *object, tk_error *error);

/* False if there is no such row. */
bool tk_roster_remove_contact(tk_db *db, int64_t id);
