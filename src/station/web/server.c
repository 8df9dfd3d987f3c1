#include "station/web/server.h"

#include "base/numbers.h"
#include "http/access.h"
#include "station/alerts/problems.h"
#include "station/ingest/intake.h"
#include "station/manage/roster.h"
#include "station/store/export.h"
#include "station/web/access.h"
#include "station/web/call.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_FORM_BYTES = 8192, MAX_BODIES_BYTES = 16 << 20, EXPORT_BLOCK_BYTES = 32768 };

extern const tk_embedded tk_dashboard[];

static void send_member(tk_request *r, int status, const char *name, const char *value)
{
    tk_request_answer_json(r, status, json_pack("{ss}", name, value));
}

static void answer_health(tk_request *r)
{
    tk_station *station = r->context;
    if (tk_station_trouble(station, TK_PART_STORAGE).since)
        send_member(r, MHD_HTTP_SERVICE_UNAVAILABLE, "status", "storage is failing");
    else if (tk_station_trouble(station, TK_PART_BROKER).since)
        send_member(r, MHD_HTTP_SERVICE_UNAVAILABLE, "status", "the MQTT broker is out of reach");
    else if (!tk_station_healthy(station))
        send_member(r, MHD_HTTP_SERVICE_UNAVAILABLE, "status",
                    "warnings may be held back; see the first page");
    else
        send_member(r, MHD_HTTP_OK, "status", "ok");
}

static void answer_webhook(tk_request *r)
{
    tk_station *station = r->context;
    tk_error fault;
    bool room = !tk_intake_full(station);
    bool sound = room && tk_intake_add(station, r->body, r->size, tk_request_argument(r, "event"), &fault);
    if (!tk_intake_flush(station) || !room)
        tk_request_refuse(r, MHD_HTTP_SERVICE_UNAVAILABLE, "the message could not be stored; send it again");
    else if (sound)
        send_member(r, MHD_HTTP_OK, "status", "stored");
    else
        tk_request_refuse(r, MHD_HTTP_BAD_REQUEST, fault.message);
}

static void answer_login(tk_request *r)
{
    json_t *form = json_loadb(r->body, r->size, 0, NULL);
    const char *password = json_string_value(json_object_get(form, "password"));
    char token[TK_TOKEN_SIZE];
    tk_error error;
    switch (tk_access_log_in(r->context, tk_client_address(r->connection), password ? password : "", token,
                             &error)) {
    case TK_LOGIN_DONE: send_member(r, MHD_HTTP_OK, "token", token); break;
    case TK_LOGIN_WRONG: tk_request_refuse(r, MHD_HTTP_UNAUTHORIZED, "wrong password"); break;
    case TK_LOGIN_TOO_OFTEN:
        tk_request_refuse(r, MHD_HTTP_TOO_MANY_REQUESTS, "too many tries; wait a minute");
        break;
    default: tk_request_refuse(r, MHD_HTTP_SERVICE_UNAVAILABLE, error.message);
    }
    json_decref(form);
}

static void answer_api(tk_request *r)
{
    char *text = NULL;
    size_t size;
    tk_api_call call = {r->context, r, .out = open_memstream(&text, &size)};
    if (!call.out)
        return;
    int status = tk_api_call_run(&call, r->method, r->path + strlen("/api/"));
    fclose(call.out);
    if (status < MHD_HTTP_BAD_REQUEST) {
        tk_request_answer(r, status, "application/json",
                          MHD_create_response_from_buffer(size, text, MHD_RESPMEM_MUST_FREE));
    } else {
        free(text);
        tk_request_refuse(r, status, call.error.message);
    }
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

static void answer_export(tk_request *r)
{
    const tk_station *station = r->context;
    tk_api_call call = {.request = r};
    download *d = calloc(1, sizeof *d);
    int64_t since;
    if (!d)
        return;
    if (!tk_api_call_number(&call, "since", 0, INT64_MAX, &since))
        tk_request_refuse(r, MHD_HTTP_BAD_REQUEST, call.error.message);
    else if (!tk_export_start(&d->export, r->path + strlen("/api/export/"), since))
        tk_request_refuse(r, MHD_HTTP_NOT_FOUND, "the tables are " TK_EXPORT_NAMES);
    /* Its own connection, since passing over years of events would hold up the pages. */
    else if (!(d->db = tk_db_open(station->config->database, TK_DB_EXISTING, &call.error)))
        tk_request_refuse(r, MHD_HTTP_SERVICE_UNAVAILABLE, call.error.message);
    if (d->db)
        tk_request_answer(r, MHD_HTTP_OK, "text/csv; charset=utf-8",
                          MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, EXPORT_BLOCK_BYTES,
                                                            read_download, d, free_download));
    else
        free(d);
}

