#include "station/channels/mqtt_client.h"

#include "base/progress.h"
#include "station/channels/channel.h"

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
        code = mosquitto_tls_set(client, service->ca_file, "/etc/ssl/certs", NULL, NULL, NULL);
    if (!code)
        return client;
    tk_mqtt_explain(code, error);
    mosquitto_destroy(client);
    return NULL;
}

typedef struct {
    const char *topic, *payload;
    int qos, refusal;
    bool delivered;
} publication;

static void on_connect(struct mosquitto *client, void *context, int code)
{
    publication *p = context;
    p->refusal = code;
    if (!code)
        mosquitto_publish(client, NULL, p->topic, (int)strlen(p->payload), p->payload, p->qos, false);
}

static void on_publish(struct mosquitto *client, void *context, int id)
{
    (void)id;
    ((publication *)context)->delivered = true;
    mosquitto_disconnect(client);
}

/* A connection for each message, so that none is left queued in the library to go out when it is stale. */
static tk_delivery publish(const tk_service *service, publication p)
{
    tk_url url;
    tk_error error;
    struct mosquitto *client = tk_mqtt_open(service, NULL, &p, &url, &error);
    if (!client)
        return tk_delivery_problem(TK_RETRY, "%.150s", error.message);
    mosquitto_connect_callback_set(client, on_connect);
    mosquitto_publish_callback_set(client, on_publish);
    double deadline = tk_seconds() + (double)service->timeout / TK_SECOND;
    int code = mosquitto_connect_async(client, url.host, url.port, 60);
    while (!code && tk_seconds() < deadline && (!p.delivered || mosquitto_want_write(client)))
        code = mosquitto_loop(client, 100, 1);
    tk_mqtt_explain(code, &error);
    mosquitto_destroy(client);
    if (p.delivered)
        return (tk_delivery){TK_SENT};
    return tk_delivery_problem(TK_RETRY, "%.150s",
                               p.refusal ? mosquitto_connack_string(p.refusal)
                               : code    ? error.message
                                         : "no answer in time");
}

static tk_delivery send_alert(tk_sending *s, const tk_outgoing *m)
{
    if (mosquitto_validate_utf8(m->address, (int)strlen(m->address)) != MOSQ_ERR_SUCCESS)
        return tk_delivery_problem(TK_FAILED, "the topic has a character that MQTT forbids");
    return publish(s->service, (publication){m->address, tk_outgoing_json(&s->pool, m), 1});
}

const tk_channel_type tk_channel_mqtt = {
    "mqtt", send_alert, "mqtt", 0, "^[^#+]+$", "a topic without # or +", .cannot_say_late = true};

static tk_delivery send_downlink(tk_sending *s, const tk_outgoing *m)
{
    return publish(s->service, (publication){m->address, m->text, tk_service_is(s->service, "tts") ? 0 : 1});
}

const tk_channel_type tk_channel_mqtt_downlink = {"downlink", send_downlink};
