#include "station/alerts/timekeeping.h"

#include "base/numbers.h"
#include "station/alerts/problems.h"

#include <stdio.h>
#include <stdlib.h>

#define LEAST_STEP TK_SECOND
#define AGREEMENT (2 * TK_MINUTE) /* what a slow link and two free-running clocks may add up to */
#define SETTLED (5 * TK_MINUTE)   /* after an outage, by when all that was kept has come */
#define LONG_OUTAGE (15 * TK_MINUTE)
#define PLAUSIBLE_FROM INT64_C(1735689600000) /* 2025; an earlier time is from a clock that was never set */

static tk_time recall(tk_db *db, const char *name)
{
    return tk_db_integer(db, "SELECT value FROM meta WHERE name = ?", TK_TEXT(name));
}

static void remember(tk_db *db, const char *name, tk_time value)
{
    tk_db_run(db, "REPLACE INTO meta VALUES (?, ?)", TK_TEXT(name), TK_INT(value));
}

/* Moves by `step` what was written before `until`: all that is still under way, and the history since `from`.
 */
static void move_times(tk_db *db, tk_time step, tk_time from, tk_time until)
{
#define MOVE(column) " " #column " = iif(" #column " AND " #column " < ?3, " #column " + ?1, " #column ")"
    /* clang-format off */
    static const char *const moves[] = {
        "UPDATE outbox SET about = about + ?1, created = created + ?1, expires = expires + ?1,"
        " late_at = iif(late_at = 9223372036854775807, late_at, late_at + ?1), due = iif(due, due + ?1, 0),"
        " check_at = check_at + ?1, fallback_at = fallback_at + ?1," MOVE(finished) "," MOVE(delivered)
        " WHERE created < ?3 AND id IN (SELECT id FROM outbox WHERE state = 'pending'"
        " UNION SELECT message FROM warned"
        " UNION SELECT id FROM (SELECT id, created FROM outbox ORDER BY id DESC LIMIT 20000) WHERE created > ?2)",

        "UPDATE incidents SET started = started + ?1, last_seen = last_seen + ?1, quiet_at = quiet_at + ?1,"
        " heard = heard + ?1, hold_until = hold_until + ?1, escalate_at = escalate_at + ?1,"
        MOVE(acknowledged) "," MOVE(ended) " WHERE heard < ?3 AND (ended IS NULL OR ended > ?2)",

        "UPDATE visits SET" MOVE(first_seen) "," MOVE(last_seen) "," MOVE(arrived) "," MOVE(confirmed) ","
        MOVE(reached) "," MOVE(ended) " WHERE ended IS NULL OR ended > ?2",

        "UPDATE nodes SET" MOVE(added) "," MOVE(heard) "," MOVE(status_at) "," MOVE(settings_at) ","
        MOVE(gap_at) "," MOVE(last_sighting) "," MOVE(empty_at) ","
        " busy_until = iif(busy_until AND last_sighting < ?3, busy_until + ?1, busy_until),"
        " muted_until = iif(muted_until, muted_until + ?1, 0), battery_due = battery_due + ?1"
        " WHERE added < ?3 OR heard < ?3",

        "UPDATE sequences SET" MOVE(time) " WHERE time > ?2 - 7 * 86400000",
        "UPDATE gateways SET" MOVE(heard) "," MOVE(offline_at) "," MOVE(revived),
        "UPDATE pictures SET" MOVE(send_at) " WHERE send_at IS NOT NULL",
        "UPDATE inbox SET" MOVE(time) " WHERE time > ?2",
        "UPDATE problems SET" MOVE(since),
        "UPDATE codes SET" MOVE(expires),
        "UPDATE sessions SET" MOVE(expires),
        "UPDATE meta SET" MOVE(value) " WHERE name IN ('alive', 'listened', 'resumed', 'dusk', 'downtime_end')",
    };
    /* clang-format on */
    for (int i = 0; i < TK_COUNT(moves); i++)
        tk_db_run(db, moves[i], TK_INT(step), TK_INT(from), TK_INT(until));
}

