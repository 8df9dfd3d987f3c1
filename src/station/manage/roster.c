#include "station/manage/roster.h"

#include "base/numbers.h"
#include "base/table/table.h"
#include "station/channels/channel.h"
#include "station/core/names.h"

#include <string.h>

static const double usual_radius_km = 3, largest_radius_km = 500;

typedef struct {
    tk_pool pool;
    tk_db *db;
    const tk_config *config;
    const char **cells;
    bool has_place_columns;
    int64_t id;
    const char *identity; /* set by store(): two rows of a file must not share it */
    bool added;
    tk_error *error;
} job;

struct tk_roster {
    const tk_column *columns;
    int column_count;
    bool (*store)(job *);
};

/* Both kinds of row start alike. */
enum { NAME, LATITUDE, LONGITUDE, EUI, ROLE = EUI, CHANNEL, ADDRESS, LANGUAGE, RADIUS, ASK_FIRST };

static const tk_column node_columns[] = {{"name|node|node name|device name"},
                                         {"latitude|lat"},
                                         {"longitude|lon|lng|long"},
                                         {"eui|dev eui|device eui", true}};
static const tk_column contact_columns[] = {{"name|contact", true},
                                            {"latitude|lat"},
                                            {"longitude|lon|lng|long"},
                                            {"role"},
                                            {"channel", true},
                                            {"address|phone|phone number|mobile|to"},
                                            {"language|lang"},
                                            {"radius_km|radius"},
                                            {"ask_first"}};

/* Also as maps write them: 26.6° N. */
static bool read_degrees(job *j, int column, const char *hemispheres, double limit, double *degrees)
{
    static const char degree_sign[] = "\xc2\xb0";
    char *text = tk_pool_printf(&j->pool, "%s", j->cells[column]);
    size_t length = strspn(text, "0123456789.,");
    const char *suffix = text + length;
    suffix += strncmp(suffix, degree_sign, strlen(degree_sign)) == 0 ? strlen(degree_sign) : 0;
    suffix += strspn(suffix, " ");
    const char *side = strlen(suffix) == 1 ? strchr(hemispheres, *suffix) : NULL;
    double sign = side && side - hemispheres >= 2 ? -1 : 1;
    if (side || !*suffix)
        text[length] = 0;
    if (!tk_table_number(text, degrees) || fabs(*degrees) > limit)
        return tk_fail(j->error, "the %s \"%s\" is not decimal degrees from -%g to %g",
                       column == LATITUDE ? "latitude" : "longitude", j->cells[column], limit, limit);
    *degrees *= sign;
    return true;
}

static bool read_place(job *j, tk_place *place)
{
    *place = TK_NOWHERE;
    return (!*j->cells[LATITUDE] && !*j->cells[LONGITUDE]) ||
           (read_degrees(j, LATITUDE, "NnSs", 90, &place->latitude) &&
            read_degrees(j, LONGITUDE, "EeWw", 180, &place->longitude));
}

static bool check_name(job *j, const char *name)
{
    return tk_name_valid(name) ||
           tk_fail(j->error,
                   "the name is empty, has a line break or other control character, or is over %d bytes",
                   TK_MAX_NAME_BYTES);
}

static bool store_node(job *j)
{
    tk_eui eui;
    tk_place place;
    if (!tk_eui_parse(j->cells[EUI], &eui))
        return tk_fail(
            j->error,
            "the EUI \"%s\" is not 16 hexadecimal digits (in a spreadsheet, format the column as text)",
            j->cells[EUI]);
    const char *name = *j->cells[NAME] ? j->cells[NAME] : NULL;
    if ((name && !check_name(j, name)) || !read_place(j, &place))
        return false;
    j->identity = tk_pool_printf(&j->pool, "%s", eui.text);
    j->added = tk_db_run(j->db, "INSERT OR IGNORE INTO nodes (eui, name, added) VALUES (?1, ?1, ?2)",
                         TK_TEXT(eui.text), TK_INT(tk_now()));
    tk_db_run(j->db,
              "UPDATE nodes SET listed = 1, name = ifnull(?2, name), latitude = iif(?3, ?4, latitude),"
              " longitude = iif(?3, ?5, longitude) WHERE eui = ?1",
              TK_TEXT(eui.text), TK_TEXT(name), TK_INT(j->has_place_columns), TK_PLACE(place));
    return true;
}

/* The index of `text` among `words`, or -1. */
static int choose(const char *text, const char *const *words, int count)
{
    while (count-- > 0 && strcasecmp(text, words[count]) != 0)
        continue;
    return count;
}

