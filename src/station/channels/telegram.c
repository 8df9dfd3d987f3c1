#include "base/numbers.h"
#include "station/channels/http_client.h"

#include <stdlib.h>
#include <string.h>

/* An address is a chat, or CHAT/TOPIC in a forum. */
typedef struct {
    const char *chat, *topic;
} target;

static target target_of(tk_pool *pool, const char *address)
{
    int length = (int)strcspn(address, "/");
    return (target){tk_pool_printf(pool, "%.*s", length, address),
                    address[length] ? address + length + 1 : NULL};
}

static tk_delivery call(tk_sending *s, const char *method, tk_http_request request, const char *topic)
{
    request.path = tk_pool_printf(&s->pool, "bot%s/%s", s->service->secret, method);
    tk_delivery delivery = tk_http_send(s, &request);
    long status = s->reply.status;
    const json_t *answer = tk_http_json(s), *parameters = json_object_get(answer, "parameters");
    json_int_t moved = json_integer_value(json_object_get(parameters, "migrate_to_chat_id"));
    json_int_t wait_s = json_integer_value(json_object_get(parameters, "retry_after"));
    if (delivery.result == TK_SENT && !json_is_true(json_object_get(answer, "ok")))
        delivery = tk_delivery_problem(TK_RETRY, "the answer does not say ok");
    else if (status == 400 || status == 403) /* about the chat; a wrong token is 401 or 404 */
        delivery = tk_delivery_problem(moved ? TK_RETRY : TK_FAILED, "HTTP %ld", status);
    if (moved)
        snprintf(delivery.new_address, sizeof delivery.new_address, "%lld%s%s", moved, topic ? "/" : "",
                 topic ? topic : "");
    if (delivery.result != TK_SENT)
        tk_delivery_explain(&delivery, tk_json_member(answer, "description"));
    delivery.retry_after = TK_MAX(delivery.retry_after, TK_CLAMP(wait_s, 0, 3600) * TK_SECOND);
    return delivery;
}

static void add_field(curl_mime *form, const char *name, const char *value)
{
    curl_mimepart *part = curl_mime_addpart(form);
    curl_mime_name(part, name);
    curl_mime_data(part, value, CURL_ZERO_TERMINATED);
}

static tk_delivery send_photo(tk_sending *s, const tk_outgoing *m, target to)
{
    curl_mime *form = curl_mime_init(tk_curl_prepare(s, s->service->url));
    add_field(form, "chat_id", to.chat);
    add_field(form, "caption", m->text);
    if (to.topic)
        add_field(form, "message_thread_id", to.topic);
    curl_mimepart *photo = curl_mime_addpart(form);
    curl_mime_name(photo, "photo");
    curl_mime_filename(photo, "picture.png");
    curl_mime_type(photo, "image/png");
    curl_mime_data(photo, m->png, m->png_size);
    tk_delivery delivery = call(s, "sendPhoto", (tk_http_request){.form = form}, to.topic);
    curl_mime_free(form);
    return delivery;
}

static tk_delivery send_message(tk_sending *s, const tk_outgoing *m)
{
    target to = target_of(&s->pool, m->address);
    if (m->png)
        return send_photo(s, m, to);
    json_t *body = json_pack("{ss ss so*}", "chat_id", to.chat, "text", m->text, "message_thread_id",
                             to.topic ? json_integer(strtol(to.topic, NULL, 10)) : NULL);
    return call(s, "sendMessage", (tk_http_request){.type = TK_JSON_TYPE, tk_json_text(&s->pool, body)},
                to.topic);
}

static tk_delivery probe_bot(tk_sending *s, const tk_outgoing *m)
{
    (void)m;
    return call(s, "getMe", (tk_http_request){0}, NULL);
}

/* The gap keeps below Telegram's 30 messages a second. */
const tk_channel_type tk_channel_telegram = {"telegram",
                                             send_message,
                                             "http",
                                             TK_NEEDS_SECRET,
                                             "^(-?[0-9]{1,19}|@[A-Za-z0-9_]+)(/[0-9]{1,9})?$",
                                             "a chat's number or a @channel, with /TOPIC after it in a forum",
                                             TK_WEB_CONCURRENCY,
                                             .gap = 40,
                                             .capacity = 3000,
                                             .probe = probe_bot,
                                             .pictures = true};
