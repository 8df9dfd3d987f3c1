/* A phone that runs SMS Gateway for Android (sms-gate.app), reached directly or through that project's
 * server. */
#include "base/numbers.h"
#include "station/channels/http_client.h"

#include <string.h>

enum { SHORTEST_TTL_S = 5, PAST_LIMITS = 100 /* the priority that passes the app's own delays and limits */ };

static tk_delivery send_by_phone(tk_sending *s, const tk_outgoing *m)
{
    json_int_t ttl = TK_MAX((m->expires - tk_now()) / TK_SECOND, SHORTEST_TTL_S);
    json_t *body =
        json_pack("{s{ss} s[s] sI sb si}", "textMessage", "text", m->text, "phoneNumbers", m->address, "ttl",
                  ttl, "withDeliveryReport", true, "priority", m->urgent ? PAST_LIMITS : 0);
    tk_delivery delivery =
        tk_http_send(s, &(tk_http_request){"message", TK_JSON_TYPE, tk_json_text(&s->pool, body)});
    if (delivery.result == TK_SENT)
        tk_delivery_refer(&delivery, tk_json_member(tk_http_json(s), "id"));
    if (delivery.result == TK_SENT && !*delivery.reference)
        delivery = tk_delivery_problem(TK_RETRY, "the answer is not the gateway app's");
    return delivery;
}

/* The app cannot tell a wrong number from a phone with no signal, so each failure is worth another try. */
static tk_delivery check_on_phone(tk_sending *s, const tk_outgoing *m)
{
    tk_delivery delivery =
        tk_http_send(s, &(tk_http_request){tk_pool_printf(&s->pool, "message/%s", m->reference)});
    const json_t *answer = tk_http_json(s);
    const char *state = delivery.result == TK_SENT ? tk_json_member(answer, "state") : "";
    if (strcmp(state, "Failed") == 0) {
        delivery = tk_delivery_problem(TK_RETRY, "the phone could not send it");
        tk_delivery_explain(
            &delivery, tk_json_member(json_array_get(json_object_get(answer, "recipients"), 0), "error"));
    } else if (strcmp(state, "Delivered") == 0) {
        delivery = (tk_delivery){TK_DELIVERED};
    } else {
        delivery = (tk_delivery){strcmp(state, "Sent") == 0 ? TK_SENT : TK_NO_NEWS};
    }
    return delivery;
}

static tk_delivery probe_phone(tk_sending *s, const tk_outgoing *m)
{
    (void)m;
    return tk_http_send(s, &(tk_http_request){"health"});
}

/* Android itself asks its owner before an app sends more than 30 texts in a while. */
const tk_channel_type tk_channel_android = {"android",
                                            send_by_phone,
                                            "http",
                                            TK_NEEDS_USER | TK_NEEDS_SECRET,
                                            TK_PHONE_ADDRESSES,
                                            4,
                                            TK_WEB_GAP,
                                            .capacity = 30,
                                            .probe = probe_phone,
                                            .check = check_on_phone,
                                            .phone_numbers = true,
                                            .is_sms = true};
