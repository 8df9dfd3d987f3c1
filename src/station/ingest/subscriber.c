/* libmosquitto 2.0 acknowledges a message before it hands it over. In threaded mode, though, that only queues
 * the acknowledgement, and nothing leaves until mosquitto_loop_write(). So this loop reads a batch, stores
 * it, and writes only when it owes the disk nothing. */

#include "base/numbers.h"
#include "station/channels/mqtt_client.h"
#include "station/ingest/intake.h"
#include "station/threads.h"

#include <errno.h>
#include <mqtt_protocol.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sodium.h>
#include <stdio.h>

enum { KEEPALIVE_S = 30, POLL_MS = 250, MAX_PACKET_BYTES = 1 << 20, SESSION_EXPIRY_S = 30 * 24 * 3600 };
#define LONGEST_PAUSE (15 * TK_SECOND)

typedef struct {
    tk_station *station;
    const tk_service *broker;
    bool chirpstack, subscribed;
    bool owes_storage; /* an acknowledgement is queued for a message that is not on the disk yet */
    int received, subscription;
    tk_error refusal;
} session;

/* A refusal of these is no failure: the station works without them. */
static void subscribe_extras(const session *s, struct mosquitto *client, const char *application)
{
    char *gateways[] = {"+/gateway/+/event/stats", "+/gateway/+/state/conn", "gateway/+/event/stats",
                        "gateway/+/state/conn"};
    char failures[300];
    snprintf(failures, sizeof failures, "v3/%s/devices/+/down/failed", application);
    if (s->chirpstack)
        mosquitto_subscribe_multiple(client, NULL, TK_COUNT(gateways), gateways, 0, 0, NULL);
    else
        mosquitto_subscribe(client, NULL, failures, 0);
}

static void on_connect(struct mosquitto *client, void *context, int code, int flags,
                       const mosquitto_property *unused)
{
    enum { SESSION_PRESENT = 1 };
    (void)unused;
    session *s = context;
    if (code) {
        tk_error_set(&s->refusal, "%s",
                     s->chirpstack ? mosquitto_reason_string(code) : mosquitto_connack_string(code));
        return;
    }
    if (flags & SESSION_PRESENT)
        tk_intake_resume(s->station);
    /* The Things Stack's login names the application. */
    const char *application = s->broker->user ? s->broker->user : "+", *endings[] = {"up", "join"};
    char own[2][300], *topics[] = {s->broker->topic ? (char *)s->broker->topic : own[0], own[1]};
    for (int i = 0; i < 2; i++)
        if (s->chirpstack)
            snprintf(own[i], sizeof own[i], "application/+/device/+/event/%s", endings[i]);
        else
            snprintf(own[i], sizeof own[i], "v3/%s/devices/+/%s", application, endings[i]);
    subscribe_extras(s, client, application);
    if (mosquitto_subscribe_multiple(client, &s->subscription, s->broker->topic ? 1 : 2, topics, 1, 0,
                                     NULL) != MOSQ_ERR_SUCCESS)
        tk_error_set(&s->refusal, "the topic is not valid");
}

static void on_subscribe(struct mosquitto *client, void *context, int id, int count, const int *granted)
{
    (void)client;
    session *s = context;
    if (id != s->subscription)
        return;
    s->subscribed = count > 0 && granted[0] <= 2;
    if (s->subscribed)
        tk_station_report(s->station, TK_PART_BROKER, NULL);
    else
        tk_error_set(&s->refusal, "the subscription was refused; check the login's rights");
}

static void on_message(struct mosquitto *client, void *context, const struct mosquitto_message *message)
{
    (void)client;
    session *s = context;
    tk_intake_publish(s->station, message->topic, message->payload ? message->payload : "",
                      (size_t)message->payloadlen);
    s->owes_storage |= message->qos > 0;
    s->received++;
}

static int read_batch(session *s, struct mosquitto *client)
{
    int code = MOSQ_ERR_SUCCESS;
    for (int count = 0; !code && count < TK_INTAKE_BATCH && !tk_intake_full(s->station); count++) {
        int before = s->received;
        code = mosquitto_loop_read(client, 1);
        if (s->received == before)
            break;
    }
    return code;
}

/* Corked, so that a batch of acknowledgements travels as one packet. */
static int write_queued(struct mosquitto *client)
{
    int on = 1, off = 0;
    setsockopt(mosquitto_socket(client), IPPROTO_TCP, TCP_CORK, &on, sizeof on);
    int code = mosquitto_loop_write(client, 1);
    if (!code)
        setsockopt(mosquitto_socket(client), IPPROTO_TCP, TCP_CORK, &off, sizeof off);
    return code;
}

