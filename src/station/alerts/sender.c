/* A message stays pending until its outcome is on the disk, so a crash can repeat it but not lose it. A
 * claim, which lives only in memory, keeps other threads off it meanwhile. */
#include "station/alerts/sender.h"

#include "base/numbers.h"
#include "base/progress.h"
#include "station/alerts/outbox.h"
#include "station/channels/channel.h"

#include <stdlib.h>

#define IDLE_WAIT (TK_SECOND / 2)
#define LONGEST_BACKOFF (30 * TK_SECOND)

typedef struct claim {
    struct claim *next;
    int64_t id;
    int attempts;
    tk_time finished; /* 0 while it is being sent */
    tk_time started;
    tk_delivery delivery;
} claim;

typedef struct {
    tk_station *station;
    const tk_service *service;
    const tk_channel_type *type;
    pthread_mutex_t lock; /* guards what follows; taken before the database's */
    claim *claims;
    double paused_until; /* by tk_seconds() */
} channel;

enum {
    ID,
    ATTEMPTS,
    ADDRESS,
    KIND,
    TEXT,
    LANGUAGE,
    INCIDENT,
    EUI,
    NODE,
    PLACE,
    ABOUT = PLACE + 2,
    LATE_AT,
    EXPIRES
};

static bool is_claimed(const channel *c, int64_t id)
{
    const claim *held = c->claims;
    while (held && held->id != id)
        held = held->next;
    return held;
}

static const char *copy_text(tk_pool *pool, tk_db_row *row, int column)
{
    return tk_pool_printf(pool, "%s", tk_row_text(row, column));
}

static tk_outgoing read_message(tk_pool *pool, const channel *c, tk_db_row *row, tk_time now)
{
    tk_outgoing m = {.id = tk_row_int(row, ID),
                     .incident = tk_row_int(row, INCIDENT),
                     .address = copy_text(pool, row, ADDRESS),
                     .kind = copy_text(pool, row, KIND),
                     .text = copy_text(pool, row, TEXT),
                     .eui = copy_text(pool, row, EUI),
                     .node = copy_text(pool, row, NODE),
                     .place = tk_row_place(row, PLACE),
                     .about = tk_row_int(row, ABOUT),
                     .expires = tk_row_int(row, EXPIRES),
                     .late = tk_row_int(row, LATE_AT) <= now};
    m.urgent = !m.late && tk_row_int(row, LATE_AT) != INT64_MAX;
    if (m.late)
        m.text = tk_outbox_late_text(pool, c->station->config, tk_row_text(row, LANGUAGE), m.text, m.about);
    return m;
}

/* The messages of one incident reach an address in order. A retry that is due in over a day means that the
 * clock was set back. */
static claim *claim_next(channel *c, tk_pool *pool, tk_outgoing *message)
{
    tk_db *db = c->station->db;
    claim *held = NULL;
    tk_error ignored;
    tk_db_begin_read(db);
    tk_time now = tk_now();
    tk_db_row *row = tk_db_query(
        db,
        "SELECT id, attempts, address, kind, text, language, incident, eui, n.name, latitude, longitude, "
        "about,"
        " late_at, expires FROM outbox o LEFT JOIN nodes n USING (eui) WHERE channel = ?1 AND state = "
        "'pending'"
        " AND due NOT BETWEEN ?2 + 1 AND ?2 + 86400000 AND expires > ?2 AND NOT EXISTS (SELECT 1 FROM outbox"
        " WHERE incident = o.incident AND channel = o.channel AND address = o.address AND id < o.id AND"
        " +state = 'pending' AND expires > ?2) ORDER BY urgency, id",
        TK_TEXT(c->service->name), TK_INT(now));
    while (!held && tk_db_next(db, row)) {
        if (is_claimed(c, tk_row_int(row, ID)) || !(held = malloc(sizeof *held)))
            continue;
        *message = read_message(pool, c, row, now);
        *held = (claim){c->claims, message->id, (int)tk_row_int(row, ATTEMPTS) + 1, .started = now};
        c->claims = held;
        c->paused_until = tk_seconds() + c->type->gap_s;
    }
    tk_db_end(db, &ignored);
    return held;
}

