#include "listen/listen.h"

#include "base/embedded.h"
#include "listen/access.h"
#include "listen/upload.h"

#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CONNECTIONS = 256, MOST_FROM_ONE_ADDRESS = 64, IDLE_SECONDS = 30, FULL_UPLOADS_HELD = 4 };

extern const tk_embedded tk_listen_page[];

typedef struct {
    const tk_served_model *model; /* NULL unless it brings a picture */
    tk_upload upload;
    unsigned refusal; /* a status, which has to wait for the end of the body */
    size_t discarded;
} request;

static enum MHD_Result send_response(struct MHD_Connection *connection, unsigned status, const char *type,
                                     struct MHD_Response *response)
{
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Content-Security-Policy",
                            "default-src 'self'; img-src data:; frame-ancestors 'none'");
    if (status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result send_json(struct MHD_Connection *connection, unsigned status, json_t *answer)
{
    char *text = json_dumps(answer, JSON_REAL_PRECISION(6));
    json_decref(answer);
    if (!text)
        return MHD_NO;
    const size_t length = strlen(text);
    text[length] = '\n';
    return send_response(connection, status, "application/json",
                         MHD_create_response_from_buffer(length + 1, text, MHD_RESPMEM_MUST_FREE));
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const char *reason)
{
    return send_json(connection, status, json_pack("{so}", "error", tk_name_json(reason)));
}

static enum MHD_Result refuse_size(const tk_listener *listener, struct MHD_Connection *connection)
{
    tk_error error;
    tk_error_set(&error, "the picture is over the limit of %zu MiB; see --max-size",
                 listener->upload_limit >> 20);
    return refuse(connection, MHD_HTTP_CONTENT_TOO_LARGE, error.message);
}

static enum MHD_Result send_file(struct MHD_Connection *connection, const tk_embedded *file)
{
    const char *type = strstr(file->name, ".js")    ? "text/javascript"
                       : strstr(file->name, ".css") ? "text/css"
                                                    : "text/html; charset=utf-8";
    return send_response(
        connection, MHD_HTTP_OK, type,
        MHD_create_response_from_buffer(file->size, (void *)file->data, MHD_RESPMEM_PERSISTENT));
}

static bool is_allowed(const tk_listener *listener, struct MHD_Connection *connection)
{
    return listener->token ? tk_request_has_token(connection, listener->token)
                           : tk_request_is_local(connection);
}

static enum MHD_Result refuse_access(const tk_listener *listener, struct MHD_Connection *connection)
{
    if (listener->token)
        return refuse(connection, MHD_HTTP_UNAUTHORIZED,
                      "send the server's token as Authorization: Bearer TOKEN");
    return refuse(connection, MHD_HTTP_FORBIDDEN,
                  "without a token, the server answers only to localhost and its own page");
}

/* Whatever can be refused by its headers is refused before its body is read. */
static enum MHD_Result begin_post(const tk_listener *listener, struct MHD_Connection *connection,
                                  const char *url, request *r)
{
    if (strcmp(url, "/classify") != 0)
        return refuse(connection, MHD_HTTP_NOT_FOUND, "post pictures to /classify");
    if (!is_allowed(listener, connection))
        return refuse_access(listener, connection);
    const char *length =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_CONTENT_LENGTH);
    if (length && strtoull(length, NULL, 10) > listener->upload_limit)
        return refuse_size(listener, connection);
    const char *name = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "model");
    for (int i = 0; i < listener->model_count && !r->model; i++)
        if (!name || strcmp(name, listener->models[i].name) == 0)
            r->model = &listener->models[i];
    if (!r->model)
        return refuse(connection, MHD_HTTP_NOT_FOUND, "there is no model of that name; /models lists them");
    tk_upload_start(&r->upload, connection);
    return MHD_YES;
}

static enum MHD_Result take_body(tk_listener *listener, request *r, const char *data, size_t size)
{
    if (r->model && !r->refusal && size > listener->upload_limit - r->upload.received)
        r->refusal = MHD_HTTP_CONTENT_TOO_LARGE;
    if (r->model && !r->refusal && listener->bytes_held + size > FULL_UPLOADS_HELD * listener->upload_limit)
        r->refusal = MHD_HTTP_SERVICE_UNAVAILABLE;
    if (!r->model || r->refusal)
        return (r->discarded += size) <= listener->upload_limit ? MHD_YES : MHD_NO;
    listener->bytes_held += size;
    tk_upload_add(&r->upload, data, size);
    return MHD_YES;
}

