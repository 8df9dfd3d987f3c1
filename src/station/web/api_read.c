/* The API's GET calls. Each reads a bounded part of an index, so none slows down as events pile up. */
#include "station/alerts/incidents.h"
#include "station/alerts/problems.h"
#include "station/channels/channel.h"
#include "station/web/call.h"

#include <time.h>

enum { USUAL_PAGE = 50, LARGEST_PAGE = 1000, MOST_NIGHTS = 366 };

#define NODE_COLUMNS                                                                                   \
    "eui, name, latitude, longitude, heard, iif(muted_until > ?1, muted_until, NULL) AS muted_until, " \
    "battery_mv,"                                                                                      \
    " low_battery_mv IS NOT NULL AS 'low_battery:bool', silent AS 'silent:bool', rssi, snr,"           \
    " fault_names(faults) AS 'faults:json'"
#define EVENT_COLUMNS                                                                                 \
    "e.id, time, e.eui, name AS node, kind, port, e.counter, e.rssi, e.snr, hex(payload) AS payload," \
    " payload_json(iif(kind = 'other' OR raw IS NOT NULL, NULL, payload)) AS 'data:json', problem,"   \
    " printable(substr(raw, 1, 2000)) AS raw"
#define INCIDENT_COLUMNS                                                                                   \
    "id, started, last_seen, hold_until, acknowledged, ended, outcome,"                                    \
    " (SELECT json_group_array(json_object('eui', eui, 'name', name, 'last_seen', last_seen, 'sightings'," \
    " sightings)) FROM (SELECT eui, ifnull(name, eui) AS name, last_seen, sightings FROM incident_nodes "  \
    "LEFT JOIN"                                                                                            \
    " nodes USING (eui) WHERE incident = i.id ORDER BY first_seen)) AS 'nodes:json',"                      \
    " (SELECT json_group_object(state, n) FROM (SELECT state, count(*) AS n FROM outbox WHERE incident = " \
    "i.id"                                                                                                 \
    " GROUP BY state)) AS 'messages:json'"
#define MESSAGE_COLUMNS \
    "id, created, kind, incident, name, channel, address, state, finished, attempts, problem, text"
/* A night runs from noon to noon, and has the date of its evening. */
#define NIGHT_OF(seconds) "date(" seconds ", 'unixepoch', 'localtime', '-12 hours')"

typedef struct {
    int64_t before, limit;
} page;

static bool read_page(tk_api_call *call, page *p)
{
    return tk_api_call_number(call, "before", INT64_MAX, INT64_MAX, &p->before) &&
           tk_api_call_number(call, "limit", USUAL_PAGE, LARGEST_PAGE, &p->limit);
}

static int get_station(tk_api_call *call)
{
    const tk_config *config = call->station->config;
    json_t *channels = json_array(), *languages = json_array();
    for (int i = 0; i < config->channel_count; i++)
        json_array_append_new(channels, json_pack("{ss ss}", "name", config->channels[i].name, "type",
                                                  tk_channel_type_of(&config->channels[i])->name));
    for (int i = 0; i < config->language_count; i++)
        json_array_append_new(languages, json_string(config->languages[i].code));
    struct tm local = {0};
    localtime_r(&(time_t){time(NULL)}, &local);
    tk_api_call_put(call, "version", json_string(TUSKER_VERSION));
    tk_api_call_put(call, "timezone", json_string(config->timezone));
    tk_api_call_put(call, "utc_offset_s", json_integer(local.tm_gmtoff));
    tk_api_call_put(call, "tiles", json_string(config->tiles));
    tk_api_call_put(call, "tiles_credit", json_string(config->tiles_credit));
    tk_api_call_put(call, "channels", channels);
    tk_api_call_put(call, "languages", languages);
    return MHD_HTTP_OK;
}

