/* Invariants:
 * - At most OPEN_CONNECTIONS are open, unless all are in trusted requests. A new connection closes the
 *   longest idle one of the client that has most, so idle connections lock nobody out.
 * - `bodies` is the sum of the sizes of the bodies held, and at most the service's limit.
 * - A certificate lives until the server is closed, since a connection may be using it. */
#include "http/server.h"

#include "base/file.h"
#include "base/numbers.h"
#include "base/progress.h"
#include "http/access.h"

#include <errno.h>
#include <gnutls/gnutls.h>
#include <netdb.h>
#include <pthread.h>
#include <sodium.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

/* The margin is for connections that were told to close and have not yet done so. */
enum { OPEN_CONNECTIONS = 128, MOST_CONNECTIONS = 600, IDLE_SECONDS = 30, MAX_PEM_BYTES = 1 << 20 };

typedef struct connection {
    LIST_ENTRY(connection) link;
    int socket, client;
    double idle_since;
    atomic_bool trusted;
    bool closing;
} connection;

struct tk_http_server {
    tk_http_service service;
    struct MHD_Daemon *daemon;
    int socket;
    bool on_loopback;
    const char *url;
    atomic_size_t bodies;

    pthread_mutex_t lock; /* guards what follows */
    LIST_HEAD(, connection) connections;
    gnutls_certificate_credentials_t *certificates; /* the newest is last */
    int certificate_count;
    struct timespec changed[2]; /* when its two files were, as last read */
    tk_pool pool;
};

typedef struct {
    tk_request request;
    size_t received;
    int refusal; /* a status, which has to wait for the end of the body */
} exchange;

/* Half-written or mismatched files leave the last certificate in use. */
static void renew_certificate(tk_http_server *server)
{
    struct stat files[2];
    if (stat(server->service.certificate, &files[0]) != 0 || stat(server->service.key, &files[1]) != 0)
        return;
    const struct timespec changed[] = {files[0].st_ctim, files[1].st_ctim};
    gnutls_certificate_credentials_t fresh;
    if (memcmp(changed, server->changed, sizeof changed) == 0 ||
        gnutls_certificate_allocate_credentials(&fresh) < 0)
        return;
    if (gnutls_certificate_set_x509_key_file(fresh, server->service.certificate, server->service.key,
                                             GNUTLS_X509_FMT_PEM) < 0) {
        gnutls_certificate_free_credentials(fresh);
        return;
    }
    memcpy(server->changed, changed, sizeof changed);
    *TK_APPEND(&server->pool, server->certificates, server->certificate_count) = fresh;
}

static void make_room(tk_http_server *server)
{
    int open = 0, held[TK_CLIENT_SLOTS] = {0};
    connection *c, *idlest = NULL;
    LIST_FOREACH(c, &server->connections, link)
    {
        open += !c->closing;
        held[c->client] += !c->closing;
    }
    LIST_FOREACH(c, &server->connections, link)
    if (!c->closing && !c->trusted &&
        (!idlest || held[c->client] > held[idlest->client] ||
         (c->client == idlest->client && c->idle_since < idlest->idle_since)))
        idlest = c;
    if (idlest && open >= OPEN_CONNECTIONS) {
        idlest->closing = true;
        shutdown(idlest->socket, SHUT_RDWR);
    }
}

