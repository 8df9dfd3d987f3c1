/* A slot is idle, running (the transport has it) or finished (its outcome is not on the disk yet).
 * Invariants:
 *   - A message stays pending until its outcome is stored, so a crash can repeat it but not lose it.
 *   - No message is in two slots, and a channel never runs more than its concurrency.
 *   - Channels share nothing but the database, and a wait that one address earns delays no other.
 *   - Probes have a slot of their own, and receipts never take more than a quarter of the rest. */
#include "station/alerts/sender.h"

#include "base/numbers.h"
#include "station/alerts/pictures.h"
#include "station/alerts/problems.h"
#include "station/alerts/wording.h"
#include "station/core/sms.h"

#include <assert.h>
#include <string.h>

#define LONGEST_BACKOFF (30 * TK_SECOND)
#define LONGEST_THROTTLED_BACKOFF (4 * TK_SECOND)
#define LONGEST_URGENT_WAIT TK_MINUTE /* whatever the service asks for */
#define FAILING_AFTER TK_MINUTE
#define FIRST_PROBE TK_MINUTE
#define PROBE_AGAIN TK_MINUTE
#define FIRST_RECEIPT (15 * TK_SECOND)
#define LAST_RECEIPT (2 * TK_HOUR)
#define BATCH_SPAN 30 /* ms; the requests due within it start together */
#define RELEASE_AFTER TK_MINUTE
enum { MOST_RESENDS = 2 }; /* after a receipt says that it did not arrive; each may cost money */
enum { IN_A_ROW = 3 /* refusals or throttles that say something of the whole channel */ };

typedef enum { IDLE, RUNNING, FINISHED } slot_state;
typedef enum { MESSAGE, RECEIPT, PROBE } slot_job;

typedef struct slot {
    tk_send send; /* first, for tk_sender_finish() */
    struct channel *channel;
    struct slot *next;
    _Atomic slot_state state;
    slot_job job;
    int attempts;
    bool reassures;
    tk_time started; /* like every time here that is not stored, by tk_monotonic() */
    tk_delivery delivery;
} slot;

typedef struct channel {
    tk_station *station;
    const tk_service *service;
    const tk_channel_type *type;
    bool carries_alerts;
    slot *slots; /* `concurrency` of them, then the probe's */
    int concurrency, window, running;
    atomic_int finished;
    tk_channel_token login;
    tk_time look_at, next_start, probe_at, used_at;
    uint64_t version; /* of the outbox, when it was last looked at */
    bool has_queue;

    int throttles, refusals;                   /* in a row */
    tk_time failing_since, failed_at, sent_at; /* 0 for never */
    char failing_address[201];                 /* "" once several have failed */
    bool is_failing;                           /* staff have been told */
} channel;

struct tk_sender {
    tk_station *station;
    tk_transport transport;
    channel *channels;
    int count;
    slot *to_start, **last_to_start;
    tk_pool pool;
};

static slot *probe_slot(const channel *c)
{
    return &c->slots[c->concurrency];
}

static void add_channel(tk_sender *sender, const tk_service *service, const tk_channel_type *type)
{
    channel *c = &sender->channels[sender->count++];
    int concurrency = TK_MAX(service->concurrency >= 1 ? (int)service->concurrency : type->concurrency, 1);
    bool probes = type->probe && !service->no_probe, carries_alerts = tk_channel_type_of(service) == type;
    *c = (channel){sender->station,
                   service,
                   type,
                   carries_alerts,
                   TK_NEW(&sender->pool, slot, concurrency + 1),
                   concurrency,
                   concurrency,
                   .login = {PTHREAD_MUTEX_INITIALIZER},
                   .next_start = INT64_MIN,
                   .probe_at =
                       probes ? tk_monotonic() + (carries_alerts ? TK_MIN(FIRST_PROBE, service->interval) : 0)
                              : TK_END_OF_TIME};
    for (slot *s = c->slots; s <= probe_slot(c); s++)
        *s =
            (slot){{type, .sending = {service, .login = &c->login}, .context = sender->transport.context}, c};
}

