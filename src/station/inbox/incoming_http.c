#include "station/inbox/incoming.h"

#include "http/access.h"
#include "station/alerts/outbox.h"
#include "station/core/json.h"
#include "station/core/pattern.h"
#include "station/inbox/inbox.h"

#include <sodium.h>
#include <string.h>

enum { MAX_BODY_BYTES = 16 << 10 };

static bool same(const char *given, const char *expected)
{
    return given && tk_secrets_equal(given, expected);
}

/* The gateway app signs the body and its timestamp. A replay has the same id, and so counts once. */
static bool is_signed(const tk_request *r, const char *secret)
{
    const char *timestamp = tk_request_header(r, "X-Timestamp");
    if (!timestamp || !r->size)
        return false;
    unsigned char mac[crypto_auth_hmacsha256_BYTES];
    char hex[2 * sizeof mac + 1];
    crypto_auth_hmacsha256_state state;
    crypto_auth_hmacsha256_init(&state, (const unsigned char *)secret, strlen(secret));
    crypto_auth_hmacsha256_update(&state, (const unsigned char *)r->body, r->size);
    crypto_auth_hmacsha256_update(&state, (const unsigned char *)timestamp, strlen(timestamp));
    crypto_auth_hmacsha256_final(&state, mac);
    return same(tk_request_header(r, "X-Signature"), sodium_bin2hex(hex, sizeof hex, mac, sizeof mac));
}

typedef struct {
    const tk_request *request;
    tk_pool pool;
    json_t *json; /* NULL for a form */
} call;

static const char *form_field(call *c, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = c->request->size ? c->request->body : ""; *at;
         at += strcspn(at, "&"), at += *at == '&') {
        if (strncmp(at, name, length) != 0 || at[length] != '=')
            continue;
        char *value = tk_pool_printf(&c->pool, "%.*s", (int)strcspn(at + length + 1, "&"), at + length + 1);
        for (char *plus = value; (plus = strchr(plus, '+'));)
            *plus = ' ';
        MHD_http_unescape(value);
        return value;
    }
    return NULL;
}

/* From the query, the form or the JSON, where "a.b" is inside "a"; "" if it is absent. */
static const char *field(call *c, const char *name)
{
    const char *value = tk_request_argument(c->request, name);
    if (value || !c->json) {
        value = value ? value : form_field(c, name);
        return value ? value : "";
    }
    const json_t *member = c->json;
    for (; *name; name += strcspn(name, "."), name += *name == '.')
        member = json_object_getn(json_is_array(member) ? json_array_get(member, 0) : member, name,
                                  strcspn(name, "."));
    if (json_is_integer(member))
        return tk_pool_printf(&c->pool, "%lld", json_integer_value(member));
    return json_is_string(member) ? json_string_value(member) : "";
}

static const char *chosen(const char *setting, const char *usual)
{
    return setting ? setting : usual;
}

static void take(tk_station *station, const tk_service *channel, call *c)
{
    if (tk_service_is(channel, "android")) {
        const char *sender = field(c, "payload.sender");
        if (strcmp(field(c, "event"), "sms:received") == 0)
            tk_inbox_text(station, channel->name, *sender ? sender : field(c, "payload.phoneNumber"),
                          field(c, "payload.message"), field(c, "id"));
    } else if (tk_service_is(channel, "twilio")) {
        tk_inbox_text(station, channel->name, field(c, "From"), field(c, "Body"), field(c, "MessageSid"));
    } else {
        const char *id = field(c, chosen(channel->id_field, "id")),
                   *status = field(c, chosen(channel->status_field, "status"));
        bool failed = tk_pattern_find(&c->pool, channel->undelivered, status);
        if (failed || tk_pattern_find(&c->pool, channel->delivered, status))
            tk_outbox_receipt(station, tk_outbox_find(station, channel->name, id), !failed);
        else
            tk_inbox_text(station, channel->name, field(c, chosen(channel->from_field, "from")),
                          field(c, chosen(channel->text_field, "text")), id);
    }
}

static void answer(tk_request *r)
{
    tk_station *station = r->context;
    const tk_service *channel = r->subject;
    if (tk_service_is(channel, "android") && !is_signed(r, channel->incoming_secret)) {
        tk_request_refuse(r, MHD_HTTP_UNAUTHORIZED, "the signature is wrong");
        return;
    }
    call c = {r, .json = r->size ? json_loadb(r->body, r->size, 0, NULL) : NULL};
    tk_station_begin(station);
    take(station, channel, &c);
    json_decref(c.json);
    tk_pool_free(&c.pool);
    if (!tk_station_commit(station, NULL))
        tk_request_refuse(r, MHD_HTTP_SERVICE_UNAVAILABLE, "the message could not be stored; send it again");
    else if (tk_service_is(channel, "twilio")) /* any other answer would be sent on as a text */
        tk_request_answer(
            r, MHD_HTTP_OK, "text/xml",
            MHD_create_response_from_buffer(strlen("<Response/>"), "<Response/>", MHD_RESPMEM_PERSISTENT));
    else
        tk_request_answer_json(r, MHD_HTTP_OK, json_pack("{ss}", "status", "stored"));
}

/* An unknown channel is refused as a wrong secret is, so that neither tells which channels there are. */
int tk_incoming_admit(tk_request *r, const char *name, tk_error *error)
{
    const tk_station *station = r->context;
    const tk_service *channel = tk_config_channel(station->config, name);
    const char *secret = channel ? channel->incoming_secret : NULL;
    r->answer = answer;
    r->subject = channel;
    r->body_limit = MAX_BODY_BYTES;
    if (secret && tk_service_is(channel, "android") && tk_request_header(r, "X-Signature"))
        return 0;
    r->trusted = secret && (same(tk_request_argument(r, "secret"), secret) ||
                            !tk_request_check_secret(r, secret, error));
    return r->trusted ? 0 : tk_refusal(MHD_HTTP_UNAUTHORIZED, error, "the secret is missing or wrong");
}