static void note_connection(void *context, struct MHD_Connection *peer, void **state,
                            enum MHD_ConnectionNotificationCode event)
{
    tk_http_server *server = context;
    connection *c = *state;
    pthread_mutex_lock(&server->lock);
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        LIST_REMOVE(c, link);
        free(c);
    } else {
        if (!(*state = c = malloc(sizeof *c)))
            abort();
        *c = (connection){.socket =
                              MHD_get_connection_info(peer, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
                          .client = tk_client_slot(tk_client_address(peer)),
                          .idle_since = tk_seconds()};
        make_room(server);
        LIST_INSERT_HEAD(&server->connections, c, link);
        if (server->service.certificate)
            renew_certificate(server);
        if (server->certificate_count)
            gnutls_credentials_set(
                MHD_get_connection_info(peer, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session,
                GNUTLS_CRD_CERTIFICATE, server->certificates[server->certificate_count - 1]);
    }
    pthread_mutex_unlock(&server->lock);
}

static connection *connection_of(struct MHD_Connection *peer)
{
    return MHD_get_connection_info(peer, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void refuse_body(tk_request *request, int status)
{
    tk_error error = {"too many large requests are arriving at once; try again"};
    bool mebibytes = request->body_limit >= 1 << 20;
    if (status == MHD_HTTP_CONTENT_TOO_LARGE)
        tk_error_set(&error, "the body is over the limit of %zu %s",
                     request->body_limit >> (mebibytes ? 20 : 0), mebibytes ? "MiB" : "bytes");
    tk_request_refuse(request, status, error.message);
}

/* False if it was refused. */
static bool admit(tk_http_server *server, tk_request *request)
{
    tk_error error;
    int status = server->service.admit(request, &error);
    const char *length = tk_request_header(request, "Content-Length");
    if (status)
        tk_request_refuse(request, status, error.message);
    else if (length && strtoull(length, NULL, 10) > request->body_limit)
        refuse_body(request, status = MHD_HTTP_CONTENT_TOO_LARGE);
    else
        connection_of(request->connection)->trusted = request->trusted;
    return !status;
}

/* False when a refused body goes on for too long to wait for its end. */
static bool take_body(tk_http_server *server, exchange *e, const char *data, size_t size)
{
    tk_request *request = &e->request;
    if ((e->received += size) > request->body_limit)
        e->refusal = MHD_HTTP_CONTENT_TOO_LARGE;
    if (e->refusal)
        return e->received / 2 <= request->body_limit;
    char *larger = atomic_fetch_add(&server->bodies, size) + size <= server->service.bodies_limit
                       ? realloc(request->body, request->size + size + 1)
                       : NULL;
    if (larger) {
        request->body = larger;
        *(char *)mempcpy(larger + request->size, data, size) = 0;
        request->size += size;
    } else {
        server->bodies -= size;
        e->refusal = MHD_HTTP_SERVICE_UNAVAILABLE;
    }
    return true;
}

/* Called for the headers, for each piece of the body, and once more at the end. */
static enum MHD_Result handle(void *context, struct MHD_Connection *peer, const char *path,
                              const char *method, const char *version, const char *data, size_t *size,
                              void **state)
{
    (void)version;
    tk_http_server *server = context;
    exchange *e = *state;
    if (!e) {
        if (!(*state = e = malloc(sizeof *e)))
            return MHD_NO;
        *e = (exchange){{server->service.context, server->service.content_policy, server->on_loopback, peer,
                         method, path, .body = calloc(1, 1)}};
        return e->request.body && (admit(server, &e->request) || e->request.answered) ? MHD_YES : MHD_NO;
    }
    if (*size) {
        bool going_on = take_body(server, e, data, *size);
        *size = 0;
        return going_on ? MHD_YES : MHD_NO;
    }
    if (e->refusal)
        refuse_body(&e->request, e->refusal);
    else
        e->request.answer(&e->request);
    return e->request.answered ? MHD_YES : MHD_NO;
}

static void release(void *context, struct MHD_Connection *peer, void **state,
                    enum MHD_RequestTerminationCode cause)
{
    (void)cause;
    tk_http_server *server = context;
    exchange *e = *state;
    if (!e)
        return;
    pthread_mutex_lock(&server->lock);
    connection_of(peer)->trusted = false;
    connection_of(peer)->idle_since = tk_seconds();
    pthread_mutex_unlock(&server->lock);
    server->bodies -= e->request.size;
    free(e->request.body);
    free(e);
    *state = NULL;
}

static bool open_socket(tk_http_server *server, const struct addrinfo *address)
{
    const int fd = server->socket = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, address->ai_addr, address->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, (struct sockaddr *)&bound, &size) != 0)
        return false;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    server->on_loopback = tk_host_is_loopback(host);
    server->url = tk_pool_printf(&server->pool, strchr(host, ':') ? "http%s://[%s]:%s/" : "http%s://%s:%s/",
                                 server->service.certificate ? "s" : "", host, port);
    return true;
}

tk_http_server *tk_http_bind(const char *host, const char *port, const tk_http_service *service,
                             tk_error *error)
{
    tk_http_server *server = malloc(sizeof *server);
    if (!server || sodium_init() < 0)
        abort();
    *server = (tk_http_server){*service, .socket = -1, .lock = PTHREAD_MUTEX_INITIALIZER};
    struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM}, *found;
    const int failure = getaddrinfo(host, port, &hints, &found);
    if (failure || !open_socket(server, found)) {
        tk_error_set(error, "cannot listen on %s, port %s: %s", host, port,
                     failure ? gai_strerror(failure) : strerror(errno));
        tk_http_close(server);
        server = NULL;
    }
    if (!failure)
        freeaddrinfo(found);
    return server;
}

bool tk_http_on_loopback(const tk_http_server *server)
{
    return server->on_loopback;
}

const char *tk_http_url(const tk_http_server *server)
{
    return server->url;
}

bool tk_http_serve(tk_http_server *server, tk_error *error)
{
    const tk_http_service *service = &server->service;
    unsigned flags = MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
                     (service->one_thread ? 0 : MHD_USE_THREAD_PER_CONNECTION);
    struct MHD_OptionItem tls[] = {{MHD_OPTION_HTTPS_MEM_CERT},
                                   {MHD_OPTION_HTTPS_MEM_KEY},
                                   {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
                                   {MHD_OPTION_END}};
    const char *const files[] = {service->certificate, service->key};
    for (int i = 0; service->certificate && i < TK_COUNT(files); i++)
        if (!(tls[i].ptr_value = tk_file_read(&server->pool, files[i], MAX_PEM_BYTES, &(size_t){0}, error)))
            return false;
    flags |= service->certificate ? MHD_USE_TLS : 0;
    server->daemon = MHD_start_daemon(flags, 0, NULL, NULL, handle, server, MHD_OPTION_LISTEN_SOCKET,
                                      server->socket, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
                                      MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
                                      MHD_OPTION_NOTIFY_CONNECTION, note_connection, server,
                                      MHD_OPTION_NOTIFY_COMPLETED, release, server, MHD_OPTION_ARRAY,
                                      service->certificate ? tls : tls + TK_COUNT(tls) - 1, MHD_OPTION_END);
    if (!server->daemon && service->certificate)
        return tk_fail(error, "%s and %s are not a certificate and its key in PEM", files[0], files[1]);
    return server->daemon || tk_fail(error, "cannot start the web server");
}

void tk_http_close(tk_http_server *server)
{
    if (!server)
        return;
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    else if (server->socket >= 0)
        close(server->socket);
    for (int i = 0; i < server->certificate_count; i++)
        gnutls_certificate_free_credentials(server->certificates[i]);
    tk_pool_free(&server->pool);
    free(server);
}
