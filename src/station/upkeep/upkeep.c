#include "station/upkeep/upkeep.h"

#include "base/progress.h"
#include "station/alerts/health.h"
#include "station/alerts/incidents.h"
#include "station/alerts/outbox.h"
#include "station/channels/http_client.h"
#include "station/ingest/intake.h"

#include <stdlib.h>

#define TICK (TK_SECOND / 2)
enum { TICKS_PER_TIDYING = 1200 };

/* A little at a time, so that uplinks never wait long. Returns whether more is left. The newest event stays,
 * so that its number is not used again. */
static bool remove_old(tk_station *station)
{
    tk_db *db = station->db;
    tk_time now = tk_now(), cutoff = now - station->config->keep;
    tk_db_run(db, "DELETE FROM sessions WHERE expires < ?", TK_INT(now));
    if (!station->config->keep)
        return false;
    int removed =
        tk_db_run(db,
                  "DELETE FROM events WHERE id IN (SELECT id FROM events ORDER BY id LIMIT 2000) AND time < ?"
                  " AND id < (SELECT max(id) FROM events)"
                  " AND (? OR id <= (SELECT value FROM meta WHERE name = 'forwarded'))",
                  TK_INT(cutoff), TK_INT(!station->config->influxdb.url));
    removed += tk_db_run(db,
                         "DELETE FROM outbox WHERE id IN (SELECT id FROM outbox ORDER BY id LIMIT 2000) AND"
                         " state != 'pending' AND created < ? AND"
                         " NOT EXISTS (SELECT 1 FROM incidents WHERE id = incident AND ended IS NULL)",
                         TK_INT(cutoff));
    tk_db_row *row =
        tk_db_query(db,
                    "DELETE FROM incidents WHERE id IN (SELECT id FROM incidents WHERE started < ?1 AND"
                    " ended < ?1 LIMIT 500) RETURNING id",
                    TK_INT(cutoff));
    for (; tk_db_next(db, row); removed++)
        tk_db_run(db, "DELETE FROM incident_nodes WHERE incident = ?", TK_INT(tk_row_int(row, 0)));
    if (!removed) {
        tk_db_run(db, "DELETE FROM activity WHERE quarter < ?", TK_INT(cutoff / (15 * TK_MINUTE)));
        tk_db_run(db, "DELETE FROM sequences WHERE time < ?", TK_INT(cutoff));
    }
    return removed;
}

/* A computer without a clock battery jumps when it learns the time; that is not a quiet night. */
static void notice_clock_jump(tk_station *station, tk_time *offset)
{
    tk_time now = tk_now(), current = now - (tk_time)(tk_seconds() * TK_SECOND);
    if (llabs(current - *offset) > TK_MINUTE)
        station->doubted_at = now;
    *offset = current;
}

static void *keep_time(void *context)
{
    tk_station *station = context;
    tk_time offset = 0;
    bool more_to_remove = false;
    for (unsigned tick = 0; tk_station_sleep(station, tick ? TICK : 0); tick++) {
        notice_clock_jump(station, &offset);
        tk_station_keep_reserve(station);
        bool stored = tk_intake_flush(station);
        tk_db_begin_write(station->db);
        tk_incidents_advance(station);
        tk_health_check(station);
        tk_outbox_expire(station);
        if (more_to_remove || tick % TICKS_PER_TIDYING == 0)
            more_to_remove = remove_old(station);
        tk_error error;
        if (!tk_station_commit(station, &error))
            tk_station_report(station, TK_PART_STORAGE, error.message);
        else if (stored)
            tk_station_report(station, TK_PART_STORAGE, NULL);
    }
    return NULL;
}

/* A station that can neither hear nor store is as good as dead, and stays silent too. */
static void *beat(void *context)
{
    tk_station *station = context;
    const tk_service *service = &station->config->heartbeat;
    tk_sending sending = {service};
    for (tk_time pause = 0; tk_station_sleep(station, pause);) {
        pause = TK_SECOND;
        if (tk_station_trouble(station, TK_PART_STORAGE).since ||
            tk_station_trouble(station, TK_PART_BROKER).since)
            continue;
        tk_delivery delivery = tk_http_send(&sending, &(tk_http_request){service->url}, NULL);
        tk_station_report(station, TK_PART_HEARTBEAT, delivery.result == TK_SENT ? NULL : delivery.problem);
        tk_pool_free(&sending.pool);
        pause = service->interval;
    }
    curl_easy_cleanup(sending.curl);
    return NULL;
}

void tk_upkeep_start(tk_station *station)
{
    tk_station_spawn(station, keep_time, station);
    if (station->config->heartbeat.url)
        tk_station_spawn(station, beat, station);
}