static bool is_under(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/';
}

static int admit_call(tk_request *r, tk_error *error)
{
    const tk_station *station = r->context;
    int status = tk_request_check_site(r, error);
    if (status)
        return status;
    /* No form can send these types, and a script elsewhere would need a permission that is never given. */
    if (tk_request_is(r, "POST") && !tk_request_has_type(r, "application/json") &&
        !tk_request_has_type(r, "text/csv"))
        return tk_refusal(MHD_HTTP_UNSUPPORTED_MEDIA_TYPE, error,
                          "Content-Type must be application/json or text/csv");
    r->body_limit = is_under(r->path, "/api/import") ? TK_MAX_ROSTER_BYTES : MAX_FORM_BYTES;
    r->answer = answer_login;
    if (tk_request_is(r, "POST") && strcmp(r->path, "/api/login") == 0)
        return 0;
    r->answer = is_under(r->path, "/api/export") ? answer_export : answer_api;
    r->trusted = true;
    switch (tk_access_check(station->reader, tk_request_bearer_token(r))) {
    case TK_ACCESS_GRANTED: return 0;
    case TK_ACCESS_OPEN: return tk_request_check_local(r, error);
    default: return tk_refusal(MHD_HTTP_UNAUTHORIZED, error, "log in first");
    }
}

static int admit(tk_request *r, tk_error *error)
{
    const tk_station *station = r->context;
    if (is_under(r->path, "/api"))
        return admit_call(r, error);
    if (tk_request_is(r, "POST") && (strcmp(r->path, "/webhook") == 0 || is_under(r->path, "/webhook"))) {
        r->answer = answer_webhook;
        r->body_limit = TK_MAX_ENVELOPE_BYTES;
        r->trusted = true;
        return station->config->webhook_secret
                   ? tk_request_check_secret(r, station->config->webhook_secret, error)
                   : tk_refusal(MHD_HTTP_FORBIDDEN, error,
                                "the webhook is off until [web] has a webhook_secret");
    }
    r->answer = answer_health;
    return strcmp(r->path, "/healthz") == 0 || tk_request_admit_file(r, tk_dashboard)
               ? 0
               : tk_refusal(MHD_HTTP_NOT_FOUND, error, "there is no such page");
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
    const char *listen = config->listen, *colon = strrchr(listen, ':');
    if (!colon || !colon[1] || strtoul(colon + 1, NULL, 10) > UINT16_MAX)
        return tk_fail(error, "cannot listen on \"%s\": expected HOST:PORT, as in 127.0.0.1:8470", listen);
    int brackets = *listen == '[' && colon > listen + 1;
    const char *host =
        tk_pool_printf(&station->pool, "%.*s", (int)(colon - listen) - 2 * brackets, listen + brackets);
    const tk_http_service service = {admit,
                                     station,
                                     make_content_policy(&station->pool, config->tiles),
                                     MAX_BODIES_BYTES,
                                     .certificate = config->certificate,
                                     .key = config->key};
    if (!(server->http = tk_http_bind(host, colon + 1, &service, error)))
        return false;
    server->address = tk_http_url(server->http);
    if (!tk_http_on_loopback(server->http) && tk_access_check(station->reader, NULL) == TK_ACCESS_OPEN)
        tk_error_set(
            error, "will not listen on %s without a password; set one with `tusker-station password --db %s`",
            listen, config->database);
    else if (tk_http_serve(server->http, error))
        return true;
    tk_http_close(server->http);
    return false;
}

void tk_web_server_stop(tk_web_server *server)
{
    tk_http_close(server->http);
}
