#include "station/web/gate.h"

#include "station/core/url.h"
#include "station/web/access.h"

#include <stdio.h>
#include <string.h>

#define turn_away(status, error, ...) (tk_error_set(error, __VA_ARGS__), status)

const char *tk_header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

const char *tk_bearer_token(struct MHD_Connection *connection)
{
    const char *value = tk_header(connection, "Authorization");
    return value && strncasecmp(value, "Bearer ", strlen("Bearer ")) == 0 ? value + strlen("Bearer ") : NULL;
}

int tk_gate_webhook(const tk_web_server *server, struct MHD_Connection *connection, tk_error *error)
{
    const char *secret = server->station->config->webhook_secret, *token = tk_bearer_token(connection);
    if (!secret)
        return turn_away(MHD_HTTP_FORBIDDEN, error, "the webhook is off until [web] has a webhook_secret");
    char *password = NULL, *user = token ? NULL : MHD_basic_auth_get_username_password(connection, &password);
    bool right = tk_secrets_equal(token ? token : password ? password : "", secret);
    MHD_free(user);
    MHD_free(password);
    return right ? 0
                 : turn_away(MHD_HTTP_UNAUTHORIZED, error,
                             "send the webhook's secret as Authorization: Bearer SECRET");
}

static bool starts_with(const char *text, const char *start)
{
    return text && strncasecmp(text, start, strlen(start)) == 0;
}

int tk_gate_own_site(struct MHD_Connection *connection, const char *method, tk_error *error)
{
    const char *site = tk_header(connection, "Sec-Fetch-Site"), *origin = tk_header(connection, "Origin");
    const char *host = tk_header(connection, "Host"), *type = tk_header(connection, "Content-Type");
    const char *origin_host = origin ? strstr(origin, "://") : NULL;
    /* Browsers send Sec-Fetch-Site only to HTTPS and loopback; it is right behind a proxy too. */
    bool own = site ? strcmp(site, "same-origin") == 0 || strcmp(site, "none") == 0
                    : !origin || (origin_host && host && strcasecmp(origin_host + strlen("://"), host) == 0);
    if (!own)
        return turn_away(MHD_HTTP_FORBIDDEN, error, "other sites may not use the API");
    /* No form can send these types, and a script elsewhere would need a permission that is never given. */
    if (strcmp(method, "POST") == 0 && !starts_with(type, "application/json") &&
        !starts_with(type, "text/csv"))
        return turn_away(MHD_HTTP_UNSUPPORTED_MEDIA_TYPE, error,
                         "Content-Type must be application/json or text/csv");
    return 0;
}

/* Another name may be a stranger's, pointed at this computer; a proxy brings the world to loopback. */
static bool is_local(struct MHD_Connection *connection)
{
    const char *host = tk_header(connection, "Host");
    char text[300];
    tk_url url;
    snprintf(text, sizeof text, "http://%s", host ? host : "");
    return tk_url_parse(text, &url) && tk_host_is_loopback(url.host) &&
           !tk_header(connection, "X-Forwarded-For") && !tk_header(connection, "Forwarded") &&
           !tk_header(connection, "X-Real-IP");
}

int tk_gate_session(const tk_web_server *server, struct MHD_Connection *connection, tk_error *error)
{
    tk_access access = tk_access_check(server->station->reader, tk_bearer_token(connection));
    if (access == TK_ACCESS_DENIED)
        return turn_away(MHD_HTTP_UNAUTHORIZED, error, "log in first");
    if (access == TK_ACCESS_OPEN && (!server->on_loopback || !is_local(connection)))
        return turn_away(
            MHD_HTTP_FORBIDDEN, error,
            "without a password the station answers only as localhost; run `tusker-station password`");
    return 0;
}
