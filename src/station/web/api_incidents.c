/* Incidents, their visits, and what rangers say of them. */
#include "base/png/encode.h"
#include "station/alerts/incidents.h"
#include "station/alerts/problems.h"
#include "station/alerts/sightings.h"
#include "station/core/json.h"
#include "station/manage/position.h"
#include "station/manage/verdicts.h"
#include "station/store/pictures.h"
#include "station/web/call.h"
#include "station/web/columns.h"

#include <string.h>

#define TRACK_SPAN (12 * TK_HOUR)

/* In these ?3 says whether the user may know of people. A report is often made from somebody's home. */
/* clang-format off */
#define BLURRED(degrees) "iif(?3 OR eui NOT NULL, " degrees ", round(" degrees ", 2))"
#define VISITS(choice)                                                                                          \
    "(SELECT json_group_array(json_object('id', id, 'incident', incident, 'eui', eui, 'place', place,"          \
    " 'latitude', " BLURRED("latitude") ", 'longitude', " BLURRED("longitude") ","                              \
    " 'first_seen', first_seen, 'last_seen', last_seen, 'words', iif(?3, words, NULL),"                         \
    " 'arrived', arrived, 'sightings', sightings, 'kind', kind, 'audience', audience, 'herd_size', herd_size,"  \
    " 'direction', direction, 'doubt', doubt, 'ended', ended, 'outcome', outcome, 'verdict', verdict,"          \
    " 'reporter', iif(?3, reporter, NULL), 'judge', iif(?3, judge, NULL), 'picture_bytes',"                     \
    " ifnull((SELECT length(stream) FROM pictures p WHERE p.visit = v.id), 0)))"                               \
    " FROM (SELECT * FROM visits WHERE " choice ") v LEFT JOIN verdicts ON visit = id)"
#define INCIDENT_COLUMNS                                                                                        \
    "id, started, last_seen, hold_until, acknowledged, ended, outcome,"                                         \
    " (SELECT json_group_array(json_object('eui', eui, 'name', name, 'last_seen', seen, 'sightings', n)) FROM"  \
    "  (SELECT eui, place AS name, max(last_seen) AS seen, sum(sightings) AS n FROM visits"                     \
    "   WHERE incident = i.id GROUP BY ifnull(eui, id) ORDER BY min(first_seen))) AS 'nodes:json',"             \
    " (SELECT json_group_object(state, n) FROM"                                                                 \
    "  (SELECT state, sum(messages) AS n FROM tallies WHERE incident = i.id GROUP BY state UNION ALL"           \
    "   SELECT 'pending', count(*) FROM outbox WHERE incident = i.id AND state = 'pending') WHERE n > 0)"       \
    "  AS 'messages:json',"                                                                                     \
    " (SELECT ifnull(sum(delivered), 0) FROM tallies WHERE incident = i.id) AS delivered"
#define WHOLE_INCIDENTS                                                                                         \
    "SELECT " INCIDENT_COLUMNS ", quiet_at, " TK_INCIDENT_DOUBT " AS doubt, "                                   \
    VISITS("incident = i.id ORDER BY id") " AS 'visits:json' FROM incidents i"

static const char counts[] =
    "SELECT count(*) AS nodes, count(*) FILTER (WHERE silent OR faults OR low_battery_mv) AS ailing_nodes,"
    " count(*) FILTER (WHERE " TK_WATCHING ") AS watching_nodes,"
    " (SELECT count(*) FROM incidents WHERE ended IS NULL) AS open_incidents,"
    " (SELECT count(*) FROM join_requests) AS join_requests,"
    " (SELECT max(id) FROM events) AS last_event FROM nodes n";
/* What a muted node saw has no visit, but "no sighting since" must be true of it too. */
static const char last_sighting[] =
    "SELECT last_seen AS time, place FROM"
    " (SELECT last_seen, place FROM visits WHERE outcome IS NOT 'false' ORDER BY id DESC LIMIT 200)"
    " UNION ALL SELECT last_sighting, name FROM nodes n WHERE muted_until AND last_sighting >"
    "  ifnull((SELECT last_seen FROM visits WHERE eui = n.eui ORDER BY id DESC), 0)"
    " ORDER BY 1 DESC LIMIT 1";