static int get_overview(tk_api_call *call)
{
    tk_time now = tk_now();
    tk_api_call_put(call, "now", json_integer(now));
    tk_api_call_put(call, "problems", tk_problems_list(call->station, call->db));
    tk_api_call_put(call, "link_doubt", json_string(tk_link_doubt(call->station)));
    tk_api_call_put_row(
        call, "counts",
        tk_db_query(
            call->db,
            "SELECT count(*) AS nodes, count(*) FILTER (WHERE silent OR faults OR low_battery_mv)"
            " AS ailing_nodes, (SELECT count(*) FROM incidents WHERE ended IS NULL) AS open_incidents,"
            " (SELECT max(id) FROM events) AS last_event FROM nodes"));
    tk_api_call_put_rows(call, "incidents",
                         tk_db_query(call->db, "SELECT " INCIDENT_COLUMNS ", quiet_at, " TK_INCIDENT_DOUBT
                                               " AS doubt FROM incidents i WHERE"
                                               " ended IS NULL ORDER BY id DESC LIMIT 100"));
    return MHD_HTTP_OK;
}

static int get_nodes(tk_api_call *call)
{
    tk_api_call_put_rows(
        call, "nodes",
        tk_db_query(call->db, "SELECT " NODE_COLUMNS " FROM nodes ORDER BY name", TK_INT(tk_now())));
    return MHD_HTTP_OK;
}

static int get_node(tk_api_call *call)
{
    const char *eui = call->eui.text;
    if (!tk_api_call_put_row(
            call, "node",
            tk_db_query(call->db,
                        "SELECT " NODE_COLUMNS ", status_at, temperature_c, reset_reason, alerts_lost, model,"
                        " settings_at, threshold_permille, frames, holdoff_s, status_minutes FROM nodes"
                        " WHERE eui = ?2",
                        TK_INT(tk_now()), TK_TEXT(eui))))
        return tk_refuse(call, MHD_HTTP_NOT_FOUND, "there is no such node");
    tk_api_call_put_rows(
        call, "downlinks",
        tk_db_query(call->db,
                    "SELECT number, d.created, changes AS 'changes:json', answered, CASE WHEN accepted THEN"
                    " 'applied' WHEN answered THEN 'refused' ELSE ifnull(state, 'sent') END AS state, problem"
                    " FROM downlinks d LEFT JOIN outbox ON id = message WHERE d.eui = ?"
                    " ORDER BY number DESC LIMIT 10",
                    TK_TEXT(eui)));
    return MHD_HTTP_OK;
}

static int get_node_events(tk_api_call *call)
{
    page p;
    if (!read_page(call, &p))
        return MHD_HTTP_BAD_REQUEST;
    tk_api_call_put_rows(
        call, "events",
        tk_db_query(call->db,
                    "WITH RECURSIVE chain(link) AS (SELECT iif(?2 > last_event, last_event, (SELECT previous"
                    " FROM events WHERE id = ?2 AND eui = ?1)) FROM nodes WHERE eui = ?1 UNION ALL"
                    " SELECT previous FROM chain JOIN events ON id = link LIMIT ?3)"
                    " SELECT " EVENT_COLUMNS " FROM chain CROSS JOIN events e ON id = link"
                    " LEFT JOIN nodes USING (eui) ORDER BY link DESC",
                    TK_TEXT(call->eui.text), TK_INT(p.before), TK_INT(p.limit)));
    return MHD_HTTP_OK;
}

static int put_page(tk_api_call *call, const char *name, const char *sql)
{
    page p;
    if (!read_page(call, &p))
        return MHD_HTTP_BAD_REQUEST;
    tk_api_call_put_rows(call, name, tk_db_query(call->db, sql, TK_INT(p.before), TK_INT(p.limit)));
    return MHD_HTTP_OK;
}

#define NEWEST_FIRST " id < ? ORDER BY id DESC LIMIT ?"
#define EVENTS "SELECT " EVENT_COLUMNS " FROM events e LEFT JOIN nodes USING (eui) WHERE"

static int get_events(tk_api_call *call)
{
    return put_page(call, "events", EVENTS NEWEST_FIRST);
}

static int get_undecoded(tk_api_call *call)
{
    return put_page(call, "events", EVENTS " problem IS NOT NULL AND" NEWEST_FIRST);
}

static int get_incidents(tk_api_call *call)
{
    return put_page(call, "incidents", "SELECT " INCIDENT_COLUMNS " FROM incidents i WHERE" NEWEST_FIRST);
}

static int get_messages(tk_api_call *call)
{
    return put_page(call, "messages", "SELECT " MESSAGE_COLUMNS " FROM outbox WHERE" NEWEST_FIRST);
}

