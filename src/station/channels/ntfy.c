#include "station/channels/http_client.h"

#include <string.h>

/* By default a server takes 60 messages at once, and then one in five seconds. */
enum { BURST = 60, REFILL_S = 5, DAILY_LIMIT = 42908 };

static tk_delivery send_notification(tk_sending *s, const tk_outgoing *m)
{
    /* A phone that was off gets what the server has cached for hours, so the title says when it was. */
    char title[64];
    tk_time_format(m->about, "X-Title: Tusker, %Y-%m-%d %H:%M", title, sizeof title);
    tk_http_request request = {m->address,
                               "text/plain; charset=utf-8",
                               m->text,
                               "Bearer",
                               {title, m->urgent ? "X-Priority: 5" : "X-Priority: 3"}};
    if (m->png) { /* the body is then the attachment */
        request.type = "image/png";
        request.body = m->png;
        request.body_size = m->png_size;
        request.headers[2] = "X-Filename: picture.png";
        request.headers[3] = tk_pool_printf(
            &s->pool, "X-Message: =?UTF-8?B?%s?=", tk_base64(&s->pool, m->text, strlen(m->text)));
    }
    tk_delivery delivery = tk_http_send(s, &request);
    json_int_t code =
        delivery.result == TK_SENT ? 0 : json_integer_value(json_object_get(tk_http_json(s), "code"));
    if (code)
        tk_delivery_explain(&delivery,
                            tk_pool_printf(&s->pool, "error %lld%s", code,
                                           code == DAILY_LIMIT ? ", the day's messages are used up" : ""));
    if (s->reply.status == 429) {
        delivery.throttle = TK_CHANNEL_THROTTLED;
        if (!delivery.retry_after)
            delivery.retry_after = code == DAILY_LIMIT ? 5 * TK_MINUTE : REFILL_S * TK_SECOND;
    }
    return delivery;
}

static tk_delivery probe_server(tk_sending *s, const tk_outgoing *m)
{
    (void)m;
    return tk_http_send(s, &(tk_http_request){"v1/health", .token_scheme = "Bearer"});
}

const tk_channel_type tk_channel_ntfy = {"ntfy",
                                         send_notification,
                                         "http",
                                         0,
                                         "^[A-Za-z0-9_-]{1,64}$",
                                         "a topic of up to 64 letters, digits, - and _",
                                         TK_WEB_CONCURRENCY,
                                         TK_WEB_GAP,
                                         .capacity = BURST + 120 / REFILL_S,
                                         .probe = probe_server,
                                         .pictures = true};
