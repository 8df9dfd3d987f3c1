#include "station/alerts/incidents.h"

#include "base/numbers.h"
#include "station/channels/channel.h"

#define WHILE_OPEN (30 * TK_SECOND) /* between looks at what only time can change */

/* A node that was muted or removed meanwhile wakes nobody. */
static void release_hold(tk_station *station, int64_t id)
{
    tk_db *db = station->db;
    if (!tk_db_run(db, "UPDATE incidents SET hold_until = NULL WHERE id = ? AND hold_until IS NOT NULL",
                   TK_INT(id)))
        return;
    tk_db_row *row = tk_db_query(
        db,
        "SELECT id FROM visits v LEFT JOIN nodes n USING (eui) WHERE incident = ? AND ended IS NULL"
        " AND (v.eui IS NULL OR muted_until <= ?) ORDER BY last_seen",
        TK_INT(id), TK_INT(tk_now()));
    while (tk_db_next(db, row))
        tk_warn(station, tk_row_int(row, 0), TK_WARN_PLAINLY);
}

bool tk_incident_acknowledge(tk_station *station, int64_t id)
{
    if (!tk_db_run(station->db,
                   "UPDATE incidents SET acknowledged = ifnull(acknowledged, ?), escalate_at = NULL"
                   " WHERE id = ? AND outcome IS NOT 'false'",
                   TK_INT(tk_now()), TK_INT(id)))
        return false;
    release_hold(station, id);
    return true;
}

bool tk_visit_promote(tk_station *station, int64_t id)
{
    if (!tk_db_run(station->db,
                   "UPDATE visits SET audience = 'all', confirmed = ? WHERE id = ? AND ended IS NULL"
                   " AND audience != 'all'",
                   TK_INT(tk_now()), TK_INT(id)))
        return false;
    tk_warn(station, id, TK_WARN_PLAINLY);
    return true;
}

bool tk_visit_confirm(tk_station *station, int64_t id)
{
    tk_stored_visit visit;
    if (!tk_visit_read(station->db, id, &visit) || !visit.is_open)
        return false;
    tk_incident_acknowledge(station, visit.incident);
    tk_visit_promote(station, id);
    return true;
}

/* What a ranger has dealt with no longer holds up anyone's all-clear. */
static void release_node(tk_station *station, const tk_stored_visit *visit)
{
    tk_db_run(station->db,
              "UPDATE nodes SET busy_until = 0 WHERE eui = ?1 AND NOT EXISTS (SELECT 1 FROM visits"
              " WHERE +eui = ?1 AND ended IS NULL)",
              TK_TEXT(visit->eui));
}

static bool clear_visit(tk_station *station, int64_t id)
{
    tk_stored_visit visit;
    if (!tk_visit_read(station->db, id, &visit) || !tk_visit_close(station, id, "cleared", true))
        return false;
    release_node(station, &visit);
    return true;
}

bool tk_visit_clear(tk_station *station, int64_t id)
{
    bool cleared = clear_visit(station, id);
    tk_all_clear_advance(station);
    return cleared;
}

bool tk_incident_clear(tk_station *station, int64_t id)
{
    bool cleared = false;
    while (clear_visit(
        station,
        tk_db_integer(station->db, "SELECT id FROM visits WHERE incident = ? AND ended IS NULL", TK_INT(id))))
        cleared = true;
    tk_all_clear_advance(station);
    return cleared;
}

/* Also to those whose warning is on its way at this moment. */
static void retract(tk_station *station, const tk_stored_visit *visit)
{
    enum { WARNED_ELSEWHERE = TK_RECIPIENT_COLUMNS, REFERENCE };
    tk_db *db = station->db;
    tk_notice notice = tk_visit_notice(visit, TK_TEXT_FALSE_ALARM);
    tk_db_row *row = tk_db_query(db,
                                 "SELECT " TK_RECIPIENT ", EXISTS (SELECT 1 FROM warned x"
                                 " CROSS JOIN visits v ON v.id = x.visit WHERE x.channel = w.channel"
                                 " AND x.address = w.address AND ended IS NULL AND audience = 'all'),"
                                 " reference FROM warned w CROSS JOIN outbox o ON o.id = message"
                                 " CROSS JOIN contacts c ON c.channel = w.channel"
                                 " AND c.address = w.address WHERE w.visit = ? AND stopped IS NULL"
                                 " AND (state IN ('pending', 'sent') OR copy) GROUP BY message",
                                 TK_INT(visit->id));
    while (tk_db_next(db, row)) {
        tk_recipient to = tk_recipient_read(row);
        const tk_channel_type *type = tk_channel_type_of(tk_config_channel(station->config, to.channel));
        bool keeps_each = type && type->keeps_each_sighting;
        if (tk_row_int(row, WARNED_ELSEWHERE) && !keeps_each)
            continue;
        int64_t message = tk_outbox_queue(station, &notice, &to);
        if (keeps_each)
            tk_db_run(db, "UPDATE outbox SET reference = ? WHERE id = ?",
                      TK_TEXT(tk_row_text(row, REFERENCE)), TK_INT(message));
        tk_db_run(db, "DELETE FROM warned WHERE visit = ? AND channel = ? AND address = ?", TK_INT(visit->id),
                  TK_TEXT(to.channel), TK_TEXT(to.address));
    }
}

