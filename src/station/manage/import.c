#include "station/manage/import.h"

#include "base/numbers.h"
#include "station/store/audit.h"

#include <stdarg.h>
#include <string.h>

/* No site is this wide, so a row that fits only when mirrored is a slip and not a neighbour out of reach. */
static const double far_km = 50;

typedef struct {
    const tk_roster *roster;
    tk_db *db;
    const tk_config *config;
    tk_pool pool;
    tk_table table;
    tk_place *landmarks; /* the nodes for a contact to be near, or the contacts for a node */
    int landmark_count;
    json_t *lines; /* by identity */
    json_t *changes, *notes, *errors;
    int added, updated, removed;
} import;

TK_PRINTF(2) static void add_text(json_t *list, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_t *text = json_vsprintf(format, arguments);
    va_end(arguments);
    json_array_append_new(list, text ? text : json_string("a row has a cell that is far too long"));
}

static void find_landmarks(import *m)
{
    tk_db_row *row =
        tk_db_query(m->db, m->roster == &tk_roster_contacts
                               ? "SELECT latitude, longitude FROM nodes WHERE latitude NOT NULL"
                               : "SELECT DISTINCT round(latitude, 1), round(longitude, 1) FROM contacts"
                                 " WHERE latitude NOT NULL");
    while (tk_db_next(m->db, row))
        *TK_APPEND(&m->pool, m->landmarks, m->landmark_count) = tk_row_place(row, 0);
}

static bool check_reach(import *m, const json_t *stored, int line, tk_error *error)
{
    const json_t *north = json_object_get(stored, "latitude");
    if (!json_is_number(north) || !m->landmark_count)
        return true;
    const tk_place place = {json_number_value(north),
                            json_number_value(json_object_get(stored, "longitude"))};
    const char *name = json_string_value(json_object_get(stored, "name"));
    const double radius = json_number_value(json_object_get(stored, "radius_km"));
    const double km = tk_place_nearest_km(place, m->landmarks, m->landmark_count);
    const bool swapped =
        km > fmax(far_km, radius) && tk_place_nearest_km((tk_place){place.longitude, place.latitude},
                                                         m->landmarks, m->landmark_count) < far_km;
    if (m->roster == &tk_roster_nodes && km > far_km)
        add_text(m->notes, "line %d: no contact with a position lives within %.0f km of %s%s", line, far_km,
                 name, swapped ? ", whose latitude and longitude look swapped" : "");
    else if (swapped)
        return tk_fail(error,
                       "no node is in reach of %s, and the latitude and longitude look swapped, here or in "
                       "the list of nodes",
                       name);
    else if (m->roster == &tk_roster_contacts && km > radius)
        add_text(m->notes,
                 "line %d: no node is in reach of %s; the nearest is %.1f km away, and the radius is %g km",
                 line, name, km, radius);
    return true;
}

static bool store_row(import *m, const tk_row *source, tk_roster_row *row, tk_error *error)
{
    if (source->overfull)
        return tk_fail(
            error,
            "it has more cells than the header; put a cell that contains the separator in quotation marks");
    if (!m->roster->store(row, error))
        return false;
    const json_t *earlier = json_object_get(m->lines, row->identity);
    if (earlier)
        return tk_fail(error, "it repeats line %d", (int)json_integer_value(earlier));
    json_object_set_new(m->lines, row->identity, json_integer(source->line));
    ++*(row->before ? &m->updated : &m->added);
    const char *change = tk_roster_row_change(row);
    if (change)
        add_text(m->changes, "%s", change);
    return check_reach(m, row->after, source->line, error);
}

static void remove_unlisted(import *m)
{
    tk_db_row *row =
        tk_db_query(m->db, "SELECT id, channel || char(10) || address || char(10) || name || char(10) ||"
                           " role, name FROM contacts");
    while (tk_db_next(m->db, row)) {
        if (json_object_get(m->lines, tk_row_text(row, 1)))
            continue;
        add_text(m->changes, "Removed %s", tk_row_text(row, 2));
        m->removed += tk_roster_remove_contact(m->db, tk_row_int(row, 0));
    }
}

/* Passing over "Radius (m)" would quietly give everyone the default. */
static bool check_other_heading(import *m, const char *heading, tk_error *error)
{
    static const char *const stems[] = {"name",   "latitu", "longit", "role",
                                        "addres", "langua", "radius", "ask_fi"};
    for (int i = 0; i < m->roster->column_count; i++) {
        const char *names = m->roster->columns[i].names;
        for (int stem = 0; !m->table.present[i] && stem < TK_COUNT(stems); stem++)
            if (strncmp(names, stems[stem], strlen(stems[stem])) == 0 && strcasestr(heading, stems[stem]))
                return tk_fail(
                    error, "the column \"%s\" may mean %.*s; if so give it that name, and otherwise another",
                    heading, (int)strcspn(names, "|"), names);
    }
    add_text(m->notes, "the column \"%s\" is ignored", heading);
    return true;
}