static bool read_role(job *j, const char **role, bool *ask_first)
{
    static const char *const roles[] = {"villager", "ranger", "maintainer"};
    static const char *const answers[] = {"no", "yes", "n", "y", "false", "true", "0", "1", "", "x"};
    int which = *j->cells[ROLE] ? choose(j->cells[ROLE], roles, TK_COUNT(roles)) : 0;
    int answer = choose(j->cells[ASK_FIRST], answers, TK_COUNT(answers));
    if (which < 0)
        return tk_fail(j->error, "the role \"%s\" is not villager, ranger or maintainer", j->cells[ROLE]);
    if (answer < 0)
        return tk_fail(j->error, "ask_first is \"%s\", not yes or no", j->cells[ASK_FIRST]);
    *role = roles[which];
    *ask_first = answer % 2;
    return !*ask_first || strcmp(*role, "ranger") == 0 ||
           tk_fail(j->error, "only a ranger can be asked first");
}

static bool read_radius(job *j, tk_place place, double *radius)
{
    const char *text = j->cells[RADIUS];
    int length = (int)strlen(text);
    if (length > 2 && strcasecmp(text + length - 2, "km") == 0)
        text = tk_pool_printf(&j->pool, "%.*s", length - 2 - (text[length - 3] == ' '), text);
    *radius = tk_place_valid(place) ? usual_radius_km : NAN;
    if (*text && (!tk_table_number(text, radius) || *radius <= 0 || *radius >= largest_radius_km))
        return tk_fail(j->error, "the radius \"%s\" is not kilometres, above 0 and below %g",
                       j->cells[RADIUS], largest_radius_km);
    return !*text || tk_place_valid(place) || tk_fail(j->error, "a radius needs a latitude and a longitude");
}

static bool store_contact(job *j)
{
    const char *name = j->cells[NAME], *role, *code = *j->cells[LANGUAGE] ? j->cells[LANGUAGE] : "en";
    bool ask_first;
    tk_place place;
    double radius;
    if (!check_name(j, name) || !read_role(j, &role, &ask_first) || !read_place(j, &place) ||
        !read_radius(j, place, &radius))
        return false;
    const tk_service *channel = tk_config_channel(j->config, j->cells[CHANNEL]);
    const tk_language *language = tk_config_language(j->config, code);
    if (!channel)
        return tk_fail(j->error, "the configuration has no [channel %s]", j->cells[CHANNEL]);
    if (!language)
        return tk_fail(j->error, "the configuration has no [text %s] for that language", code);
    const tk_channel_type *type = tk_channel_type_of(channel);
    const char *typed = *j->cells[ADDRESS] || type->address_pattern ? j->cells[ADDRESS] : name;
    const char *address = tk_channel_address(&j->pool, type, typed, j->error);
    if (!address)
        return false;
    j->identity = tk_pool_printf(&j->pool, "%s\n%s\n%s\n%s", channel->name, address, name, role);
    int64_t same = tk_db_integer(
        j->db, "SELECT id FROM contacts WHERE channel = ? AND address = ? AND name = ? AND role = ?",
        TK_TEXT(channel->name), TK_TEXT(address), TK_TEXT(name), TK_TEXT(role));
    if (same && j->id && same != j->id)
        return tk_fail(j->error, "another contact has the same name, role and address");
    j->id = j->id ? j->id : same;
    j->added = !j->id;
    tk_db_run(j->db,
              "REPLACE INTO contacts (id, name, role, channel, address, language, latitude, longitude, "
              "radius_km, ask_first) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
              TK_INT_OR_NULL(j->id, j->id), TK_TEXT(name), TK_TEXT(role), TK_TEXT(channel->name),
              TK_TEXT(address), TK_TEXT(language->code), TK_PLACE(place), TK_REAL(radius), TK_INT(ask_first));
    j->id = tk_db_inserted_id(j->db);
    return true;
}

const tk_roster tk_roster_nodes = {node_columns, TK_COUNT(node_columns), store_node};
const tk_roster tk_roster_contacts = {contact_columns, TK_COUNT(contact_columns), store_contact};

static bool store_row(const tk_roster *roster, job j, int line, json_t *seen, tk_roster_changes *changes)
{
    bool stored = roster->store(&j);
    json_t *earlier = stored ? json_object_get(seen, j.identity) : NULL;
    if (earlier)
        stored = tk_fail(j.error, "it repeats line %d", (int)json_integer_value(earlier));
    if (stored) {
        json_object_set_new(seen, j.identity, json_integer(line));
        ++*(j.added ? &changes->added : &changes->updated);
    }
    tk_pool_free(&j.pool);
    return stored || tk_fail_within(j.error, "line %d", line);
}

