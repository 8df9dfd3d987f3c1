#include "station/alerts/incidents.h"

#include "base/numbers.h"
#include "common/message.h"
#include "station/alerts/outbox.h"

#include <stdio.h>

_Static_assert((TK_FAULT_CAMERA | TK_FAULT_MODEM | TK_FAULT_PROCESSOR | TK_FAULT_PIR) == 23,
               "as in TK_NODE_DOUBT");

#define IS_SIGHTING "o.kind IN ('ask', 'warning', 'update')"
/* A message `o` that reached contact `c`, or still may. */
#define WARNS_CONTACT \
    "o.channel = c.channel AND o.address = c.address AND o.state IN ('pending', 'sent') AND " IS_SIGHTING
/* Incident `i` has node ?1, or one within ?4 km of the place ?2, ?3. */
#define IS_NEAR                                                                                          \
    "EXISTS (SELECT 1 FROM incident_nodes JOIN nodes USING (eui) WHERE incident = i.id AND (eui = ?1 OR" \
    " abs(latitude - ?2) * 111 <= ?4 AND distance_km(latitude, longitude, ?2, ?3) <= ?4))"

/* After its hold-off, the time a node may need to get a folded repeat through. */
#define REPEAT_ALLOWANCE (5 * TK_MINUTE)

enum { RECIPIENT_CHANNEL, RECIPIENT_ADDRESS, AFTER_RECIPIENT = 10 };

typedef struct {
    tk_place place;
    bool muted;
    tk_time quiet;
} node;

static node find_node(tk_station *station, const char *eui, tk_time now)
{
    node found = {TK_NOWHERE, .quiet = station->config->quiet};
    tk_db_row *row = tk_db_first(
        station->db, "SELECT latitude, longitude, muted_until, holdoff_s FROM nodes WHERE eui = ?",
        TK_TEXT(eui));
    if (!row)
        return found;
    found.place = tk_row_place(row, 0);
    found.muted = tk_row_int(row, 2) > now;
    if (tk_row_int(row, 3))
        found.quiet = TK_MAX(found.quiet, tk_row_int(row, 3) * TK_SECOND + REPEAT_ALLOWANCE);
    return found;
}

/* A message that has gone late, or will, does not stand in for a fresh one. */
static bool has_heard(tk_station *station, const tk_notice *notice, tk_db_row *recipient, bool *warned)
{
    tk_time now = tk_now();
    bool late = notice->doubtful_age || notice->about + station->config->late <= now;
    tk_db_row *row = tk_db_first(
        station->db,
        "SELECT count(*), total(eui = ?4) FROM outbox o WHERE incident = ?1 AND channel = ?2 AND address = "
        "?3 AND"
        " (state = 'failed' AND eui = ?4 AND finished > ?5 - 600000 OR state IN ('pending', 'sent')) "
        "AND " IS_SIGHTING " AND (?6 OR ifnull(finished, ?5) < late_at)",
        TK_INT(notice->incident), TK_TEXT(tk_row_text(recipient, RECIPIENT_CHANNEL)),
        TK_TEXT(tk_row_text(recipient, RECIPIENT_ADDRESS)), TK_TEXT(notice->eui), TK_INT(now), TK_INT(late));
    *warned = row && tk_row_int(row, 0);
    return row && tk_row_int(row, 1);
}

/* Tells everyone in range who has not heard of this node yet. */
static void warn(tk_station *station, tk_notice notice, tk_time hold_until)
{
    tk_db *db = station->db;
    char minutes[24];
    snprintf(minutes, sizeof minutes, "%lld", (long long)TK_CEIL_DIV(hold_until - tk_now(), TK_MINUTE));
    notice.extra = (tk_field){"minutes", minutes};
    tk_db_row *row =
        tk_db_query(db,
                    "SELECT " TK_RECIPIENT " FROM nodes n CROSS JOIN contacts c WHERE n.eui = ?1 AND"
                    " (role = 'ranger' OR role = 'villager' AND NOT ?2) AND " TK_IN_RANGE,
                    TK_TEXT(notice.eui), TK_INT(hold_until != 0));
    while (tk_db_next(db, row)) {
        bool warned;
        if (has_heard(station, &notice, row, &warned))
            continue;
        tk_db_run(
            db,
            "UPDATE outbox SET state = 'cancelled', problem = 'overtaken by a newer sighting', finished = ?5"
            " WHERE channel = ?1 AND address = ?2 AND state = 'pending' AND"
            " (kind IN ('clear', 'false_alarm') OR +incident = ?3 AND eui = ?4)",
            TK_TEXT(tk_row_text(row, RECIPIENT_CHANNEL)), TK_TEXT(tk_row_text(row, RECIPIENT_ADDRESS)),
            TK_INT(notice.incident), TK_TEXT(notice.eui), TK_INT(tk_now()));
        notice.kind = warned ? TK_TEXT_UPDATE : hold_until ? TK_TEXT_ASK : TK_TEXT_WARNING;
        tk_outbox_queue(station, &notice, row);
    }
}

