#include "listen/access.h"

#include "base/file.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <strings.h>
#include <sys/random.h>

enum { SHORTEST_TOKEN = 16, LONGEST_TOKEN_FILE = 1024 };

static bool is_loopback(struct in_addr address)
{
    return ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
}

bool tk_address_is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return is_loopback(((const struct sockaddr_in *)address)->sin_addr);
}

const char *tk_token_make(tk_pool *pool, tk_error *error)
{
    unsigned long long halves[2];
    if (getrandom(halves, sizeof halves, 0) == sizeof halves)
        return tk_pool_printf(pool, "%016llx%016llx", halves[0], halves[1]);
    tk_error_set(error, "cannot make a token: %s", strerror(errno));
    return NULL;
}

const char *tk_token_read(tk_pool *pool, const char *path, tk_error *error)
{
    static const char spaces[] = " \t\r\n", byte_order_mark[] = "\xef\xbb\xbf";
    size_t size;
    char *text = tk_file_read(pool, path, LONGEST_TOKEN_FILE, &size, error), *token = text;
    if (!text)
        return NULL;
    if (strncmp(token, byte_order_mark, strlen(byte_order_mark)) == 0)
        token += strlen(byte_order_mark);
    token += strspn(token, spaces);
    char *end = token;
    while (*end > ' ' && *end <= '~')
        end++;
    if (end - token < SHORTEST_TOKEN || end + strspn(end, spaces) != text + size) {
        tk_error_set(error, "%s must hold one word of at least %d ASCII characters, saved as UTF-8", path,
                     SHORTEST_TOKEN);
        return NULL;
    }
    *end = 0;
    return token;
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

bool tk_request_has_token(struct MHD_Connection *connection, const char *token)
{
    static const char scheme[] = "Bearer ";
    const char *given = header(connection, MHD_HTTP_HEADER_AUTHORIZATION);
    if (!given || strncasecmp(given, scheme, strlen(scheme)) != 0 ||
        strlen(given) != strlen(scheme) + strlen(token))
        return false;
    volatile char difference = 0; /* takes the same time wherever they differ */
    for (given += strlen(scheme); *token; given++, token++)
        difference |= *given ^ *token;
    return !difference;
}

static bool names_loopback(const char *host)
{
    char name[INET_ADDRSTRLEN + 1];
    struct in_addr address;
    snprintf(name, sizeof name, "%.*s", (int)(*host == '[' ? strcspn(host, "]") + 1 : strcspn(host, ":")),
             host);
    return strcasecmp(name, "localhost") == 0 || strcmp(name, "[::1]") == 0 ||
           (inet_pton(AF_INET, name, &address) == 1 && is_loopback(address));
}

bool tk_request_is_local(struct MHD_Connection *connection)
{
    static const char scheme[] = "http://";
    const char *host = header(connection, MHD_HTTP_HEADER_HOST), *origin = header(connection, "Origin");
    return host && names_loopback(host) &&
           (!origin ||
            (strncmp(origin, scheme, strlen(scheme)) == 0 && strcasecmp(origin + strlen(scheme), host) == 0));
}