static void ignore_column(import *m, int column, const char *better)
{
    const char *names = m->roster->columns[column].names;
    if (m->table.present[column])
        add_text(m->notes, "the column for %.*s is ignored, since there %s", (int)strcspn(names, "|"), names,
                 better);
    m->table.present[column] = false;
}

/* Of columns that say the same, the plainest counts. */
static bool choose_columns(import *m, tk_error *error)
{
    bool *present = m->table.present;
    if (present[TK_ROSTER_LATITUDE] != present[TK_ROSTER_LONGITUDE])
        return tk_fail(error, "the header needs both a latitude and a longitude, or neither");
    if (present[TK_ROSTER_LATITUDE] || present[TK_ROSTER_X] != present[TK_ROSTER_Y]) {
        const char *reason =
            present[TK_ROSTER_LATITUDE] ? "are a latitude and a longitude" : "is no other to pair it with";
        ignore_column(m, TK_ROSTER_X, reason);
        ignore_column(m, TK_ROSTER_Y, reason);
    }
    if (present[TK_ROSTER_LATITUDE] || present[TK_ROSTER_Y])
        ignore_column(m, TK_ROSTER_POSITION, "are a latitude and a longitude");
    if (m->roster == &tk_roster_contacts && present[TK_ROSTER_ROLE])
        ignore_column(m, TK_ROSTER_TYPE, "is a role");
    return true;
}

static bool read_table(import *m, const char *csv, size_t size, tk_import_options options, tk_error *error)
{
    tk_table *table = &m->table;
    if (options.replace && m->roster != &tk_roster_contacts)
        return tk_fail(error, "only contacts can be replaced");
    if (!tk_table_parse(&m->pool, csv, size, m->roster->columns, m->roster->column_count, table, error) &&
        !table->only_overfull)
        return false;
    for (int i = 0; i < table->other_count; i++)
        if (!check_other_heading(m, table->other_headings[i], error))
            return false;
    if (table->row_count == 0 || table->row_count > TK_MAX_ROSTER_ROWS)
        return tk_fail(error, "there are %d rows below the header; a list has 1 to %d", table->row_count,
                       TK_MAX_ROSTER_ROWS);
    return choose_columns(m, error);
}

/* A first import adds thousands, which would bury the log; what is changed or lost is worth a line each. */
static void log_changes(import *m, const char *who)
{
    size_t i;
    json_t *change;
    json_array_foreach(m->changes, i,
                       change) if (strncmp(json_string_value(change), "Added", strlen("Added")) != 0)
        tk_audit(m->db, who, "%s", json_string_value(change));
    tk_audit(m->db, who, "Imported %s: %d added, %d removed", m->roster->name, m->added, m->removed);
}

static void store_rows(import *m, tk_import_options options)
{
    find_landmarks(m);
    tk_db_run(m->db, "SAVEPOINT import");
    for (const tk_row *source = m->table.rows; source < m->table.rows + m->table.row_count; source++) {
        tk_roster_row row = {
            .db = m->db, .config = m->config, .cells = source->cells, .present = m->table.present};
        tk_error error;
        if (!store_row(m, source, &row, &error))
            add_text(m->errors, "line %d: %s", source->line, error.message);
        tk_pool_free(&row.pool);
    }
    if (options.replace && !json_array_size(m->errors))
        remove_unlisted(m);
    if (options.who)
        log_changes(m, options.who);
    if (options.preview || json_array_size(m->errors))
        tk_db_run(m->db, "ROLLBACK TO import");
    tk_db_run(m->db, "RELEASE import");
}

bool tk_roster_import(const tk_roster *roster, tk_db *db, const tk_config *config, const char *csv,
                      size_t size, tk_import_options options, json_t *report, tk_error *error)
{
import m = {roster, db, config, .lines = json_object(), .changes = json_array(), .notes = json_array(), .errors = json_array() };
    if (read_table(&m, csv, size, options, error))
        store_rows(&m, options);
    else
        add_text(m.errors, "%s", error->message);
    const size_t bad = json_array_size(m.errors);
    if (bad)
        tk_error_set(error, "%s%s", json_string_value(json_array_get(m.errors, 0)),
                     bad > 1 ? tk_pool_printf(&m.pool, " (and %zu more)", bad - 1) : "");
    json_object_update_new(report,
                           json_pack("{si si si so so so}", "added", m.added, "updated", m.updated, "removed",
                                     m.removed, "changes", m.changes, "notes", m.notes, "errors", m.errors));
    json_decref(m.lines);
    tk_pool_free(&m.pool);
    return !bad;
}