static enum MHD_Result answer_post(const tk_listener *listener, struct MHD_Connection *connection, request *r)
{
    if (r->refusal == MHD_HTTP_CONTENT_TOO_LARGE)
        return refuse_size(listener, connection);
    if (r->refusal)
        return refuse(connection, r->refusal, "too many large pictures are arriving at once; try again");
    const char *fault = tk_upload_finish(&r->upload);
    if (fault)
        return refuse(connection, MHD_HTTP_BAD_REQUEST, fault);
    tk_error error;
    json_t *answer = tk_answer_picture(r->model, r->upload.data, r->upload.size, &error);
    if (!answer)
        return refuse(connection, MHD_HTTP_BAD_REQUEST, error.message);
    const char *prepared = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "prepared");
    if (prepared && strcmp(prepared, "1") == 0)
        json_object_set_new(answer, "prepared", tk_answer_prepared(r->model));
    return send_json(connection, MHD_HTTP_OK, answer);
}

/* The page holds nothing secret, and has to load before it can ask for the token. */
static enum MHD_Result answer_get(const tk_listener *listener, struct MHD_Connection *connection,
                                  const char *url)
{
    const tk_embedded *file = *url ? tk_embedded_find(tk_listen_page, url[1] ? url + 1 : "index.html") : NULL;
    if (file)
        return send_file(connection, file);
    if (strcmp(url, "/models") != 0)
        return refuse(connection, MHD_HTTP_NOT_FOUND, "there are GET /, GET /models and POST /classify");
    if (!is_allowed(listener, connection))
        return refuse_access(listener, connection);
    return send_json(connection, MHD_HTTP_OK, tk_answer_models(listener->models, listener->model_count));
}

/* Called for the headers, for each piece of the body, and once more at the end. */
static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *data, size_t *size,
                              void **state)
{
    (void)version;
    tk_listener *listener = context;
    request *r = *state;
    if (!r) {
        if (!(*state = r = calloc(1, sizeof *r)))
            return MHD_NO;
        if (strcmp(method, MHD_HTTP_METHOD_POST) == 0)
            return begin_post(listener, connection, url, r);
        if (strcmp(method, MHD_HTTP_METHOD_GET) == 0 || strcmp(method, MHD_HTTP_METHOD_HEAD) == 0)
            return MHD_YES;
        return refuse(connection, MHD_HTTP_NOT_IMPLEMENTED, "use GET or POST");
    }
    if (!*size)
        return r->model ? answer_post(listener, connection, r) : answer_get(listener, connection, url);
    const enum MHD_Result result = take_body(listener, r, data, *size);
    *size = 0;
    return result;
}

static void release(void *context, struct MHD_Connection *connection, void **state,
                    enum MHD_RequestTerminationCode reason)
{
    (void)connection, (void)reason;
    request *r = *state;
    if (!r)
        return;
    ((tk_listener *)context)->bytes_held -= r->upload.received;
    tk_upload_free(&r->upload);
    free(r);
    *state = NULL;
}

static bool serve(tk_pool *pool, tk_listener *listener, const struct addrinfo *address, tk_error *error)
{
    if (!listener->token && !tk_address_is_loopback(address->ai_addr) &&
        !(listener->token = tk_token_make(pool, error)))
        return false;
    const bool six = address->ai_family == AF_INET6;
    listener->daemon =
        MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD | (six ? MHD_USE_DUAL_STACK : 0), 0, NULL, NULL, handle,
                         listener, MHD_OPTION_SOCK_ADDR, address->ai_addr, MHD_OPTION_NOTIFY_COMPLETED,
                         release, listener, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
                         MHD_OPTION_PER_IP_CONNECTION_LIMIT, (unsigned)MOST_FROM_ONE_ADDRESS,
                         MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    if (!listener->daemon)
        return tk_fail(error, "%s", strerror(errno));
    char host[NI_MAXHOST] = "";
    getnameinfo(address->ai_addr, address->ai_addrlen, host, sizeof host, NULL, 0, NI_NUMERICHOST);
    listener->url = tk_pool_printf(pool, six ? "http://[%s]:%d/" : "http://%s:%d/", host,
                                   MHD_get_daemon_info(listener->daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
    return true;
}

bool tk_listener_start(tk_pool *pool, tk_listener *listener, const char *host, int port, tk_error *error)
{
    struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM}, *found;
    const int failure = getaddrinfo(host, tk_pool_printf(pool, "%d", port), &hints, &found);
    if (failure)
        return tk_fail(error, "cannot listen on \"%s\": %s", host, gai_strerror(failure));
    const bool serving = serve(pool, listener, found, error);
    freeaddrinfo(found);
    return serving || tk_fail_within(error, "cannot listen on %s, port %d", host, port);
}

void tk_listener_stop(tk_listener *listener)
{
    MHD_stop_daemon(listener->daemon);
}
