#include "station/channels/mqtt_client.h"

#include "base/progress.h"
#include "station/channels/channel.h"

#include <mqtt_protocol.h>
#include <string.h>

void tk_mqtt_explain(int code, tk_error *error)
{
    tk_error_set(error, "%s", mosquitto_strerror(code ? code : MOSQ_ERR_CONN_LOST));
}

struct mosquitto *tk_mqtt_open(const tk_service *service, const char *id, void *context, tk_url *url,
                               tk_error *error)
{
    tk_url_parse(service->url, url);
    bool secure = strcmp(url->scheme, "mqtts") == 0;
    url->port = url->port ? url->port : secure ? 8883 : 1883;
    struct mosquitto *client = mosquitto_new(id, !id, context);
    int code = client ? mosquitto_int_option(client, MOSQ_OPT_TCP_NODELAY, 1) : MOSQ_ERR_ERRNO;
    if (!code && service->user)
        code = mosquitto_username_pw_set(client, service->user, service->secret);
    if (!code && secure)
        code = mosquitto_int_option(client, MOSQ_OPT_TLS_USE_OS_CERTS, 1);
    if (!code && secure && (service->ca_file || service->certificate)) /* it insists on a file or a folder */
        code = mosquitto_tls_set(client, service->ca_file, service->ca_file ? NULL : "/etc/ssl/certs",
                                 service->certificate, service->key, NULL);
    if (!code)
        return client;
    tk_mqtt_explain(code, error);
    mosquitto_destroy(client);
    return NULL;
}

typedef struct {
    const char *topic, *payload; /* with no topic it only connects */
    int qos, version;
    int refusal, reason; /* from the CONNACK and the PUBACK */
    bool done;
} publication;

static void on_connect(struct mosquitto *client, void *context, int code)
{
    publication *p = context;
    p->refusal = code;
    p->done = !code && !p->topic;
    if (p->done)
        mosquitto_disconnect(client);
    else if (!code)
        mosquitto_publish(client, NULL, p->topic, (int)strlen(p->payload), p->payload, p->qos, false);
}

static void on_publish(struct mosquitto *client, void *context, int id, int reason,
                       const mosquitto_property *unused)
{
    (void)id, (void)unused;
    publication *p = context;
    p->done = true;
    p->reason = reason;
    mosquitto_disconnect(client);
}

static tk_delivery judge(const publication *p, int code, const tk_error *error)
{
    if (p->done && p->reason == MQTT_RC_NO_MATCHING_SUBSCRIBERS)
        return tk_delivery_problem(TK_RETRY, "nothing is listening to the topic");
    if (p->done && p->reason >= MQTT_RC_UNSPECIFIED)
        return tk_delivery_problem(TK_RETRY, "the broker refused it: %s", mosquitto_reason_string(p->reason));
    if (p->done)
        return (tk_delivery){TK_SENT};
    if (p->refusal >= MQTT_RC_UNSPECIFIED)
        return tk_delivery_problem(TK_RETRY, "%s", mosquitto_reason_string(p->refusal));
    if (p->refusal)
        return tk_delivery_problem(TK_RETRY, "%s", mosquitto_connack_string(p->refusal));
    return tk_delivery_problem(TK_RETRY, "%.150s", code ? error->message : "no answer in time");
}

/* A connection for each message, so that none is left queued in the library to go out when it is stale. */
static tk_delivery publish(const tk_service *service, publication *p)
{
    tk_url url;
    tk_error error;
    struct mosquitto *client = tk_mqtt_open(service, NULL, p, &url, &error);
    if (!client)
        return tk_delivery_problem(TK_RETRY, "%.150s", error.message);
    mosquitto_int_option(client, MOSQ_OPT_PROTOCOL_VERSION, p->version);
    mosquitto_connect_callback_set(client, on_connect);
    mosquitto_publish_v5_callback_set(client, on_publish);
    double deadline = tk_seconds() + (double)service->timeout / TK_SECOND;
    int code = mosquitto_connect_async(client, url.host, url.port, 60);
    while (!code && tk_seconds() < deadline && (!p->done || mosquitto_want_write(client)))
        code = mosquitto_loop(client, 100, 1);
    tk_mqtt_explain(code, &error);
    mosquitto_destroy(client);
    return judge(p, code, &error);
}

/* Only MQTT 5 tells of a refused message or an unplugged siren, so 3.1.1 is for brokers that know no other.
 */
static tk_delivery publish_alert(const tk_service *service, const char *topic, const char *payload)
{
    publication p = {topic, payload, 1, MQTT_PROTOCOL_V5};
    tk_delivery delivery = publish(service, &p);
    if (p.refusal == MQTT_RC_UNSUPPORTED_PROTOCOL_VERSION || p.refusal == CONNACK_REFUSED_PROTOCOL_VERSION)
        return publish(service, &(publication){topic, payload, 1, MQTT_PROTOCOL_V311});
    return delivery;
}

static tk_delivery send_alert(tk_sending *s, const tk_outgoing *m)
{
    if (mosquitto_validate_utf8(m->address, (int)strlen(m->address)) != MOSQ_ERR_SUCCESS)
        return tk_delivery_problem(TK_FAILED, "the topic has a character that MQTT forbids");
    return publish_alert(s->service, m->address, tk_outgoing_json(&s->pool, m));
}

static tk_delivery probe_broker(tk_sending *s, const tk_outgoing *m)
{
    (void)m;
    return publish_alert(s->service, NULL, NULL);
}

const tk_channel_type tk_channel_mqtt = {"mqtt",
                                         send_alert,
                                         "mqtt",
                                         0,
                                         "^[^#+]+$",
                                         "a topic without # or +",
                                         16,
                                         .probe = probe_broker,
                                         .cannot_say_late = true};

static tk_delivery send_downlink(tk_sending *s, const tk_outgoing *m)
{
    if (tk_service_is(s->service, "tts"))
        return publish(s->service, &(publication){m->address, m->text, 0, MQTT_PROTOCOL_V311});
    return publish(s->service, &(publication){m->address, m->text, 1, MQTT_PROTOCOL_V5});
}

const tk_channel_type tk_channel_mqtt_downlink = {"downlink", send_downlink};
