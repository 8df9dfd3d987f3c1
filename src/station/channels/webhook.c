/* The plain HTTP calls: a webhook, the heartbeat, and those to the network server. */
#include "station/channels/http_client.h"
#include "station/core/url.h"

#include <string.h>

static tk_delivery send_webhook(tk_sending *s, const tk_outgoing *m)
{
    return tk_http_send_judged(
        s, &(tk_http_request){NULL, TK_JSON_TYPE, tk_outgoing_json(&s->pool, m), "Bearer"});
}

const tk_channel_type tk_channel_webhook = {
    "webhook",         send_webhook,           "http",          .concurrency = TK_WEB_CONCURRENCY,
    .gap = TK_WEB_GAP, .probe = tk_http_probe, .pictures = true};

static tk_delivery send_downlink(tk_sending *s, const tk_outgoing *m)
{
    const char *path = tk_pool_printf(&s->pool, "devices/%s/down/%s", m->address,
                                      strcmp(m->kind, "heard") == 0 ? "push" : "replace");
    return tk_http_send(s, &(tk_http_request){path, TK_JSON_TYPE, m->text, "Bearer"});
}

const tk_channel_type tk_channel_http_downlink = {"downlink", send_downlink};

static tk_delivery beat(tk_sending *s, const tk_outgoing *m)
{
    (void)m;
    return tk_http_send(s, &(tk_http_request){0});
}

const tk_channel_type tk_channel_heartbeat = {"heartbeat", .probe = beat};

/* The Things Stack grants a subscription to a key that may not read, and then sends it nothing. That is the
 * only answer that counts as TK_FAILED. */
static tk_delivery probe_network(tk_sending *s, const tk_outgoing *m)
{
    if (!s->service->application)
        return tk_http_probe(s, m);
    const char *path = tk_pool_printf(&s->pool, "api/v3/applications/%s/rights",
                                      tk_url_escape(&s->pool, s->service->application));
    tk_delivery delivery = tk_http_send(s, &(tk_http_request){path, .token_scheme = "Bearer"});
    if (delivery.result != TK_SENT) {
        delivery.result = TK_RETRY;
        return delivery;
    }
    const char *rights = s->reply.body;
    bool may_read = strstr(rights, "\"RIGHT_APPLICATION_TRAFFIC_READ\"") ||
                    strstr(rights, "\"RIGHT_APPLICATION_ALL\"") ||
                    strstr(rights, "\"RIGHT_APPLICATION_LINK\"") || strstr(rights, "\"RIGHT_ALL\"");
    if (tk_http_json(s) && !may_read)
        delivery = tk_delivery_problem(TK_FAILED, "the API key lacks the right to read application traffic");
    return delivery;
}

const tk_channel_type tk_channel_network = {"network", .probe = probe_network};
