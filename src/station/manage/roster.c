#include "station/manage/roster.h"

#include "base/numbers.h"
#include "station/channels/channel.h"
#include "station/core/json.h"
#include "station/core/names.h"
#include "station/manage/address.h"
#include "station/manage/position.h"

#include <string.h>

static const double usual_radius_km = 3, largest_radius_km = 500;

enum { EUI = TK_ROSTER_POSITION + 1 };
enum {
    CHANNEL = TK_ROSTER_TYPE + 1,
    ADDRESS,
    LANGUAGE,
    RADIUS,
    ASK_FIRST,
    VILLAGE,
    FALLBACK_CHANNEL,
    FALLBACK_ADDRESS
};

/* clang-format off */
#define PLACE_COLUMNS {"latitude|lat"}, {"longitude|lon|lng|long"}, {"y"}, {"x"}, \
                      {"position|location|coordinates|gps|geopoint|latlon|latlong|latlng|wkt|geometry|utm"}
/* clang-format on */

static const tk_column node_columns[] = {
    {"name|node|node name|device name"}, PLACE_COLUMNS, {"eui|dev eui|device eui", true}};
static const tk_column contact_columns[] = {{"name|contact", true},
                                            PLACE_COLUMNS,
                                            {"role"},
                                            {"type"},
                                            {"channel", true},
                                            {"address|phone|phone number|mobile|to"},
                                            {"language|lang"},
                                            {"radius_km|radius"},
                                            {"ask_first"},
                                            {"village"},
                                            {"fallback_channel"},
                                            {"fallback_address"}};

static json_t *first_as_json(tk_roster_row *r, tk_db_row *rows)
{
    return tk_db_next(r->db, rows) ? tk_json_keep(&r->pool, json_loads(tk_row_text(rows, 0), 0, NULL)) : NULL;
}

static const char *as_cell(tk_pool *pool, const json_t *value)
{
    if (json_is_number(value))
        return tk_pool_printf(pool, "%.10g", json_number_value(value));
    if (json_is_boolean(value))
        return json_is_true(value) ? "yes" : "no";
    return !value || json_is_null(value) ? "" : json_string_value(value);
}

static const json_t *member(const json_t *object, const tk_column *column)
{
    return json_object_getn(object, column->names, strcspn(column->names, "|"));
}

/* A contact's cell or, where the sheet has no such column, what is stored. */
static const char *cell(tk_roster_row *r, int column)
{
    return r->present[column] ? r->cells[column]
                              : as_cell(&r->pool, member(r->before, &contact_columns[column]));
}

static bool read_degrees(const char *text, tk_axis axis, double *degrees, tk_error *error)
{
    return tk_degrees_parse(text, axis, degrees) ||
           tk_fail(error, "the %s \"%s\" is not degrees from %s, such as 26.6006 or 26°36'02.2\"%s",
                   axis == TK_LATITUDE ? "latitude" : "longitude", text,
                   axis == TK_LATITUDE ? "-90 to 90" : "-180 to 180", axis == TK_LATITUDE ? "N" : "E");
}

static bool read_place(tk_roster_row *r, tk_place *place, tk_error *error)
{
    const char *whole = r->cells[TK_ROSTER_POSITION];
    const int pair = r->present[TK_ROSTER_Y] ? TK_ROSTER_Y : TK_ROSTER_LATITUDE;
    const char *north = cell(r, pair), *east = cell(r, pair + 1);
    *place = TK_NOWHERE;
    if (r->present[TK_ROSTER_POSITION])
        return !*whole || tk_position_parse(whole, place) ||
               tk_fail(error,
                       "\"%s\" is not a position, such as 26.6006, 93.4; if that column means something "
                       "else, rename it",
                       whole);
    return (!*north && !*east) || (read_degrees(north, TK_LATITUDE, &place->latitude, error) &&
                                   read_degrees(east, TK_LONGITUDE, &place->longitude, error));
}

