#include "station/alerts/all_clear.h"

#include "base/numbers.h"
#include "station/alerts/gateways.h"
#include "station/alerts/health.h"
#include "station/alerts/warn.h"

/* A node whose alert was lost in an outage sends its next within this time. */
#define AFTER_OUTAGE (15 * TK_MINUTE)

/* A node that reports ends keeps looking whatever its PIR does, and has just shown that its modem works. */
_Static_assert((TK_FAULT_CAMERA | TK_FAULT_PROCESSOR | TK_FAULT_COVERED | TK_FAULT_MOVED) == 773 &&
                   (TK_FAULT_MODEM | TK_FAULT_PIR) == 18,
               "as in IS_BLIND");
#define IS_BLIND "(n.faults & iif(n.reports_end, 773, 773 | 18))"
/* Its own looks since its status outweigh that status, but not its condition. */
#define STAYS_BLIND \
    "(" IS_BLIND " AND NOT (reports_end AND ifnull(empty_at > status_at, 0) AND NOT faults & 768))"

/* Why visit `v` of node `n` cannot be cleared, or NULL. ?1 is now and ?2 the quiet time. */
#define DOUBT                                                                   \
    "CASE WHEN v.eui IS NULL THEN 'only a ranger ends a report'"                \
    " WHEN n.muted_until > ?1 THEN name || ' is muted'"                         \
    " WHEN silent THEN name || ' is silent'"                                    \
    " WHEN " STAYS_BLIND " THEN name || ' has a fault'"                         \
    " WHEN empty_at IS NULL THEN name || ' has not yet said that it sees none'" \
    " WHEN NOT reports_end AND gap_at > ?1 - ?2 THEN name || ' lost an uplink' END"

const char *tk_link_doubt(tk_station *station)
{
    const tk_config *config = station->config;
    tk_time now = tk_monotonic();
    if (tk_station_trouble(station, TK_PART_BROKER).since)
        return "the MQTT broker is out of reach";
    if (tk_station_trouble(station, TK_PART_STORAGE).since)
        return "uplinks cannot be stored";
    if (tk_station_deaf_since(station))
        return "the network server cannot be heard";
    if (!config->broker.url && tk_station_trouble(station, TK_PART_HEARTBEAT).since)
        return "the heartbeat is not getting out";
    if (config->link_timeout && station->heard_at + config->link_timeout < now)
        return "no node has been heard for too long";
    if (station->doubted_at + TK_MIN(config->quiet, AFTER_OUTAGE) > now)
        return "the station or its link was down a short while ago";
    return NULL;
}

void tk_incident_settle(tk_station *station, int64_t id)
{
    tk_db_run(station->db,
              "UPDATE incidents SET ended = iif(open, NULL, ifnull(ended, ?2)), hold_until = iif(open,"
              " hold_until, NULL), outcome = iif(open, NULL, worst) FROM (SELECT ended IS NULL AS open,"
              " outcome AS worst FROM visits WHERE incident = ?1 ORDER BY ended IS NOT NULL,"
              " instr('unknown cleared superseded late false', outcome) LIMIT 1) WHERE id = ?1",
              TK_INT(id), TK_INT(tk_now()));
}

bool tk_visit_close(tk_station *station, int64_t id, const char *outcome, bool by_ranger)
{
    int64_t incident = tk_db_integer(station->db,
                                     "UPDATE visits SET ended = ?, outcome = ?, by_ranger = ?, doubt = NULL"
                                     " WHERE id = ? AND ended IS NULL RETURNING incident",
                                     TK_INT(tk_now()), TK_TEXT(outcome), TK_INT(by_ranger), TK_INT(id));
    if (incident)
        tk_incident_settle(station, incident);
    return incident;
}

static void close_visits(tk_station *station)
{
    enum { ID, GONE, QUIET, HAS_DOUBT };
    tk_db *db = station->db;
    tk_time now = tk_now();
    tk_db_run(db,
              "UPDATE visits SET doubt = found FROM (SELECT v.id AS visit, " DOUBT " AS found"
              " FROM visits v LEFT JOIN nodes n USING (eui) WHERE ended IS NULL) WHERE id = visit"
              " AND doubt IS NOT found",
              TK_INT(now), TK_INT(station->config->quiet));
    bool link_is_sound = !tk_link_doubt(station);
    tk_db_row *row = tk_db_query(db,
                                 "SELECT v.id, v.last_seen < ?1 - ?3 OR v.eui IS NOT NULL"
                                 " AND (n.eui IS NULL OR distance_km(v.latitude, v.longitude, n.latitude,"
                                 " n.longitude) > ?4), last_sighting + ?2 <= ?1, doubt IS NOT NULL"
                                 " FROM visits v LEFT JOIN nodes n USING (eui) WHERE ended IS NULL"
                                 " ORDER BY +v.id",
                                 TK_INT(now), TK_INT(station->config->quiet),
                                 TK_INT(TK_DAY + station->config->quiet), TK_REAL(TK_MOVED_KM));
    while (tk_db_next(db, row)) {
        if (tk_row_int(row, GONE))
            tk_visit_close(station, tk_row_int(row, ID), "unknown", false);
        else if (link_is_sound && tk_row_int(row, QUIET) && !tk_row_int(row, HAS_DOUBT))
            tk_visit_close(station, tk_row_int(row, ID), "cleared", false);
    }
}