tk_sender *tk_sender_open(tk_station *station, tk_transport transport)
{
    const tk_config *config = station->config;
    const struct {
        const tk_service *service;
        const tk_channel_type *type;
    } others[] = {{&config->broker, &tk_channel_mqtt_downlink},
                  {&config->downlink, &tk_channel_http_downlink},
                  {&config->heartbeat, &tk_channel_heartbeat},
                  {&config->network, &tk_channel_network}};
    tk_pool pool = {0};
    tk_sender *sender = TK_NEW(&pool, tk_sender, 1);
    *sender =
        (tk_sender){station, transport, TK_NEW(&pool, channel, config->channel_count + TK_COUNT(others))};
    sender->pool = pool;
    for (int i = 0; i < config->channel_count; i++)
        add_channel(sender, &config->channels[i], tk_channel_type_of(&config->channels[i]));
    for (int i = 0; i < TK_COUNT(others); i++)
        if (others[i].service->url)
            add_channel(sender, others[i].service, others[i].type);

    tk_station_begin(station);
    tk_db_row *row = tk_db_query(station->db, "SELECT subject FROM problems WHERE kind = 'channel'");
    while (tk_db_next(station->db, row)) {
        const tk_service *service = tk_config_channel(config, tk_row_text(row, 0));
        if (service)
            sender->channels[service - config->channels].is_failing = true;
        else
            tk_problem_resolve(station, TK_TEXT_CHANNEL, tk_row_text(row, 0));
    }
    tk_station_commit(station, NULL);
    return sender;
}

static void release_connections(channel *c)
{
    for (slot *s = c->slots; s < probe_slot(c); s++)
        tk_sending_close(&s->send.sending);
    c->used_at = 0;
}

void tk_sender_close(tk_sender *sender)
{
    for (channel *c = sender->channels; c < sender->channels + sender->count; c++)
        for (slot *s = c->slots; s <= probe_slot(c); s++)
            tk_sending_close(&s->send.sending);
    tk_pool pool = sender->pool;
    tk_pool_free(&pool);
}

void tk_sender_finish(tk_send *send, const tk_delivery *delivery)
{
    slot *s = (slot *)send;
    channel *c = s->channel;
    assert(s->state == RUNNING);
    s->delivery = *delivery;
    s->state = FINISHED;
    c->finished++;
}

bool tk_sender_is_busy(const tk_sender *sender)
{
    for (const channel *c = sender->channels; c < sender->channels + sender->count; c++)
        if (c->running || c->has_queue)
            return true;
    return false;
}

/* Outcomes */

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

static bool has_outcomes(const tk_sender *sender)
{
    for (const channel *c = sender->channels; c < sender->channels + sender->count; c++)
        if (c->finished > 0)
            return true;
    return false;
}

/* Outcomes that a full disk refuses stay in their slots until it takes them. */
static bool store_outcomes(tk_sender *sender)
{
    slot *stored = NULL;
    bool matters = false;
    tk_db_begin_unsynced_write(sender->station->db);
    for (channel *c = sender->channels; c < sender->channels + sender->count; c++) {
        for (slot *s = c->slots; c->finished > 0 && s <= probe_slot(c); s++) {
            if (s->state != FINISHED)
                continue;
            static void (*const store[])(channel *, const slot *) = {store_message, store_receipt,
                                                                     store_probe};
            store[s->job](c, s);
            matters |= s->job == RECEIPT || s->delivery.result == TK_FAILED;
            s->next = stored;
            stored = s;
        }
    }
    if (!tk_station_commit_quietly(sender->station, NULL))
        return false;
    if (matters)
        sender->station->changed = true;
    for (slot *s = stored; s; s = s->next) {
        channel *c = s->channel;
        tk_sending_clear(&s->send.sending);
        s->state = IDLE;
        c->finished--;
        if (s->job != PROBE) {
            c->running--;
            c->look_at = INT64_MIN;
        }
    }
    return true;
}

/* Starting */

static void occupy(tk_sender *sender, slot *s, slot_job job, tk_send_function *call)
{
    assert(s->state == IDLE);
    s->state = RUNNING;
    s->job = job;
    s->send.call = call;
    s->started = tk_monotonic();
    s->next = NULL;
    *sender->last_to_start = s;
    sender->last_to_start = &s->next;
}

static bool is_reassurance(const char *kind)
{
    return strcmp(kind, "clear") == 0 || strcmp(kind, "false_alarm") == 0;
}

