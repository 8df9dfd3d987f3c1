#include "station/virtual/virtual.h"

#include "base/numbers.h"
#include "station/alerts/sender.h"
#include "station/alerts/timekeeping.h"
#include "station/channels/http_client.h"
#include "station/ingest/envelope.h"
#include "station/ingest/intake.h"
#include "station/upkeep/upkeep.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int64_t ticket;
    tk_send *send;
    tk_time deadline;
} request;

struct tk_virtual_station {
    tk_station core;
    tk_virtual_world world;
    tk_sender *sender;
    tk_upkeep upkeep;
    bool connected, has_answers;
    request *requests; /* unanswered */
    int count, room;
};

/* Never used twice, even across restarts. */
static _Thread_local int64_t last_ticket;

static void finish(tk_virtual_station *v, tk_send *send, tk_delivery delivery)
{
    tk_sender_finish(send, &delivery);
    v->has_answers = true;
}

/* Reads the payload back from the JSON that the network server would have got. */
static bool pass_downlink(tk_virtual_station *v, const tk_outgoing *m)
{
    json_t *root = json_loads(m->text, 0, NULL),
           *first = json_array_get(json_object_get(root, "downlinks"), 0);
    const char *text = first ? tk_json_member(first, "frm_payload") : tk_json_member(root, "data");
    uint8_t bytes[TK_MAX_PAYLOAD_BYTES];
    size_t size;
    bool read = sodium_base642bin(bytes, sizeof bytes, text, strlen(text), NULL, &size, NULL,
                                  sodium_base64_VARIANT_ORIGINAL) == 0;
    json_decref(root);
    return read && v->connected &&
           (!v->world.downlink || v->world.downlink(v->world.context, m->eui, bytes, size));
}

static void ask_world(tk_virtual_station *v, tk_send *send)
{
    if (v->count == v->room) {
        v->room = 2 * v->room + TK_WEB_CONCURRENCY;
        if (!(v->requests = realloc(v->requests, (size_t)v->room * sizeof *v->requests)))
            abort();
    }
    const tk_service *service = send->sending.service;
    v->requests[v->count++] = (request){++last_ticket, send, tk_monotonic() + service->timeout};
    v->world.request(v->world.context, &(tk_virtual_request){last_ticket, service->name, &send->message});
}

static void start(tk_send *send)
{
    tk_virtual_station *v = send->context;
    bool passed = v->connected;
    if (send->type == &tk_channel_heartbeat) {
        passed = !v->world.heartbeat || v->world.heartbeat(v->world.context);
    } else if (send->type == &tk_channel_mqtt_downlink || send->type == &tk_channel_http_downlink) {
        passed = pass_downlink(v, &send->message);
    } else if (send->type != &tk_channel_network) {
        ask_world(v, send);
        return;
    }
    finish(v, send, tk_http_judge(passed ? 200 : 0, 0));
}

static void answer(tk_virtual_station *v, int index, tk_delivery delivery)
{
    finish(v, v->requests[index].send, delivery);
    v->requests[index] = v->requests[--v->count];
}

void tk_virtual_answer(tk_virtual_station *v, int64_t ticket, int status, tk_time retry_after)
{
    for (int i = 0; i < v->count; i++)
        if (v->requests[i].ticket == ticket)
            answer(v, i, tk_http_judge(status, retry_after));
}

tk_time tk_virtual_run(tk_virtual_station *v)
{
    tk_time next;
    for (int i = v->count; i-- > 0;)
        if (v->requests[i].deadline <= tk_monotonic())
            answer(v, i, tk_delivery_problem(TK_RETRY, "no answer in time"));
    do {
        next = tk_upkeep_run(&v->upkeep, &v->core);
        v->has_answers = false;
        tk_time sending = tk_sender_run(v->sender);
        next = TK_MIN(next, sending);
    } while (v->has_answers);
    if (v->core.changed)
        next = TK_MIN(next, tk_monotonic() + TK_SECOND);
    for (int i = 0; i < v->count; i++)
        next = TK_MIN(next, v->requests[i].deadline);
    return TK_MAX(next, tk_monotonic() + 1);
}

void tk_virtual_link(tk_virtual_station *v, bool connected)
{
    v->connected = connected;
    if (!v->core.config->broker.url)
        return;
    tk_station_report(&v->core, TK_PART_BROKER, connected ? NULL : "the connection was lost");
    if (connected)
        tk_intake_resume(&v->core);
}

bool tk_virtual_receive(tk_virtual_station *v, const char *topic, const char *payload, size_t size)
{
    tk_error ignored;
    if (topic)
        tk_intake_publish(&v->core, topic, payload, size);
    else
        tk_intake_add(&v->core, payload, size, NULL, &ignored);
    return tk_intake_flush(&v->core);
}

tk_virtual_station *tk_virtual_open(const tk_config *config, const tk_virtual_world *world, tk_error *error)
{
    if (!tk_channels_check_types(config, error))
        return NULL;
    tk_virtual_station *v = calloc(1, sizeof *v);
    if (!v || sodium_init() < 0)
        abort();
    v->world = *world;
    tk_clock_use(world->clock);
    if (!tk_station_open(&v->core, config, TK_STATION_VIRTUAL, error) ||
        !tk_timekeeping_start(&v->core, error)) {
        tk_virtual_close(v);
        return NULL;
    }
    tk_intake_open(&v->core);
    v->sender = tk_sender_open(&v->core, (tk_transport){start, v});
    tk_virtual_link(v, true);
    return v;
}

void tk_virtual_close(tk_virtual_station *v)
{
    if (!v)
        return;
    if (v->sender) {
        tk_sender_close(v->sender);
        tk_intake_close(&v->core);
    }
    tk_station_close(&v->core);
    tk_clock_use(NULL);
    free(v->requests);
    free(v);
}

tk_station *tk_virtual_core(tk_virtual_station *v)
{
    return &v->core;
}
