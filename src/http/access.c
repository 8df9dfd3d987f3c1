#include "http/access.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <sodium.h>
#include <string.h>

typedef struct {
    unsigned char bytes[crypto_generichash_BYTES];
} digest;

static digest digest_of(const void *data, size_t size)
{
    digest d;
    crypto_generichash(d.bytes, sizeof d.bytes, data, size, NULL, 0);
    return d;
}

bool tk_secrets_equal(const char *one, const char *other)
{
    return sodium_memcmp(digest_of(one, strlen(one)).bytes, digest_of(other, strlen(other)).bytes,
                         sizeof(digest)) == 0;
}

/* An IPv6 client owns a whole /64. */
int tk_client_slot(const struct sockaddr *client)
{
    if (client->sa_family == AF_INET)
        return digest_of(&((const struct sockaddr_in *)client)->sin_addr, 4).bytes[0];
    const struct in6_addr *six = &((const struct sockaddr_in6 *)client)->sin6_addr;
    return IN6_IS_ADDR_V4MAPPED(six) ? digest_of(six->s6_addr + 12, 4).bytes[0] : digest_of(six, 8).bytes[0];
}

bool tk_host_is_loopback(const char *host)
{
    struct in_addr four;
    struct in6_addr six;
    if (inet_pton(AF_INET, host, &four) == 1)
        return ntohl(four.s_addr) >> 24 == IN_LOOPBACKNET;
    if (inet_pton(AF_INET6, host, &six) == 1)
        return memcmp(&six, &in6addr_loopback, sizeof six) == 0;
    return strcasecmp(host, "localhost") == 0;
}

const char *tk_request_bearer_token(const tk_request *request)
{
    const char *value = tk_request_header(request, "Authorization");
    return value && strncasecmp(value, "Bearer ", strlen("Bearer ")) == 0 ? value + strlen("Bearer ") : NULL;
}

int tk_request_check_secret(const tk_request *request, const char *secret, tk_error *error)
{
    char *password = NULL, *user = MHD_basic_auth_get_username_password(request->connection, &password);
    const char *given = password ? password : tk_request_bearer_token(request);
    bool right = given && tk_secrets_equal(given, secret);
    MHD_free(user);
    MHD_free(password);
    return right
               ? 0
               : tk_refusal(MHD_HTTP_UNAUTHORIZED, error, "send the secret as Authorization: Bearer SECRET");
}

int tk_request_check_site(const tk_request *request, tk_error *error)
{
    const char *site = tk_request_header(request, "Sec-Fetch-Site"),
               *origin = tk_request_header(request, "Origin");
    const char *host = tk_request_header(request, "Host"),
               *origin_host = origin ? strstr(origin, "://") : NULL;
    /* Browsers send Sec-Fetch-Site only to HTTPS and loopback; it is right behind a proxy too. */
    bool own = site ? strcmp(site, "same-origin") == 0 || strcmp(site, "none") == 0
                    : !origin || (origin_host && host && strcasecmp(origin_host + strlen("://"), host) == 0);
    return own ? 0 : tk_refusal(MHD_HTTP_FORBIDDEN, error, "other sites may not use this server");
}

/* Another name may be a stranger's, pointed at this computer; a proxy brings the world to loopback. */
int tk_request_check_local(const tk_request *request, tk_error *error)
{
    const char *host = tk_request_header(request, "Host");
    char name[NI_MAXHOST] = "";
    if (host && sscanf(host, "[%63[^]]", name) != 1)
        sscanf(host, "%63[^:]", name);
    if (request->on_loopback && tk_host_is_loopback(name) && !tk_request_header(request, "X-Forwarded-For") &&
        !tk_request_header(request, "Forwarded") && !tk_request_header(request, "X-Real-IP"))
        return tk_request_check_site(request, error);
    return tk_refusal(MHD_HTTP_FORBIDDEN, error,
                      "without a password or token, this server answers only as localhost");
}