static const char track[] =
    "SELECT incident, place, " BLURRED("latitude") " AS latitude, " BLURRED("longitude") " AS longitude,"
    " first_seen, last_seen, ended FROM visits WHERE id IN"
    " (SELECT id FROM visits WHERE ended IS NULL UNION SELECT id FROM visits WHERE first_seen > ?1)"
    " AND outcome IS NOT 'false' ORDER BY id DESC LIMIT 300";
static const tk_api_subject incident = {"incident",
    "SELECT 'incident ' || incident || ' at ' || group_concat(DISTINCT place) FROM visits WHERE incident = ?"
    " GROUP BY incident"};
static const tk_api_subject visit = {"visit",
    "SELECT 'the sighting at ' || place || ' in incident ' || incident FROM visits WHERE id = ?"};
/* clang-format on */

#define query_as_user(call, sql, one, two) \
    tk_db_query((call)->db, sql, TK_INT(one), TK_INT(two), TK_INT((call)->user.role >= TK_ROLE_RANGER))

static int get_overview(tk_api_call *call)
{
    tk_db *db = call->db;
    const tk_time now = tk_now();
    tk_api_call_put(call, "now", json_integer(now));
    tk_api_call_put(call, "problems", tk_problems_list(call->station, db));
    tk_api_call_put(call, "link_doubt", json_string(tk_link_doubt(call->station)));
    tk_api_call_put_row(call, "counts", tk_db_query(db, counts, TK_INT(now)));
    tk_api_call_put_rows(
        call, "incidents",
        query_as_user(call, WHOLE_INCIDENTS " WHERE ended IS NULL ORDER BY id DESC LIMIT 100", 0, 0));
    tk_api_call_put_rows(call, "track", query_as_user(call, track, now - TRACK_SPAN, 0));
    if (!tk_api_call_put_row(call, "last_sighting", tk_db_query(db, last_sighting)))
        tk_api_call_put(call, "last_sighting", NULL);
    return MHD_HTTP_OK;
}

static int get_incident(tk_api_call *call)
{
    return tk_api_call_put_row(call, "incident",
                               query_as_user(call, WHOLE_INCIDENTS " WHERE id = ?1", call->id, 0))
               ? MHD_HTTP_OK
               : tk_refuse(call, MHD_HTTP_NOT_FOUND, "there is no such incident");
}

static int get_visits(tk_api_call *call)
{
    int64_t before, limit;
    if (!tk_api_call_page(call, &before, &limit))
        return MHD_HTTP_BAD_REQUEST;
    tk_db_row *row =
        tk_db_step_first(call->db, query_as_user(call, "SELECT " VISITS(TK_NEWEST_FIRST), before, limit));
    tk_api_call_put(call, "visits", row ? json_loads(tk_row_text(row, 0), 0, NULL) : NULL);
    return MHD_HTTP_OK;
}

static int get_picture(tk_api_call *call)
{
    tk_visit_picture picture;
    if (!tk_picture_load(&call->pool, call->db, call->id, &picture))
        return tk_refuse(call, MHD_HTTP_NOT_FOUND, "no picture has come for that visit");
    json_t *boxes = json_array();
    for (int i = 0; i < picture.boxes.count; i++)
        json_array_append_new(boxes, json_pack("{si si si si}", "x0", picture.boxes.at[i].x0, "y0",
                                               picture.boxes.at[i].y0, "x1", picture.boxes.at[i].x1, "y1",
                                               picture.boxes.at[i].y1));
    size_t size;
    const void *png = tk_image_encode(&call->pool, &picture.frame, &size);
    tk_api_call_put(call, "png", json_string(tk_base64(&call->pool, png, size)));
    tk_api_call_put(call, "bytes", json_integer((json_int_t)picture.bytes));
    tk_api_call_put(call, "boxes", boxes);
    return MHD_HTTP_OK;
}

static int decide(tk_api_call *call, bool (*decision)(tk_station *, int64_t), const char *deed,
                  const char *obstacle)
{
    return decision(call->station, call->id)
               ? tk_done(call, "%s %s", deed, call->name)
               : tk_refuse(call, MHD_HTTP_NOT_FOUND, "%s %s", call->name, obstacle);
}

static int acknowledge(tk_api_call *call)
{
    return decide(call, tk_incident_acknowledge, "Acknowledged", "is marked false");
}