/* Saving as plain CSV or ANSI leaves a question mark for each letter that Western Europe lacks. */
static bool check_name(const char *what, const char *name, tk_error *error)
{
    const char *mark = strchr(name, '?');
    if ((mark && mark[1] && mark[1] != ')') || strstr(name, "\xef\xbf\xbd"))
        return tk_fail(
            error,
            "the spreadsheet lost the letters of the %s \"%s\"; save the original as \"CSV UTF-8\" or .xlsx",
            what, name);
    return tk_name_valid(name) ||
           tk_fail(error, "the %s is empty, has a line break or other control character, or is over %d bytes",
                   what, TK_MAX_NAME_BYTES);
}

static json_t *stored_node(tk_roster_row *r, const char *eui)
{
    return first_as_json(
        r, tk_db_query(r->db,
                       "SELECT json_object('name', name, 'latitude', latitude, 'longitude', longitude,"
                       " 'listed', iif(listed, 'yes', 'no')) FROM nodes WHERE eui = ?",
                       TK_TEXT(eui)));
}

static bool store_node(tk_roster_row *r, tk_error *error)
{
    tk_eui eui;
    tk_place place;
    if (!tk_eui_parse(r->cells[EUI], &eui))
        return tk_fail(
            error,
            "the EUI \"%s\" is not 16 hexadecimal digits (in a spreadsheet, format the column as text)",
            r->cells[EUI]);
    const char *name = *r->cells[TK_ROSTER_NAME] ? r->cells[TK_ROSTER_NAME] : NULL;
    r->before = stored_node(r, eui.text);
    if ((name && !check_name("name", name, error)) || !read_place(r, &place, error))
        return false;
    r->identity = tk_pool_printf(&r->pool, "%s", eui.text);
    tk_db_run(r->db,
              "INSERT INTO nodes (eui, name, latitude, longitude, added, listed) VALUES (?1, ifnull(?2, ?1), "
              "?3, ?4, ?5, 1)"
              " ON CONFLICT DO UPDATE SET name = ifnull(?2, name), latitude = ?3, longitude = ?4, listed = 1",
              TK_TEXT(eui.text), TK_TEXT(name), TK_PLACE(place), TK_INT(tk_now()));
    r->after = stored_node(r, eui.text);
    return true;
}

/* The index of `text` among `words`, or -1. */
static int choose(const char *text, const char *const *words, int count)
{
    while (count-- > 0 && strcasecmp(text, words[count]) != 0)
        continue;
    return count;
}

static bool read_role(const char *text, const char **role, tk_error *error)
{
    static const char *const roles[] = {"villager", "ranger", "maintainer"};
    const int which = *text ? choose(text, roles, TK_COUNT(roles)) : 0;
    *role = roles[TK_MAX(which, 0)];
    return which >= 0 || tk_fail(error, "the role \"%s\" is not villager, ranger or maintainer", text);
}

static bool read_ask_first(const char *text, const char *role, bool *ask_first, tk_error *error)
{
    static const char *const answers[] = {"no", "yes", "n", "y", "false", "true", "0", "1", "", "x"};
    const int answer = choose(text, answers, TK_COUNT(answers));
    if (answer < 0)
        return tk_fail(error, "ask_first is \"%s\", not yes or no", text);
    *ask_first = answer % 2;
    return !*ask_first || strcmp(role, "ranger") == 0 || tk_fail(error, "only a ranger can be asked first");
}

static bool read_radius(tk_roster_row *r, tk_place place, double *radius, tk_error *error)
{
    const char *typed = tk_place_valid(place) ? cell(r, RADIUS) : r->cells[RADIUS], *text = typed;
    int length = (int)strlen(text);
    if (length > 2 && strcasecmp(text + length - 2, "km") == 0)
        text = tk_pool_printf(&r->pool, "%.*s", length - 2 - (text[length - 3] == ' '), text);
    *radius = tk_place_valid(place) ? usual_radius_km : NAN;
    if (*text && (!tk_table_number(text, radius) || *radius <= 0 || *radius >= largest_radius_km))
        return tk_fail(error, "the radius \"%s\" is not kilometres, above 0 and below %g", typed,
                       largest_radius_km);
    return !*text || tk_place_valid(place) || tk_fail(error, "a radius needs a latitude and a longitude");
}

