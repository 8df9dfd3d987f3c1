/* Texts and calls. Twilio's 201 means only that it has queued one; its status, read back later, is the
 * receipt. */
#include "base/numbers.h"
#include "station/channels/http_client.h"
#include "station/core/template.h"
#include "station/core/url.h"

#include <string.h>

enum { QUEUE_FULL = 21611, QUEUE_OVERFLOW = 30001, ACCOUNT_SUSPENDED = 30002, VALIDITY_OVER = 30036 };
enum { LONGEST_VALIDITY_S = 36000, RING_S = 45, REPEATS = 3 };

/* `resource` follows the account's path. */
static tk_delivery ask(tk_sending *s, const char *resource, const char *form)
{
    const char *path = tk_pool_printf(&s->pool, "2010-04-01/Accounts/%s%s.json",
                                      tk_url_escape(&s->pool, s->service->user), resource);
    tk_delivery delivery = tk_http_send(s, &(tk_http_request){path, TK_FORM_TYPE, form});
    json_int_t code = json_integer_value(json_object_get(tk_http_json(s), "code"));
    if (delivery.result == TK_SENT || !code)
        return delivery;
    tk_delivery_explain(&delivery, tk_pool_printf(&s->pool, "error %lld", code));
    if (code == QUEUE_FULL || code == QUEUE_OVERFLOW) {
        delivery.result = TK_RETRY;
        delivery.throttle = TK_CHANNEL_THROTTLED;
    }
    return delivery;
}

/* Of a message or a call; "" if Twilio does not say. */
static const char *status_of(tk_sending *s, const char *list, const tk_outgoing *m)
{
    tk_delivery asked = ask(s, tk_pool_printf(&s->pool, "%s/%s", list, m->reference), NULL);
    return asked.result == TK_SENT ? tk_json_member(tk_http_json(s), "status") : "";
}

static tk_delivery create(tk_sending *s, const char *path, const tk_outgoing *m, const char *more)
{
    const char *form = tk_pool_printf(&s->pool, "To=%s&From=%s&%s", tk_url_escape(&s->pool, m->address),
                                      tk_url_escape(&s->pool, s->service->from), more);
    tk_delivery delivery = ask(s, path, form);
    if (delivery.result == TK_SENT)
        tk_delivery_refer(&delivery, tk_json_member(tk_http_json(s), "sid"));
    return delivery;
}

/* Twilio drops a message that it cannot send before it would be late; the outbox then sends it marked. */
static tk_delivery send_text(tk_sending *s, const tk_outgoing *m)
{
    long long validity = TK_CLAMP((m->expires - tk_now()) / TK_SECOND, 1, LONGEST_VALIDITY_S);
    return create(
        s, "/Messages", m,
        tk_pool_printf(&s->pool, "ValidityPeriod=%lld&Body=%s", validity, tk_url_escape(&s->pool, m->text)));
}

static tk_delivery check_text(tk_sending *s, const tk_outgoing *m)
{
    const char *status = status_of(s, "/Messages", m);
    json_int_t code = json_integer_value(json_object_get(tk_http_json(s), "error_code"));
    bool again = code == VALIDITY_OVER || code == QUEUE_OVERFLOW || code == ACCOUNT_SUSPENDED;
    if (strcmp(status, "delivered") == 0 || strcmp(status, "read") == 0)
        return (tk_delivery){TK_DELIVERED};
    if (strcmp(status, "failed") == 0 || strcmp(status, "undelivered") == 0)
        return tk_delivery_problem(again ? TK_RETRY : TK_FAILED, "%s, error %lld", status, code);
    return (tk_delivery){strcmp(status, "sent") == 0 ? TK_SENT : TK_NO_NEWS};
}

static tk_delivery probe_account(tk_sending *s, const tk_outgoing *m)
{
    (void)m;
    tk_delivery delivery = ask(s, "", NULL);
    const char *status = tk_json_member(tk_http_json(s), "status");
    if (strcmp(status, "suspended") == 0 || strcmp(status, "closed") == 0)
        delivery = tk_delivery_problem(TK_RETRY, "the account is %s", status);
    return delivery;
}

const tk_channel_type tk_channel_twilio = {"twilio",
                                           send_text,
                                           "http",
                                           TK_NEEDS_USER | TK_NEEDS_SECRET | TK_NEEDS_FROM,
                                           TK_PHONE_ADDRESSES,
                                           TK_WEB_CONCURRENCY,
                                           TK_WEB_GAP,
                                           .probe = probe_account,
                                           .check = check_text,
                                           .phone_numbers = true,
                                           .is_sms = true};

static const char *escape_xml(tk_pool *pool, const char *text)
{
    char *escaped = tk_pool_alloc(pool, strlen(text) + 1, sizeof "&#00;"), *out = escaped;
    for (; *text; text++)
        out += sprintf(out, strchr("&<>", *text) ? "&#%d;" : "%c", *text);
    return escaped;
}

/* The recording says that there is an elephant, so a test or a drill is read out instead. */
static tk_delivery place_call(tk_sending *s, const tk_outgoing *m)
{
    tk_pool *pool = &s->pool;
    bool plays = m->urgent && strcmp(m->kind, "unanswered") != 0;
    const char *verb = plays ? "Play" : "Say";
    const tk_field fields[] = {{"language", tk_url_escape(pool, m->language)}, {0}};
    const char *what =
        escape_xml(pool, plays ? tk_template_fill(pool, s->service->recording, fields) : m->text);
    const char *twiml =
        tk_pool_printf(pool, "<Response><%s loop=\"%d\">%s</%s></Response>", verb, REPEATS, what, verb);
    return create(s, "/Calls", m,
                  tk_pool_printf(pool, "Timeout=%d&Twiml=%s", RING_S, tk_url_escape(pool, twiml)));
}

static tk_delivery check_call(tk_sending *s, const tk_outgoing *m)
{
    const char *status = status_of(s, "/Calls", m);
    if (strcmp(status, "completed") == 0 || strcmp(status, "in-progress") == 0)
        return (tk_delivery){TK_DELIVERED};
    if (strcmp(status, "busy") == 0 || strcmp(status, "no-answer") == 0)
        return tk_delivery_problem(TK_RETRY, "the call got %s", status);
    if (strcmp(status, "failed") == 0 || strcmp(status, "canceled") == 0)
        return tk_delivery_problem(TK_FAILED, "the call %s", status);
    return (tk_delivery){strcmp(status, "ringing") == 0 ? TK_SENT : TK_NO_NEWS};
}

/* An account starts one call a second. */
const tk_channel_type tk_channel_voice = {
    "voice",
    place_call,
    "http",
    TK_NEEDS_USER | TK_NEEDS_SECRET | TK_NEEDS_FROM | TK_NEEDS_RECORDING,
    TK_PHONE_ADDRESSES,
    10,
    TK_WEB_GAP,
    .capacity = 120,
    .probe = probe_account,
    .check = check_call,
    .kinds = TK_WARNING_KINDS | TK_KIND(TK_TEXT_UNANSWERED) | TK_KIND(TK_TEXT_DRILL) | TK_KIND(TK_TEXT_TEST),
    .phone_numbers = true,
    .cannot_say_late = true};
