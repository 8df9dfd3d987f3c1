#include "station/alerts/sender.h"

#include "base/numbers.h"
#include "station/alerts/pictures.h"
#include "station/alerts/problems.h"
#include "station/alerts/sender_state.h"
#include "station/alerts/wording.h"
#include "station/core/sms.h"

#include <assert.h>
#include <string.h>

#define FIRST_PROBE TK_MINUTE
#define BATCH_SPAN 30 /* ms; the requests due within it start together */
#define RELEASE_AFTER TK_MINUTE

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
            tk_sender_store_outcome(s);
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
        tk_pool_free(&s->send.sending.pool);
        s->state = IDLE;
        c->finished--;
        if (s->job != PROBE) {
            c->running--;
            c->look_at = INT64_MIN;
        }
    }
    return true;
}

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
