#include "station/core/url.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

static void copy_part(CURLU *handle, CURLUPart which, char *out, size_t size)
{
    char *part = NULL;
    curl_url_get(handle, which, &part, 0);
    const char *text = part ? part + (*part == '[') : "";
    snprintf(out, size, "%.*s", (int)strcspn(text, "]"), text);
    curl_free(part);
}

bool tk_url_parse(const char *text, tk_url *url)
{
    CURLU *handle = curl_url();
    bool valid = curl_url_set(handle, CURLUPART_URL, text, CURLU_NON_SUPPORT_SCHEME) == CURLUE_OK;
    char port[8];
    copy_part(handle, CURLUPART_SCHEME, url->scheme, sizeof url->scheme);
    copy_part(handle, CURLUPART_HOST, url->host, sizeof url->host);
    copy_part(handle, CURLUPART_PORT, port, sizeof port);
    url->port = (int)strtol(port, NULL, 10);
    curl_url_cleanup(handle);
    return valid && *url->host;
}

bool tk_url_has_scheme(const char *text, const char *scheme)
{
    size_t length = strlen(scheme);
    return strncasecmp(text, scheme, length) == 0 &&
           (text[length] == ':' || strncasecmp(text + length, "s:", 2) == 0);
}

const char *tk_url_escape(tk_pool *pool, const char *text)
{
    char *escaped = curl_easy_escape(NULL, text, 0);
    char *copy = tk_pool_printf(pool, "%s", escaped ? escaped : "");
    curl_free(escaped);
    return copy;
}
