#include "station/alerts/warn.h"

#include "base/numbers.h"
#include "station/alerts/problems.h"

#include <stdio.h>
#include <string.h>

#define IN_TIME (2 * TK_MINUTE)
#define FAILURE_REST (10 * TK_MINUTE) /* before an address that was refused is tried again */

/* Whether somebody who is warned lives near the place ?1, ?2. Those with no position hear of every place, so
 * they do not make up for one that is 50 km from all the rest, as with latitude and longitude swapped. */
#define HAS_NEIGHBOURS                                                                      \
    "(EXISTS (SELECT 1 FROM contacts c WHERE role != 'maintainer' AND " TK_IN_RANGE ")"     \
    " AND (EXISTS (SELECT 1 FROM contacts c WHERE " TK_DISTANCE " <= max(c.radius_km, 50))" \
    " OR ?1 IS NULL OR NOT EXISTS (SELECT 1 FROM contacts WHERE role = 'villager' AND latitude NOTNULL)))"

static tk_text_kind kind_for_rangers(const char *kind)
{
    if (strcmp(kind, "possible") == 0 || strcmp(kind, "small") == 0)
        return TK_TEXT_POSSIBLE;
    if (strcmp(kind, "doubt") == 0)
        return TK_TEXT_DOUBT;
    return strcmp(kind, "report") == 0 ? TK_TEXT_REPORT : TK_TEXT_STRANGER;
}

bool tk_visit_read(tk_db *db, int64_t id, tk_stored_visit *visit)
{
    enum {
        INCIDENT,
        EUI,
        NAME,
        REPORTER,
        WORDS,
        PLACE,
        LAST_SEEN = PLACE + 2,
        KIND,
        FOR_ALL,
        HOLD,
        IS_OPEN,
        IS_FALSE
    };
    tk_db_row *row =
        tk_db_first(db,
                    "SELECT incident, eui, place, reporter, words, latitude, longitude, v.last_seen, kind,"
                    " audience = 'all', hold_until, v.ended IS NULL, v.outcome IS 'false' FROM visits v"
                    " JOIN incidents i ON i.id = incident WHERE v.id = ?",
                    TK_INT(id));
    if (!row)
        return false;
    *visit = (tk_stored_visit){id,
                               tk_row_int(row, INCIDENT),
                               .place = tk_row_place(row, PLACE),
                               .last_seen = tk_row_int(row, LAST_SEEN),
                               .kind = tk_row_int(row, FOR_ALL) ? TK_TEXT_WARNING
                                                                : kind_for_rangers(tk_row_text(row, KIND)),
                               .hold_until = tk_row_int(row, HOLD),
                               .is_open = tk_row_int(row, IS_OPEN),
                               .is_false = tk_row_int(row, IS_FALSE)};
    snprintf(visit->eui, sizeof visit->eui, "%s", tk_row_text(row, EUI));
    snprintf(visit->name, sizeof visit->name, "%s", tk_row_text(row, NAME));
    snprintf(visit->reporter, sizeof visit->reporter, "%s", tk_row_text(row, REPORTER));
    snprintf(visit->words, sizeof visit->words, "%s", tk_row_text(row, WORDS));
    return true;
}

tk_notice tk_visit_notice(const tk_stored_visit *visit, tk_text_kind kind)
{
    return (tk_notice){kind,
                       visit->last_seen,
                       *visit->eui ? visit->eui : NULL,
                       visit->name,
                       &visit->place,
                       visit->incident,
                       visit->id,
                       .fields = {{"reporter", visit->reporter}, {"words", visit->words}}};
}

void tk_warn_cancel_reassurance(tk_station *station, tk_place place)
{
    tk_db_run(
        station->db,
        "UPDATE outbox SET state = 'cancelled', problem = 'overtaken by a newer sighting', finished = ?3"
        " WHERE state = 'pending' AND (kind = 'clear' OR kind = 'false_alarm' AND reference IS NULL)"
        " AND lower(channel) || ' ' || address IN (SELECT lower(channel) || ' ' || address FROM contacts c"
        " WHERE " TK_IN_RANGE " UNION ALL SELECT lower(fallback_channel) || ' ' || fallback_address"
        " FROM contacts c WHERE fallback_channel IS NOT NULL AND " TK_IN_RANGE ")",
        TK_PLACE(place), TK_INT(tk_now()));
}

/* A message that has gone late, or will, does not stand in for a fresh one, nor a ranger's "possible" for a
 * warning. */