static int clear_incident(tk_api_call *call)
{
    return decide(call, tk_incident_clear, "Cleared", "is over");
}

/* A verdict never contradicts the mark. */
static void drop_contrary_verdicts(tk_api_call *call)
{
    tk_db_run(call->db,
              "DELETE FROM verdicts WHERE visit IN (SELECT id FROM visits WHERE id = ?1 OR incident = ?1) AND"
              " (verdict = 'elephant') = (SELECT outcome IS 'false' FROM visits WHERE id = visit)",
              TK_INT(call->id));
}

static int mark_incident_false(tk_api_call *call)
{
    const char *name = call->name, *typed = tk_api_call_text(call, "eui");
    if ((*typed && !tk_eui_parse(typed, &call->eui)) ||
        !tk_incident_mark_false(call->station, call->id, *typed ? call->eui.text : NULL))
        return tk_refuse(call, MHD_HTTP_CONFLICT,
                         "a false alarm is said of one node's sighting; give the eui of a node in %s", name);
    drop_contrary_verdicts(call);
    return tk_done(call, "Marked as false %s%s%s", typed, *typed ? " in " : "", name);
}

static int clear_visit(tk_api_call *call)
{
    return decide(call, tk_visit_clear, "Cleared", "is over");
}

static int undo_false(tk_api_call *call)
{
    const int status =
        decide(call, tk_visit_undo_false, "Took back the false alarm of", "is not marked false");
    drop_contrary_verdicts(call);
    return status;
}

static int give_verdict(tk_api_call *call)
{
    const char *verdict = tk_api_call_text(call, "verdict");
    if (!tk_verdict_class(verdict))
        return tk_refuse(call, MHD_HTTP_BAD_REQUEST,
                         "the verdict is not elephant, cattle, person or nothing");
    if (strcmp(verdict, "elephant") == 0) {
        tk_visit_undo_false(call->station, call->id);
        tk_visit_confirm(call->station, call->id);
    } else {
        tk_visit_mark_false(call->station, call->id);
    }
    tk_db_run(call->db, "REPLACE INTO verdicts VALUES (?, ?, ?)", TK_INT(call->id), TK_TEXT(verdict),
              TK_TEXT(call->user.name));
    return tk_done(call, "Judged %s to be: %s", call->name, verdict);
}

static int report(tk_api_call *call)
{
    tk_person_report r = {
        .place_name = tk_api_call_text(call, "place"), .reporter = call->user.name, .by_ranger = true};
    if (!tk_name_valid(r.place_name))
        return tk_refuse(call, MHD_HTTP_BAD_REQUEST, "the place needs a name, on one line");
    if (!tk_position_parse(tk_api_call_text(call, "position"), &r.place))
        return tk_refuse(call, MHD_HTTP_BAD_REQUEST, "the position must be a text such as 26.6006, 93.4");
    tk_api_call_put(call, "visit", json_integer(tk_sighting_by_person(call->station, &r)));
    return tk_done(call, "Reported elephants at %s", r.place_name);
}

const tk_api_route tk_incident_routes[] = {
    {"GET", "overview", TK_ROLE_VIEWER, get_overview},
    {"GET", "incidents", TK_ROLE_VIEWER, tk_api_get_page,
     .list = {"incidents", "SELECT " INCIDENT_COLUMNS " FROM incidents i WHERE" TK_NEWEST_FIRST}},
    {"GET", "incidents/#", TK_ROLE_VIEWER, get_incident},
    {"GET", "visits", TK_ROLE_VIEWER, get_visits},
    {"GET", "visits/#/picture", TK_ROLE_RANGER, get_picture},
    {"POST", "incidents/#/acknowledge", TK_ROLE_RANGER, acknowledge, &incident},
    {"POST", "incidents/#/false", TK_ROLE_RANGER, mark_incident_false, &incident},
    {"POST", "incidents/#/clear", TK_ROLE_RANGER, clear_incident, &incident},
    {"POST", "visits/#/verdict", TK_ROLE_RANGER, give_verdict, &visit},
    {"POST", "visits/#/undo", TK_ROLE_RANGER, undo_false, &visit},
    {"POST", "visits/#/clear", TK_ROLE_RANGER, clear_visit, &visit},
    {"POST", "reports", TK_ROLE_RANGER, report},
    {0},
};
