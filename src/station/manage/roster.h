/* Nodes and contacts, from a form or a spreadsheet; both pass the same checks. Runs inside a write
 * transaction, which the caller must abort if a function fails. */
#pragma once

#include "station/core/config.h"
#include "station/store/db.h"

#include <jansson.h>

enum { TK_MAX_ROSTER_BYTES = 2 << 20, TK_MAX_ROSTER_ROWS = 10000 };

typedef struct tk_roster tk_roster;
extern const tk_roster tk_roster_nodes, tk_roster_contacts;

typedef struct {
    int added, updated, removed;
} tk_roster_changes;

/* Adds rows, and updates those already there. With `replace`, contacts that are not in the file go. */
bool tk_roster_import(const tk_roster *roster, tk_db *db, const tk_config *config, const char *csv,
                      size_t size, bool replace, tk_roster_changes *changes, tk_error *error);

/* One row, as an object with the file's column names. A contact's `id` names the row to change, and is set.
 */
bool tk_roster_save(const tk_roster *roster, tk_db *db, const tk_config *config, const json_t *object,
                    int64_t *id, tk_error *error);

/* False if there is no such row. */
bool tk_roster_remove_contact(tk_db *db, int64_t id);
bool tk_roster_remove_node(tk_db *db, const char *eui);
