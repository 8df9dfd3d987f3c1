#include "station/channels/http_client.h"

#include "base/numbers.h"
#include "station/core/names.h"
#include "station/core/pattern.h"
#include "station/core/url.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_RETRY_AFTER_S = 3600, USUAL_REPLY_LIMIT = 64 << 10, MAX_REDIRECTS = 3 };

typedef struct {
    FILE *stream;
    size_t room;
} sink;

static size_t keep_start(char *data, size_t size, size_t count, void *context)
{
    sink *out = context;
    out->room -= fwrite(data, 1, TK_MIN(size * count, out->room), out->stream);
    return size * count;
}

/* A folder of authorities is read one certificate at a time, while a bundle costs megabytes for every
 * connection. Not every distribution's libcurl has such a folder. */
static bool has_authority_folder(void)
{
    const char *folder = curl_version_info(CURLVERSION_NOW)->capath;
    return folder && access(folder, R_OK) == 0;
}

CURL *tk_curl_prepare(tk_sending *sending, const char *url)
{
    const tk_service *service = sending->service;
    CURL *curl = sending->curl = sending->curl ? sending->curl : curl_easy_init();
    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)TK_MIN(service->timeout, TK_HOUR));
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "tusker-station/" TUSKER_VERSION);
    if (service->ca_file || has_authority_folder())
        curl_easy_setopt(curl, CURLOPT_CAINFO, service->ca_file);
    curl_easy_setopt(curl, CURLOPT_SSLCERT, service->certificate);
    curl_easy_setopt(curl, CURLOPT_SSLKEY, service->key);
    if (service->user) {
        curl_easy_setopt(curl, CURLOPT_USERNAME, service->user);
        curl_easy_setopt(curl, CURLOPT_PASSWORD, service->secret);
    }
    return curl;
}

static struct curl_slist *list_headers(tk_sending *sending, const tk_http_request *request)
{
    const tk_service *service = sending->service;
    struct curl_slist *headers = curl_slist_append(NULL, "Expect:");
    if (request->body)
        headers =
            curl_slist_append(headers, tk_pool_printf(&sending->pool, "Content-Type: %s", request->type));
    if (request->token_scheme && service->secret && !service->user)
        headers = curl_slist_append(headers, tk_pool_printf(&sending->pool, "Authorization: %s %s",
                                                            request->token_scheme, service->secret));
    for (int i = 0; i < TK_COUNT(request->headers) && request->headers[i]; i++)
        headers = curl_slist_append(headers, request->headers[i]);
    return headers;
}

tk_delivery tk_http_judge(long status, tk_time retry_after)
{
    if (status / 100 == 2)
        return (tk_delivery){TK_SENT};
    if (!status)
        return tk_delivery_problem(TK_RETRY, "no answer");
    tk_delivery delivery = tk_delivery_problem(TK_RETRY, "HTTP %ld", status);
    delivery.retry_after = TK_CLAMP(retry_after, 0, LONGEST_RETRY_AFTER_S * TK_SECOND);
    if (status >= 401 && status <= 403)
        tk_delivery_explain(&delivery, "not allowed; check the login and the account");
    else if (status / 100 == 3 || status == 404 || status == 405)
        tk_delivery_explain(&delivery, "the service is not at that url");
    else if (status == 409 || status == 429)
        delivery.throttle = TK_THROTTLED;
    else if (status < 500 && status != 407 && status != 408)
        delivery.result = TK_FAILED;
    return delivery;
}

/* Another host might be a login page that answers 200 to anything, and must not get the secrets. */
static const char *safe_redirect(tk_pool *pool, CURL *curl, const char *from)
{
    char *target = NULL;
    tk_url old, new;
    curl_easy_getinfo(curl, CURLINFO_REDIRECT_URL, &target);
    if (!target || !tk_url_parse(from, &old) || !tk_url_parse(target, &new) ||
        strcasecmp(old.host, new.host) != 0)
        return NULL;
    bool safe = strcmp(new.scheme, "https") == 0 || strcmp(new.scheme, old.scheme) == 0;
    return safe ? tk_pool_printf(pool, "%s", target) : NULL;
}

static CURLcode perform(tk_sending *sending, size_t limit)
{
    tk_http_reply *reply = &sending->reply;
    char *body = NULL;
    sink out = {open_memstream(&body, &reply->size), TK_MAX(limit, USUAL_REPLY_LIMIT)};
    if (!out.stream)
        return CURLE_OUT_OF_MEMORY;
    curl_easy_setopt(sending->curl, CURLOPT_WRITEFUNCTION, keep_start);
    curl_easy_setopt(sending->curl, CURLOPT_WRITEDATA, &out);
    CURLcode code = curl_easy_perform(sending->curl);
    fclose(out.stream);
    reply->body = tk_pool_copy(&sending->pool, body, reply->size + 1);
    free(body);
    reply->status = 0;
    if (code == CURLE_OK)
        curl_easy_getinfo(sending->curl, CURLINFO_RESPONSE_CODE, &reply->status);
    return code;
}

