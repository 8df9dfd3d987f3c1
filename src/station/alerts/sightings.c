#include "station/alerts/sightings.h"

#include "base/numbers.h"
#include "station/alerts/health.h"
#include "station/alerts/incidents.h"

#include <stdio.h>

#define REPEAT_ALLOWANCE \
    (5 * TK_MINUTE)                   /* after its hold-off, what a node may need to get a repeat through */
#define LEAST_ABSENCE (2 * TK_MINUTE) /* a new visit sooner than this is a node that restarted */
#define AGE_ERROR TK_MINUTE           /* an uplink waits in the modem after its age is written */

typedef struct {
    const char *eui, *kind; /* the kind of visit */
    char name[201];
    tk_place place;
    tk_time time, quiet;
    bool for_all, doubtful_age;
    int count;
    /* Of the node: */
    bool muted, trusted;
    tk_time holdoff;
    int total; /* in its latest alert */
} sighting;

static bool is_stale(const tk_station *station, const sighting *s)
{
    return s->time + station->config->stale <= tk_now();
}

/* A visit of the same node, or one within herd_km, that has not gone quiet. An old sighting may belong to an
 * incident that is over. */
static int64_t find_incident(tk_station *station, const sighting *s)
{
#define IS_NEAR                                               \
    " AND EXISTS (SELECT 1 FROM visits WHERE incident = i.id" \
    " AND (+eui = ?3 OR distance_km(latitude, longitude, ?1, ?2) <= ?4))"
    bool stale = is_stale(station, s);
    return tk_db_integer(station->db,
                         stale ? "SELECT id FROM incidents i WHERE started BETWEEN ?5 - 86400000"
                                 " AND ?5 + ?6 AND ?5 <= quiet_at" IS_NEAR " ORDER BY started DESC"
                               : "SELECT id FROM incidents i WHERE ended IS NULL AND started <= ?5 + ?6"
                                 " AND ?5 <= quiet_at" IS_NEAR " ORDER BY id DESC",
                         TK_PLACE(s->place), TK_TEXT(s->eui), TK_REAL(station->config->herd_km),
                         TK_INT(s->time), TK_INT(stale ? s->quiet : station->config->stale));
}

/* The first visit for all sets the wait for a ranger, unless asking would be what makes the warning late. */
static void arm_incident(tk_station *station, int64_t incident, const sighting *s)
{
    const tk_config *config = station->config;
    tk_time now = tk_now(), hold_until = now + config->ask_timeout;
    bool ask =
        s->eui && !s->doubtful_age && hold_until + TK_SECOND < s->time + config->late &&
        tk_db_integer(station->db,
                      "SELECT 1 FROM contacts c WHERE role != 'villager' AND ask_first AND " TK_IN_RANGE,
                      TK_PLACE(s->place));
    tk_db_run(station->db,
              "UPDATE incidents SET hold_until = ?2, escalate_at = ?3 WHERE id = ?1"
              " AND acknowledged IS NULL AND NOT EXISTS (SELECT 1 FROM visits WHERE incident = ?1"
              " AND audience = 'all')",
              TK_INT(incident), TK_INT_OR_NULL(ask, hold_until), TK_INT(now + config->escalate));
}

static int64_t start_visit(tk_station *station, const sighting *s)
{
    tk_db *db = station->db;
    tk_time now = tk_now();
    int64_t incident = find_incident(station, s);
    if (!incident) {
        tk_db_run(db, "INSERT INTO incidents (started, last_seen, quiet_at, heard) VALUES (?1, ?1, ?1, ?2)",
                  TK_INT(s->time), TK_INT(now));
        incident = tk_db_inserted_id(db);
    }
    if ((s->for_all || !s->eui) && !is_stale(station, s))
        arm_incident(station, incident, s);
    tk_db_run(db,
              "INSERT INTO visits (incident, eui, place, latitude, longitude, first_seen, last_seen,"
              " arrived, sightings, kind, audience) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6, ?7, 0, ?8, iif(?9,"
              " 'all', 'rangers'))",
              TK_INT(incident), TK_TEXT(s->eui), TK_TEXT(s->name), TK_PLACE(s->place), TK_INT(s->time),
              TK_INT(now), TK_TEXT(s->kind), TK_INT(s->for_all));
    int64_t id = tk_db_inserted_id(db);
    while (s->for_all &&
           tk_visit_close(station,
                          tk_db_integer(db,
                                        "SELECT id FROM visits WHERE ended IS NULL AND +eui = ? AND id != ?"
                                        " AND last_seen <= ? AND NOT ?",
                                        TK_TEXT(s->eui), TK_INT(id), TK_INT(s->time),
                                        TK_INT(is_stale(station, s))),
                          "superseded", false))
        continue;
    return id;
}