static int get_message(tk_api_call *call)
{
    tk_db_row *rows =
        tk_db_query(call->db, "SELECT " MESSAGE_COLUMNS " FROM outbox WHERE id = ?", TK_INT(call->id));
    return tk_api_call_put_row(call, "message", rows)
               ? MHD_HTTP_OK
               : tk_refuse(call, MHD_HTTP_NOT_FOUND, "there is no such message");
}

static int get_contacts(tk_api_call *call)
{
    tk_api_call_put_rows(
        call, "contacts",
        tk_db_query(call->db, "SELECT id, name, role, channel, address, language, latitude, longitude,"
                              " radius_km, ask_first AS 'ask_first:bool' FROM contacts ORDER BY name"));
    return MHD_HTTP_OK;
}

static int get_activity(tk_api_call *call)
{
    int64_t nights;
    if (!tk_api_call_number(call, "nights", 30, MOST_NIGHTS, &nights))
        return MHD_HTTP_BAD_REQUEST;
    tk_db *db = call->db;
    tk_time since = tk_db_integer(
        db, "SELECT 1000 * unixepoch(" NIGHT_OF("?") ", (1 - ?) || ' days', '+12 hours', 'utc')",
        TK_INT(tk_now() / TK_SECOND), TK_INT(nights));
    tk_api_call_put(call, "since", json_integer(since));
    tk_api_call_put_rows(
        call, "hours",
        tk_db_query(db,
                    "SELECT 0 + strftime('%H', quarter * 900, 'unixepoch', 'localtime') AS hour,"
                    " sum(sightings) AS sightings FROM activity WHERE quarter >= ? / 900000 GROUP BY 1",
                    TK_INT(since)));
    tk_api_call_put_rows(
        call, "nights",
        tk_db_query(
            db,
            "WITH RECURSIVE days(night, n) AS (SELECT " NIGHT_OF(
                "?1 / 1000") ", 1 WHERE ?2 UNION ALL"
                             " SELECT date(night, '+1 day'), n + 1 FROM days WHERE n < ?2),"
                             " spans AS MATERIALIZED (SELECT night, 1000 * unixepoch(night, '+12 hours', "
                             "'utc') AS a,"
                             " 1000 * unixepoch(night, '+36 hours', 'utc') - 1 AS z FROM days) SELECT night,"
                             " (SELECT ifnull(sum(sightings), 0) FROM activity WHERE quarter BETWEEN a / "
                             "900000 AND"
                             " z / 900000) AS sightings,"
                             " (SELECT count(*) FROM incidents WHERE started BETWEEN a AND z) AS incidents,"
                             " (SELECT count(*) FROM incidents WHERE started BETWEEN a AND z AND outcome = "
                             "'false')"
                             " AS false_incidents FROM spans",
            TK_INT(since), TK_INT(nights)));
    tk_api_call_put_rows(
        call, "false_incidents",
        tk_db_query(db,
                    "SELECT " NIGHT_OF("started / 1000") " AS night, eui, ifnull(name, eui) AS node,"
                                                         " count(*) AS incidents FROM (SELECT id, started "
                                                         "FROM incidents WHERE outcome = 'false'"
                                                         " AND started >= ? ORDER BY started DESC LIMIT "
                                                         "2000) CROSS JOIN incident_nodes ON"
                                                         " incident = id LEFT JOIN nodes USING (eui) GROUP "
                                                         "BY 1, 2 ORDER BY 1 DESC, 4 DESC",
                    TK_INT(since)));
    return MHD_HTTP_OK;
}

const tk_route tk_read_routes[] = {
    {"GET", "station", get_station},
    {"GET", "overview", get_overview},
    {"GET", "nodes", get_nodes},
    {"GET", "nodes/@", get_node},
    {"GET", "nodes/@/events", get_node_events},
    {"GET", "events", get_events},
    {"GET", "undecoded", get_undecoded},
    {"GET", "incidents", get_incidents},
    {"GET", "messages", get_messages},
    {"GET", "messages/#", get_message},
    {"GET", "contacts", get_contacts},
    {"GET", "activity", get_activity},
    {0},
};
