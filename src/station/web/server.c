#include "station/web/server.h"

#include "base/file.h"
#include "station/core/url.h"
#include "station/web/access.h"
#include "station/web/request.h"

#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_CONNECTIONS = 200, IDLE_SECONDS = 20, MAX_PEM_BYTES = 1 << 20 };

static int bind_to(const struct addrinfo *address)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), on = 1;
    if (fd < 0 || (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
                   bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0))
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

static struct addrinfo *resolve(tk_pool *pool, const char *listen)
{
    const char *colon = strrchr(listen, ':');
    if (!colon || !colon[1] || strtoul(colon + 1, NULL, 10) > UINT16_MAX)
        return NULL;
    int brackets = *listen == '[' && colon > listen + 1;
    const char *host = tk_pool_printf(pool, "%.*s", (int)(colon - listen) - 2 * brackets, listen + brackets);
    struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM}, *found;
    return getaddrinfo(host, colon + 1, &hints, &found) == 0 ? found : NULL;
}

static void note_address(tk_web_server *server, int fd, const char *host)
{
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char port[NI_MAXSERV] = "";
    if (getsockname(fd, (struct sockaddr *)&bound, &size) == 0)
        getnameinfo((struct sockaddr *)&bound, size, NULL, 0, port, sizeof port, NI_NUMERICSERV);
    server->address =
        tk_pool_printf(&server->station->pool, strchr(host, ':') ? "http%s://[%s]:%s/" : "http%s://%s:%s/",
                       server->station->config->certificate ? "s" : "", host, port);
}

static int open_socket(tk_web_server *server, tk_error *error)
{
    const tk_config *config = server->station->config;
    struct addrinfo *address = resolve(&server->station->pool, config->listen);
    if (!address) {
        tk_error_set(error, "cannot listen on \"%s\": expected HOST:PORT, as in 127.0.0.1:8470",
                     config->listen);
        return -1;
    }
    char host[NI_MAXHOST] = "";
    getnameinfo(address->ai_addr, address->ai_addrlen, host, sizeof host, NULL, 0, NI_NUMERICHOST);
    server->on_loopback = tk_host_is_loopback(host);
    int fd = -1;
    if (!server->on_loopback && tk_access_check(server->station->reader, NULL) == TK_ACCESS_OPEN)
        tk_error_set(
            error, "will not listen on %s without a password; set one with `tusker-station password --db %s`",
            config->listen, config->database);
    else if ((fd = bind_to(address)) < 0)
        tk_error_set(error, "cannot listen on %s: %s", config->listen, strerror(errno));
    else
        note_address(server, fd, host);
    freeaddrinfo(address);
    return fd;
}

/* Pages may load nothing from elsewhere, but for the map's tiles. */
static const char *make_content_policy(tk_pool *pool, const char *tiles)
{
    const char *host = tiles ? strstr(tiles, "//") : NULL;
    const char *origin = "";
    if (host) {
        host += strlen("//");
        int skipped = strncmp(host, "{s}", 3) == 0 ? 3 : 0;
        origin = tk_pool_printf(pool, " %.*s%s%.*s", (int)(host - tiles), tiles, skipped ? "*" : "",
                                (int)strcspn(host + skipped, "/; "), host + skipped);
    }
    return tk_pool_printf(pool,
                          "default-src 'self'; img-src 'self' data:%s; base-uri 'none'; form-action 'none';"
                          " frame-ancestors 'none'",
                          origin);
}

bool tk_web_server_start(tk_web_server *server, tk_station *station, tk_error *error)
{
    const tk_config *config = station->config;
    *server = (tk_web_server){station, .content_policy = make_content_policy(&station->pool, config->tiles)};
    struct MHD_OptionItem tls[] = {{MHD_OPTION_END}, {MHD_OPTION_END}, {MHD_OPTION_END}, {MHD_OPTION_END}};
    if (config->certificate) {
        size_t size;
        char *certificate = tk_file_read(&station->pool, config->certificate, MAX_PEM_BYTES, &size, error);
        char *key =
            certificate ? tk_file_read(&station->pool, config->key, MAX_PEM_BYTES, &size, error) : NULL;
        if (!key)
            return false;
        tls[0] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_MEM_CERT, 0, certificate};
        tls[1] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_MEM_KEY, 0, key};
        tls[2] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"};
    }
    int fd = open_socket(server, error);
    if (fd < 0)
        return false;
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
                     (config->certificate ? MHD_USE_TLS : 0);
    server->daemon =
        MHD_start_daemon(flags, 0, NULL, NULL, tk_request_handle, server, MHD_OPTION_LISTEN_SOCKET, fd,
                         MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
                         MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_NOTIFY_COMPLETED,
                         tk_request_release, NULL, MHD_OPTION_ARRAY, tls, MHD_OPTION_END);
    if (!server->daemon && config->certificate)
        return tk_fail(error, "%s and %s are not a certificate and its key in PEM", config->certificate,
                       config->key);
    return server->daemon || tk_fail(error, "cannot start the web server");
}

void tk_web_server_stop(tk_web_server *server)
{
    MHD_stop_daemon(server->daemon);
}