static int64_t find_incident(tk_station *station, const tk_sighting *sighting, const node *at, bool stale)
{
    /* A repeat that the node held back is covered by a verdict given since. */
    int64_t own = tk_db_integer(
        station->db,
        "SELECT id FROM incidents WHERE id = (SELECT max(incident) FROM incident_nodes WHERE eui = ?1)"
        " AND (ended IS NULL OR outcome = 'false' AND ?2 < ended) AND ?2 BETWEEN started AND quiet_at",
        TK_TEXT(sighting->eui), TK_INT(sighting->time));
    if (own)
        return own;
    /* An old sighting may belong to an incident that is over. */
    return tk_db_integer(
        station->db,
        stale ? "SELECT id FROM incidents i WHERE started BETWEEN ?5 - 86400000 AND ?5 + ?6 AND ?5 <= "
                "quiet_at AND"
                " " IS_NEAR " ORDER BY started DESC"
              : "SELECT id FROM incidents i WHERE ended IS NULL AND started <= ?5 + ?6 AND ?5 <= quiet_at AND"
                " " IS_NEAR " ORDER BY id DESC",
        TK_TEXT(sighting->eui), TK_PLACE(at->place), TK_REAL(station->config->herd_km),
        TK_INT(sighting->time), TK_INT(stale ? at->quiet : station->config->stale));
}

static int64_t start_incident(tk_station *station, const tk_sighting *sighting, const node *at, bool stale)
{
    tk_db *db = station->db;
    const tk_config *config = station->config;
    tk_time now = tk_now();
    tk_db_run(
        db,
        "UPDATE incidents AS i SET ended = ?6, outcome = 'superseded' WHERE ended IS NULL AND quiet_at < ?5"
        " AND hold_until IS NULL AND " IS_NEAR,
        TK_TEXT(sighting->eui), TK_PLACE(at->place), TK_REAL(config->herd_km), TK_INT(sighting->time),
        TK_INT(now));
    /* Asking must not be what makes a warning late. */
    tk_time hold_until = now + config->ask_timeout;
    bool ask =
        !sighting->doubtful_age && hold_until + TK_SECOND < sighting->time + config->late &&
        tk_db_integer(db,
                      "SELECT 1 FROM nodes n CROSS JOIN contacts c WHERE n.eui = ? AND role = 'ranger' AND"
                      " ask_first AND " TK_IN_RANGE,
                      TK_TEXT(sighting->eui));
    tk_db_run(db,
              "INSERT INTO incidents (started, last_seen, quiet_at, heard, hold_until, ended, outcome)"
              " VALUES (?1, ?1, ?1, ?2, ?3, iif(?4, ?2, NULL), iif(?4, 'late', NULL))",
              TK_INT(sighting->time), TK_INT(now), TK_INT_OR_NULL(ask, hold_until), TK_INT(stale));
    return tk_db_inserted_id(db);
}

void tk_incident_sighting(tk_station *station, const tk_sighting *sighting)
{
    tk_db *db = station->db;
    tk_time now = tk_now();
    node at = find_node(station, sighting->eui, now);
    bool stale = sighting->time + station->config->stale <= now;
    int64_t id = find_incident(station, sighting, &at, stale);
    /* A muted node starts nothing, but "no sighting since" must stay true of it. */
    if (at.muted && !tk_db_integer(db, "SELECT 1 FROM incident_nodes WHERE incident = ? AND eui = ?",
                                   TK_INT(id), TK_TEXT(sighting->eui)))
        return;
    id = id ? id : start_incident(station, sighting, &at, stale);
    tk_db_run(db,
              "UPDATE incidents SET started = min(started, ?2), last_seen = max(last_seen, ?2),"
              " quiet_at = max(quiet_at, ?2 + ?3), heard = ?4 WHERE id = ?1",
              TK_INT(id), TK_INT(sighting->time), TK_INT(at.quiet), TK_INT(now));
    tk_db_run(db,
              "INSERT INTO incident_nodes VALUES (?1, ?2, ?3, ?3, ?4) ON CONFLICT DO UPDATE SET"
              " first_seen = min(first_seen, ?3), last_seen = max(last_seen, ?3), sightings = sightings + ?4",
              TK_INT(id), TK_TEXT(sighting->eui), TK_INT(sighting->time), TK_INT(sighting->count));
    tk_db_row *row = tk_db_first(
        db, "SELECT hold_until FROM incidents WHERE id = ? AND outcome IS NOT 'false'", TK_INT(id));
    if (row && !at.muted)
        warn(station,
             (tk_notice){.about = sighting->time,
                         .doubtful_age = sighting->doubtful_age,
                         .incident = id,
                         .eui = sighting->eui},
             tk_row_int(row, 0));
}

