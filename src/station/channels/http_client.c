#include "station/channels/http_client.h"

#include "base/numbers.h"

#include <string.h>

enum { LONGEST_RETRY_AFTER_S = 3600 };

static size_t keep_start(char *data, size_t size, size_t count, void *context)
{
    tk_http_reply *reply = context;
    size_t kept = TK_MIN(size * count, sizeof reply->body - 1 - reply->size);
    memcpy(reply->body + reply->size, data, kept);
    reply->size += kept;
    return size * count;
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
    /* Reading the folder loads one certificate; reading the bundle costs megabytes for every connection. */
    curl_easy_setopt(curl, CURLOPT_CAINFO, service->ca_file);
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

static tk_delivery judge(CURL *curl, long status)
{
    if (status / 100 == 2)
        return (tk_delivery){TK_SENT};
    bool passing = status >= 500 || status == 408 || status == 409 || status == 429;
    const char *hint = status == 401 || status == 403 ? " (not allowed; check the login)" : "";
    tk_delivery delivery = tk_delivery_problem(passing ? TK_RETRY : TK_FAILED, "HTTP %ld%s", status, hint);
    curl_off_t seconds = 0;
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
    delivery.retry_after = TK_CLAMP(seconds, 0, LONGEST_RETRY_AFTER_S) * TK_SECOND;
    delivery.slow_down = status == 429 || status == 409;
    return delivery;
}

tk_delivery tk_http_send(tk_sending *sending, const tk_http_request *request, tk_http_reply *reply)
{
    reply = reply ? reply : TK_NEW(&sending->pool, tk_http_reply, 1);
    *reply = (tk_http_reply){0};
    CURL *curl = tk_curl_prepare(sending, request->url);
    struct curl_slist *headers = list_headers(sending, request);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_start);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, reply);
    if (request->body)
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body);
    CURLcode code = curl_easy_perform(curl);
    curl_slist_free_all(headers);
    if (code != CURLE_OK)
        return tk_delivery_problem(TK_RETRY, "%s", curl_easy_strerror(code));
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply->status);
    return judge(curl, reply->status);
}
