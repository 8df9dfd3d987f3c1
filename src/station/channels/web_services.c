/* The channels that are one HTTP request. */
#include "base/numbers.h"
#include "station/channels/http_client.h"
#include "station/core/json.h"
#include "station/core/url.h"

#include <string.h>

enum { THREADS = 4 };
static const char json_media[] = "application/json";

/* The service's own number for an error, which is added to the problem; 0 if it gave none. */
static json_int_t note_error_code(tk_delivery *delivery, const tk_http_reply *reply)
{
    json_t *answer = delivery->result == TK_SENT ? NULL : json_loads(reply->body, 0, NULL);
    json_int_t code = json_integer_value(json_object_get(answer, "code"));
    json_decref(answer);
    size_t length = strlen(delivery->problem);
    if (code)
        snprintf(delivery->problem + length, sizeof delivery->problem - length, ", error %lld", code);
    return code;
}

static tk_delivery send_twilio(tk_sending *s, const tk_outgoing *m)
{
    enum { QUEUE_FULL = 21611, QUEUE_OVERFLOW = 30001, LONGEST_VALIDITY_S = 36000 };
    tk_pool *pool = &s->pool;
    const char *path =
        tk_pool_printf(pool, "2010-04-01/Accounts/%s/Messages.json", tk_url_escape(pool, s->service->user));
    /* Otherwise Twilio may hold a message for hours and deliver it as new. */
    long long validity = TK_CLAMP((m->expires - tk_now()) / TK_SECOND, 1, LONGEST_VALIDITY_S);
    const char *form =
        tk_pool_printf(pool, "To=%s&From=%s&ValidityPeriod=%lld&Body=%s", tk_url_escape(pool, m->address),
                       tk_url_escape(pool, s->service->from), validity, tk_url_escape(pool, m->text));
    tk_http_reply reply;
    tk_delivery delivery = tk_http_send(s,
                                        &(tk_http_request){tk_url_join(pool, s->service->url, path),
                                                           "application/x-www-form-urlencoded", form},
                                        &reply);
    json_int_t code = note_error_code(&delivery, &reply);
    if (code == QUEUE_FULL || code == QUEUE_OVERFLOW)
        delivery.result = TK_RETRY, delivery.slow_down = true;
    return delivery;
}

const tk_channel_type tk_channel_twilio = {
    "twilio",
    send_twilio,
    "http",
    TK_NEEDS_USER | TK_NEEDS_SECRET | TK_NEEDS_FROM,
    "^\\+[1-9][0-9]{6,14}$",
    "a phone number with + and its country code (in a spreadsheet, format the column as text)",
    THREADS,
    .phone_numbers = true};

static tk_delivery send_telegram(tk_sending *s, const tk_outgoing *m)
{
    tk_pool *pool = &s->pool;
    const char *url =
        tk_url_join(pool, s->service->url, tk_pool_printf(pool, "bot%s/sendMessage", s->service->secret));
    const char *body = tk_json_text(pool, json_pack("{ss ss}", "chat_id", m->address, "text", m->text));
    tk_http_reply reply;
    tk_delivery delivery = tk_http_send(s, &(tk_http_request){url, json_media, body}, &reply);
    json_t *answer = json_loads(reply.body, 0, NULL), *parameters = json_object_get(answer, "parameters");
    json_int_t moved = json_integer_value(json_object_get(parameters, "migrate_to_chat_id"));
    json_int_t wait_s = json_integer_value(json_object_get(parameters, "retry_after"));
    /* The reply repeats the text, so it may be cut short here. */
    bool ok = json_is_true(json_object_get(answer, "ok")) || (!answer && strstr(reply.body, "\"ok\":true"));
    json_decref(answer);
    if (delivery.result == TK_SENT && !ok)
        return tk_delivery_problem(TK_RETRY, "the answer does not say ok");
    if (moved) {
        delivery.result = TK_RETRY;
        snprintf(delivery.new_address, sizeof delivery.new_address, "%lld", moved);
    } else if (reply.status == 400 || reply.status == 403) {
        return tk_delivery_problem(TK_FAILED, "HTTP %ld (no such chat, or the bot is blocked there)",
                                   reply.status);
    }
    delivery.retry_after = TK_MAX(delivery.retry_after, TK_CLAMP(wait_s, 0, 3600) * TK_SECOND);
    delivery.slow_down = false; /* the limit is the chat's; the gap keeps to the overall one */
    return delivery;
}