static void release_hold(tk_station *station, int64_t id)
{
    tk_db *db = station->db;
    if (!tk_db_run(db, "UPDATE incidents SET hold_until = NULL WHERE id = ? AND hold_until IS NOT NULL",
                   TK_INT(id)))
        return;
    tk_db_row *row = tk_db_query(
        db, "SELECT eui, last_seen FROM incident_nodes WHERE incident = ? ORDER BY 2", TK_INT(id));
    while (tk_db_next(db, row))
        warn(station, (tk_notice){.about = tk_row_int(row, 1), .incident = id, .eui = tk_row_text(row, 0)},
             0);
}

/* Ends an open incident. Those it warned are told, unless another open incident has warned them too. */
static bool end_incident(tk_station *station, int64_t id, const char *outcome, tk_text_kind kind)
{
    tk_db *db = station->db;
    if (!tk_db_run(
            db,
            "UPDATE incidents SET ended = ?, outcome = ?, hold_until = NULL WHERE id = ? AND ended IS NULL",
            TK_INT(tk_now()), TK_TEXT(outcome), TK_INT(id)))
        return false;
    tk_db_row *row =
        tk_db_query(db,
                    "SELECT " TK_RECIPIENT
                    ", n.eui, m.last_seen FROM (SELECT eui, max(last_seen) AS last_seen FROM incident_nodes"
                    " WHERE incident = ?1) m LEFT JOIN nodes n USING (eui) CROSS JOIN contacts c WHERE role "
                    "!= 'maintainer'"
                    " AND EXISTS (SELECT 1 FROM outbox o WHERE incident = ?1 AND " WARNS_CONTACT ")"
                    " AND NOT EXISTS (SELECT 1 FROM incidents i CROSS JOIN outbox o ON o.incident = i.id "
                    "WHERE i.ended IS NULL"
                    " AND " WARNS_CONTACT ") GROUP BY c.channel, c.address",
                    TK_INT(id));
    while (tk_db_next(db, row))
        tk_outbox_queue(station,
                        &(tk_notice){kind, tk_row_int(row, AFTER_RECIPIENT + 1), .incident = id,
                                     .eui = tk_row_text(row, AFTER_RECIPIENT)},
                        row);
    return true;
}

bool tk_incident_acknowledge(tk_station *station, int64_t id)
{
    if (!tk_db_run(station->db,
                   "UPDATE incidents SET acknowledged = ifnull(acknowledged, ?) WHERE id = ? AND outcome IS "
                   "NOT 'false'",
                   TK_INT(tk_now()), TK_INT(id)))
        return false;
    release_hold(station, id);
    return true;
}

bool tk_incident_mark_false(tk_station *station, int64_t id)
{
    /* First, so that those whose warning is on its way at this moment hear of it too. */
    end_incident(station, id, "false", TK_TEXT_FALSE_ALARM);
    tk_db_run(
        station->db,
        "UPDATE outbox AS o SET state = 'cancelled', problem = 'false alarm', finished = ? WHERE incident = ?"
        " AND +state = 'pending' AND " IS_SIGHTING,
        TK_INT(tk_now()), TK_INT(id));
    return tk_db_run(station->db, "UPDATE incidents SET outcome = 'false' WHERE id = ?", TK_INT(id));
}

bool tk_incident_clear(tk_station *station, int64_t id)
{
    return end_incident(station, id, "cleared", TK_TEXT_CLEAR);
}

const char *tk_link_doubt(tk_station *station)
{
    const tk_config *config = station->config;
    tk_time now = tk_now();
    if (tk_station_trouble(station, TK_PART_BROKER).since)
        return "the MQTT broker is out of reach";
    if (tk_station_trouble(station, TK_PART_STORAGE).since)
        return "uplinks cannot be stored";
    if (!config->broker.url && tk_station_trouble(station, TK_PART_HEARTBEAT).since)
        return "the heartbeat is not getting out";
    if (config->link_timeout && station->heard_at + config->link_timeout < now)
        return "no node has been heard for too long";
    return station->doubted_at + config->quiet > now ? "the station or its link was down a short while ago"
                                                     : NULL;
}

void tk_incidents_advance(tk_station *station)
{
    tk_db *db = station->db;
    tk_time now = tk_now();
    for (int64_t id;
         (id = tk_db_integer(db, "SELECT id FROM incidents WHERE ended IS NULL AND hold_until <= ?",
                             TK_INT(now)));)
        release_hold(station, id);
    for (int64_t id = 0; !tk_link_doubt(station) &&
                         (id = tk_db_integer(db,
                                             "SELECT id FROM incidents i WHERE ended IS NULL AND id > ?3 AND"
                                             " hold_until IS NULL AND max(quiet_at, heard + ?2) < ?1 AND"
                                             " " TK_NODE_DOUBT " IS NULL ORDER BY id",
                                             TK_INT(now), TK_INT(station->config->quiet), TK_INT(id)));)
        tk_incident_clear(station, id);
    tk_db_run(
        db, "UPDATE incidents SET ended = ?1, outcome = 'unknown' WHERE ended IS NULL AND quiet_at < ?1 - ?2",
        TK_INT(now), TK_INT(TK_DAY));
}
