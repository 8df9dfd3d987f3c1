/* What the threads of a running station share. */
#pragma once

#include "station/core/config.h"
#include "station/store/db.h"

#include <pthread.h>
#include <stdatomic.h>

enum { TK_MAX_THREADS = 8 };

typedef enum {
    TK_PART_STORAGE,
    TK_PART_BROKER,
    TK_PART_NETWORK,
    TK_PART_HEARTBEAT,
    TK_PART_INFLUXDB,
    TK_PART_COUNT
} tk_part;

typedef struct {
    tk_time since; /* by tk_monotonic(), when it began to fail; 0 while it works */
    char text[200];
} tk_link_fault;

typedef struct {
    const tk_config *config;
    tk_db *db;     /* for all writing */
    tk_db *reader; /* for pages, so that they never hold up a warning */
    struct tk_intake *intake;
    bool queued; /* the open transaction added to the outbox */

    bool is_virtual;

    atomic_bool stopping, reserve_spent;
    atomic_bool changed;    /* a transaction has given the upkeep something to look at */
    atomic_bool unreported; /* there is a critical problem that no person could be told of */
    _Atomic uint64_t outbox_version;
    /* By tk_monotonic(): */
    _Atomic tk_time doubted_at; /* the latest moment at which an uplink may have been missed */
    _Atomic tk_time heard_at;   /* the latest uplink from any node */

    /* Guarded by the transaction on `db`; see alerts/timekeeping.h. */
    struct {
        tk_time skew;     /* this clock minus the network server's; 0 while they agree */
        bool is_compared; /* since the start */
        bool is_suspect;  /* this is the one that is wrong, so messages give the server's time */
        tk_time marked;   /* by tk_monotonic() */
    } clock;

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t sender_woken, stopped;
    uint64_t wakes;
    tk_link_fault troubles[TK_PART_COUNT];

    pthread_t threads[TK_MAX_THREADS];
    int thread_count, lock_file, reserve_file;
    tk_pool pool;
} tk_station;

typedef enum {
    TK_STATION_REAL,
    TK_STATION_VIRTUAL, /* keeps no reserve, writes no log, and does not wait for the disk */
} tk_station_mode;

/* Opens the database, which only one station may use at a time, under whatever name. */
bool tk_station_open(tk_station *station, const tk_config *config, tk_station_mode mode, tk_error *error);
void tk_station_spawn(tk_station *station, void *(*run)(void *station));
/* False if a thread is still waiting for a dead service after a few seconds. */
bool tk_station_stop(tk_station *station);
void tk_station_close(tk_station *station);

/* Starts a write transaction on station->db. */
void tk_station_begin(tk_station *station);
/* Ends a transaction on station->db, and wakes the senders if it queued messages. A full disk makes it give
 * up the reserve, so that trying again can succeed. */
bool tk_station_commit(tk_station *station, tk_error *error);
/* The same, for what the upkeep need not look at. */
bool tk_station_commit_quietly(tk_station *station, tk_error *error);

/* Sets disk space aside, if there is plenty, for warnings to go on when the rest is full. */
void tk_station_keep_reserve(tk_station *station);

/* False once the station is stopping. */
bool tk_station_sleep(tk_station *station, tk_time span);
/* Returns early if the sender has been woken more often than *wakes, which it updates. */
void tk_station_await_wake(tk_station *station, uint64_t *wakes, tk_time span);
void tk_station_wake_sender(tk_station *station);

/* NULL says that the part works. Only changes are logged. */
void tk_station_report(tk_station *station, tk_part part, const char *trouble);
tk_link_fault tk_station_trouble(tk_station *station, tk_part part);
/* By tk_monotonic(), since when uplinks cannot be heard or stored; 0 while they can. */
tk_time tk_station_deaf_since(tk_station *station);

TK_PRINTF(1) void tk_log(const char *format, ...);