static void read_message(channel *c, slot *s, int64_t id, tk_time now)
{
    enum { ATTEMPTS, INCIDENT, VISIT, ABOUT, LATE_AT, EXPIRES, PLACE, TEXTS = PLACE + 2 };
    tk_pool *pool = &s->send.sending.pool;
    tk_outgoing *m = &s->send.message;
    *m = (tk_outgoing){id};
    tk_db_row *row = tk_db_first(c->station->db,
                                 "SELECT attempts, o.incident, visit, about, late_at, expires,"
                                 " ifnull(v.latitude, n.latitude), ifnull(v.longitude, n.longitude),"
                                 " address, o.kind, text, o.eui, ifnull(v.place, n.name), language,"
                                 " subject, reference FROM outbox o LEFT JOIN visits v ON v.id = visit"
                                 " LEFT JOIN nodes n ON n.eui = o.eui WHERE o.id = ?",
                                 TK_INT(id));
    const char **texts[] = {&m->address, &m->kind,     &m->text,    &m->eui,
                            &m->node,    &m->language, &m->subject, &m->reference};
    for (int i = 0; i < TK_COUNT(texts); i++)
        *texts[i] = row ? tk_row_copy(pool, row, TEXTS + i) : "";
    if (!row)
        return;
    tk_time late_at = tk_row_int(row, LATE_AT);
    m->incident = tk_row_int(row, INCIDENT);
    m->visit = tk_row_int(row, VISIT);
    m->place = tk_row_place(row, PLACE);
    m->about = tk_row_int(row, ABOUT);
    m->late = late_at <= now;
    m->urgent = !m->late && late_at != TK_END_OF_TIME;
    m->expires = m->urgent ? TK_MIN(late_at, tk_row_int(row, EXPIRES)) : tk_row_int(row, EXPIRES);
    if (m->late)
        m->text = tk_word_late(pool, c->station, m->language, m->text, m->about);
    if (strcmp(m->kind, "picture") == 0)
        m->png = tk_picture_png(pool, c->station->db, m->visit, &m->png_size);
    m->template_id = tk_config_template_id(c->station->config, m->language, m->kind, m->late);
    m->is_unicode = c->type->is_sms && tk_sms_measure(m->text).unicode;
    s->attempts = (int)tk_row_int(row, ATTEMPTS) + 1;
    s->reassures = is_reassurance(m->kind);
}

static void start(tk_sender *sender, channel *c, slot_job job, int64_t id, tk_time now)
{
    slot *s = c->slots;
    while (s->state != IDLE)
        s++;
    assert(s < probe_slot(c) && c->running < c->concurrency);
    read_message(c, s, id, now);
    occupy(sender, s, job, job == MESSAGE ? c->type->send : c->type->check);
    c->running++;
    c->used_at = s->started ? s->started : 1;
    c->next_start = TK_MAX(c->next_start, s->started) + c->type->gap;
}

enum { ID, DUE, ADDRESS, KIND, OF_INCIDENT };

/* The messages of one incident reach an address in order, and a reassurance passes nothing and is passed by
 * nothing. */
static bool must_wait(channel *c, tk_db_row *row, tk_time now)
{
    int64_t id = tk_row_int(row, ID);
    for (const slot *s = c->slots; s < probe_slot(c); s++)
        if (s->state != IDLE && s->send.message.id == id)
            return true;
    const char *address = tk_row_text(row, ADDRESS);
    bool reassures = is_reassurance(tk_row_text(row, KIND));
    for (const slot *s = c->slots; s < probe_slot(c); s++)
        if (s->state != IDLE && s->job == MESSAGE && strcmp(s->send.message.address, address) == 0 &&
            (reassures || s->reassures || s->send.message.incident == tk_row_int(row, OF_INCIDENT)))
            return true;
    return reassures && tk_db_integer(c->station->db,
                                      "SELECT 1 FROM outbox WHERE channel = ? AND address = ?"
                                      " AND state = 'pending' AND +id < ? AND visit AND expires > ?",
                                      TK_TEXT(c->service->name), TK_TEXT(address), TK_INT(id), TK_INT(now));
}

static bool may_start(const channel *c, int limit, tk_time monotonic)
{
    return c->running < limit && c->next_start < monotonic + BATCH_SPAN;
}