static void extend_visit(tk_station *station, int64_t id, const sighting *s)
{
    int64_t incident =
        tk_db_integer(station->db,
                      "UPDATE visits SET first_seen = min(first_seen, ?2), last_seen = max(last_seen, ?2),"
                      " sightings = sightings + ?3 WHERE id = ?1 RETURNING incident",
                      TK_INT(id), TK_INT(s->time), TK_INT(s->count));
    tk_db_run(station->db,
              "UPDATE incidents SET started = min(started, ?2), last_seen = max(last_seen, ?2),"
              " quiet_at = max(quiet_at, ?2 + ?3), heard = ?4 WHERE id = ?1",
              TK_INT(incident), TK_INT(s->time), TK_INT(s->quiet), TK_INT(tk_now()));
}

/* The visit that an alert continues, or 0. One that has ended takes only what was seen before that. */
static int64_t find_visit(tk_station *station, const sighting *s, const tk_alert *alert)
{
    /* A total that has not grown is a new visit's, and so is a first sighting under the key of a wiped flash.
     */
    bool has_key = alert->reports_end && alert->sightings < UINT8_MAX;
    bool goes_on =
        has_key ? alert->sightings > 1 : alert->sightings > s->total || alert->sightings == UINT8_MAX;
    tk_time reach = TK_MIN(TK_MIN(s->holdoff / 2, LEAST_ABSENCE), s->quiet);
    if (goes_on)
        reach = has_key ? TK_DAY : TK_MAX(2 * s->holdoff + REPEAT_ALLOWANCE, s->quiet);
    return tk_db_integer(
        station->db,
        "SELECT id FROM (SELECT * FROM visits WHERE eui = ?3 ORDER BY id DESC LIMIT 8) WHERE kind = ?4"
        " AND (ended IS NULL OR ?5 < ended AND (outcome = 'false' OR ?5 <= last_seen + ?7 OR ?8))"
        " AND ifnull(distance_km(latitude, longitude, ?1, ?2) <= ?10, (latitude IS NULL) = (?1 IS NULL))"
        " AND ?5 BETWEEN first_seen - ?6 AND last_seen + ?6 AND (?9 IS NULL OR key = ?9)",
        TK_PLACE(s->place), TK_TEXT(s->eui), TK_TEXT(s->kind), TK_INT(s->time), TK_INT(reach),
        TK_INT(has_key ? AGE_ERROR : 0), TK_INT(is_stale(station, s)),
        TK_INT_OR_NULL(has_key, tk_alert_visit(alert)), TK_REAL(TK_MOVED_KM));
}

/* A possible elephant is confirmed by another node's, possible or not, and in turn confirms those that are
 * still news. One that is too small is mostly cattle, which every node sees each night, and takes no part. */
static void confirm_by_neighbours(tk_station *station, int64_t id, const sighting *s)
{
    enum { ID, LAST_SEEN, WAITS };
    tk_db *db = station->db;
    bool seconded = false;
    tk_db_row *row =
        tk_db_query(db,
                    "SELECT v.id, last_seen, audience != 'all' FROM visits v JOIN nodes n USING (eui)"
                    " WHERE ended IS NULL AND +v.eui != ?3 AND kind IN ('seen', 'possible')"
                    " AND distance_km(v.latitude, v.longitude, ?1, ?2) <= ?4 AND abs(last_seen - ?5) <= ?6"
                    " AND muted_until <= ?7 AND " TK_NODE_IS_TRUSTED " ORDER BY +v.id",
                    TK_PLACE(s->place), TK_TEXT(s->eui), TK_REAL(station->config->herd_km), TK_INT(s->time),
                    TK_INT(station->config->quiet), TK_INT(tk_now()));
    while (tk_db_next(db, row)) {
        seconded = true;
        if (tk_row_int(row, WAITS) && tk_row_int(row, LAST_SEEN) + station->config->late > tk_now())
            tk_visit_promote(station, tk_row_int(row, ID));
    }
    if (seconded)
        tk_db_run(db, "UPDATE visits SET audience = 'all', confirmed = ? WHERE id = ? AND audience != 'all'",
                  TK_INT(tk_now()), TK_INT(id));
}