static void exchange(session *s, struct mosquitto *client, tk_error *error)
{
    int code = MOSQ_ERR_SUCCESS;
    while (!code && !*s->refusal.message && !s->station->stopping && mosquitto_socket(client) >= 0) {
        bool writing = !s->owes_storage && mosquitto_want_write(client);
        poll(&(struct pollfd){mosquitto_socket(client), POLLIN | (writing ? POLLOUT : 0)}, 1, POLL_MS);
        code = read_batch(s, client);
        tk_mqtt_explain(code, error);
        if (tk_intake_flush(s->station))
            s->owes_storage = false;
        else
            tk_station_sleep(s->station, POLL_MS);
        if (code)
            break;
        code = mosquitto_loop_misc(client);
        if (!code && !s->owes_storage)
            code = write_queued(client);
        tk_mqtt_explain(code, error);
    }
    if (*s->refusal.message)
        *error = s->refusal;
}

/* ChirpStack's broker speaks MQTT 5, where a client can ask for whole batches in flight. */
static int connect_to(const session *s, struct mosquitto *client, const tk_url *url)
{
    mosquitto_property *properties = NULL;
    if (s->chirpstack) {
        mosquitto_int_option(client, MOSQ_OPT_PROTOCOL_VERSION, MQTT_PROTOCOL_V5);
        mosquitto_property_add_int32(&properties, MQTT_PROP_SESSION_EXPIRY_INTERVAL, SESSION_EXPIRY_S);
        mosquitto_property_add_int32(&properties, MQTT_PROP_MAXIMUM_PACKET_SIZE, MAX_PACKET_BYTES);
        mosquitto_property_add_int16(&properties, MQTT_PROP_RECEIVE_MAXIMUM, 2 * TK_INTAKE_BATCH);
    }
    int code = mosquitto_connect_bind_v5(client, url->host, url->port, KEEPALIVE_S, NULL, properties);
    int cause = errno;
    mosquitto_property_free_all(&properties);
    errno = cause;
    return code;
}

/* Returns whether it got as far as subscribing. */
static bool run_session(tk_station *station, const char *client_id, tk_error *error)
{
    session s = {station, &station->config->broker, tk_service_is(&station->config->broker, "chirpstack")};
    tk_url url;
    struct mosquitto *client = tk_mqtt_open(s.broker, client_id, &s, &url, error);
    if (!client)
        return false;
    mosquitto_threaded_set(client, true);
    mosquitto_connect_v5_callback_set(client, on_connect);
    mosquitto_subscribe_callback_set(client, on_subscribe);
    mosquitto_message_callback_set(client, on_message);
    int code = connect_to(&s, client, &url);
    tk_mqtt_explain(code, error);
    if (!code)
        exchange(&s, client, error);
    mosquitto_destroy(client);
    return s.subscribed;
}

/* The broker keeps messages under this name, so it is stored, and no two stations share it. */
static const char *find_client_id(tk_station *station, tk_pool *pool, tk_error *error)
{
    if (station->config->broker.client_id)
        return station->config->broker.client_id;
    const char *id = tk_pool_printf(pool, "tusker%08x%08x", randombytes_random(), randombytes_random());
    tk_db_begin_write(station->db);
    tk_db_run(station->db, "INSERT OR IGNORE INTO meta VALUES ('client_id', ?)", TK_TEXT(id));
    tk_db_row *row = tk_db_first(station->db, "SELECT value FROM meta WHERE name = 'client_id'");
    id = row ? tk_row_copy(pool, row, 0) : NULL;
    return tk_station_commit(station, error) ? id : NULL;
}

void *tk_subscriber_thread(void *context)
{
    tk_station *station = context;
    for (tk_time pause = 0; tk_station_sleep(station, pause);) {
        tk_pool pool = {0};
        tk_error error;
        const char *client_id = find_client_id(station, &pool, &error);
        bool worked = client_id && run_session(station, client_id, &error);
        tk_pool_free(&pool);
        if (!station->stopping)
            tk_station_report(station, TK_PART_BROKER, error.message);
        pause = worked ? POLL_MS : TK_MIN(2 * pause + POLL_MS, LONGEST_PAUSE);
    }
    return NULL;
}