static void write_outcome(channel *c, const claim *done)
{
    tk_db *db = c->station->db;
    const tk_delivery *d = &done->delivery;
    if (*d->new_address) {
        tk_db_run(db,
                  "UPDATE OR REPLACE contacts SET address = ?1 WHERE (channel, address) ="
                  " (SELECT channel, address FROM outbox WHERE id = ?2)",
                  TK_TEXT(d->new_address), TK_INT(done->id));
        tk_db_run(db, "UPDATE outbox SET address = ? WHERE id = ?", TK_TEXT(d->new_address),
                  TK_INT(done->id));
    }
    tk_time backoff = TK_MIN(TK_SECOND << TK_MIN(done->attempts - 1, 10), LONGEST_BACKOFF);
    if (d->result == TK_RETRY)
        tk_db_run(db,
                  "UPDATE outbox SET attempts = ?, problem = ?, due = ? WHERE id = ? AND state = 'pending'",
                  TK_INT(done->attempts), TK_TEXT(d->problem),
                  TK_INT(done->finished + TK_MAX(d->retry_after, backoff)), TK_INT(done->id));
    else
        tk_db_run(
            db,
            "UPDATE outbox SET attempts = ?, problem = nullif(?, ''), state = ?, finished = ? WHERE id = ?",
            TK_INT(done->attempts), TK_TEXT(d->problem), TK_TEXT(d->result == TK_SENT ? "sent" : "failed"),
            TK_INT(done->started), TK_INT(done->id));
}

/* Outcomes that a full disk refuses stay in memory until it takes them. */
static void record_outcomes(channel *c)
{
    const claim *done = c->claims;
    while (done && !done->finished)
        done = done->next;
    if (!done)
        return;
    tk_db_begin_unsynced_write(c->station->db);
    for (; done; done = done->next)
        if (done->finished)
            write_outcome(c, done);
    tk_error ignored;
    if (!tk_station_commit(c->station, &ignored))
        return;
    for (claim **link = &c->claims, *held; (held = *link);) {
        if (held->finished) {
            *link = held->next;
            free(held);
        } else {
            link = &held->next;
        }
    }
}

static void deliver(channel *c, claim *held, const tk_outgoing *message, tk_sending *sending)
{
    pthread_mutex_unlock(&c->lock);
    tk_delivery delivery = c->type->send(sending, message);
    if (delivery.result != TK_SENT && (delivery.result == TK_FAILED || held->attempts == 1))
        tk_log("%s %lld by %s: %s%s", message->kind, (long long)message->id, c->service->name,
               delivery.problem, delivery.result == TK_RETRY ? "; will try again" : "");
    pthread_mutex_lock(&c->lock);
    held->delivery = delivery;
    held->finished = tk_now();
    if (delivery.slow_down)
        c->paused_until = tk_seconds() + (double)TK_MAX(delivery.retry_after, TK_SECOND) / TK_SECOND;
}

/* When the station stops, it goes on for as long as there is something to send at once. */
static void *run(void *context)
{
    channel *c = context;
    tk_sending sending = {c->service};
    for (uint64_t version = 0;;) {
        tk_outgoing message;
        bool stopping = c->station->stopping;
        pthread_mutex_lock(&c->lock);
        tk_time pause = (tk_time)((c->paused_until - tk_seconds()) * TK_SECOND);
        claim *held = pause > 0 ? NULL : claim_next(c, &sending.pool, &message);
        if (held)
            deliver(c, held, &message, &sending);
        record_outcomes(c);
        pthread_mutex_unlock(&c->lock);
        tk_pool_free(&sending.pool);
        if (!held && stopping)
            break;
        if (!held)
            tk_station_await_outbox(c->station, &version, pause > 0 ? TK_MIN(pause, IDLE_WAIT) : IDLE_WAIT);
    }
    curl_easy_cleanup(sending.curl);
    return NULL;
}

static void start_channel(tk_station *station, const tk_service *service, const tk_channel_type *type)
{
    channel *c = TK_NEW(&station->pool, channel, 1);
    *c = (channel){station, service, type, PTHREAD_MUTEX_INITIALIZER};
    for (int i = 0; i < TK_MAX(type->threads, 1); i++)
        tk_station_spawn(station, run, c);
}

void tk_senders_start(tk_station *station)
{
    const tk_config *config = station->config;
    for (int i = 0; i < config->channel_count; i++)
        start_channel(station, &config->channels[i], tk_channel_type_of(&config->channels[i]));
    if (config->broker.url)
        start_channel(station, &config->broker, &tk_channel_mqtt_downlink);
    if (config->downlink.url)
        start_channel(station, &config->downlink, &tk_channel_http_downlink);
}