/* A clock that is ahead at the start looks like downtime. When that shows, what was written before is moved
 * up to it, and no node is excused by an outage that never was. */
static void shorten_downtime(tk_db *db, tk_time error)
{
    tk_time downtime = recall(db, "downtime"), end = recall(db, "downtime_end");
    error = TK_MIN(error, downtime);
    if (error <= AGREEMENT)
        return;
    tk_db_run(db,
              "UPDATE nodes SET silent = 0 WHERE eui IN (SELECT subject FROM problems"
              " WHERE kind = 'silent' AND since >= ?)",
              TK_INT(end));
    bool seemed_outage = llabs(recall(db, "resumed") - end) < SETTLED;
    move_times(db, error, end - downtime - TK_DAY, end);
    if (seemed_outage)
        remember(db, "resumed", downtime - error > LONG_OUTAGE ? end : 0);
    remember(db, "downtime", downtime - error);
}

/* `now` is by the clock as it was. */
static void take_step(tk_db *db, tk_time step, tk_time now)
{
    shorten_downtime(db, -step);
    move_times(db, step, now - TK_DAY, TK_END_OF_TIME);
}

static void set_skew(tk_station *station, tk_time skew)
{
    if (llabs(skew) <= AGREEMENT) {
        skew = 0;
        station->clock.is_suspect = false;
    }
    if (station->clock.is_compared && llabs(skew - station->clock.skew) <= AGREEMENT &&
        !skew == !station->clock.skew)
        return;
    station->clock.skew = skew;
    station->clock.is_compared = true;
    remember(station->db, "skew", skew);
    char minutes[24];
    snprintf(minutes, sizeof minutes, "%lld", llabs(skew) / TK_MINUTE);
    if (skew)
        tk_problem_raise(station, TK_CRITICAL,
                         (tk_notice){TK_TEXT_CLOCK, tk_now(), .fields = {{"minutes", minutes}}});
    else
        tk_problem_resolve(station, TK_TEXT_CLOCK, NULL);
}

/* The monotonic clock can be compared with a stored reading only within one boot. */
static const char *read_boot(tk_pool *pool, const tk_station *station)
{
    char *id = TK_NEW(pool, char, 64);
    FILE *file = station->is_virtual ? NULL : fopen("/proc/sys/kernel/random/boot_id", "re");
    const char *boot = file ? fgets(id, 64, file) : NULL;
    if (file)
        fclose(file);
    return boot;
}

bool tk_timekeeping_start(tk_station *station, tk_error *error)
{
    tk_db *db = station->db;
    const char *boot = read_boot(&station->pool, station);
    tk_station_begin(station);
    tk_clock clock = tk_clock_read();
    tk_time offset = clock.wall - clock.monotonic, alive = recall(db, "alive");
    tk_time step = alive ? TK_MIN(clock.wall - alive, 0) : 0;
    if (tk_db_integer(db, "SELECT 1 FROM meta WHERE name = 'boot' AND value = ?", TK_TEXT(boot)))
        step = offset - recall(db, "offset");
    if (llabs(step) >= LEAST_STEP)
        take_step(db, step, clock.wall - step);
    if (alive && clock.wall - alive - step > recall(db, "downtime")) {
        remember(db, "downtime", clock.wall - alive - step);
        remember(db, "downtime_end", clock.wall);
    }
    /* A node that was listed under a clock that was ahead would never be missed. */
    tk_db_run(db, "UPDATE nodes SET added = ?1 WHERE added > ?1", TK_INT(clock.wall));
    /* If the clock is wrong after all, rangers at least get what was waiting. */
    tk_db_run(db,
              "UPDATE outbox SET expires = max(expires, ?) WHERE state = 'pending' AND urgency = ?"
              " AND expires > late_at",
              TK_INT(clock.wall + TK_HOUR), TK_INT(TK_URGENCY_STAFF));
    tk_db_run(db, "REPLACE INTO meta VALUES ('boot', ?)", TK_TEXT(boot));
    remember(db, "offset", offset);
    remember(db, "alive", clock.wall);
    tk_clock_set_offset(offset);
    station->clock.skew = recall(db, "skew");
    station->clock.is_suspect = clock.wall < PLAUSIBLE_FROM;
    station->clock.marked = clock.monotonic;
    return tk_station_commit(station, error);
}

