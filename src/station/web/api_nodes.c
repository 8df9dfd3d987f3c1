/* Nodes and gateways. */
#include "station/alerts/incidents.h"
#include "station/core/json.h"
#include "station/manage/downlink.h"
#include "station/manage/remedy.h"
#include "station/web/api_roster.h"
#include "station/web/call.h"
#include "station/web/columns.h"

enum { LONGEST_MUTE_MINUTES = 7 * 24 * 60 };

#define NODE_COLUMNS                                                                                     \
    "n.eui, name, latitude, longitude, heard, iif(muted_until > ?1, muted_until, NULL) AS muted_until, " \
    "battery_mv,"                                                                                        \
    " low_battery_mv IS NOT NULL AS 'low_battery:bool', silent AS 'silent:bool', rssi, snr,"             \
    " fault_names(faults) AS 'faults:json', listed AS 'listed:bool', " TK_WATCHING " AS 'watching:bool'"

static const tk_api_subject node = {"node", "SELECT name FROM nodes WHERE eui = ?2"};

static int get_nodes(tk_api_call *call)
{
    const tk_time now = tk_now();
    tk_api_call_put_rows(
        call, "nodes",
        tk_db_query(
            call->db,
            "SELECT " NODE_COLUMNS
            ", ifnull(wrong, 0) AS false_alarms FROM nodes n LEFT JOIN (SELECT eui, count(*) AS wrong FROM "
            "visits WHERE outcome = 'false' AND first_seen > ?2 GROUP BY +eui) USING (eui) ORDER BY name",
            TK_INT(now), TK_INT(now - TK_FALSE_ALARM_DAYS * TK_DAY)));
    return MHD_HTTP_OK;
}

static int get_node(tk_api_call *call)
{
    const char *eui = call->eui.text;
    if (!tk_api_call_put_row(
            call, "node",
            tk_db_query(call->db,
                        "SELECT " NODE_COLUMNS
                        ", status_at, temperature_c, reset_reason, alerts_lost, model, settings_at, "
                        "threshold_permille, frames, holdoff_s, status_minutes, fair_use, picture_bytes, "
                        "timer_minutes, chemistry, charge_percent, battery_due FROM nodes n WHERE eui = ?2",
                        TK_INT(tk_now()), TK_TEXT(eui))))
        return tk_refuse(call, MHD_HTTP_NOT_FOUND, "there is no such node");
    tk_api_call_put_rows(
        call, "downlinks",
        tk_db_query(
            call->db,
            "SELECT number, d.created, changes AS 'changes:json', answered, CASE WHEN accepted THEN "
            "'applied' WHEN answered THEN 'refused' ELSE ifnull(state, 'sent') END AS state, problem FROM "
            "downlinks d LEFT JOIN outbox ON id = message WHERE d.eui = ? ORDER BY number DESC LIMIT 10",
            TK_TEXT(eui)));
    const tk_false_alarms c = tk_false_alarms_count(call->db, eui);
    tk_api_call_put(call, "verdicts",
                    json_pack("{si si si si si si si}", "days", TK_FALSE_ALARM_DAYS, "visits", c.visits,
                              "false", c.false_alarms, "elephant", c.elephant, "cattle", c.cattle, "person",
                              c.person, "nothing", c.nothing));
    tk_api_call_put(call, "remedy", tk_remedy_propose(&c));
    return MHD_HTTP_OK;
}

static int get_node_events(tk_api_call *call)
{
    int64_t before, limit;
    if (!tk_api_call_page(call, &before, &limit))
        return MHD_HTTP_BAD_REQUEST;
    tk_api_call_put_rows(
        call, "events",
        tk_db_query(
            call->db,
            "WITH RECURSIVE chain(link) AS (SELECT iif(?2 > last_event, last_event, (SELECT previous FROM "
            "events WHERE id = ?2 AND eui = ?1)) FROM nodes WHERE eui = ?1 UNION ALL SELECT previous FROM "
            "chain JOIN events ON id = link LIMIT ?3) SELECT " TK_EVENT_COLUMNS
            " FROM chain CROSS JOIN events e ON id = link LEFT JOIN nodes USING (eui) ORDER BY link DESC",
            TK_TEXT(call->eui.text), TK_INT(before), TK_INT(limit)));
    return MHD_HTTP_OK;
}

static const char gateways[] =
    "SELECT id, heard, has_stats AS 'has_stats:bool', dead AS 'dead:bool', count(eui) AS nodes,"
    " count(eui) FILTER (WHERE gateways = 1) AS sole_nodes FROM gateways LEFT JOIN"
    " (SELECT eui, gateway, count(*) OVER (PARTITION BY eui) AS gateways FROM gateway_nodes)"
    " ON gateway = id GROUP BY id ORDER BY dead DESC, id";

static int save_node(tk_api_call *call)
{
    json_object_set_new(call->object, "eui", json_string(call->eui.text));
    return tk_api_save_row(call, &tk_roster_nodes);
}

static int remove_node(tk_api_call *call)
{
    tk_db_run(call->db, "DELETE FROM nodes WHERE eui = ?", TK_TEXT(call->eui.text));
    return tk_done(call, "Removed the node %s", call->name);
}

static int mute(tk_api_call *call)
{
    const json_t *value = json_object_get(call->object, "minutes");
    const double minutes = json_number_value(value);
    if (!json_is_number(value) || minutes < 0 || minutes > LONGEST_MUTE_MINUTES)
        return tk_refuse(call, MHD_HTTP_BAD_REQUEST, "minutes must be from 0 to %d", LONGEST_MUTE_MINUTES);
    tk_db_run(call->db, "UPDATE nodes SET muted_until = ? WHERE eui = ?",
              TK_INT(minutes > 0 ? tk_now() + (tk_time)(minutes * TK_MINUTE) : 0), TK_TEXT(call->eui.text));
    return minutes > 0 ? tk_done(call, "Muted %s for %g minutes", call->name, minutes)
                       : tk_done(call, "Unmuted %s", call->name);
}

static int send_settings(tk_api_call *call)
{
    const char *name = tk_api_call_find(call, node.what,
                                        tk_db_query(call->db, node.sql, TK_INT(0), TK_TEXT(call->eui.text)));
    if (!name || !tk_downlink_queue(call->station, call->eui.text, call->object, &call->error))
        return MHD_HTTP_BAD_REQUEST;
    return tk_done(call, "Sent %s the settings %s", name,
                   tk_json_text(&call->pool, json_incref(call->object)));
}

static int drill(tk_api_call *call)
{
    tk_warn_of_exercise(call->station, TK_TEXT_DRILL, call->eui.text, call->name);
    return tk_done(call, "Held a drill at %s", call->name);
}

const tk_api_route tk_node_routes[] = {
    {"GET", "nodes", TK_ROLE_VIEWER, get_nodes},
    {"GET", "nodes/@", TK_ROLE_VIEWER, get_node},
    {"GET", "gateways", TK_ROLE_VIEWER, tk_api_get_all, .list = {"gateways", gateways}},
    {"GET", "nodes/@/events", TK_ROLE_RANGER, get_node_events},
    {"POST", "nodes/@/mute", TK_ROLE_RANGER, mute, &node},
    {"POST", "nodes/@/drill", TK_ROLE_RANGER, drill, &node},
    {"PUT", "nodes/@", TK_ROLE_ADMINISTRATOR, save_node},
    {"DELETE", "nodes/@", TK_ROLE_ADMINISTRATOR, remove_node, &node},
    {"POST", "nodes/@/settings", TK_ROLE_ADMINISTRATOR, send_settings},
    {0},
};
