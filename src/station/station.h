/* What the threads of a running station share. */
#pragma once

#include "station/core/config.h"
#include "station/store/db.h"

#include <pthread.h>
#include <stdatomic.h>

enum { TK_MAX_THREADS = 160 };

typedef enum { TK_PART_STORAGE, TK_PART_BROKER, TK_PART_HEARTBEAT, TK_PART_INFLUXDB, TK_PART_COUNT } tk_part;

typedef struct {
    tk_time since; /* when it began to fail; 0 while it works */
    char text[200];
} tk_link_fault;

typedef struct {
    const tk_config *config;
    tk_db *db;     /* for all writing */
    tk_db *reader; /* for pages, so that they never hold up a warning */
    struct tk_intake *intake;
    bool queued; /* the open transaction added to the outbox */

    atomic_bool stopping, reserve_spent;
    _Atomic tk_time doubted_at; /* the latest moment at which an uplink may have been missed */
    _Atomic tk_time heard_at;   /* the latest uplink from any node */

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t outbox_changed, stopped;
    uint64_t outbox_version;
    tk_link_fault troubles[TK_PART_COUNT];

    pthread_t threads[TK_MAX_THREADS];
    int thread_count, lock_file;
    tk_pool pool;
} tk_station;

/* Opens the database, which only one station may use at a time. */
bool tk_station_open(tk_station *station, const tk_config *config, tk_error *error);
void tk_station_spawn(tk_station *station, void *(*run)(void *), void *argument);
/* False if a thread is still waiting for a dead service after a few seconds. */
bool tk_station_stop(tk_station *station);
void tk_station_close(tk_station *station);

/* Ends a transaction on station->db, and wakes the senders if it queued messages. A full disk makes it give
 * up the reserve, so that trying again can succeed. */
bool tk_station_commit(tk_station *station, tk_error *error);

/* Sets disk space aside, if there is plenty, for warnings to go on when the rest is full. */
void tk_station_keep_reserve(tk_station *station);

/* False once the station is stopping. */
bool tk_station_sleep(tk_station *station, tk_time span);
/* Also returns when the outbox is newer than *version, which it updates. */
void tk_station_await_outbox(tk_station *station, uint64_t *version, tk_time span);

/* NULL says that the part works. Only changes are logged. */
void tk_station_report(tk_station *station, tk_part part, const char *trouble);
tk_link_fault tk_station_trouble(tk_station *station, tk_part part);

TK_PRINTF(1) void tk_log(const char *format, ...);