static int remove_unlisted(tk_db *db, const json_t *seen)
{
    int removed = 0;
    tk_db_row *row = tk_db_query(
        db,
        "SELECT id, channel || char(10) || address || char(10) || name || char(10) || role FROM contacts");
    while (tk_db_next(db, row))
        if (!json_object_get(seen, tk_row_text(row, 1)))
            removed += tk_roster_remove_contact(db, tk_row_int(row, 0));
    return removed;
}

/* Passing over "Radius (m)" would quietly give everyone the default. */
static bool check_other_headings(const tk_roster *roster, const tk_table *table, tk_error *error)
{
    for (int i = 0; i < roster->column_count; i++) {
        const char *names = roster->columns[i].names;
        int length = (int)strcspn(names, "|");
        char stem[sizeof "radius"];
        snprintf(stem, sizeof stem, "%.*s", length, names);
        for (int other = 0; !table->present[i] && other < table->other_count; other++)
            if (strcasestr(table->other_headings[other], stem))
                return tk_fail(
                    error, "the column \"%s\" may mean %.*s; if so give it that name, and otherwise another",
                    table->other_headings[other], length, names);
    }
    return true;
}

static bool check_table(const tk_roster *roster, const tk_table *table, bool replace, tk_error *error)
{
    if (!check_other_headings(roster, table, error))
        return false;
    if (table->row_count == 0 || table->row_count > TK_MAX_ROSTER_ROWS)
        return tk_fail(error, "there are %d rows below the header; a list has 1 to %d", table->row_count,
                       TK_MAX_ROSTER_ROWS);
    if (table->present[LATITUDE] != table->present[LONGITUDE])
        return tk_fail(error, "the header needs both a latitude and a longitude, or neither");
    return !replace || roster == &tk_roster_contacts || tk_fail(error, "only contacts can be replaced");
}

bool tk_roster_import(const tk_roster *roster, tk_db *db, const tk_config *config, const char *csv,
                      size_t size, bool replace, tk_roster_changes *changes, tk_error *error)
{
    *changes = (tk_roster_changes){0};
    tk_pool pool = {0};
    tk_table table;
    json_t *seen = json_object();
    bool stored = tk_table_parse(&pool, csv, size, roster->columns, roster->column_count, &table, error) &&
                  check_table(roster, &table, replace, error);
    for (int i = 0; stored && i < table.row_count; i++) {
        job j = {.db = db,
                 .config = config,
                 .cells = table.rows[i].cells,
                 .has_place_columns = table.present[LATITUDE],
                 .error = error};
        stored = store_row(roster, j, table.rows[i].line, seen, changes);
    }
    if (stored && replace)
        changes->removed = remove_unlisted(db, seen);
    json_decref(seen);
    tk_pool_free(&pool);
    return stored;
}

static const char *as_cell(tk_pool *pool, const json_t *value)
{
    if (json_is_number(value))
        return tk_pool_printf(pool, "%.17g", json_number_value(value));
    if (json_is_boolean(value))
        return json_is_true(value) ? "yes" : "no";
    return !value || json_is_null(value) ? "" : json_string_value(value);
}

bool tk_roster_save(const tk_roster *roster, tk_db *db, const tk_config *config, const json_t *object,
                    int64_t *id, tk_error *error)
{
    const char *cells[TK_TABLE_MAX_COLUMNS] = {0};
    job j = {.db = db, .config = config, .cells = cells, .id = *id, .error = error};
    j.has_place_columns = json_object_get(object, "latitude");
    bool stored = true;
    for (int i = 0; stored && i < roster->column_count; i++) {
        const char *names = roster->columns[i].names;
        int length = (int)strcspn(names, "|");
        cells[i] = as_cell(&j.pool, json_object_getn(object, names, (size_t)length));
        stored = cells[i] || tk_fail(error, "%.*s must be text or a number", length, names);
    }
    stored = stored && roster->store(&j);
    *id = j.id;
    tk_pool_free(&j.pool);
    return stored;
}

bool tk_roster_remove_contact(tk_db *db, int64_t id)
{
    tk_db_run(
        db,
        "UPDATE outbox SET state = 'cancelled', problem = 'contact removed', finished = ?2 WHERE state = "
        "'pending'"
        " AND (channel, address) = (SELECT channel, address FROM contacts WHERE id = ?1) AND NOT EXISTS"
        " (SELECT 1 FROM contacts WHERE id != ?1 AND channel = outbox.channel AND address = outbox.address)",
        TK_INT(id), TK_INT(tk_now()));
    return tk_db_run(db, "DELETE FROM contacts WHERE id = ?", TK_INT(id));
}

bool tk_roster_remove_node(tk_db *db, const char *eui)
{
    return tk_db_run(db, "DELETE FROM nodes WHERE eui = ?", TK_TEXT(eui));
}
