/* People: contacts, their villages, and those who ask to join. */
#include "station/alerts/outbox.h"
#include "station/core/json.h"
#include "station/core/sms.h"
#include "station/web/api_roster.h"
#include "station/web/columns.h"

#include <string.h>

enum { MOST_TEXT_BYTES = 1500 };

static const tk_api_subject contact = {"contact", "SELECT name FROM contacts WHERE id = ?"};
static const tk_api_subject join_request = {"request", "SELECT address FROM join_requests WHERE id = ?"};

/* The ids of the villagers who have no watching node in their radius, as JSON. */
static const char *find_unreached(tk_api_call *call)
{
    tk_db *db = call->db;
    tk_place *nodes = NULL;
    int node_count = 0;
    tk_db_row *row =
        tk_db_query(db, "SELECT latitude, longitude FROM nodes n WHERE latitude NOT NULL AND " TK_WATCHING,
                    TK_INT(tk_now()));
    while (tk_db_next(db, row))
        *TK_APPEND(&call->pool, nodes, node_count) = tk_row_place(row, 0);
    json_t *ids = json_array();
    row = tk_db_query(db, "SELECT id, radius_km, latitude, longitude FROM contacts WHERE role = 'villager' "
                          "AND latitude NOT NULL AND stopped IS NULL");
    while (tk_db_next(db, row))
        if (tk_place_nearest_km(tk_row_place(row, 2), nodes, node_count) > tk_row_real(row, 1))
            json_array_append_new(ids, json_integer(tk_row_int(row, 0)));
    return tk_json_text(&call->pool, ids);
}

/* Of a contact; ?1 is what find_unreached() gave. */
#define UNREACHED "(id IN (SELECT value FROM json_each(?1)))"

static int get_contacts(tk_api_call *call)
{
    const char *search = tk_request_argument(call->request, "search");
    int64_t limit, only_unreached;
    if (!tk_api_call_number(call, "limit", INT64_MAX, INT64_MAX, &limit) ||
        !tk_api_call_number(call, "unreached", 0, 1, &only_unreached))
        return MHD_HTTP_BAD_REQUEST;
    tk_api_call_put_rows(
        call, "contacts",
        tk_db_query(
            call->db,
            "SELECT id, name, role, channel, address, language, latitude, longitude, radius_km,"
            " ask_first AS 'ask_first:bool', village, fallback_channel, fallback_address, stopped, " UNREACHED
            " AS 'unreached:bool' FROM contacts WHERE (NOT ?2 OR " UNREACHED ") AND (?3 IS NULL OR"
            " instr(lower(printf('%s %s %s %s %s', name, role, village, channel, address)), lower(?3)))"
            " ORDER BY name LIMIT ?4",
            TK_TEXT(find_unreached(call)), TK_INT(only_unreached), TK_TEXT(search), TK_INT(limit)));
    return MHD_HTTP_OK;
}

static void put_villages(tk_api_call *call, const char *unreached)
{
    tk_api_call_put_rows(
        call, "villages",
        tk_db_query(
            call->db,
            "SELECT village AS name, count(*) - count(stopped) AS people, sum(" UNREACHED ") AS unreached,"
            " avg(latitude) AS latitude, avg(longitude) AS longitude FROM contacts WHERE village NOT NULL"
            " GROUP BY village COLLATE NOCASE",
            TK_TEXT(unreached)));
}

static int get_villages(tk_api_call *call)
{
    put_villages(call, find_unreached(call));
    return MHD_HTTP_OK;
}

static int get_reach(tk_api_call *call)
{
    const char *unreached = find_unreached(call);
    tk_api_call_put_rows(call, "unreached",
                         tk_db_query(call->db,
                                     "SELECT name, latitude, longitude FROM contacts WHERE " UNREACHED,
                                     TK_TEXT(unreached)));
    put_villages(call, unreached);
    return MHD_HTTP_OK;
}

static int save_contact(tk_api_call *call)
{
    const int status = tk_api_save_row(call, &tk_roster_contacts);
    tk_api_call_put(call, "id", json_integer(call->id));
    return status;
}

static int remove_contact(tk_api_call *call)
{
    tk_roster_remove_contact(call->db, call->id);
    return tk_done(call, "Removed %s", call->name);
}

