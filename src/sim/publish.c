#include "sim/publish.h"

#include "base/file.h"
#include "base/progress.h"

#include <curl/curl.h>
#include <errno.h>
#include <mosquitto.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* The line runs east along the edge of Kaziranga, a node every 400 m. */
#define LATITUDE 26.6
#define FIRST_LONGITUDE 93.4
#define LONGITUDE_STEP 0.004

enum { TIMEOUT_S = 10, POST_TRIES = 5, MQTT_PORT = 1883 };

typedef struct {
    const tk_sinks *sinks;
    tk_pool pool;
    tk_output file;
    CURL *curl;
    struct curl_slist *headers;
    struct mosquitto *mqtt;
    int answer; /* of the broker: -1 none yet, 0 accepted */
} publisher;

int64_t tk_wall_clock_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000000ll + now.tv_nsec / 1000;
}

static void pause_s(double seconds)
{
    if (seconds > 0)
        nanosleep(&(struct timespec){(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)}, NULL);
}

static size_t discard_body(char *bytes, size_t size, size_t count, void *context)
{
    (void)bytes, (void)context;
    return size * count;
}

static bool open_webhook(publisher *p, tk_error *error)
{
    const char *url = p->sinks->webhook, *secret = p->sinks->webhook_secret;
    if (secret && strpbrk(secret, "\r\n"))
        return tk_fail(error, "the webhook's secret has a line break in it");
    if (p->sinks->server == TK_SERVER_CHIRPSTACK && !strstr(url, "event="))
        url = tk_pool_printf(&p->pool, "%s%sevent=up", url, strchr(url, '?') ? "&" : "?");
    if (!(p->curl = curl_easy_init()))
        return tk_fail(error, "cannot start libcurl");
    p->headers = curl_slist_append(NULL, "Content-Type: application/json");
    if (secret)
        p->headers =
            curl_slist_append(p->headers, tk_pool_printf(&p->pool, "Authorization: Bearer %s", secret));
    curl_easy_setopt(p->curl, CURLOPT_URL, url);
    curl_easy_setopt(p->curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(p->curl, CURLOPT_NOPROXY, "localhost,127.0.0.1,::1");
    curl_easy_setopt(p->curl, CURLOPT_HTTPHEADER, p->headers);
    curl_easy_setopt(p->curl, CURLOPT_TIMEOUT, (long)TIMEOUT_S);
    curl_easy_setopt(p->curl, CURLOPT_WRITEFUNCTION, discard_body);
    return true;
}

static bool post(const publisher *p, const char *text, tk_error *error)
{
    long status = 0;
    curl_easy_setopt(p->curl, CURLOPT_POSTFIELDS, text);
    for (int tries = 0; tries == 0 || (status == 503 && tries < POST_TRIES); tries++) {
        pause_s(0.25 * tries);
        CURLcode code = curl_easy_perform(p->curl);
        if (code != CURLE_OK)
            return tk_fail(error, "cannot post to the webhook: %s", curl_easy_strerror(code));
        curl_easy_getinfo(p->curl, CURLINFO_RESPONSE_CODE, &status);
    }
    return status / 100 == 2 ||
           tk_fail(error, "the webhook answered %ld%s", status,
                   status == 401 || status == 403 ? "; check $TUSKER_WEBHOOK_SECRET" : "");
}

static void on_connect(struct mosquitto *mqtt, void *context, int result)
{
    (void)mqtt;
    ((publisher *)context)->answer = result;
}

static void on_publish(struct mosquitto *mqtt, void *context, int message)
{
    (void)message;
    on_connect(mqtt, context, 0);
}

static bool await_broker(publisher *p, int code, tk_error *error)
{
    p->answer = -1;
    for (double end = tk_seconds() + TIMEOUT_S;
         code == MOSQ_ERR_SUCCESS && p->answer < 0 && tk_seconds() < end;)
        code = mosquitto_loop(p->mqtt, 100, 1);
    return p->answer == 0 || tk_fail(error, "the broker at %s: %s", p->sinks->broker,
                                     p->answer > 0              ? mosquitto_connack_string(p->answer)
                                     : code != MOSQ_ERR_SUCCESS ? mosquitto_strerror(code)
                                                                : "no answer");
}

static bool open_broker(publisher *p, tk_error *error)
{
    char *host = tk_pool_printf(&p->pool, "%s", p->sinks->broker), *colon = strrchr(host, ':');
    uint32_t port = MQTT_PORT;
    if (colon && !tk_text_number(colon + 1, UINT16_MAX, &port))
        return tk_fail(error, "the broker \"%s\" is not HOST or HOST:PORT", host);
    if (colon)
        *colon = 0;
    mosquitto_lib_init();
    if (!(p->mqtt = mosquitto_new(NULL, true, p)))
        return tk_fail(error, "cannot start an MQTT client: %s", strerror(errno));
    mosquitto_connect_callback_set(p->mqtt, on_connect);
    mosquitto_publish_callback_set(p->mqtt, on_publish);
    mosquitto_int_option(p->mqtt, MOSQ_OPT_TCP_NODELAY, 1);
    mosquitto_username_pw_set(p->mqtt, p->sinks->broker_user, p->sinks->broker_password);
    return await_broker(p, mosquitto_connect(p->mqtt, host, (int)port, 0), error);
}

typedef struct {
    uint64_t start_us;
    int node;
    const tk_transmission *transmission;
} arrival;

static tk_server_message describe(const tk_sinks *sinks, const tk_nodes_run *run, const arrival *at,
                                  int64_t received_us)
{
    char name[32];
    snprintf(name, sizeof name, TK_NODE_NAME, at->node + 1);
    /* Nodes further along the line are further from the gateway. */
    tk_reception heard = {sinks->server == TK_SERVER_TTS ? "ridge" : "7475736bffff0001",
                          -92 - at->node % 12 * 2 - (int)(at->transmission->start_us / 1000 % 5),
                          received_us};
    return tk_server_uplink_message(&(tk_server_uplink){sinks->server, tk_nodes_dev_eui(at->node), name,
                                                        LATITUDE, FIRST_LONGITUDE + LONGITUDE_STEP * at->node,
                                                        run->plan->hardware.region, at->transmission, &heard,
                                                        1, received_us});
}

static bool deliver(publisher *p, tk_server_message message, tk_error *error)
{
    char *text = message.payload;
    if (!text)
        return tk_fail(error, "out of memory");
    if (p->file.stream)
        fprintf(p->file.stream, "%s\n", text);
    bool done =
        (!p->curl || post(p, text, error)) &&
        (!p->mqtt ||
         await_broker(p, mosquitto_publish(p->mqtt, NULL, message.topic, (int)strlen(text), text, 1, false),
                      error));
    free(text);
    return done;
}

static bool deliver_all(publisher *p, const tk_nodes_run *run, tk_error *error)
{
    arrival *deliveries = NULL;
    int count = 0;
    for (int node = 0; node < run->plan->scenario.nodes; node++) {
        for (int i = 0; i < run->nodes[node].transmission_count; i++) {
            const tk_transmission *sent = &run->nodes[node].transmissions[i];
            if (sent->arrived && !sent->is_join)
                *TK_APPEND(&p->pool, deliveries, count) = (arrival){sent->start_us, node, sent};
        }
    }
    TK_SORT_BY_TIME(deliveries, count);
    double started = tk_seconds();
    for (int i = 0; i < count; i++) {
        uint64_t us = deliveries[i].transmission->start_us + deliveries[i].transmission->airtime_us;
        pause_s(started + p->sinks->play_s * (double)us / (double)run->length_us - tk_seconds());
        int64_t received_us = p->sinks->start_us ? p->sinks->start_us + (int64_t)us : tk_wall_clock_us();
        if (!deliver(p, describe(p->sinks, run, &deliveries[i], received_us), error))
            return false;
    }
    return true;
}

bool tk_publish(const tk_nodes_run *run, const tk_sinks *sinks, tk_error *error)
{
    publisher p = {sinks};
    bool opened = !sinks->file || tk_output_open(&p.file, sinks->file, error);
    bool done = opened && (!sinks->webhook || open_webhook(&p, error)) &&
                (!sinks->broker || open_broker(&p, error)) && deliver_all(&p, run, error);
    if (sinks->file && done)
        done = tk_output_commit(&p.file, error);
    else if (sinks->file && opened)
        tk_output_abandon(&p.file);
    if (p.mqtt)
        mosquitto_disconnect(p.mqtt);
    mosquitto_destroy(p.mqtt);
    curl_easy_cleanup(p.curl);
    curl_slist_free_all(p.headers);
    tk_pool_free(&p.pool);
    return done;
}
