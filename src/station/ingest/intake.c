#include "station/ingest/intake.h"

#include "station/ingest/record.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_WAITING_BYTES = 8 << 20, OVERSIZE_SAMPLE_BYTES = 1024 };

typedef struct entry {
    struct entry *next;
    tk_time arrived;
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
};

void tk_intake_open(tk_station *station)
{
    struct tk_intake *intake = station->intake = TK_NEW(&station->pool, struct tk_intake, 1);
    *intake = (struct tk_intake){PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER, .end = &intake->first};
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

bool tk_intake_add(tk_station *station, const char *text, size_t size, const char *event, tk_error *error)
{
    tk_envelope envelope;
    tk_envelope_parse(text, size, event, &envelope);
    if (envelope.kind == TK_ENVELOPE_IGNORED)
        return true;
    bool broken = envelope.kind == TK_ENVELOPE_BROKEN;
    size_t raw_size = !broken ? 0 : size > TK_MAX_ENVELOPE_BYTES ? OVERSIZE_SAMPLE_BYTES : size;
    entry *e = malloc(sizeof *e + raw_size);
    if (!e)
        abort();
    *e = (entry){.arrived = tk_now(), .envelope = envelope, .raw_size = raw_size};
    memcpy(e->raw, text, raw_size);

    struct tk_intake *intake = station->intake;
    pthread_mutex_lock(&intake->lock);
    *intake->end = e;
    intake->end = &e->next;
    intake->count++;
    intake->bytes += sizeof *e + raw_size;
    pthread_mutex_unlock(&intake->lock);
    return !broken || tk_fail(error, "%s", envelope.problem);
}

static bool store_first(tk_station *station, int count, tk_error *error)
{
    tk_db_begin_write(station->db);
    const entry *e = NULL;
    for (int i = 0; i < count; i++) {
        e = e ? e->next : station->intake->first;
        tk_record(station, &e->envelope, e->arrived, e->raw, e->raw_size);
    }
    return tk_station_commit(station, error);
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
