/* Each sighting is an event, and a false alarm resolves it. With a user, tokens are fetched as they expire.
 */
#include "base/numbers.h"
#include "station/channels/http_client.h"
#include "station/core/json.h"
#include "station/core/url.h"

#include <string.h>

enum { GREY = 0, AMBER = 200, LONGEST_TOKEN_S = 365 * 24 * 3600 };
#define RENEW_EARLY (5 * TK_MINUTE)

static tk_delivery fetch_token(tk_sending *s, const char *grant)
{
    tk_channel_token *login = s->login;
    const char *form =
        tk_pool_printf(&s->pool, "%s&client_id=%s", grant, tk_url_escape(&s->pool, s->service->client_id));
    tk_delivery delivery =
        tk_http_send(s, &(tk_http_request){"oauth2/token", TK_FORM_TYPE, form, .own_login = true});
    const json_t *answer = tk_http_json(s);
    const char *token = tk_json_member(answer, "access_token");
    json_int_t life_s = json_integer_value(json_object_get(answer, "expires_in"));
    if (delivery.result == TK_SENT && *token && !strpbrk(token, "\r\n")) {
        snprintf(login->token, sizeof login->token, "%s", token);
        snprintf(login->refresh_token, sizeof login->refresh_token, "%s",
                 tk_json_member(answer, "refresh_token"));
        login->expires = tk_monotonic() + TK_CLAMP(life_s, 0, LONGEST_TOKEN_S) * TK_SECOND - RENEW_EARLY;
    } else {
        delivery.result = TK_RETRY;
        tk_delivery_explain(&delivery, "no token for this user and password");
    }
    return delivery;
}

static tk_delivery renew_token(tk_sending *s)
{
    tk_pool *pool = &s->pool;
    if (*s->login->refresh_token) {
        const char *token = tk_url_escape(pool, s->login->refresh_token);
        if (fetch_token(s, tk_pool_printf(pool, "grant_type=refresh_token&refresh_token=%s", token)).result ==
            TK_SENT)
            return (tk_delivery){TK_SENT};
    }
    return fetch_token(s, tk_pool_printf(pool, "grant_type=password&username=%s&password=%s",
                                         tk_url_escape(pool, s->service->user),
                                         tk_url_escape(pool, s->service->secret)));
}

static tk_delivery call(tk_sending *s, const char *method, const char *path, json_t *body)
{
    tk_channel_token *login = s->login;
    tk_http_request request = {tk_pool_printf(&s->pool, "api/v1.0/%s", path), TK_JSON_TYPE,
                               body ? tk_json_text(&s->pool, body) : NULL, .method = method,
                               .own_login = true};
    tk_delivery delivery = {TK_SENT};
    pthread_mutex_lock(&login->lock);
    if (s->service->user && (!*login->token || login->expires <= tk_monotonic()))
        delivery = renew_token(s);
    request.headers[0] = tk_pool_printf(&s->pool, "Authorization: Bearer %s",
                                        s->service->user ? login->token : s->service->secret);
    pthread_mutex_unlock(&login->lock);
    if (delivery.result != TK_SENT)
        return delivery;
    delivery = tk_http_send(s, &request);
    tk_delivery_refer(&delivery, tk_json_member(json_object_get(tk_http_json(s), "data"), "id"));
    if (s->reply.status == 401) {
        pthread_mutex_lock(&login->lock);
        *login->token = 0;
        pthread_mutex_unlock(&login->lock);
    }
    return delivery;
}

static tk_delivery send_event(tk_sending *s, const tk_outgoing *m)
{
    if (*m->reference)
        return call(s, "PATCH", tk_pool_printf(&s->pool, "activity/event/%s", m->reference),
                    json_pack("{ss si ss}", "title", m->text, "priority", GREY, "state", "resolved"));
    json_t *location = tk_place_valid(m->place) ? json_pack("{sf sf}", "latitude", m->place.latitude,
                                                            "longitude", m->place.longitude)
                                                : NULL;
    return call(s, NULL, "activity/events",
                json_pack("{ss ss ss si so* s{ss sI}}", "event_type",
                          s->service->event_type ? s->service->event_type : "elephant_alert", "title",
                          m->text, "time", tk_time_stamp(m->about).text, "priority", m->urgent ? AMBER : GREY,
                          "location", location, "event_details", "node", m->node, "incident",
                          (json_int_t)m->incident));
}

static tk_delivery probe_user(tk_sending *s, const tk_outgoing *m)
{
    (void)m;
    return call(s, NULL, "user/me", NULL);
}

const tk_channel_type tk_channel_earthranger = {"earthranger",
                                                send_event,
                                                "http",
                                                TK_NEEDS_SECRET,
                                                .probe = probe_user,
                                                .kinds = TK_WARNING_KINDS | TK_KIND(TK_TEXT_FALSE_ALARM) |
                                                         TK_KIND(TK_TEXT_TEST),
                                                .keeps_each_sighting = true};
