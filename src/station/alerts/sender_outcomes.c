/* What the outcome of a request means for its message, and says of its channel. */
#include "base/numbers.h"
#include "station/alerts/problems.h"
#include "station/alerts/sender_state.h"
#include "station/core/sms.h"

#include <string.h>

#define LONGEST_BACKOFF (30 * TK_SECOND)
#define LONGEST_THROTTLED_BACKOFF (4 * TK_SECOND)
#define LONGEST_URGENT_WAIT TK_MINUTE /* whatever the service asks for */
#define FAILING_AFTER TK_MINUTE
#define FIRST_RECEIPT (15 * TK_SECOND)
#define LAST_RECEIPT (2 * TK_HOUR)
enum { MOST_RESENDS = 2 }; /* after a receipt says that it did not arrive; each may cost money */
enum { IN_A_ROW = 3 /* refusals or throttles that say something of the whole channel */ };

static void note_working(channel *c)
{
    c->failing_since = 0;
    c->refusals = 0;
    if (c->is_failing)
        tk_problem_resolve(c->station, TK_TEXT_CHANNEL, c->service->name);
    c->is_failing = false;
}

/* One address that fails while others work says nothing of the channel. */
static void note_failure(channel *c, const slot *s)
{
    tk_time now = tk_monotonic();
    const char *address = s->send.message.address;
    bool worked_lately = c->sent_at && now - c->sent_at < TK_HOUR;
    if (s->delivery.result == TK_FAILED && s->job != PROBE) {
        c->refusals += !c->sent_at || now - c->sent_at > 10 * TK_MINUTE;
    } else if (!c->failing_since) {
        c->failing_since = s->started ? s->started : 1;
        snprintf(c->failing_address, sizeof c->failing_address, "%s", address);
    } else if (strcmp(c->failing_address, address) != 0) {
        *c->failing_address = 0;
    }
    if (s->job != PROBE)
        c->failed_at = now;
    bool lasting = c->failing_since && now - c->failing_since >= FAILING_AFTER &&
                   !(*c->failing_address && worked_lately);
    if (!c->carries_alerts || !(lasting || c->refusals >= IN_A_ROW))
        return;
    c->is_failing = true;
    tk_problem_raise(c->station, TK_CRITICAL,
                     (tk_notice){TK_TEXT_CHANNEL, tk_now() - (c->failing_since ? now - c->failing_since : 0),
                                 .subject = c->service->name,
                                 .fields = {{"channel", c->service->name}, {"cause", s->delivery.problem}}});
}

/* A throttle halves the requests at once, and each success adds one. */
static void adjust_pace(channel *c, const tk_delivery *d)
{
    if (d->throttle == TK_UNTHROTTLED) {
        c->window += d->result == TK_SENT && c->window < c->concurrency;
        c->throttles = 0;
        return;
    }
    c->window = TK_MAX(c->window / 2, 1);
    tk_time pause = 0;
    if (d->throttle == TK_CHANNEL_THROTTLED)
        pause = TK_CLAMP(d->retry_after, TK_SECOND, LONGEST_URGENT_WAIT);
    else if (++c->throttles % IN_A_ROW == 0)
        pause = TK_SECOND;
    c->next_start = TK_MAX(c->next_start, tk_monotonic() + pause);
}

static void store_retry(channel *c, const slot *s)
{
    const tk_delivery *d = &s->delivery;
    tk_time wait = TK_MIN(TK_SECOND << TK_MIN(s->attempts - 1, 10),
                          d->throttle ? LONGEST_THROTTLED_BACKOFF : LONGEST_BACKOFF);
    wait =
        TK_MAX(wait, s->send.message.urgent ? TK_MIN(d->retry_after, LONGEST_URGENT_WAIT) : d->retry_after);
    bool stalled = tk_monotonic() - s->started >= c->service->timeout;
    tk_db_run(c->station->db,
              "UPDATE outbox SET attempts = ?2, problem = ?3, due = ?4, urgency = iif(?5"
              " AND urgency BETWEEN 1 AND ?6, ?6, urgency) WHERE id = ?1 AND state = 'pending'",
              TK_INT(s->send.message.id), TK_INT(s->attempts), TK_TEXT(d->problem), TK_INT(tk_now() + wait),
              TK_INT(stalled), TK_INT(TK_URGENCY_STALLED));
}

static void store_new_address(tk_db *db, const channel *c, const char *old, const char *address)
{
    static const char *const changes[] = {
        "UPDATE OR REPLACE contacts SET address = ?3 WHERE channel = ?1 AND address = ?2",
        "UPDATE OR REPLACE warned SET address = ?3 WHERE channel = ?1 AND address = ?2",
        "UPDATE outbox SET address = ?3 WHERE channel = ?1 AND address = ?2 AND state = 'pending'"};
    for (int i = 0; i < TK_COUNT(changes); i++)
        tk_db_run(db, changes[i], TK_TEXT(c->service->name), TK_TEXT(old), TK_TEXT(address));
}

