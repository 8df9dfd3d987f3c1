/* A request is admitted by its headers, before any of its body is kept. */
#include "station/web/request.h"

#include "base/embedded.h"
#include "base/numbers.h"
#include "station/ingest/intake.h"
#include "station/manage/roster.h"
#include "station/store/export.h"
#include "station/web/access.h"
#include "station/web/call.h"
#include "station/web/gate.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FORM_BYTES = 8192, EXPORT_BLOCK_BYTES = 32768 };

extern const tk_embedded tk_dashboard[];

typedef struct request request;
struct request {
    const tk_web_server *server;
    struct MHD_Connection *connection;
    const char *method, *path;
    enum MHD_Result (*answer)(request *);
    char *body;
    size_t size, limit;
};

static enum MHD_Result respond(const request *r, int status, const char *type, struct MHD_Response *response)
{
    if (!response)
        return MHD_NO;
    const char *headers[][2] = {
        {"Content-Type", type},
        {"Content-Security-Policy", r->server->content_policy},
        {"X-Content-Type-Options", "nosniff"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Referrer-Policy", "strict-origin"},
        {"Cache-Control", MHD_get_response_header(response, "ETag") ? "no-cache" : "no-store"}};
    for (int i = 0; i < TK_COUNT(headers); i++)
        MHD_add_response_header(response, headers[i][0], headers[i][1]);
    if (status == MHD_HTTP_TOO_MANY_REQUESTS || status == MHD_HTTP_SERVICE_UNAVAILABLE)
        MHD_add_response_header(response, "Retry-After", "60");
    enum MHD_Result result = MHD_queue_response(r->connection, (unsigned)status, response);
    MHD_destroy_response(response);
    return result;
}

/* Takes over `text`. */
static enum MHD_Result respond_with_text(const request *r, int status, char *text)
{
    return text ? respond(r, status, "application/json",
                          MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_FREE))
                : MHD_NO;
}

static enum MHD_Result respond_with_member(const request *r, int status, const char *name, const char *value)
{
    json_t *object = json_pack("{ss}", name, value);
    object = object ? object : json_pack("{ss}", name, "the input is not valid"); /* cut inside a character */
    char *text = json_dumps(object, JSON_COMPACT);
    json_decref(object);
    return respond_with_text(r, status, text);
}

static enum MHD_Result refuse(const request *r, int status, const char *reason)
{
    return respond_with_member(r, status, "error", reason);
}

static enum MHD_Result answer_health(request *r)
{
    tk_station *station = r->server->station;
    if (tk_station_trouble(station, TK_PART_STORAGE).since)
        return respond_with_member(r, MHD_HTTP_SERVICE_UNAVAILABLE, "status", "storage is failing");
    if (tk_station_trouble(station, TK_PART_BROKER).since)
        return respond_with_member(r, MHD_HTTP_SERVICE_UNAVAILABLE, "status",
                                   "the MQTT broker is out of reach");
    return respond_with_member(r, MHD_HTTP_OK, "status", "ok");
}

static enum MHD_Result answer_webhook(request *r)
{
    tk_station *station = r->server->station;
    const char *event = MHD_lookup_connection_value(r->connection, MHD_GET_ARGUMENT_KIND, "event");
    tk_error fault;
    bool room = !tk_intake_full(station);
    bool sound = room && tk_intake_add(station, r->body, r->size, event, &fault);
    if (!tk_intake_flush(station) || !room)
        return refuse(r, MHD_HTTP_SERVICE_UNAVAILABLE, "the message could not be stored; send it again");
    return sound ? respond_with_member(r, MHD_HTTP_OK, "status", "stored")
                 : refuse(r, MHD_HTTP_BAD_REQUEST, fault.message);
}

