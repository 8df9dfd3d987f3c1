#include "station/station.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { RESERVE_BYTES = 16 << 20, STOP_SECONDS = 3 };

static const char *const part_names[] = {"storage", "MQTT broker", "network server", "heartbeat", "InfluxDB"};

void tk_log(const char *format, ...)
{
    char line[1200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fprintf(stderr, "tusker-station: %s\n", line);
}

/* Never 0, which says that a part works. */
static tk_time trouble_time(void)
{
    tk_time now = tk_monotonic();
    return now ? now : 1;
}

void tk_station_keep_reserve(tk_station *station)
{
    struct stat file;
    struct statvfs disk;
    if (fstat(station->reserve_file, &file) != 0 || fstatvfs(station->reserve_file, &disk) != 0 ||
        file.st_size >= RESERVE_BYTES)
        return;
    bool roomy = (uint64_t)disk.f_bavail * disk.f_frsize >= 2 * (uint64_t)RESERVE_BYTES;
    station->reserve_spent = !roomy || posix_fallocate(station->reserve_file, 0, RESERVE_BYTES) != 0;
}

static void spend_reserve(tk_station *station)
{
    struct statvfs disk;
    if (fstatvfs(station->reserve_file, &disk) == 0 &&
        (uint64_t)disk.f_bavail * disk.f_frsize < RESERVE_BYTES / 2 &&
        ftruncate(station->reserve_file, 0) == 0)
        station->reserve_spent = true;
}

/* The lock is on the file itself, so no link leads around it. SQLite's own locks are of another kind, but
 * closing any descriptor of the file would drop them: this one stays open until the connections are closed.
 */
static bool lock_database(tk_station *station, tk_error *error)
{
    const char *path = station->config->database;
    station->lock_file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (station->lock_file < 0)
        return tk_fail(error, "cannot open %s: %s", path, strerror(errno));
    return flock(station->lock_file, LOCK_EX | LOCK_NB) == 0 ||
           tk_fail(error, "another tusker-station is using %s", path);
}

/* The first release locks only the reserve. */
static bool open_reserve(tk_station *station, tk_error *error)
{
    char *database = realpath(station->config->database, NULL);
    const char *path =
        tk_pool_printf(&station->pool, "%s-reserve", database ? database : station->config->database);
    free(database);
    station->reserve_file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (station->reserve_file < 0)
        return tk_fail(error, "cannot write %s: %s", path, strerror(errno));
    if (flock(station->reserve_file, LOCK_EX | LOCK_NB) != 0)
        return tk_fail(error, "another tusker-station is using %s", station->config->database);
    spend_reserve(station);
    return true;
}

bool tk_station_open(tk_station *station, const tk_config *config, tk_station_mode mode, tk_error *error)
{
    *station = (tk_station){.config = config,
                            .is_virtual = mode == TK_STATION_VIRTUAL,
                            .doubted_at = tk_monotonic(),
                            .heard_at = tk_monotonic(),
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .sender_woken = PTHREAD_COND_INITIALIZER,
                            .stopped = PTHREAD_COND_INITIALIZER,
                            .reserve_file = -1};
    if (config->broker.url)
        station->troubles[TK_PART_BROKER] = (tk_link_fault){trouble_time(), "MQTT broker: connecting"};
    if (!lock_database(station, error) || (!station->is_virtual && !open_reserve(station, error)))
        return false;
    station->db = tk_db_open(config->database, TK_DB_CREATE, error);
    station->reader = station->db ? tk_db_open(config->database, TK_DB_EXISTING, error) : NULL;
    if (station->reader && station->is_virtual)
        tk_db_never_sync(station->db);
    else if (station->reader)
        tk_station_keep_reserve(station);
    return station->reader;
}

void tk_station_spawn(tk_station *station, void *(*run)(void *station))
{
    assert(station->thread_count < TK_MAX_THREADS);
    if (pthread_create(&station->threads[station->thread_count++], NULL, run, station) != 0) {
        tk_log("cannot start a thread");
        exit(1);
    }
}

static struct timespec deadline_after(clockid_t clock, tk_time span)
{
    struct timespec now;
    clock_gettime(clock, &now);
    int64_t nanoseconds = now.tv_nsec + span % TK_SECOND * 1000000;
    return (struct timespec){now.tv_sec + span / TK_SECOND + nanoseconds / 1000000000,
                             nanoseconds % 1000000000};
}

bool tk_station_stop(tk_station *station)
{
    pthread_mutex_lock(&station->lock);
    station->stopping = true;
    station->wakes++;
    pthread_cond_broadcast(&station->stopped);
    pthread_cond_broadcast(&station->sender_woken);
    pthread_mutex_unlock(&station->lock);
    struct timespec deadline = deadline_after(CLOCK_REALTIME, STOP_SECONDS * TK_SECOND);
    for (; station->thread_count; station->thread_count--)
        if (pthread_timedjoin_np(station->threads[station->thread_count - 1], NULL, &deadline) != 0)
            return false;
    return true;
}

void tk_station_close(tk_station *station)
{
    tk_db_close(station->reader);
    tk_db_close(station->db);
    if (station->reserve_file >= 0)
        close(station->reserve_file);
    if (station->lock_file >= 0)
        close(station->lock_file);
    tk_pool_free(&station->pool);
}

void tk_station_wake_sender(tk_station *station)
{
    pthread_mutex_lock(&station->lock);
    station->wakes++;
    pthread_cond_broadcast(&station->sender_woken);
    pthread_mutex_unlock(&station->lock);
}

void tk_station_begin(tk_station *station)
{
    tk_db_begin_write(station->db);
}

bool tk_station_commit_quietly(tk_station *station, tk_error *error)
{
    bool queued = station->queued;
    station->queued = false;
    if (!tk_db_end(station->db, error)) {
        spend_reserve(station);
        return false;
    }
    if (queued) {
        station->outbox_version++;
        tk_station_wake_sender(station);
    }
    return true;
}

bool tk_station_commit(tk_station *station, tk_error *error)
{
    bool stored = tk_station_commit_quietly(station, error);
    station->changed = true;
    return stored;
}

bool tk_station_sleep(tk_station *station, tk_time span)
{
    struct timespec deadline = deadline_after(CLOCK_MONOTONIC, span);
    pthread_mutex_lock(&station->lock);
    while (!station->stopping &&
           pthread_cond_clockwait(&station->stopped, &station->lock, CLOCK_MONOTONIC, &deadline) == 0)
        continue;
    pthread_mutex_unlock(&station->lock);
    return !station->stopping;
}

void tk_station_await_wake(tk_station *station, uint64_t *wakes, tk_time span)
{
    struct timespec deadline = deadline_after(CLOCK_MONOTONIC, span);
    pthread_mutex_lock(&station->lock);
    while (station->wakes == *wakes &&
           pthread_cond_clockwait(&station->sender_woken, &station->lock, CLOCK_MONOTONIC, &deadline) == 0)
        continue;
    *wakes = station->wakes;
    pthread_mutex_unlock(&station->lock);
}

void tk_station_report(tk_station *station, tk_part part, const char *trouble)
{
    pthread_mutex_lock(&station->lock);
    tk_link_fault old = station->troubles[part], now = {0};
    if (trouble) {
        now.since = old.since ? old.since : trouble_time();
        snprintf(now.text, sizeof now.text, "%s: %s", part_names[part], trouble);
    }
    station->troubles[part] = now;
    pthread_mutex_unlock(&station->lock);
    /* A lost heartbeat may be the only sign that a webhook may have been cut off too. */
    bool carries_uplinks =
        part == TK_PART_HEARTBEAT ? !station->config->broker.url : part != TK_PART_INFLUXDB;
    if (carries_uplinks && (trouble || old.since))
        station->doubted_at = tk_monotonic();
    if (!trouble != !old.since)
        station->changed = true;
    if (station->is_virtual)
        return;
    if (trouble && strcmp(old.text, now.text) != 0)
        tk_log("%s", now.text);
    else if (!trouble && old.since)
        tk_log("%s: working", part_names[part]);
}

tk_link_fault tk_station_trouble(tk_station *station, tk_part part)
{
    pthread_mutex_lock(&station->lock);
    tk_link_fault trouble = station->troubles[part];
    pthread_mutex_unlock(&station->lock);
    return trouble;
}

tk_time tk_station_deaf_since(tk_station *station)
{
    tk_time first = 0;
    pthread_mutex_lock(&station->lock);
    for (int part = 0; part <= TK_PART_NETWORK; part++) {
        tk_time since = station->troubles[part].since;
        if (since && (!first || since < first))
            first = since;
    }
    pthread_mutex_unlock(&station->lock);
    return first;
}