bool tk_visit_mark_false(tk_station *station, int64_t id)
{
    tk_db *db = station->db;
    tk_stored_visit visit;
    if (!tk_visit_read(db, id, &visit))
        return false;
    if (tk_visit_close(station, id, "false", true)) {
        release_node(station, &visit);
        retract(station, &visit);
    }
    tk_db_run(db, "UPDATE visits SET outcome = 'false', by_ranger = 0 WHERE id = ? AND outcome != 'false'",
              TK_INT(id));
    tk_db_run(db,
              "UPDATE outbox SET state = 'cancelled', problem = 'false alarm', finished = ?"
              " WHERE visit = ? AND +state = 'pending' AND late_at != ?",
              TK_INT(tk_now()), TK_INT(id), TK_INT(TK_END_OF_TIME));
    /* Nor may a receipt that tells of a failure bring one of them back. */
    tk_db_run(db,
              "UPDATE outbox SET expires = min(expires, ?), fallback_channel = NULL, fallback_at = NULL"
              " WHERE visit = ? AND late_at != ?",
              TK_INT(tk_now()), TK_INT(id), TK_INT(TK_END_OF_TIME));
    tk_incident_settle(station, visit.incident);
    return true;
}

bool tk_visit_undo_false(tk_station *station, int64_t id)
{
    tk_db *db = station->db;
    tk_stored_visit visit;
    if (!tk_visit_read(db, id, &visit) || !visit.is_false)
        return false;
    /* For a visit that was over anyway, only the record changes. */
    bool over = tk_db_integer(
        db,
        "SELECT NOT by_ranger OR last_seen < ?2 OR empty_at > last_seen OR EXISTS (SELECT 1"
        " FROM visits later WHERE later.eui = v.eui AND later.id > v.id AND later.audience = 'all'"
        " AND later.outcome IS NOT 'false') FROM visits v LEFT JOIN nodes USING (eui) WHERE id = ?1",
        TK_INT(id), TK_INT(tk_now() - 2 * station->config->stale));
    tk_db_run(db,
              "UPDATE visits SET outcome = iif(?2, 'unknown', NULL), ended = iif(?2, ended, NULL),"
              " by_ranger = 0 WHERE id = ?1",
              TK_INT(id), TK_INT(over));
    tk_incident_settle(station, visit.incident);
    if (over)
        return true;
    tk_db_run(db,
              "UPDATE outbox SET state = 'cancelled', problem = 'not a false alarm', finished = ?"
              " WHERE visit = ? AND +state = 'pending' AND kind = 'false_alarm'",
              TK_INT(tk_now()), TK_INT(id));
    tk_warn_cancel_reassurance(station, visit.place);
    tk_warn(station, id, TK_WARN_AS_CORRECTION);
    return true;
}

bool tk_incident_mark_false(tk_station *station, int64_t id, const char *eui)
{
    tk_db *db = station->db;
    if (!eui && tk_db_integer(db,
                              "SELECT count(DISTINCT ifnull(eui, id)) > 1 FROM visits WHERE incident = ?"
                              " AND outcome IS NOT 'false'",
                              TK_INT(id)))
        return false;
    bool found = false;
    tk_db_row *row = tk_db_query(
        db, "SELECT id FROM visits WHERE incident = ?1 AND (?2 IS NULL OR +eui = ?2) ORDER BY +id",
        TK_INT(id), TK_TEXT(eui));
    while (tk_db_next(db, row))
        found |= tk_visit_mark_false(station, tk_row_int(row, 0));
    return found;
}

tk_time tk_incidents_advance(tk_station *station)
{
    tk_db *db = station->db;
    tk_time now = tk_now();
    for (int64_t id;
         (id = tk_db_integer(db, "SELECT id FROM incidents WHERE ended IS NULL AND hold_until <= ?",
                             TK_INT(now)));)
        release_hold(station, id);
    tk_time next = tk_all_clear_advance(station);
    tk_warn_follow_up(station);
    tk_db_row *open =
        tk_db_first(db, "SELECT count(*), min(hold_until), max(heard) FROM incidents WHERE ended IS NULL");
    if (!open || !tk_row_int(open, 0) || tk_row_int(open, 2) + TK_HOUR + station->config->quiet < now)
        return next;
    next = TK_MIN(next, now + TK_MIN(WHILE_OPEN, station->config->quiet / 2));
    return tk_row_int(open, 1) ? TK_MIN(next, tk_row_int(open, 1)) : next;
}