static enum MHD_Result answer_login(request *r)
{
    json_t *form = json_loadb(r->body, r->size, 0, NULL);
    const char *password = json_string_value(json_object_get(form, "password"));
    const struct sockaddr *client =
        MHD_get_connection_info(r->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    char token[TK_TOKEN_SIZE];
    tk_error error;
    tk_login result = tk_access_log_in(r->server->station, client, password ? password : "", token, &error);
    json_decref(form);
    switch (result) {
    case TK_LOGIN_DONE: return respond_with_member(r, MHD_HTTP_OK, "token", token);
    case TK_LOGIN_WRONG: return refuse(r, MHD_HTTP_UNAUTHORIZED, "wrong password");
    case TK_LOGIN_TOO_OFTEN: return refuse(r, MHD_HTTP_TOO_MANY_REQUESTS, "too many tries; wait a minute");
    default: return refuse(r, MHD_HTTP_SERVICE_UNAVAILABLE, error.message);
    }
}

static enum MHD_Result answer_api(request *r)
{
    char *text = NULL;
    size_t size;
    tk_api_call call = {r->server->station,
                        r->connection,
                        tk_bearer_token(r->connection),
                        r->body,
                        r->size,
                        .out = open_memstream(&text, &size)};
    if (!call.out)
        return MHD_NO;
    int status = tk_api_call_run(&call, r->method, r->path + strlen("/api/"));
    fclose(call.out);
    if (status < MHD_HTTP_BAD_REQUEST)
        return respond_with_text(r, status, text);
    free(text);
    return refuse(r, status, call.error.message);
}

typedef struct {
    tk_export export;
    tk_db *db;
    char *piece;
    size_t size, sent;
} download;

static ssize_t read_download(void *context, uint64_t position, char *buffer, size_t room)
{
    (void)position;
    download *d = context;
    while (d->sent == d->size) {
        if (d->export.finished)
            return MHD_CONTENT_READER_END_OF_STREAM;
        free(d->piece);
        d->piece = NULL;
        d->sent = 0;
        tk_error error;
        FILE *stream = open_memstream(&d->piece, &d->size);
        bool written = stream && tk_export_write_piece(&d->export, d->db, stream, &error);
        if (!stream || fclose(stream) != 0 || !written)
            return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    size_t count = TK_MIN(room, d->size - d->sent);
    memcpy(buffer, d->piece + d->sent, count);
    d->sent += count;
    return (ssize_t)count;
}

static void free_download(void *context)
{
    download *d = context;
    tk_db_close(d->db);
    free(d->piece);
    free(d);
}

static enum MHD_Result answer_export(request *r)
{
    tk_api_call call = {.connection = r->connection};
    download d = {0};
    int64_t since;
    if (!tk_api_call_number(&call, "since", 0, INT64_MAX, &since))
        return refuse(r, MHD_HTTP_BAD_REQUEST, call.error.message);
    if (!tk_export_start(&d.export, r->path + strlen("/api/export/"), since))
        return refuse(r, MHD_HTTP_NOT_FOUND, "the tables are " TK_EXPORT_NAMES);
    /* Its own connection, since passing over years of events would hold up the pages. */
    if (!(d.db = tk_db_open(r->server->station->config->database, TK_DB_EXISTING, &call.error)))
        return refuse(r, MHD_HTTP_SERVICE_UNAVAILABLE, call.error.message);
    download *kept = malloc(sizeof d);
    if (!kept)
        abort();
    *kept = d;
    return respond(r, MHD_HTTP_OK, "text/csv; charset=utf-8",
                   MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, EXPORT_BLOCK_BYTES, read_download,
                                                     kept, free_download));
}

/* The dashboard's files hold no data, so anyone may have them. */
static enum MHD_Result answer_file(request *r)
{
    static const char *const types[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"},
                                           {".svg", "image/svg+xml"},
                                           {".js", "text/javascript; charset=utf-8"}};
    const tk_embedded *file =
        tk_embedded_find(tk_dashboard, r->path[0] && r->path[1] ? r->path + 1 : "index.html");
    if (!file || (strcmp(r->method, "GET") != 0 && strcmp(r->method, "HEAD") != 0))
        return refuse(r, MHD_HTTP_NOT_FOUND, "there is no such page");
    int type = 0;
    while (type < TK_COUNT(types) - 1 && strcmp(strrchr(file->name, '.'), types[type][0]) != 0)
        type++;
    unsigned char digest[crypto_generichash_BYTES_MIN];
    char hex[2 * sizeof digest + 1], tag[sizeof hex + 2];
    crypto_generichash(digest, sizeof digest, (const unsigned char *)file->data, file->size, NULL, 0);
    snprintf(tag, sizeof tag, "\"%s\"", sodium_bin2hex(hex, sizeof hex, digest, sizeof digest));
    const char *held = tk_header(r->connection, "If-None-Match");
    struct MHD_Response *response =
        MHD_create_response_from_buffer(file->size, (void *)file->data, MHD_RESPMEM_PERSISTENT);
    if (response)
        MHD_add_response_header(response, "ETag", tag);
    return respond(r, held && strcmp(held, tag) == 0 ? MHD_HTTP_NOT_MODIFIED : MHD_HTTP_OK, types[type][1],
                   response);
}

static bool is_under(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/';
}

/* Chooses who answers, and how long the body may be. Returns 0, or the status of a refusal. */
static int admit(request *r, tk_error *error)
{
    bool posted = strcmp(r->method, "POST") == 0;
    if (posted && (strcmp(r->path, "/webhook") == 0 || is_under(r->path, "/webhook"))) {
        r->answer = answer_webhook;
        r->limit = TK_MAX_ENVELOPE_BYTES;
        return tk_gate_webhook(r->server, r->connection, error);
    }
    if (!is_under(r->path, "/api")) {
        r->answer = strcmp(r->path, "/healthz") == 0 ? answer_health : answer_file;
        return 0;
    }
    bool login = posted && strcmp(r->path, "/api/login") == 0;
    r->answer = login ? answer_login : is_under(r->path, "/api/export") ? answer_export : answer_api;
    r->limit = is_under(r->path, "/api/import") ? TK_MAX_ROSTER_BYTES : MAX_FORM_BYTES;
    int status = tk_gate_own_site(r->connection, r->method, error);
    return status || login ? status : tk_gate_session(r->server, r->connection, error);
}

static enum MHD_Result begin(request *r)
{
    tk_error error;
    int status = admit(r, &error);
    const char *length = tk_header(r->connection, "Content-Length");
    if (!status && length && strtoull(length, NULL, 10) > r->limit) {
        status = MHD_HTTP_CONTENT_TOO_LARGE;
        tk_error_set(&error, "the body is over the limit of %zu bytes", r->limit);
    }
    if (status)
        return refuse(r, status, error.message);
    r->body = malloc(r->limit + 1);
    return r->body ? MHD_YES : MHD_NO;
}

enum MHD_Result tk_request_handle(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *data, size_t *size,
                                  void **state)
{
    (void)version;
    request *r = *state;
    if (!r) {
        if (!(*state = r = malloc(sizeof *r)))
            return MHD_NO;
        *r = (request){context, connection, method, path};
        return begin(r);
    }
    if (*size == 0)
        return r->answer(r);
    if (*size > r->limit - r->size) /* sent in chunks, so there is no polite way left */
        return MHD_NO;
    memcpy(r->body + r->size, data, *size);
    r->size += *size;
    *size = 0;
    return MHD_YES;
}

void tk_request_release(void *context, struct MHD_Connection *connection, void **state,
                        enum MHD_RequestTerminationCode cause)
{
    (void)context, (void)connection, (void)cause;
    request *r = *state;
    if (r)
        free(r->body);
    free(r);
}