static void start_messages(tk_sender *sender, channel *c, tk_time now, tk_time monotonic)
{
    tk_db *db = c->station->db;
    tk_db_row *row = tk_db_query(db,
                                 "SELECT id, due, address, kind, incident FROM outbox WHERE channel = ?"
                                 " AND state = 'pending' AND expires > ? ORDER BY urgency, id",
                                 TK_TEXT(c->service->name), TK_INT(now));
    while (!c->has_queue && tk_db_next(db, row)) {
        if (tk_row_int(row, DUE) > now)
            c->look_at = TK_MIN(c->look_at, monotonic + tk_row_int(row, DUE) - now);
        else if (must_wait(c, row, now))
            continue;
        else if (may_start(c, c->window, monotonic))
            start(sender, c, MESSAGE, tk_row_int(row, ID), now);
        else
            c->has_queue = true;
    }
}

static void start_receipts(tk_sender *sender, channel *c, tk_time now, tk_time monotonic)
{
    tk_db *db = c->station->db;
    tk_db_row *row = tk_db_query(db,
                                 "SELECT id, check_at, '', '', -1 FROM outbox WHERE channel = ?"
                                 " AND check_at IS NOT NULL ORDER BY check_at",
                                 TK_TEXT(c->service->name));
    while (tk_db_next(db, row)) {
        if (must_wait(c, row, now))
            continue;
        if (tk_row_int(row, DUE) > now || !may_start(c, TK_CEIL_DIV(c->window, 4), monotonic)) {
            c->look_at = TK_MIN(c->look_at, monotonic + TK_MAX(tk_row_int(row, DUE) - now, BATCH_SPAN));
            return;
        }
        start(sender, c, RECEIPT, tk_row_int(row, ID), now);
    }
}

static void look(tk_sender *sender, channel *c)
{
    tk_db_begin_read(c->station->db);
    tk_time now = tk_now(), monotonic = tk_monotonic();
    c->look_at = TK_END_OF_TIME;
    c->has_queue = false;
    start_messages(sender, c, now, monotonic);
    if (c->has_queue && c->running < c->window)
        c->look_at = TK_MIN(c->look_at, c->next_start);
    if (!c->has_queue && c->type->check && !c->station->stopping)
        start_receipts(sender, c, now, monotonic);
    if (!tk_db_end(c->station->db, NULL))
        c->look_at = monotonic + TK_SECOND;
}

/* A station that cannot hear, store, or tell anyone of a grave problem is as good as dead, and stays silent
 * too. */
static void start_probe(tk_sender *sender, channel *c)
{
    if (c->type == &tk_channel_heartbeat && (tk_station_deaf_since(c->station) || c->station->unreported)) {
        c->probe_at = tk_monotonic() + TK_MIN(c->service->interval / 20, PROBE_AGAIN);
        return;
    }
    probe_slot(c)->send.message =
        (tk_outgoing){.address = "", "probe", "", "", "", "", "", "", .place = TK_NOWHERE, .about = tk_now()};
    c->probe_at = TK_END_OF_TIME;
    occupy(sender, probe_slot(c), PROBE, c->type->probe);
}

tk_time tk_sender_run(tk_sender *sender)
{
    tk_time next = TK_END_OF_TIME;
    if (has_outcomes(sender) && !store_outcomes(sender))
        next = tk_monotonic() + TK_SECOND / 2;
    uint64_t version = sender->station->outbox_version;
    tk_time now = tk_monotonic();
    sender->to_start = NULL;
    sender->last_to_start = &sender->to_start;
    for (channel *c = sender->channels; c < sender->channels + sender->count; c++) {
        if (c->type->send && (c->version != version || c->look_at <= now))
            look(sender, c);
        c->version = version;
        if (c->probe_at <= now && !sender->station->stopping)
            start_probe(sender, c);
        if (c->used_at && !c->running && now - c->used_at > RELEASE_AFTER)
            release_connections(c);
        next = TK_MIN(next, c->type->send ? TK_MIN(c->look_at, c->probe_at) : c->probe_at);
    }
    for (slot *s = sender->to_start; s; s = s->next)
        sender->transport.start(&s->send);
    return next;
}