typedef struct {
    const char *channel, *address;
} route;

static bool read_route(tk_roster_row *r, const char *name, const char *typed, route *found, tk_error *error)
{
    const tk_service *channel = tk_config_channel(r->config, name);
    if (!channel)
        return tk_fail(error, "the configuration has no [channel %s]", name);
    if (!*typed && !tk_channel_type_of(channel)->address_pattern)
        typed = r->cells[TK_ROSTER_NAME];
    *found = (route){channel->name, tk_address_parse(&r->pool, channel, typed, error)};
    return found->address;
}

/* With no address of its own it takes the first one, as for a call to the phone that gets the texts. */
static bool read_fallback(tk_roster_row *r, route first, route *fallback, tk_error *error)
{
    const char *channel = cell(r, FALLBACK_CHANNEL), *address = cell(r, FALLBACK_ADDRESS);
    *fallback = (route){0};
    if (!*channel)
        return !*r->cells[FALLBACK_ADDRESS] || tk_fail(error, "a fallback_address needs a fallback_channel");
    if (!read_route(r, channel, *address ? address : first.address, fallback, error))
        return tk_fail_within(error, "fallback");
    return fallback->channel != first.channel || strcmp(fallback->address, first.address) != 0 ||
           tk_fail(error, "the fallback is the same as the first channel and address");
}

static json_t *stored_contact(tk_roster_row *r)
{
    return first_as_json(
        r, tk_db_query(
               r->db,
               "SELECT json_object('name', name, 'role', role, 'channel', channel, 'address', address,"
               " 'language', language, 'latitude', latitude, 'longitude', longitude, 'radius_km', radius_km,"
               " 'ask_first', iif(ask_first, 'yes', 'no'), 'village', village, 'fallback_channel',"
               " fallback_channel, 'fallback_address', fallback_address) FROM contacts WHERE id = ?",
               TK_INT(r->id)));
}

/* A contact is known by name, channel, address and role; where the sheet has no roles, by the first three. */
static bool find_contact(tk_roster_row *r, route first, const char **role, tk_error *error)
{
    const bool has_role = r->present[TK_ROSTER_ROLE] || r->present[TK_ROSTER_TYPE];
    const char *name = r->cells[TK_ROSTER_NAME];
    if (!read_role(r->cells[r->present[TK_ROSTER_ROLE] ? TK_ROSTER_ROLE : TK_ROSTER_TYPE], role, error))
        return false;
    const int64_t same = tk_db_integer(
        r->db,
        "SELECT id FROM contacts WHERE channel = ? AND address = ? AND name = ? AND"
        " (role = ?4 OR NOT ?5) ORDER BY role != ?4, role DESC",
        TK_TEXT(first.channel), TK_TEXT(first.address), TK_TEXT(name), TK_TEXT(*role), TK_INT(has_role));
    if (same && r->id && same != r->id)
        return tk_fail(error, "another contact has the same name, role and address");
    r->id = r->id ? r->id : same;
    r->before = stored_contact(r);
    if (!has_role && !read_role(cell(r, TK_ROSTER_ROLE), role, error))
        return false;
    r->identity = tk_pool_printf(&r->pool, "%s\n%s\n%s\n%s", first.channel, first.address, name, *role);
    return true;
}