typedef enum { ELEPHANT, BLIND, UNHEARD } obstacle_kind;

typedef struct {
    tk_place place;
    obstacle_kind kind;
    tk_time heard;
} obstacle;

typedef struct {
    tk_pool pool;
    obstacle *all;
    int count;
} obstacles;

/* The herd may have walked on to a node that has died unnoticed. So while a neighbour has not been heard
 * since the sighting, it is given this long to move on from there too: 50 minutes by default, which keeps
 * within the hour. */
static tk_time patience(const tk_station *station)
{
    return station->config->quiet * 5 / 3;
}

/* Nodes count as unheard if that is so since `last_seen`. */
static obstacles find_obstacles(tk_db *db, tk_time last_seen)
{
    obstacles found = {0};
    tk_db_row *row = tk_db_query(
        db,
        "SELECT latitude, longitude, CASE WHEN busy_until > ?1 THEN ?3 WHEN silent"
        " OR " STAYS_BLIND " OR " TK_NODE_IS_CUT_OFF " THEN ?4 WHEN ifnull(heard, 0) < ?2 THEN ?5 END AS"
        " kind, heard FROM nodes n WHERE kind IS NOT NULL AND " TK_NODE_IS_TRUSTED " UNION ALL"
        " SELECT latitude, longitude, ?3, 0 FROM visits WHERE ended IS NULL AND (audience = 'all'"
        " OR eui IS NULL)",
        TK_INT(tk_now()), TK_INT(last_seen), TK_INT(ELEPHANT), TK_INT(BLIND), TK_INT(UNHEARD));
    while (tk_db_next(db, row))
        *TK_APPEND(&found.pool, found.all, found.count) =
            (obstacle){tk_row_place(row, 0), (obstacle_kind)tk_row_int(row, 2), tk_row_int(row, 3)};
    return found;
}

/* For someone with no position, a node that is merely unheard matters only if it stands near the visit. */
static bool stands_in_way(const tk_station *station, const obstacle *o, tk_db_row *home,
                          const tk_stored_visit *visit, bool by_ranger)
{
    if (tk_place_distance_km(tk_row_place(home, 0), o->place) > tk_row_real(home, 2))
        return false;
    if (o->kind != UNHEARD)
        return o->kind == ELEPHANT || !by_ranger;
    bool elsewhere = !tk_place_valid(tk_row_place(home, 0)) &&
                     tk_place_distance_km(visit->place, o->place) > station->config->herd_km;
    return !by_ranger && !elsewhere && o->heard < visit->last_seen &&
           tk_now() < visit->last_seen + patience(station);
}

static bool is_in_doubt(tk_station *station, const obstacles *list, const tk_recipient *to,
                        const tk_stored_visit *visit, bool by_ranger)
{
    tk_db_row *home = tk_db_query(
        station->db, "SELECT latitude, longitude, radius_km FROM contacts WHERE channel = ? AND address = ?",
        TK_TEXT(to->channel), TK_TEXT(to->address));
    while (list->count && tk_db_next(station->db, home))
        for (const obstacle *o = list->all; o < list->all + list->count; o++)
            if (stands_in_way(station, o, home, visit, by_ranger))
                return true;
    return false;
}

/* Most visits of a single sighting are cattle or people. One that follows a herd does not begin the wait for
 * unheard neighbours again, or false alarms would put all-clears off for hours. */
static tk_stored_visit herd_before(tk_station *station, const tk_recipient *to, tk_stored_visit latest)
{
    tk_time last_seen = tk_db_integer(station->db,
                                      "SELECT max(last_seen) FROM warned CROSS JOIN visits ON id = visit"
                                      " WHERE channel = ? AND address = ? AND sightings > 1"
                                      " AND outcome != 'false' AND last_seen > ?",
                                      TK_TEXT(to->channel), TK_TEXT(to->address),
                                      TK_INT(latest.last_seen - patience(station)));
    if (last_seen)
        latest.last_seen = last_seen;
    return latest;
}

