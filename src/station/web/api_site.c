/* The station itself, and its logs. */
#include "station/channels/channel.h"
#include "station/web/call.h"
#include "station/web/columns.h"
#include "station/web/mbtiles.h"

#include <time.h>

enum { USUAL_NIGHTS = 30, MOST_NIGHTS = 366 };

#define MESSAGES                                                                                      \
    "SELECT id, created, kind, incident, name, channel, address, state, finished, delivered, parts, " \
    "attempts, problem, text FROM outbox WHERE"
#define INBOX                                                                                           \
    "SELECT id, time, channel, address, text, (SELECT name FROM contacts c WHERE c.address = i.address" \
    " AND c.channel = i.channel) AS name FROM inbox i WHERE"
#define EVENTS "SELECT " TK_EVENT_COLUMNS " FROM events e LEFT JOIN nodes USING (eui) WHERE"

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
    tk_api_call_put(call, "map", config->mbtiles ? tk_mbtiles_describe(config->mbtiles) : NULL);
    tk_api_call_put(call, "channels", channels);
    tk_api_call_put(call, "languages", languages);
    tk_api_call_put(call, "user",
                    json_pack("{sI ss ss}", "account", (json_int_t)call->user.account, "name",
                              call->user.name, "role", tk_role_name(call->user.role)));
    return MHD_HTTP_OK;
}

static int get_message(tk_api_call *call)
{
    return tk_api_call_put_row(call, "message", tk_db_query(call->db, MESSAGES " id = ?", TK_INT(call->id)))
               ? MHD_HTTP_OK
               : tk_refuse(call, MHD_HTTP_NOT_FOUND, "there is no such message");
}

/* A night runs from noon to noon, and has the date of its evening. */
#define NIGHT_OF(time) "date(" time " / 1000, 'unixepoch', 'localtime', '-12 hours')"

/* clang-format off */
static const char first_noon[] = "SELECT 1000 * unixepoch(" NIGHT_OF("?") ", (1 - ?) || ' days', '+12 hours', 'utc')";
static const char by_hour[] =
    "SELECT 0 + strftime('%H', quarter * 900, 'unixepoch', 'localtime') AS hour, sum(sightings) AS sightings"
    " FROM activity WHERE quarter >= ? / 900000 GROUP BY 1";
static const char by_night[] =
    "WITH RECURSIVE days(night, n) AS (SELECT " NIGHT_OF("?1") ", 1 WHERE ?2"
    "  UNION ALL SELECT date(night, '+1 day'), n + 1 FROM days WHERE n < ?2),"
    " spans AS MATERIALIZED (SELECT night, 1000 * unixepoch(night, '+12 hours', 'utc') AS a,"
    "  1000 * unixepoch(night, '+36 hours', 'utc') - 1 AS z FROM days)"
    " SELECT night,"
    " (SELECT ifnull(sum(sightings), 0) FROM activity WHERE quarter BETWEEN a / 900000 AND z / 900000) AS sightings,"
    " (SELECT count(*) FROM incidents WHERE started BETWEEN a AND z) AS incidents,"
    " (SELECT count(*) FROM incidents WHERE started BETWEEN a AND z AND outcome = 'false') AS false_incidents"
    " FROM spans";
static const char false_by_node[] =
    "SELECT " NIGHT_OF("first_seen") " AS night, eui, place AS node, count(*) AS incidents"
    " FROM (SELECT * FROM visits WHERE outcome = 'false' AND first_seen >= ? ORDER BY first_seen DESC LIMIT 2000)"
    " GROUP BY 1, 2, 3 ORDER BY 1 DESC, 4 DESC";
/* clang-format on */

static int get_activity(tk_api_call *call)
{
    int64_t nights;
    if (!tk_api_call_number(call, "nights", USUAL_NIGHTS, MOST_NIGHTS, &nights))
        return MHD_HTTP_BAD_REQUEST;
    tk_db *db = call->db;
    const tk_time since = tk_db_integer(db, first_noon, TK_INT(tk_now()), TK_INT(nights));
    tk_api_call_put(call, "since", json_integer(since));
    tk_api_call_put_rows(call, "hours", tk_db_query(db, by_hour, TK_INT(since)));
    tk_api_call_put_rows(call, "nights", tk_db_query(db, by_night, TK_INT(since), TK_INT(nights)));
    tk_api_call_put_rows(call, "false_incidents", tk_db_query(db, false_by_node, TK_INT(since)));
    return MHD_HTTP_OK;
}

const tk_api_route tk_site_routes[] = {
    {"GET", "station", TK_ROLE_VIEWER, .prepare = get_station},
    {"GET", "activity", TK_ROLE_VIEWER, get_activity},
    {"GET", "events", TK_ROLE_RANGER, tk_api_get_page, .list = {"events", EVENTS TK_NEWEST_FIRST}},
    {"GET", "undecoded", TK_ROLE_RANGER, tk_api_get_page,
     .list = {"events", EVENTS " problem IS NOT NULL AND" TK_NEWEST_FIRST}},
    {"GET", "messages", TK_ROLE_RANGER, tk_api_get_page,
     .list = {"messages", MESSAGES " kind != 'heard' AND" TK_NEWEST_FIRST}},
    {"GET", "messages/#", TK_ROLE_RANGER, get_message},
    {"GET", "inbox", TK_ROLE_RANGER, tk_api_get_page, .list = {"texts", INBOX TK_NEWEST_FIRST}},
    {0},
};
