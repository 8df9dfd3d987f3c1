/* Any SMS service that takes one HTTP request, described in the configuration. */
#include "station/channels/http_client.h"
#include "station/core/template.h"
#include "station/core/url.h"

#include <string.h>

typedef const char *escaper(tk_pool *pool, const char *text);

/* Without its quotes, which the template has. */
static const char *for_json(tk_pool *pool, const char *text)
{
    char *quoted = tk_json_text(pool, json_pack("[s]", text));
    size_t length = strlen(quoted);
    return length < 4 ? "" : tk_pool_printf(pool, "%.*s", (int)length - 4, quoted + 2);
}

static const char *for_header(tk_pool *pool, const char *text)
{
    return tk_pool_printf(pool, "%.*s", (int)strcspn(text, "\r\n"), text);
}

static const char *fill(tk_sending *s, const char *pattern, const tk_outgoing *m, escaper *escape)
{
    const tk_service *service = s->service;
    tk_field fields[] = {{"address", m->address},
                         {"digits", m->address + (*m->address == '+')},
                         {"text", m->text},
                         {"template", m->template_id},
                         {"unicode", m->is_unicode ? "1" : "0"},
                         {"from", service->from},
                         {"user", service->user},
                         {"token", service->secret},
                         {0}};
    for (tk_field *field = fields; field->name; field++)
        field->value = escape(&s->pool, field->value ? field->value : "");
    return tk_template_fill(&s->pool, pattern, fields);
}

static tk_delivery send_by_template(tk_sending *s, const tk_outgoing *m)
{
    const tk_service *service = s->service;
    if (tk_service_uses(service, "{template}") && !m->template_id)
        return tk_delivery_problem(TK_FAILED, "[text %.20s] has no %s%s_template", m->language,
                                   m->late ? "late_" : "", m->kind);
    const char *body = service->body;
    bool is_json = body && (*body == '[' || (*body == '{' && body[1 + strspn(body + 1, " ")] == '"'));
    tk_http_request request = {.url = fill(s, service->url, m, tk_url_escape),
                               .type = is_json ? TK_JSON_TYPE : TK_FORM_TYPE,
                               .body = body ? fill(s, body, m, is_json ? for_json : tk_url_escape) : NULL,
                               .own_login = tk_service_uses(service, "{token}")};
    for (int i = 0; service->headers[i]; i++)
        request.headers[i] = fill(s, service->headers[i], m, for_header);
    return tk_http_send_judged(s, &request);
}

/* Even a HEAD of the service's url might send something, so this asks only for the host's first page. */
static tk_delivery probe_host(tk_sending *s, const tk_outgoing *m)
{
    (void)m;
    const char *url = s->service->url, *host = strstr(url, "://") + strlen("://");
    const char *home = tk_pool_printf(&s->pool, "%.*s/", (int)(host - url + strcspn(host, "/?")), url);
    tk_delivery delivery =
        tk_http_send(s, &(tk_http_request){.url = home, .method = "HEAD", .own_login = true});
    return tk_http_is_down(s->reply.status) ? delivery : (tk_delivery){TK_SENT};
}

const tk_channel_type tk_channel_sms = {"sms",
                                        send_by_template,
                                        "http",
                                        TK_NEEDS_SUCCESS,
                                        TK_PHONE_ADDRESSES,
                                        TK_WEB_CONCURRENCY,
                                        TK_WEB_GAP,
                                        .probe = probe_host,
                                        .phone_numbers = true,
                                        .is_sms = true};