/* Returns false if the address must go on waiting. */
static bool reassure(tk_station *station, const obstacles *list, const char *channel, const char *address)
{
    enum { VISIT, CLEARED, BY_RANGER, RECENT };
    tk_db *db = station->db;
    tk_db_row *last =
        tk_db_first(db,
                    "SELECT v.id, outcome = 'cleared', by_ranger, v.last_seen > ?3 FROM warned w"
                    " CROSS JOIN visits v ON v.id = w.visit CROSS JOIN outbox o ON o.id = message"
                    " WHERE w.channel = ?1 AND w.address = ?2 AND outcome != 'false' AND o.kind IN ('ask',"
                    " 'warning', 'update') AND (state IN ('pending', 'sent') OR copy)"
                    " ORDER BY outcome = 'unknown' DESC, v.last_seen DESC, v.id DESC",
                    TK_TEXT(channel), TK_TEXT(address), TK_INT(tk_now() - TK_DAY - station->config->quiet));
    tk_db_row *contact = tk_db_first(
        db, "SELECT " TK_RECIPIENT " FROM contacts c WHERE channel = ? AND address = ? AND stopped IS NULL",
        TK_TEXT(channel), TK_TEXT(address));
    tk_stored_visit visit;
    if (!last || !contact || !tk_row_int(last, CLEARED) || !tk_row_int(last, RECENT) ||
        !tk_visit_read(db, tk_row_int(last, VISIT), &visit))
        return true;
    tk_recipient to = tk_recipient_read(contact);
    bool by_ranger = tk_row_int(last, BY_RANGER);
    tk_stored_visit herd = herd_before(station, &to, visit);
    if ((!by_ranger && tk_link_doubt(station)) || is_in_doubt(station, list, &to, &herd, by_ranger))
        return false;
    tk_notice notice = tk_visit_notice(&visit, TK_TEXT_CLEAR);
    tk_outbox_queue(station, &notice, &to);
    return true;
}

/* People may wait for days on a blind neighbour, so their turn is looked at again only if something has
 * changed. */
static bool has_news(tk_station *station, const obstacles *list, tk_time next)
{
    double places = 0;
    for (const obstacle *o = list->all; o < list->all + list->count; o++)
        places += 1 + 1000 * o->kind + (double)(o->kind == UNHEARD ? o->heard % TK_DAY : 0) +
                  (tk_place_valid(o->place) ? o->place.latitude + M_PI * o->place.longitude : 0);
    return tk_db_run(station->db,
                     "INSERT INTO meta SELECT 'all_clear', printf('%.6f %d %d %d %d %d %d', ?1, ?2, ?3,"
                     " ?4, count(*), total(id), (SELECT max(id) FROM visits)) FROM visits"
                     " WHERE ended IS NULL ON CONFLICT DO UPDATE SET value = excluded.value"
                     " WHERE value IS NOT excluded.value",
                     TK_REAL(places), TK_INT(!tk_link_doubt(station)), TK_INT(tk_now() / TK_HOUR),
                     TK_INT(next));
}

/* Those whom no open visit warns any more. */
static void reassure_each(tk_station *station, const obstacles *list)
{
    tk_db *db = station->db;
    tk_db_row *row = tk_db_query(
        db, "SELECT channel, address FROM warned LEFT JOIN visits ON id = visit GROUP BY channel, address"
            " HAVING NOT max(id IS NOT NULL AND ended IS NULL AND audience = 'all')"
            " AND max(ended IS NOT NULL OR id IS NULL) ORDER BY min(message)");
    while (tk_db_next(db, row))
        if (reassure(station, list, tk_row_text(row, 0), tk_row_text(row, 1)))
            tk_db_run(db,
                      "DELETE FROM warned WHERE channel = ? AND address = ? AND NOT EXISTS (SELECT 1"
                      " FROM visits WHERE id = visit AND ended IS NULL)",
                      TK_TEXT(tk_row_text(row, 0)), TK_TEXT(tk_row_text(row, 1)));
}

tk_time tk_all_clear_advance(tk_station *station)
{
    enum { ENDED, FIRST_RECENT, LAST_RECENT };
    tk_db *db = station->db;
    if (tk_db_integer(db, "SELECT 1 FROM visits WHERE ended IS NULL"))
        close_visits(station);
    tk_db_row *waiting = tk_db_first(db,
                                     "SELECT count(*), min(last_seen) FILTER (WHERE last_seen > ?1),"
                                     " max(last_seen) FILTER (WHERE last_seen > ?1)"
                                     " FROM (SELECT DISTINCT visit FROM warned) LEFT JOIN visits"
                                     " ON id = visit WHERE ended IS NOT NULL OR id IS NULL",
                                     TK_INT(tk_now() - patience(station)));
    if (!waiting || !tk_row_int(waiting, ENDED))
        return TK_END_OF_TIME;
    tk_time next = tk_row_int(waiting, FIRST_RECENT) ? tk_row_int(waiting, FIRST_RECENT) + patience(station)
                                                     : TK_END_OF_TIME;
    obstacles list = find_obstacles(db, tk_row_int(waiting, LAST_RECENT));
    if (has_news(station, &list, next))
        reassure_each(station, &list);
    tk_pool_free(&list.pool);
    return next;
}