void tk_timekeeping_follow_step(tk_station *station)
{
    tk_clock clock = tk_clock_read();
    if (llabs(clock.wall - tk_now()) < LEAST_STEP)
        return;
    tk_station_begin(station);
    clock = tk_clock_read();
    tk_time old = tk_clock_offset(), offset = clock.wall - clock.monotonic, step = offset - old;
    take_step(station->db, step, clock.wall - step);
    remember(station->db, "offset", offset);
    tk_clock_set_offset(offset);
    if (station->clock.is_compared) {
        station->clock.is_suspect |= !station->clock.skew;
        set_skew(station, station->clock.skew + step);
    }
    if (!tk_station_commit(station, NULL))
        tk_clock_set_offset(old);
}

void tk_timekeeping_mark(tk_station *station)
{
    tk_db *db = station->db;
    tk_time now = tk_now(), monotonic = tk_monotonic(), keep = station->config->keep;
    tk_time spacing = keep ? TK_MIN(keep / 2, TK_HOUR) : TK_HOUR;
    if (monotonic - station->clock.marked < TK_MIN(spacing, TK_MINUTE))
        return;
    tk_time ran = recall(db, "ran") + monotonic - station->clock.marked;
    station->clock.marked = monotonic;
    remember(db, "ran", ran);
    remember(db, "alive", now);
    tk_db_run(db,
              "INSERT INTO runtime SELECT ?1, ?2, ifnull((SELECT max(id) FROM events), 0),"
              " ifnull((SELECT max(id) FROM outbox), 0), ifnull((SELECT max(id) FROM incidents), 0)"
              " WHERE NOT EXISTS (SELECT 1 FROM runtime WHERE ran > ?1 - ?3)",
              TK_INT(ran), TK_INT(now), TK_INT(spacing));
    if (tk_station_deaf_since(station) || monotonic - station->doubted_at < SETTLED)
        return;
    remember(db, "resumed", tk_timekeeping_resumed(station));
    remember(db, "listened", now);
}

tk_time tk_timekeeping_listened(tk_db *db)
{
    return recall(db, "listened");
}

tk_time tk_timekeeping_resumed(tk_station *station)
{
    tk_time doubted = tk_now() - (tk_monotonic() - station->doubted_at);
    return doubted - recall(station->db, "listened") > LONG_OUTAGE ? doubted : recall(station->db, "resumed");
}

tk_time tk_timekeeping_heard(tk_station *station, tk_time received, tk_time arrived, tk_arrival how)
{
    if (!received)
        return arrived;
    if (how == TK_ARRIVED_LIVE) {
        if (received < PLAUSIBLE_FROM)
            station->clock.is_suspect = false;
        if (!station->clock.is_compared) {
            shorten_downtime(station->db, arrived - received - station->clock.skew);
            remember(station->db, "downtime", 0);
        }
        set_skew(station, arrived - received);
        return station->clock.skew ? arrived : TK_MIN(received, arrived);
    }
    /* A skew from before the start may be gone, so it may only make the message fresher. */
    tk_time heard =
        received + (station->clock.is_compared ? station->clock.skew : TK_MAX(station->clock.skew, 0));
    bool impossible = received < PLAUSIBLE_FROM ||
                      (how == TK_ARRIVED_KEPT && heard < tk_timekeeping_listened(station->db) - LONG_OUTAGE);
    return impossible ? arrived : TK_MIN(heard, arrived);
}