static bool is_told(tk_station *station, const tk_notice *notice, const tk_recipient *to)
{
    tk_time now = tk_now();
    bool late = notice->doubtful_age || notice->about + station->config->late <= now;
    tk_db_row *row = tk_db_first(
        station->db,
        "SELECT o.id, (state IN ('pending', 'sent') OR copy OR state = 'failed' AND finished > ?4 - ?5)"
        " AND (?6 OR ifnull(finished, ?4) < late_at) AND (NOT ?7 OR kind IN ('ask', 'warning', 'update'))"
        " FROM warned w JOIN outbox o ON o.id = message WHERE w.visit = ?1 AND w.channel = ?2"
        " AND w.address = ?3",
        TK_INT(notice->visit), TK_TEXT(to->channel), TK_TEXT(to->address), TK_INT(now), TK_INT(FAILURE_REST),
        TK_INT(late), TK_INT(notice->kind <= TK_TEXT_UPDATE));
    if (!row || tk_row_int(row, 1))
        return row;
    tk_db_run(station->db,
              "UPDATE outbox SET state = 'cancelled', problem = 'overtaken by a newer sighting',"
              " finished = ? WHERE id = ? AND state = 'pending'",
              TK_INT(now), TK_INT(tk_row_int(row, 0)));
    return false;
}

static bool knows_of_herd(tk_db *db, const tk_notice *notice, const tk_recipient *to)
{
    return tk_db_integer(
        db,
        "SELECT 1 FROM warned w CROSS JOIN visits v ON v.id = w.visit CROSS JOIN outbox o"
        " ON o.id = message WHERE w.channel = ?1 AND w.address = ?2 AND v.incident = ?3 AND v.id != ?4"
        " AND v.ended IS NULL AND o.kind IN ('ask', 'warning', 'update') AND state IN ('pending', 'sent')"
        " AND ifnull(finished, ?5) < late_at",
        TK_TEXT(to->channel), TK_TEXT(to->address), TK_INT(notice->incident), TK_INT(notice->visit),
        TK_INT(tk_now()));
}

/* Returns how many of the recipients know of the visit, or will. */
static int tell(tk_station *station, const tk_notice *notice, tk_db_row *recipients)
{
    tk_db *db = station->db;
    int count = 0;
    while (tk_db_next(db, recipients)) {
        tk_recipient to = tk_recipient_read(recipients);
        if (is_told(station, notice, &to)) {
            count++;
            continue;
        }
        tk_notice own = *notice;
        if (own.kind <= TK_TEXT_UPDATE && knows_of_herd(db, notice, &to))
            own.kind = TK_TEXT_UPDATE;
        int64_t message = tk_outbox_queue(station, &own, &to);
        if (message)
            count += tk_db_run(db, "REPLACE INTO warned VALUES (?, ?, ?, ?)", TK_INT(notice->visit),
                               TK_TEXT(to.channel), TK_TEXT(to.address), TK_INT(message));
    }
    return count;
}

static int tell_in_range(tk_station *station, const tk_notice *notice, const char *role)
{
    return tell(station, notice,
                tk_db_query(station->db,
                            "SELECT " TK_RECIPIENT " FROM contacts c WHERE role = ?3"
                            " AND " TK_IN_RANGE " ORDER BY " TK_DISTANCE,
                            TK_PLACE(*notice->place), TK_TEXT(role)));
}

/* Every ranger, or every maintainer where there is none. */
static void tell_whoever_can_act(tk_station *station, const tk_notice *notice)
{
    static const char sql[] =
        "SELECT " TK_RECIPIENT " FROM contacts c WHERE role != 'villager' AND role = ? AND stopped IS NULL";
    if (!tell(station, notice, tk_db_query(station->db, sql, TK_TEXT("ranger"))))
        tell(station, notice, tk_db_query(station->db, sql, TK_TEXT("maintainer")));
}

static void raise_unreached(tk_station *station, const tk_stored_visit *visit, const char *cause)
{
    tk_notice notice = tk_visit_notice(visit, TK_TEXT_UNREACHED);
    notice.incident = notice.visit = 0;
    notice.subject = visit->eui;
    notice.fields[0] = (tk_field){"cause", cause};
    tk_problem_raise(station, TK_CRITICAL, notice);
}

void tk_warn(tk_station *station, int64_t id, tk_warn_manner manner)
{
    tk_db *db = station->db;
    tk_stored_visit visit;
    if (!tk_visit_read(db, id, &visit))
        return;
    tk_time now = tk_now();
    bool for_all = visit.kind == TK_TEXT_WARNING;
    bool too_old = visit.last_seen + station->config->stale <= now && manner != TK_WARN_AS_CORRECTION;
    char minutes[24];
    snprintf(minutes, sizeof minutes, "%lld", (long long)TK_CEIL_DIV(visit.hold_until - now, TK_MINUTE));
    tk_notice notice = tk_visit_notice(&visit, for_all && visit.hold_until ? TK_TEXT_ASK : visit.kind);
    notice.doubtful_age = manner == TK_WARN_OF_DOUBTFUL_AGE;
    notice.corrects = manner == TK_WARN_AS_CORRECTION;
    notice.fields[2] = (tk_field){"minutes", minutes};

    int rangers = tell_in_range(station, &notice, "ranger");
    bool wakes_villagers = for_all && !too_old && !visit.hold_until;
    if (wakes_villagers)
        tell_in_range(station, &notice, "villager");
    bool astray = for_all && !tk_db_integer(db, "SELECT " HAS_NEIGHBOURS, TK_PLACE(visit.place));
    if (!rangers && (!wakes_villagers || astray))
        tell_whoever_can_act(station, &notice);
    if (astray)
        raise_unreached(station, &visit, "no contact is in range of it; check its position");
}