const tk_channel_type tk_channel_telegram = {"telegram",
                                             send_telegram,
                                             "http",
                                             TK_NEEDS_SECRET,
                                             "^(-?[0-9]{1,19}|@[A-Za-z0-9_]+)$",
                                             "a chat's number or a @channel",
                                             THREADS,
                                             .gap_s = 0.04};

static tk_delivery send_ntfy(tk_sending *s, const tk_outgoing *m)
{
    enum { DAILY_LIMIT = 42908 };
    tk_http_request request = {tk_url_join(&s->pool, s->service->url, m->address),
                               "text/plain; charset=utf-8",
                               m->text,
                               "Bearer",
                               {"X-Title: Tusker", m->urgent ? "X-Priority: 5" : "X-Priority: 3"}};
    tk_http_reply reply;
    tk_delivery delivery = tk_http_send(s, &request, &reply);
    json_int_t code = note_error_code(&delivery, &reply);
    if (reply.status == 429 && !delivery.retry_after) /* it names no time; one request comes back every 5 s */
        delivery.retry_after = code == DAILY_LIMIT ? 5 * TK_MINUTE : 5 * TK_SECOND;
    return delivery;
}

const tk_channel_type tk_channel_ntfy = {
    "ntfy", send_ntfy, "http", 0, "^[A-Za-z0-9_-]{1,64}$", "a topic of up to 64 letters, digits, - and _",
    THREADS};

static tk_delivery send_earthranger(tk_sending *s, const tk_outgoing *m)
{
    enum { GREY = 0, AMBER = 200 };
    json_t *location = tk_place_valid(m->place) ? json_pack("{sf sf}", "latitude", m->place.latitude,
                                                            "longitude", m->place.longitude)
                                                : NULL;
    json_t *event =
        json_pack("{ss ss ss si so* s{ss sI}}", "event_type",
                  s->service->event_type ? s->service->event_type : "elephant_alert", "title", m->text,
                  "time", tk_time_stamp(m->about).text, "priority", m->urgent ? AMBER : GREY, "location",
                  location, "event_details", "node", m->node, "incident", (json_int_t)m->incident);
    const char *url = tk_url_join(&s->pool, s->service->url, "api/v1.0/activity/events");
    return tk_http_send(s, &(tk_http_request){url, json_media, tk_json_text(&s->pool, event), "Bearer"},
                        NULL);
}

const tk_channel_type tk_channel_earthranger = {"earthranger", send_earthranger, "http", TK_NEEDS_SECRET,
                                                .sightings_only = true};

static tk_delivery send_webhook(tk_sending *s, const tk_outgoing *m)
{
    return tk_http_send(
        s, &(tk_http_request){s->service->url, json_media, tk_outgoing_json(&s->pool, m), "Bearer"}, NULL);
}

const tk_channel_type tk_channel_webhook = {"webhook", send_webhook, "http", .threads = THREADS};

static tk_delivery send_downlink(tk_sending *s, const tk_outgoing *m)
{
    const char *url =
        tk_url_join(&s->pool, s->service->url, tk_pool_printf(&s->pool, "devices/%s/down/push", m->address));
    return tk_http_send(s, &(tk_http_request){url, json_media, m->text, "Bearer"}, NULL);
}

const tk_channel_type tk_channel_http_downlink = {"downlink", send_downlink};
