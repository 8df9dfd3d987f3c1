#include "station/store/db.h"

#include "base/embedded.h"
#include "base/file.h"
#include "station/store/functions.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { APPLICATION_ID = 0x5475736b /* "Tusk" */, CACHE_SLOTS = 1021, BUSY_TIMEOUT_MS = 4000 };

extern const tk_embedded tk_schemas[];

struct tk_db {
    sqlite3 *handle;
    pthread_mutex_t lock;
    bool failed, unsynced, never_synced;
    tk_error failure;
    struct {
        const char *sql;
        sqlite3_stmt *statement;
    } cache[CACHE_SLOTS];
};

void tk_db_abort(tk_db *db, const tk_error *cause)
{
    if (!db->failed)
        db->failure = *cause;
    db->failed = true;
}

static bool check(tk_db *db, int code)
{
    if (code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE) {
        tk_error cause;
        tk_error_set(&cause, "%s", sqlite3_errmsg(db->handle));
        tk_db_abort(db, &cause);
    }
    return !db->failed;
}

static sqlite3_stmt *prepare(tk_db *db, const char *sql)
{
    size_t slot = (uintptr_t)sql % CACHE_SLOTS;
    for (int tries = 0; db->cache[slot].sql && db->cache[slot].sql != sql; tries++) {
        assert(tries < CACHE_SLOTS);
        slot = (slot + 1) % CACHE_SLOTS;
    }
    db->cache[slot].sql = sql;
    sqlite3_stmt **statement = &db->cache[slot].statement;
    if (*statement)
        sqlite3_reset(*statement);
    else
        check(db, sqlite3_prepare_v3(db->handle, sql, -1, SQLITE_PREPARE_PERSISTENT, statement, NULL));
    return *statement;
}

static void bind_value(sqlite3_stmt *row, int at, const tk_value *value)
{
    switch (value->type) {
    case SQLITE_INTEGER: sqlite3_bind_int64(row, at, value->integer); break;
    case SQLITE_FLOAT: sqlite3_bind_double(row, at, value->real); break;
    case SQLITE_TEXT: sqlite3_bind_text(row, at, value->data, -1, SQLITE_STATIC); break;
    case SQLITE_BLOB: sqlite3_bind_blob(row, at, value->data, (int)value->integer, SQLITE_STATIC); break;
    default: sqlite3_bind_null(row, at);
    }
}

tk_db_row *tk_db_bind(tk_db *db, const char *sql, const tk_value *values)
{
    sqlite3_stmt *row = db->failed ? NULL : prepare(db, sql);
    for (int i = 0; row && values[i].type; i++)
        bind_value(row, i + 1, &values[i]);
    return row;
}

bool tk_db_next(tk_db *db, tk_db_row *row)
{
    int code = db->failed ? SQLITE_DONE : sqlite3_step(row);
    return check(db, code) && code == SQLITE_ROW;
}

tk_db_row *tk_db_step_first(tk_db *db, tk_db_row *row)
{
    return tk_db_next(db, row) ? row : NULL;
}

int64_t tk_db_step_integer(tk_db *db, tk_db_row *row)
{
    int64_t value = tk_db_next(db, row) ? tk_row_int(row, 0) : 0;
    sqlite3_reset(row);
    return value;
}

int tk_db_step_all(tk_db *db, tk_db_row *row)
{
    while (tk_db_next(db, row))
        continue;
    return db->failed ? 0 : sqlite3_changes(db->handle);
}

int64_t tk_db_inserted_id(tk_db *db)
{
    return sqlite3_last_insert_rowid(db->handle);
}

void tk_db_begin_read(tk_db *db)
{
    pthread_mutex_lock(&db->lock);
    tk_db_run(db, "BEGIN");
}

static void execute(tk_db *db, const char *script)
{
    if (!db->failed)
        check(db, sqlite3_exec(db->handle, script, NULL, NULL, NULL));
}

static void begin_write(tk_db *db, bool unsynced)
{
    pthread_mutex_lock(&db->lock);
    if (unsynced != db->unsynced && !db->never_synced)
        execute(db, unsynced ? "PRAGMA synchronous = NORMAL" : "PRAGMA synchronous = FULL");
    db->unsynced = db->failed ? db->unsynced : unsynced;
    tk_db_run(db, "BEGIN IMMEDIATE");
}

void tk_db_begin_write(tk_db *db)
{
    begin_write(db, false);
}

void tk_db_begin_unsynced_write(tk_db *db)
{
    begin_write(db, true);
}

void tk_db_never_sync(tk_db *db)
{
    db->never_synced = true;
    execute(db, "PRAGMA synchronous = OFF");
}

