/* SQLite with cached statements. All work happens between a begin and tk_db_end(), which also lock the
 * connection. The first failure sticks: later calls do nothing, and tk_db_end() rolls back and reports it. */
#pragma once

#include "base/pool.h"
#include "station/core/place.h"

#include <sqlite3.h>
#include <stdint.h>

typedef struct tk_db tk_db;
typedef sqlite3_stmt tk_db_row;

typedef enum { TK_DB_CREATE, TK_DB_EXISTING } tk_db_mode;

/* Brings an older schema up to date; refuses a newer one, and another program's file. */
tk_db *tk_db_open(const char *path, tk_db_mode mode, tk_error *error);
void tk_db_close(tk_db *db);

void tk_db_begin_read(tk_db *db);
void tk_db_begin_write(tk_db *db);
/* For what a power cut may undo without harm: it does not wait for the disk. */
void tk_db_begin_unsynced_write(tk_db *db);
/* For a database that is thrown away. */
void tk_db_never_sync(tk_db *db);
/* When it returns true, what was written is on the disk. `error` may be NULL. */
bool tk_db_end(tk_db *db, tk_error *error);
/* Makes the transaction fail with this message. */
void tk_db_abort(tk_db *db, const tk_error *cause);

/* Fails if writing `path` would destroy the database, or the log that holds its latest changes. */
bool tk_db_check_other_file(tk_db *db, const char *path, tk_error *error);

/* A consistent copy, made while others write. */
bool tk_db_backup(tk_db *db, const char *path, tk_error *error);

typedef struct {
    int type; /* SQLITE_INTEGER and so on; 0 ends a list */
    int64_t integer;
    double real;
    const void *data;
} tk_value;

/* Text and blobs are not copied. NULL and NAN become SQL's NULL. */
#define TK_INT(value)                      \
    {                                      \
        SQLITE_INTEGER, .integer = (value) \
    }
#define TK_INT_OR_NULL(present, value)                               \
    {                                                                \
        (present) ? SQLITE_INTEGER : SQLITE_NULL, .integer = (value) \
    }
#define TK_REAL(value)                \
    {                                 \
        SQLITE_FLOAT, .real = (value) \
    }
#define TK_TEXT(value)               \
    {                                \
        SQLITE_TEXT, .data = (value) \
    }
#define TK_BLOB(value, size)                                     \
    {                                                            \
        SQLITE_BLOB, .data = (value), .integer = (int64_t)(size) \
    }
#define TK_PLACE(place) TK_REAL((place).latitude), TK_REAL((place).longitude)

/* Each takes a statement, which must be static text, then its values. */
#define TK_SQL_(sql, ...)   \
    sql, (const tk_value[]) \
    {                       \
        __VA_ARGS__         \
    }
/* for (tk_db_row *row = tk_db_query(db, ...); tk_db_next(db, row);) */
#define tk_db_query(db, ...) tk_db_bind(db, TK_SQL_(__VA_ARGS__, {0}))
/* The first row, or NULL. It lasts until the statement is used again or the transaction ends. */
#define tk_db_first(db, ...) tk_db_step_first(db, tk_db_query(db, __VA_ARGS__))
/* The first column of the first row, or 0. */
#define tk_db_integer(db, ...) tk_db_step_integer(db, tk_db_query(db, __VA_ARGS__))
/* The number of rows changed. */
#define tk_db_run(db, ...) tk_db_step_all(db, tk_db_query(db, __VA_ARGS__))

tk_db_row *tk_db_bind(tk_db *db, const char *sql, const tk_value *values);
bool tk_db_next(tk_db *db, tk_db_row *row);
tk_db_row *tk_db_step_first(tk_db *db, tk_db_row *row);
int64_t tk_db_step_integer(tk_db *db, tk_db_row *row);
int tk_db_step_all(tk_db *db, tk_db_row *row);
int64_t tk_db_inserted_id(tk_db *db);

int64_t tk_row_int(tk_db_row *row, int column);
/* "" and NAN stand for NULL. */
const char *tk_row_text(tk_db_row *row, int column);
char *tk_row_copy(tk_pool *pool, tk_db_row *row, int column);
double tk_row_real(tk_db_row *row, int column);
tk_place tk_row_place(tk_db_row *row, int first_column);
