#include "station/ingest/intake.h"

#include "station/alerts/timekeeping.h"
#include "station/ingest/record.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_WAITING_BYTES = 8 << 20, OVERSIZE_SAMPLE_BYTES = 1024 };
#define BACKLOG_GAP (5 * TK_SECOND) /* a longer wait for the broker ends what it has kept */

typedef struct entry {
    struct entry *next;
    tk_time arrived; /* by tk_monotonic() */
    bool kept;
    tk_envelope envelope;
    size_t raw_size;
    char raw[]; /* only of a broken message */
} entry;

struct tk_intake {
    pthread_mutex_t flushing; /* held by the one thread that stores and removes entries */
    pthread_mutex_t lock;     /* guards the rest */
    entry *first, **end;
    size_t bytes;
    int count;
    _Atomic tk_time kept_until;
};

void tk_intake_open(tk_station *station)
{
    struct tk_intake *intake = station->intake = TK_NEW(&station->pool, struct tk_intake, 1);
    *intake = (struct tk_intake){PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER, .end = &intake->first,
                                 .kept_until = INT64_MIN};
}

static void remove_first(struct tk_intake *intake, int count)
{
    pthread_mutex_lock(&intake->lock);
    for (entry *e; count > 0 && (e = intake->first); count--) {
        intake->first = e->next;
        intake->count--;
        intake->bytes -= sizeof *e + e->raw_size;
        free(e);
    }
    if (!intake->first)
        intake->end = &intake->first;
    pthread_mutex_unlock(&intake->lock);
}

void tk_intake_close(tk_station *station)
{
    if (!tk_intake_flush(station))
        tk_log("%d messages that could not be stored were not acknowledged", station->intake->count);
    remove_first(station->intake, station->intake->count);
}

bool tk_intake_full(tk_station *station)
{
    pthread_mutex_lock(&station->intake->lock);
    bool full = station->intake->bytes >= MAX_WAITING_BYTES;
    pthread_mutex_unlock(&station->intake->lock);
    return full;
}

static void append(tk_station *station, const tk_envelope *envelope, bool kept, const char *text, size_t size)
{
    if (envelope->kind == TK_ENVELOPE_IGNORED)
        return;
    size_t raw_size = 0;
    if (envelope->kind == TK_ENVELOPE_BROKEN)
        raw_size = size > TK_MAX_ENVELOPE_BYTES ? OVERSIZE_SAMPLE_BYTES : size;
    entry *e = malloc(sizeof *e + raw_size);
    if (!e)
        abort();
    *e = (entry){.arrived = tk_monotonic(), .kept = kept, .envelope = *envelope, .raw_size = raw_size};
    memcpy(e->raw, text, raw_size);

    struct tk_intake *intake = station->intake;
    pthread_mutex_lock(&intake->lock);
    *intake->end = e;
    intake->end = &e->next;
    intake->count++;
    intake->bytes += sizeof *e + raw_size;
    pthread_mutex_unlock(&intake->lock);
}

bool tk_intake_add(tk_station *station, const char *text, size_t size, const char *event, tk_error *error)
{
    tk_envelope envelope;
    tk_envelope_parse(text, size, event, &envelope);
    append(station, &envelope, false, text, size);
    return envelope.kind != TK_ENVELOPE_BROKEN || tk_fail(error, "%s", envelope.problem);
}

void tk_intake_resume(tk_station *station)
{
    station->intake->kept_until = tk_monotonic() + BACKLOG_GAP;
}

void tk_intake_publish(tk_station *station, const char *topic, const char *payload, size_t size)
{
    tk_envelope envelope;
    tk_envelope_parse_published(topic, payload, size, &envelope);
    bool kept = tk_monotonic() <= station->intake->kept_until;
    if (kept)
        tk_intake_resume(station);
    append(station, &envelope, kept, payload, size);
}

void tk_intake_recover(tk_station *station, const tk_envelope *envelope)
{
    append(station, envelope, true, "", 0);
}

/* A gateway's own messages are many, and the next makes up for one that a power cut loses. */
static bool store_first(tk_station *station, int count, tk_error *error)
{
    bool only_stats = count == 1 && station->intake->first->envelope.kind == TK_ENVELOPE_GATEWAY_STATS;
    tk_timekeeping_follow_step(station);
    if (only_stats)
        tk_db_begin_unsynced_write(station->db);
    else
        tk_station_begin(station);
    const entry *e = NULL;
    for (int i = 0; i < count; i++) {
        e = e ? e->next : station->intake->first;
        tk_record(station, &e->envelope, tk_now() - (tk_monotonic() - e->arrived), e->kept, e->raw,
                  e->raw_size);
    }
    bool stored = only_stats ? tk_station_commit_quietly(station, error) : tk_station_commit(station, error);
    if (e && e->kept) /* the wait was for the disk */
        tk_intake_resume(station);
    return stored;
}

bool tk_intake_flush(tk_station *station)
{
    struct tk_intake *intake = station->intake;
    pthread_mutex_lock(&intake->flushing);
    pthread_mutex_lock(&intake->lock);
    int left = intake->count;
    pthread_mutex_unlock(&intake->lock);
    for (int failures = 0; left > 0 && failures < 2;) { /* the second try has the reserve */
        tk_error error;
        int count = left < TK_INTAKE_BATCH ? left : TK_INTAKE_BATCH;
        bool stored = store_first(station, count, &error);
        tk_station_report(station, TK_PART_STORAGE, stored ? NULL : error.message);
        remove_first(intake, stored ? count : 0);
        left -= stored ? count : 0;
        failures += !stored;
    }
    pthread_mutex_unlock(&intake->flushing);
    return left == 0;
}