static bool read_node(tk_station *station, sighting *s)
{
    enum { NAME, PLACE, MUTED = PLACE + 2, TRUSTED, HOLDOFF, TOTAL };
    tk_db_row *row = tk_db_first(station->db,
                                 "SELECT name, latitude, longitude, muted_until > ?,"
                                 " " TK_NODE_IS_TRUSTED ", holdoff_s, visit_sightings FROM nodes n"
                                 " WHERE eui = ?",
                                 TK_INT(tk_now()), TK_TEXT(s->eui));
    if (!row)
        return false;
    tk_time holdoff = tk_row_int(row, HOLDOFF) * TK_SECOND;
    snprintf(s->name, sizeof s->name, "%s", tk_row_text(row, NAME));
    s->place = tk_row_place(row, PLACE);
    s->quiet = holdoff ? TK_MAX(station->config->quiet, holdoff + REPEAT_ALLOWANCE) : station->config->quiet;
    s->holdoff = holdoff ? holdoff : TK_DEFAULT_SETTINGS.holdoff_s * TK_SECOND;
    s->muted = tk_row_int(row, MUTED);
    s->trusted = tk_row_int(row, TRUSTED);
    s->total = (int)tk_row_int(row, TOTAL);
    return true;
}

static void take_sighting(tk_station *station, sighting *s, const tk_alert *alert)
{
    tk_db *db = station->db;
    s->for_all = s->trusted && !alert->doubt;
    if (s->trusted && !is_stale(station, s))
        tk_warn_cancel_reassurance(station, s->place);
    int64_t id = find_visit(station, s, alert);
    /* A muted node starts nothing, but "no sighting since" must stay true of it. */
    if (!id && s->muted)
        return;
    bool is_new = !id;
    id = id ? id : start_visit(station, s);
    extend_visit(station, id, s);
    bool open = tk_db_integer(db,
                              "UPDATE visits SET key = ifnull(key, ?2),"
                              " herd_size = nullif(max(ifnull(herd_size, 0), ?3), 0),"
                              " direction = ifnull(?4, direction), audience = iif(?5, 'all', audience),"
                              " confidence = max(ifnull(confidence, 0), ?6) WHERE id = ?1"
                              " RETURNING ended IS NULL",
                              TK_INT(id), TK_INT_OR_NULL(alert->reports_end, tk_alert_visit(alert)),
                              TK_INT(alert->count),
                              TK_TEXT(alert->direction ? tk_direction_name(alert->direction) : NULL),
                              TK_INT(s->for_all && !s->muted), TK_INT(alert->confidence));
    if (!open || s->muted)
        return;
    if (s->trusted && (!alert->doubt || alert->doubt == TK_DOUBT_UNSURE) && !is_stale(station, s))
        confirm_by_neighbours(station, id, s);
    tk_warn(station, id, s->doubtful_age ? TK_WARN_OF_DOUBTFUL_AGE : TK_WARN_PLAINLY);
    if (is_new && is_stale(station, s))
        tk_visit_close(station, id, "late", false);
}

static const char *kind_of(const tk_alert *alert)
{
    static const char *const kinds[TK_DOUBT_COUNT] = {[TK_DOUBT_NONE] = "seen",
                                                      [TK_DOUBT_UNSURE] = "possible",
                                                      [TK_DOUBT_SIZE] = "small",
                                                      [TK_DOUBT_SCENERY] = "doubt"};
    return kinds[alert->doubt];
}

/* Whether the node has already told of the end of the visit that this alert belongs to. */
static bool has_ended(tk_db *db, const sighting *s, const tk_alert *alert)
{
    tk_db_row *row =
        tk_db_first(db, "SELECT end_sequence, empty_at FROM nodes WHERE eui = ? AND empty_at IS NOT NULL",
                    TK_TEXT(s->eui));
    if (!row)
        return false;
    if (s->time + TK_VISIT_QUIET_S * TK_SECOND - AGE_ERROR <= tk_row_int(row, 1))
        return true;
    return alert->reports_end && alert->age_is_minimum &&
           (uint16_t)(tk_row_int(row, 0) - alert->sequence - 1) < UINT8_MAX;
}

int tk_sighting_by_node(tk_station *station, const char *eui, tk_time time, const tk_alert *alert)
{
    sighting s = {eui, kind_of(alert), .time = time, .doubtful_age = alert->age_is_minimum};
    if (!read_node(station, &s))
        return 0;
    int before = alert->doubt ? 0 : s.total;
    s.count = alert->sightings > before && !alert->doubt ? alert->sightings - before : 1;
    if (alert->sightings < before)
        s.count = alert->sightings;
    bool ended = has_ended(station->db, &s, alert);
    tk_db_run(station->db,
              "UPDATE nodes SET reports_end = ?2, last_sighting = max(ifnull(last_sighting, ?3), ?3),"
              " empty_at = iif(?4, empty_at, NULL), last_sequence = iif(?3 < last_sighting, last_sequence,"
              " ?5), busy_until = iif(?4, busy_until, max(busy_until, ?3 + ?6)),"
              " visit_sightings = ifnull(?7, visit_sightings),"
              " sightings_since_status = sightings_since_status + ?8 WHERE eui = ?1",
              TK_TEXT(eui), TK_INT(alert->reports_end), TK_INT(time), TK_INT(ended), TK_INT(alert->sequence),
              TK_INT(alert->reports_end ? TK_DAY : s.quiet), TK_INT_OR_NULL(!alert->doubt, alert->sightings),
              TK_INT(s.count));
    take_sighting(station, &s, alert);
    return s.count;
}