static const char *url_of(tk_sending *sending, const tk_http_request *request)
{
    const char *url = request->url ? request->url : sending->service->url;
    if (!request->path)
        return url;
    return tk_pool_printf(&sending->pool, "%s%s%s", url, url[strlen(url) - 1] == '/' ? "" : "/",
                          request->path);
}

tk_delivery tk_http_send(tk_sending *sending, const tk_http_request *request)
{
    tk_http_reply *reply = &sending->reply;
    *reply = (tk_http_reply){.body = TK_NEW(&sending->pool, char, 1)};
    const char *url = url_of(sending, request);
    CURL *curl = tk_curl_prepare(sending, url);
    struct curl_slist *headers = list_headers(sending, request);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    if (request->own_login) {
        curl_easy_setopt(curl, CURLOPT_USERNAME, NULL);
        curl_easy_setopt(curl, CURLOPT_PASSWORD, NULL);
    }
    if (request->body_size)
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long)request->body_size);
    if (request->body)
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body);
    if (request->form)
        curl_easy_setopt(curl, CURLOPT_MIMEPOST, request->form);
    curl_easy_setopt(curl, CURLOPT_NOBODY, (long)(request->method && strcmp(request->method, "HEAD") == 0));
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    CURLcode code = perform(sending, request->reply_limit);
    for (int hops = 0; hops < MAX_REDIRECTS && reply->status / 100 == 3 && reply->status != 303 &&
                       (url = safe_redirect(&sending->pool, curl, url));
         hops++) {
        curl_easy_setopt(curl, CURLOPT_URL, url);
        code = perform(sending, request->reply_limit);
    }
    curl_slist_free_all(headers);
    if (code != CURLE_OK)
        return tk_delivery_problem(TK_RETRY, "%s", curl_easy_strerror(code));
    curl_off_t seconds = 0;
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
    return tk_http_judge(reply->status, TK_CLAMP(seconds, 0, LONGEST_RETRY_AFTER_S) * TK_SECOND);
}

const json_t *tk_http_json(tk_sending *sending)
{
    if (!sending->reply.json)
        sending->reply.json = tk_json_keep(&sending->pool, json_loads(sending->reply.body, 0, NULL));
    return sending->reply.json;
}

tk_delivery tk_http_send_judged(tk_sending *sending, const tk_http_request *request)
{
    const tk_service *service = sending->service;
    tk_pool *pool = &sending->pool;
    tk_delivery delivery = tk_http_send(sending, request);
    const tk_http_reply reply = sending->reply;
    const char *refusal = tk_pattern_find(pool, service->refused, reply.body);
    if (refusal && reply.status < 500) {
        delivery = tk_delivery_problem(TK_FAILED, "the service refused it");
        tk_delivery_explain(&delivery, refusal);
    } else if (delivery.result == TK_SENT && service->success &&
               !tk_pattern_find(pool, service->success, reply.body)) {
        delivery =
            tk_delivery_problem(TK_RETRY, "HTTP %ld, but the answer does not say success", reply.status);
    } else if (delivery.result == TK_SENT) {
        const char *reference = tk_pattern_find(pool, service->reference, reply.body);
        snprintf(delivery.reference, sizeof delivery.reference, "%s", reference ? reference : "");
    }
    return delivery;
}

bool tk_http_is_down(long status)
{
    return !status || (status >= 502 && status <= 504);
}

/* A service that only takes POST may refuse HEAD in many ways, and has answered all the same. */
tk_delivery tk_http_probe(tk_sending *sending, const tk_outgoing *unused)
{
    (void)unused;
    tk_delivery delivery =
        tk_http_send(sending, &(tk_http_request){.token_scheme = "Bearer", .method = "HEAD"});
    long status = sending->reply.status;
    return tk_http_is_down(status) || status == 401 ? delivery : (tk_delivery){TK_SENT};
}

void tk_delivery_explain(tk_delivery *delivery, const char *cause)
{
    size_t length = strlen(delivery->problem);
    if (cause && *cause)
        snprintf(delivery->problem + length, sizeof delivery->problem - length, "%s%s", length ? ", " : "",
                 cause);
    for (char *at = delivery->problem + length; *at; at++)
        if (*at < ' ' || *at > '~')
            *at = '?';
}

void tk_delivery_refer(tk_delivery *delivery, const char *reference)
{
    if (tk_id_valid(reference) && strlen(reference) < sizeof delivery->reference)
        memcpy(delivery->reference, reference, strlen(reference) + 1);
}
