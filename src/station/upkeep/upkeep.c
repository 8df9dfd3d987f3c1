#include "station/upkeep/upkeep.h"

#include "base/numbers.h"
#include "station/alerts/dusk.h"
#include "station/alerts/gateways.h"
#include "station/alerts/health.h"
#include "station/alerts/incidents.h"
#include "station/alerts/pictures.h"
#include "station/alerts/timekeeping.h"
#include "station/ingest/intake.h"
#include "station/threads.h"

#define SHORTEST_REST (TK_SECOND / 4)
#define LONGEST_REST (5 * TK_MINUTE)
#define TIDY_EVERY TK_HOUR

/* A little at a time, so that uplinks never wait long; returns whether more is left. A row must be old both
 * by the clock and by the time that the station has run. The newest event stays, so that its number is not
 * used again. */
static bool remove_old(tk_station *station)
{
    enum { EVENT, MESSAGE, INCIDENT, TIME };
    tk_db *db = station->db;
    tk_time now = tk_now(), keep = station->config->keep;
    tk_db_run(db, "DELETE FROM sessions WHERE expires < ?", TK_INT(now));
    tk_db_row *mark =
        keep ? tk_db_first(
                   db,
                   "SELECT max(last_event), max(last_message), max(last_incident), max(time) FROM runtime"
                   " WHERE ran <= ifnull((SELECT value FROM meta WHERE name = 'ran'), 0) - ?",
                   TK_INT(keep))
             : NULL;
    if (!mark)
        return false;
    tk_time cutoff = now - keep;
    int removed =
        tk_db_run(db,
                  "DELETE FROM events WHERE id IN (SELECT id FROM events WHERE id <= ?"
                  " ORDER BY id LIMIT 2000) AND time < ? AND id < (SELECT max(id) FROM events)"
                  " AND (? OR id <= (SELECT value FROM meta WHERE name = 'forwarded'))",
                  TK_INT(tk_row_int(mark, EVENT)), TK_INT(cutoff), TK_INT(!station->config->influxdb.url));
    removed += tk_db_run(
        db,
        "DELETE FROM outbox WHERE id IN (SELECT id FROM outbox WHERE id <= ? ORDER BY id LIMIT 2000)"
        " AND state != 'pending' AND created < ? AND NOT EXISTS (SELECT 1 FROM incidents"
        " WHERE id = incident AND ended IS NULL)",
        TK_INT(tk_row_int(mark, MESSAGE)), TK_INT(cutoff));
    tk_db_row *row = tk_db_query(db,
                                 "DELETE FROM incidents WHERE id IN (SELECT id FROM incidents"
                                 " WHERE id <= ?1 AND ended < ?2 LIMIT 500) RETURNING id",
                                 TK_INT(tk_row_int(mark, INCIDENT)), TK_INT(cutoff));
    for (; tk_db_next(db, row); removed++)
        tk_db_run(db, "DELETE FROM visits WHERE incident = ?", TK_INT(tk_row_int(row, 0)));
    if (!removed) {
        cutoff = TK_MIN(cutoff, tk_row_int(mark, TIME));
        tk_db_run(db, "DELETE FROM activity WHERE quarter < ?", TK_INT(cutoff / (15 * TK_MINUTE)));
        tk_db_run(db, "DELETE FROM inbox WHERE time < ?", TK_INT(cutoff));
        tk_db_run(db, "DELETE FROM sequences WHERE time < ?", TK_INT(cutoff));
    }
    return removed;
}

/* Returns when there is next something to do, by the wall clock. */
static tk_time look_after(tk_upkeep *upkeep, tk_station *station)
{
    const tk_config *config = station->config;
    tk_timekeeping_mark(station);
    tk_gateways_check(station);
    tk_health_check(station);
    tk_dusk_advance(station);
    tk_time next = tk_incidents_advance(station), pictures = tk_pictures_advance(station),
            outbox = tk_outbox_advance(station);
    next = TK_MIN(next, TK_MIN(pictures, outbox));
    if (upkeep->tidy_at <= upkeep->ran_at)
        upkeep->tidy_at =
            upkeep->ran_at +
            (remove_old(station) ? 0 : TK_MIN(TIDY_EVERY, config->keep ? config->keep : TIDY_EVERY));
    return next;
}

tk_time tk_upkeep_run(tk_upkeep *upkeep, tk_station *station)
{
    const tk_config *config = station->config;
    tk_timekeeping_follow_step(station);
    tk_time now = tk_monotonic();
    if (!upkeep->has_run)
        *upkeep = (tk_upkeep){true, .due = now, .tidy_at = now};
    if (station->changed)
        upkeep->due = TK_MIN(upkeep->due, upkeep->ran_at + SHORTEST_REST);
    if (now < upkeep->due)
        return upkeep->due;
    upkeep->ran_at = now;
    bool stored = tk_intake_flush(station);
    station->changed = false;
    tk_db_begin_unsynced_write(station->db);
    tk_time rest = look_after(upkeep, station);
    rest = rest == TK_END_OF_TIME ? LONGEST_REST : rest - tk_now();
    tk_error error;
    bool done = tk_station_commit_quietly(station, &error);
    if (!done || stored)
        tk_station_report(station, TK_PART_STORAGE, done ? NULL : error.message);
    rest = TK_MIN(TK_MIN(rest, upkeep->tidy_at - now),
                  TK_MIN(LONGEST_REST, TK_MIN(config->quiet, config->late) / 2));
    upkeep->due = now + (done && stored ? TK_MAX(rest, SHORTEST_REST) : SHORTEST_REST);
    return upkeep->due;
}

void *tk_upkeep_thread(void *context)
{
    tk_station *station = context;
    tk_upkeep upkeep = {0};
    do {
        bool was_spent = station->reserve_spent;
        tk_station_keep_reserve(station);
        if (was_spent != station->reserve_spent)
            station->changed = true;
        tk_upkeep_run(&upkeep, station);
    } while (tk_station_sleep(station, SHORTEST_REST));
    return NULL;
}