static bool store_contact(tk_roster_row *r, tk_error *error)
{
    const char *name = r->cells[TK_ROSTER_NAME], *role;
    route first, fallback;
    bool ask_first;
    tk_place place;
    double radius;
    if (!check_name("name", name, error) ||
        !read_route(r, r->cells[CHANNEL], r->cells[ADDRESS], &first, error) ||
        !find_contact(r, first, &role, error) ||
        !read_ask_first(cell(r, ASK_FIRST), role, &ask_first, error) || !read_place(r, &place, error) ||
        !read_radius(r, place, &radius, error) || !read_fallback(r, first, &fallback, error))
        return false;
    const char *code = cell(r, LANGUAGE), *village = cell(r, VILLAGE);
    const tk_language *language = tk_config_language(r->config, *code ? code : "en");
    if (!language)
        return tk_fail(error, "the configuration has no [text %s] for that language", code);
    if (*village && !check_name("village", village, error))
        return false;
    /* A village keeps the spelling that its other members have. A STOP does not hold for staff. */
    r->id = tk_db_integer(
        r->db,
        "INSERT INTO contacts (id, name, role, channel, address, language, latitude, longitude, radius_km,"
        " ask_first, village, fallback_channel, fallback_address) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?,"
        " ifnull((SELECT village FROM contacts WHERE village = ?11 COLLATE NOCASE AND id IS NOT ?1), ?11),"
        " ?, ?) ON CONFLICT (id) DO UPDATE SET (name, role, channel, address, language, latitude, longitude,"
        " radius_km, ask_first, village, fallback_channel, fallback_address) = (?2, ?3, ?4, ?5, ?6, ?7, ?8,"
        " ?9, ?10, excluded.village, ?12, ?13), stopped = iif(?3 = 'villager', stopped, NULL) RETURNING id",
        TK_INT_OR_NULL(r->id, r->id), TK_TEXT(name), TK_TEXT(role), TK_TEXT(first.channel),
        TK_TEXT(first.address), TK_TEXT(language->code), TK_PLACE(place), TK_REAL(radius), TK_INT(ask_first),
        TK_TEXT(*village ? village : NULL), TK_TEXT(fallback.channel), TK_TEXT(fallback.address));
    r->after = stored_contact(r);
    return true;
}

const tk_roster tk_roster_nodes = {"nodes", node_columns, TK_COUNT(node_columns), store_node};
const tk_roster tk_roster_contacts = {"contacts", contact_columns, TK_COUNT(contact_columns), store_contact};

const char *tk_roster_row_change(tk_roster_row *row)
{
    tk_pool *pool = &row->pool;
    const char *name = as_cell(pool, json_object_get(row->after, "name")), *key, *list = NULL;
    json_t *value;
    if (!row->before)
        return tk_pool_printf(pool, "Added %s", name);
    json_object_foreach(row->after, key, value)
    {
        const char *old = as_cell(pool, json_object_get(row->before, key)), *fresh = as_cell(pool, value);
        if (strcmp(old, fresh) != 0)
            list = tk_pool_printf(pool, "%s%s%s %s → %s", list ? list : "", list ? ", " : "", key,
                                  *old ? old : "none", *fresh ? fresh : "none");
    }
    return list ? tk_pool_printf(pool, "Changed %s: %s", name, list) : NULL;
}

bool tk_roster_save(const tk_roster *roster, tk_roster_row *row, const json_t *object, tk_error *error)
{
    const char **cells = TK_NEW(&row->pool, const char *, roster->column_count);
    bool *present = TK_NEW(&row->pool, bool, roster->column_count);
    for (int i = 0; i < roster->column_count; i++) {
        const tk_column *column = &roster->columns[i];
        const json_t *value = member(object, column);
        if (!(cells[i] = as_cell(&row->pool, value)))
            return tk_fail(error, "%.*s must be text or a number", (int)strcspn(column->names, "|"),
                           column->names);
        /* A contact comes whole, but for the columns that programs for the first release do not know. */
        present[i] = value || (roster == &tk_roster_contacts && i < VILLAGE);
    }
    present[TK_ROSTER_Y] = present[TK_ROSTER_X] = false;
    present[TK_ROSTER_POSITION] = member(object, &roster->columns[TK_ROSTER_POSITION]);
    row->cells = cells;
    row->present = present;
    return roster->store(row, error);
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