static int test_contact(tk_api_call *call)
{
    const int64_t message = tk_outbox_tell_contact(call->station, call->id, TK_TEXT_TEST);
    if (!message)
        return tk_refuse(call, MHD_HTTP_CONFLICT, "that contact's channel carries no tests");
    tk_api_call_put(call, "message", json_integer(message));
    return tk_done(call, "Sent a test to %s", call->name);
}

static int get_parts(tk_api_call *call)
{
    const char *text = tk_request_argument(call->request, "text");
    const tk_sms_size size = tk_sms_measure(text ? text : "");
    tk_api_call_put(call, "parts", json_integer(size.parts));
    tk_api_call_put(call, "unicode", json_boolean(size.unicode));
    return MHD_HTTP_OK;
}

static int write_to_village(tk_api_call *call)
{
    const char *text = tk_api_call_text(call, "text");
    if (!text[strspn(text, " \t\r\n")] || strlen(text) > MOST_TEXT_BYTES)
        return tk_refuse(call, MHD_HTTP_BAD_REQUEST, "the text is empty, or over %d bytes", MOST_TEXT_BYTES);
    const char *village = tk_api_call_find(
        call, "village",
        tk_db_query(call->db, "SELECT village FROM contacts WHERE village = ? COLLATE NOCASE",
                    TK_TEXT(tk_api_call_text(call, "village"))));
    if (!village)
        return MHD_HTTP_NOT_FOUND;
    tk_api_call_put(call, "messages", json_integer(tk_village_write(call->station, village, text)));
    return tk_done(call, "Wrote to %s: %s", village, text);
}

/* A ranger can add only a villager, and only at the address that asked. */
static int approve_join(tk_api_call *call)
{
    tk_db_row *row = tk_db_first(
        call->db, "DELETE FROM join_requests WHERE id = ? RETURNING channel, address", TK_INT(call->id));
    if (!row)
        return tk_refuse(call, MHD_HTTP_NOT_FOUND, "there is no such request");
    json_object_update_new(call->object,
                           json_pack("{ss ss ss sn sn}", "role", "villager", "channel", tk_row_text(row, 0),
                                     "address", tk_row_text(row, 1), "fallback_channel", "fallback_address"));
    sqlite3_reset(row);
    if (!*tk_api_call_text(call, "position") && !json_object_get(call->object, "latitude")) {
        row = tk_db_first(
            call->db, "SELECT avg(latitude), avg(longitude) FROM contacts WHERE village = ? COLLATE NOCASE",
            TK_TEXT(tk_api_call_text(call, "village")));
        if (!row || !tk_place_valid(tk_row_place(row, 0)))
            return tk_refuse(call, MHD_HTTP_BAD_REQUEST,
                             "give a position, or a village where others have one");
        json_object_set_new(call->object, "position",
                            json_sprintf("%.5f, %.5f", tk_row_real(row, 0), tk_row_real(row, 1)));
    }
    call->id = 0;
    const int status = save_contact(call);
    if (status == MHD_HTTP_OK)
        tk_outbox_tell_contact(call->station, call->id, TK_TEXT_WELCOME);
    return status;
}

static int decline_join(tk_api_call *call)
{
    tk_db_run(call->db, "DELETE FROM join_requests WHERE id = ?", TK_INT(call->id));
    return tk_done(call, "Declined the request of %s to join", call->name);
}

const tk_api_route tk_contact_routes[] = {
    {"GET", "contacts", TK_ROLE_RANGER, get_contacts},
    {"GET", "villages", TK_ROLE_RANGER, get_villages},
    {"GET", "reach", TK_ROLE_RANGER, get_reach},
    {"GET", "parts", TK_ROLE_RANGER, .prepare = get_parts},
    {"GET", "joins", TK_ROLE_RANGER, tk_api_get_all,
     .list = {"joins",
              "SELECT id, time, channel, address, name, village FROM join_requests ORDER BY id LIMIT 200"}},
    {"POST", "joins/#/approve", TK_ROLE_RANGER, approve_join},
    {"DELETE", "joins/#", TK_ROLE_RANGER, decline_join, &join_request},
    {"POST", "villages/write", TK_ROLE_RANGER, write_to_village},
    {"POST", "contacts/#/test", TK_ROLE_RANGER, test_contact, &contact},
    {"POST", "contacts", TK_ROLE_ADMINISTRATOR, save_contact},
    {"PUT", "contacts/#", TK_ROLE_ADMINISTRATOR, save_contact, &contact},
    {"DELETE", "contacts/#", TK_ROLE_ADMINISTRATOR, remove_contact, &contact},
    {0},
};