static void store_message(channel *c, const slot *s)
{
    tk_db *db = c->station->db;
    const tk_outgoing *m = &s->send.message;
    const tk_delivery *d = &s->delivery;
    tk_time now = tk_now();
    if (strcmp(m->kind, "heard") == 0) { /* the node asks again if it needs to */
        tk_db_run(db, "DELETE FROM outbox WHERE id = ?", TK_INT(m->id));
        return;
    }
    if (d->result != TK_SENT && (d->result == TK_FAILED || s->attempts == 1) && !c->station->is_virtual)
        tk_log("%s %lld by %s: %s%s", m->kind, (long long)m->id, c->service->name, d->problem,
               d->result == TK_RETRY ? "; will try again" : "");
    if (*d->new_address)
        store_new_address(db, c, m->address, d->new_address);
    adjust_pace(c, d);
    if (d->result == TK_RETRY) {
        store_retry(c, s);
        note_failure(c, s);
        return;
    }
    bool sent = d->result == TK_SENT;
    tk_db_run(db,
              "UPDATE outbox SET attempts = ?2, problem = nullif(?3, ''), state = iif(?4, 'sent',"
              " 'failed'), finished = ?5, reference = nullif(?6, ''), check_at = ?7, parts = ifnull(?8,"
              " parts), fallback_at = iif(?4 OR fallback_at IS NULL, NULL, ?5) WHERE id = ?1",
              TK_INT(m->id), TK_INT(s->attempts), TK_TEXT(d->problem), TK_INT(sent),
              TK_INT(now - (tk_monotonic() - s->started)), TK_TEXT(d->reference),
              TK_INT_OR_NULL(sent && *d->reference && c->type->check,
                             now + TK_MIN(FIRST_RECEIPT, c->service->interval)),
              TK_INT_OR_NULL(m->late && c->type->is_sms, tk_sms_measure(m->text).parts));
    if (!sent) {
        note_failure(c, s);
        return;
    }
    if (m->visit ? tk_db_run(db, "UPDATE visits SET reached = ? WHERE id = ? AND reached IS NULL",
                             TK_INT(now), TK_INT(m->visit))
                 : tk_db_run(db, "UPDATE problems SET told = 1 WHERE kind = ? AND subject = ?",
                             TK_TEXT(m->kind), TK_TEXT(m->subject)))
        c->station->changed = true;
    /* A queue that takes everything and sends nothing is not working. */
    if (!*d->reference || !c->type->check) {
        c->sent_at = tk_monotonic();
        note_working(c);
    } else if (c->refusals < IN_A_ROW) {
        int refusals = c->refusals;
        note_working(c);
        c->refusals = refusals;
    }
}

static void store_receipt(channel *c, const slot *s)
{
    tk_db *db = c->station->db;
    const tk_delivery *d = &s->delivery;
    int64_t id = s->send.message.id;
    tk_time now = tk_now();
    if (d->result == TK_RETRY || d->result == TK_FAILED) {
        tk_db_run(db,
                  "UPDATE outbox SET state = iif(?2, 'pending', 'failed'), finished = iif(?2, NULL,"
                  " finished), problem = ?3, check_at = NULL, reference = NULL,"
                  " fallback_at = iif(fallback_channel IS NULL, NULL, ?4) WHERE id = ?1 AND state = 'sent'",
                  TK_INT(id),
                  TK_INT(d->result == TK_RETRY && !s->reassures && s->attempts <= MOST_RESENDS + 1),
                  TK_TEXT(d->problem), TK_INT(now));
        note_failure(c, &(slot){s->send, .job = RECEIPT,
                                .delivery = tk_delivery_problem(TK_FAILED, "%s", d->problem)});
        return;
    }
    /* One that has not even left the service goes by the fallback channel too. */
    tk_db_run(db,
              "UPDATE outbox SET delivered = iif(?2, ?3, NULL), check_at = iif(?2 OR ?3 - finished > ?4,"
              " NULL, ?3 + max(?3 - finished, 500)), fallback_at = iif(?5 AND fallback_channel IS NOT NULL"
              " AND copy IS NULL AND ?3 - created >= ?6, ?3, fallback_at) WHERE id = ?1 AND state = 'sent'",
              TK_INT(id), TK_INT(d->result == TK_DELIVERED), TK_INT(now), TK_INT(LAST_RECEIPT),
              TK_INT(d->result == TK_NO_NEWS), TK_INT(c->station->config->fallback));
    if (d->result != TK_NO_NEWS) {
        c->sent_at = tk_monotonic();
        note_working(c);
    }
}

static void store_probe(channel *c, const slot *s)
{
    const tk_delivery *d = &s->delivery;
    bool works = d->result == TK_SENT || d->throttle;
    tk_time now = tk_monotonic();
    c->probe_at = now + (works ? c->service->interval : TK_MIN(PROBE_AGAIN, c->service->interval));
    if (c->type == &tk_channel_heartbeat) {
        tk_station_report(c->station, TK_PART_HEARTBEAT, works ? NULL : d->problem);
    } else if (c->type == &tk_channel_network) {
        /* While the broker answers, it does not matter that the API does not. */
        bool deaf = d->result == TK_FAILED || (!works && !c->station->config->broker.url);
        tk_station_report(c->station, TK_PART_NETWORK, deaf ? d->problem : NULL);
    } else if (!works) {
        note_failure(c, s);
    } else if (!c->failed_at || now - c->failed_at > c->service->interval) {
        note_working(c);
    }
}

void tk_sender_store_outcome(const slot *s)
{
    switch (s->job) {
    case MESSAGE: store_message(s->channel, s); break;
    case RECEIPT: store_receipt(s->channel, s); break;
    case PROBE: store_probe(s->channel, s); break;
    }
}