/* Those who have not answered are tried by their fallback channel too, which may be a call. */
static void escalate(tk_station *station, int64_t incident)
{
    tk_db *db = station->db;
    tk_time now = tk_now();
    tk_stored_visit visit;
    int64_t id =
        tk_db_integer(db,
                      "SELECT id FROM visits WHERE incident = ? AND ended IS NULL AND (audience = 'all'"
                      " OR kind = 'report') ORDER BY last_seen DESC",
                      TK_INT(incident));
    bool told = false;
    if (tk_visit_read(db, id, &visit)) {
        tk_db_run(db,
                  "UPDATE outbox SET fallback_at = ? WHERE incident = ? AND urgency = ?"
                  " AND +state = 'sent' AND fallback_channel IS NOT NULL AND copy IS NULL",
                  TK_INT(now), TK_INT(incident), TK_INT(TK_URGENCY_STAFF));
        tk_notice notice = tk_visit_notice(&visit, TK_TEXT_UNANSWERED);
        tk_db_row *row =
            tk_db_query(db,
                        "SELECT " TK_RECIPIENT " FROM contacts c WHERE role != 'villager'"
                        " AND role = 'ranger' AND stopped IS NULL AND NOT EXISTS (SELECT 1 FROM outbox o"
                        " WHERE incident = ?3 AND o.channel = c.channel AND o.address = c.address)"
                        " ORDER BY " TK_DISTANCE,
                        TK_PLACE(visit.place), TK_INT(incident));
        while (!told && tk_db_next(db, row)) {
            tk_recipient to = tk_recipient_read(row);
            told = tk_outbox_queue(station, &notice, &to);
        }
    }
    tk_db_run(db, "UPDATE incidents SET escalate_at = ? WHERE id = ?",
              TK_INT_OR_NULL(told, now + station->config->escalate), TK_INT(incident));
}

static void resolve_unreached(tk_station *station)
{
    tk_db *db = station->db;
    tk_db_row *row = tk_db_query(db,
                                 "SELECT subject, since < ? OR subject != '' AND n.eui IS NULL,"
                                 " (SELECT reached FROM visits WHERE eui IS nullif(subject, '')"
                                 " ORDER BY id DESC), n.latitude, n.longitude FROM problems"
                                 " LEFT JOIN nodes n ON n.eui = subject WHERE kind = 'unreached'",
                                 TK_INT(tk_now() - TK_DAY));
    while (tk_db_next(db, row))
        if (tk_row_int(row, 1) || (tk_row_int(row, 2) && tk_db_integer(db, "SELECT " HAS_NEIGHBOURS,
                                                                       TK_PLACE(tk_row_place(row, 3)))))
            tk_problem_resolve(station, TK_TEXT_UNREACHED, tk_row_text(row, 0));
}

void tk_warn_follow_up(tk_station *station)
{
    tk_db *db = station->db;
    tk_time now = tk_now();
    for (int64_t id;
         (id = tk_db_integer(db, "SELECT id FROM incidents WHERE ended IS NULL AND escalate_at <= ?",
                             TK_INT(now)));)
        escalate(station, id);
    resolve_unreached(station);
    tk_db_row *row = tk_db_query(
        db,
        "SELECT id FROM visits WHERE ended IS NULL AND reached IS NULL AND audience = 'all' AND arrived <= ?",
        TK_INT(now - IN_TIME));
    for (tk_stored_visit visit; tk_db_next(db, row) && tk_visit_read(db, tk_row_int(row, 0), &visit);)
        raise_unreached(station, &visit, "no service has taken a message about it");
}

void tk_warn_of_exercise(tk_station *station, tk_text_kind kind, const char *eui, const char *name)
{
    tk_db *db = station->db;
    tk_db_row *node =
        tk_db_first(db, "SELECT name, latitude, longitude FROM nodes WHERE eui = ?", TK_TEXT(eui));
    tk_place place = node ? tk_row_place(node, 1) : TK_NOWHERE;
    tk_outbox_queue_each(
        station, &(tk_notice){kind, tk_now(), eui, node ? tk_row_text(node, 0) : name, &place},
        tk_db_query(db,
                    "SELECT " TK_RECIPIENT " FROM contacts c WHERE (role = 'ranger' OR role = 'villager'"
                    " AND ?3) AND " TK_IN_RANGE " GROUP BY channel, address",
                    TK_PLACE(place), TK_INT(kind == TK_TEXT_DRILL)));
}