bool tk_db_end(tk_db *db, tk_error *error)
{
    for (sqlite3_stmt *row = NULL; (row = sqlite3_next_stmt(db->handle, row));)
        if (sqlite3_stmt_busy(row))
            sqlite3_reset(row);
    tk_db_run(db, "COMMIT");
    bool done = !db->failed;
    if (!done)
        sqlite3_exec(db->handle, "ROLLBACK", NULL, NULL, NULL);
    if (!done && error)
        *error = db->failure;
    db->failed = false;
    pthread_mutex_unlock(&db->lock);
    return done;
}

static const tk_embedded *find_schema(int version)
{
    char name[32];
    snprintf(name, sizeof name, "schema-%d.sql", version);
    return tk_embedded_find(tk_schemas, name);
}

static bool upgrade(tk_db *db, tk_error *error)
{
    tk_db_begin_write(db);
    int version = (int)tk_db_integer(db, "PRAGMA user_version");
    tk_error refusal = {""};
    if (tk_db_integer(db, "PRAGMA application_id") != APPLICATION_ID &&
        (version || tk_db_integer(db, "SELECT count(*) FROM sqlite_schema")))
        tk_error_set(&refusal, "it is another program's database");
    else if (version && !find_schema(version))
        tk_error_set(&refusal, "a newer tusker-station wrote it (schema %d); install that one", version);
    if (*refusal.message)
        tk_db_abort(db, &refusal);
    for (const tk_embedded *schema; !db->failed && (schema = find_schema(++version));) {
        char marks[80];
        snprintf(marks, sizeof marks, "PRAGMA application_id = %d; PRAGMA user_version = %d", APPLICATION_ID,
                 version);
        execute(db, schema->data);
        execute(db, marks);
    }
    return tk_db_end(db, error);
}

tk_db *tk_db_open(const char *path, tk_db_mode mode, tk_error *error)
{
    tk_db *db = calloc(1, sizeof *db);
    if (!db)
        abort();
    pthread_mutex_init(&db->lock, NULL);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (mode == TK_DB_CREATE ? SQLITE_OPEN_CREATE : 0);
    if (!check(db, sqlite3_open_v2(path, &db->handle, flags, NULL))) {
        tk_error_set(error, "%s", strerror(sqlite3_system_errno(db->handle)));
    } else {
        sqlite3_busy_timeout(db->handle, BUSY_TIMEOUT_MS);
        tk_sql_add_functions(db->handle);
        if (upgrade(db, error)) {
            execute(db, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY;"
                        "PRAGMA journal_size_limit = 8388608");
            if (!db->failed)
                return db;
            *error = db->failure;
        }
    }
    tk_error_prefix(error, "cannot open %s", path);
    tk_db_close(db);
    return NULL;
}

void tk_db_close(tk_db *db)
{
    if (!db)
        return;
    for (int slot = 0; slot < CACHE_SLOTS; slot++)
        sqlite3_finalize(db->cache[slot].statement);
    sqlite3_close(db->handle);
    pthread_mutex_destroy(&db->lock);
    free(db);
}

bool tk_db_check_other_file(tk_db *db, const char *path, tk_error *error)
{
    const char *own = sqlite3_db_filename(db->handle, "main");
    tk_file_declare_output(path);
    tk_pool pool = {0};
    bool other = tk_file_check_input(own, error) &&
                 tk_file_check_input(tk_pool_printf(&pool, "%s-wal", own), error) &&
                 tk_file_check_input(tk_pool_printf(&pool, "%s-shm", own), error);
    tk_pool_free(&pool);
    return other;
}

bool tk_db_backup(tk_db *db, const char *path, tk_error *error)
{
    tk_output output;
    if (!tk_db_check_other_file(db, path, error) || !tk_output_open(&output, path, error))
        return false;
    tk_db_run(db, "VACUUM INTO ?", TK_TEXT(output.temporary));
    if (!db->failed)
        return tk_output_commit(&output, error);
    tk_output_abandon(&output);
    return tk_fail(error, "cannot write %s: %s", path, db->failure.message);
}

int64_t tk_row_int(tk_db_row *row, int column)
{
    return sqlite3_column_int64(row, column);
}

const char *tk_row_text(tk_db_row *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row, column);
    return text ? text : "";
}

char *tk_row_copy(tk_pool *pool, tk_db_row *row, int column)
{
    return tk_pool_printf(pool, "%s", tk_row_text(row, column));
}

double tk_row_real(tk_db_row *row, int column)
{
    return sqlite3_column_type(row, column) == SQLITE_NULL ? NAN : sqlite3_column_double(row, column);
}

tk_place tk_row_place(tk_db_row *row, int first_column)
{
    return (tk_place){tk_row_real(row, first_column), tk_row_real(row, first_column + 1)};
}