void tk_sighting_ended(tk_station *station, const char *eui, tk_time heard, const tk_visit_end *end)
{
    tk_db *db = station->db;
    tk_time looked = heard - end->look_age_s * TK_SECOND, seen = heard - end->sighting_age_s * TK_SECOND;
    tk_db_row *row = tk_db_first(db, "SELECT last_sighting, last_sequence, empty_at FROM nodes WHERE eui = ?",
                                 TK_TEXT(eui));
    if (!row)
        return;
    tk_time last = tk_row_int(row, 0), empty_at = tk_row_int(row, 2);
    bool long_after = last + TK_VISIT_QUIET_S * TK_SECOND - AGE_ERROR <= looked;
    if (!long_after && (looked < last || !tk_sequence_before((uint16_t)tk_row_int(row, 1), end->sequence)))
        return;
    /* The server acknowledged its alerts while the station could not hear. Rangers should know. */
    if (!end->age_is_minimum && (!last || (empty_at && seen > empty_at)))
        tk_sighting_by_node(station, eui, seen,
                            &(tk_alert){(uint16_t)(end->sequence - 1), .sightings = 1, .reports_end = true,
                                        .doubt = TK_DOUBT_UNSURE});
    /* The alerts of its later sightings may have been lost, and the quiet time counts from the very last. */
    if (!last || (!end->age_is_minimum && seen > last))
        last = seen;
    tk_db_run(db,
              "UPDATE nodes SET reports_end = 1, empty_at = ?, end_sequence = ?, busy_until = 0,"
              " last_sighting = ? WHERE eui = ?",
              TK_INT(looked), TK_INT(end->sequence),
              TK_INT(TK_MIN(last, looked - TK_VISIT_QUIET_S * TK_SECOND)), TK_TEXT(eui));
    if (!end->age_is_minimum)
        tk_db_run(db,
                  "UPDATE visits SET last_seen = ?2 WHERE id = (SELECT max(id) FROM visits WHERE eui = ?1)"
                  " AND ended IS NULL AND last_seen < ?2",
                  TK_TEXT(eui), TK_INT(seen));
}

/* A status that counts more elephants than the alerts have told of is no evidence: one may still be on its
 * way. */
void tk_sighting_status(tk_station *station, const char *eui, tk_time heard, const tk_status *status)
{
    enum {
        BLINDING = TK_FAULT_CAMERA | TK_FAULT_PROCESSOR | TK_FAULT_MODEM | TK_FAULT_PIR | TK_FAULT_AIRTIME
    };
    sighting s = {eui};
    if (!read_node(station, &s))
        return;
    tk_db_run(station->db,
              "UPDATE nodes SET sightings_since_status = 0, empty_at = iif(last_sighting + ?3 <= ?2"
              " AND ?4 <= sightings_since_status AND NOT ?5, ?2, NULL) WHERE eui = ?1 AND NOT reports_end"
              " AND ifnull(status_at, 0) <= ?2",
              TK_TEXT(eui), TK_INT(heard), TK_INT(s.quiet), TK_INT(status->elephants),
              TK_INT(status->faults & BLINDING));
}

int64_t tk_sighting_by_person(tk_station *station, const tk_person_report *report)
{
    sighting s = {NULL,
                  "report",
                  .place = report->place,
                  .time = tk_now(),
                  .quiet = station->config->quiet,
                  .for_all = report->by_ranger,
                  .count = 1};
    snprintf(s.name, sizeof s.name, "%s", report->place_name);
    tk_warn_cancel_reassurance(station, s.place);
    int64_t id = start_visit(station, &s);
    extend_visit(station, id, &s);
    int64_t incident = tk_db_integer(
        station->db,
        "UPDATE visits SET reporter = ?, reporter_address = ?, words = ? WHERE id = ? RETURNING incident",
        TK_TEXT(report->reporter), TK_TEXT(report->address), TK_TEXT(report->words), TK_INT(id));
    if (report->by_ranger)
        tk_incident_acknowledge(station, incident);
    tk_warn(station, id, TK_WARN_PLAINLY);
    return id;
}
