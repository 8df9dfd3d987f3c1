#include "station/web/server.h"

#include "http/access.h"
#include "station/alerts/problems.h"
#include "station/inbox/incoming.h"
#include "station/ingest/intake.h"
#include "station/web/api.h"
#include "station/web/sessions.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_BODIES_BYTES = 16 << 20 };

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

static bool is_under(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/';
}

static int admit(tk_request *r, tk_error *error)
{
    const tk_station *station = r->context;
    if (is_under(r->path, "/api"))
        return tk_api_admit(r, error);
    if (is_under(r->path, "/incoming"))
        return tk_incoming_admit(r, r->path + strlen("/incoming/"), error);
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

/* Pages may load nothing from elsewhere, but for the map's tiles. The monthly report has its style inline. */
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
    return tk_pool_printf(
        pool,
        "default-src 'self'; img-src 'self' data: blob:%s; style-src 'self' 'unsafe-inline';"
        " base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
        origin);
}

tk_http_server *tk_web_server_start(tk_station *station, tk_error *error)
{
    const tk_config *config = station->config;
    const char *listen = config->listen, *colon = strrchr(listen, ':');
    if (!colon || !colon[1] || strtoul(colon + 1, NULL, 10) > UINT16_MAX) {
        tk_error_set(error, "cannot listen on \"%s\": expected HOST:PORT, as in 127.0.0.1:8470", listen);
        return NULL;
    }
    int brackets = *listen == '[' && colon > listen + 1;
    const char *host =
        tk_pool_printf(&station->pool, "%.*s", (int)(colon - listen) - 2 * brackets, listen + brackets);
    const tk_http_service service = {admit,
                                     station,
                                     make_content_policy(&station->pool, config->tiles),
                                     MAX_BODIES_BYTES,
                                     .certificate = config->certificate,
                                     .key = config->key};
    tk_http_server *server = tk_http_bind(host, colon + 1, &service, error);
    if (!server)
        return NULL;
    if (!tk_http_on_loopback(server) && !tk_accounts_exist(station->reader))
        tk_error_set(
            error, "will not listen on %s without a password; set one with `tusker-station password --db %s`",
            listen, config->database);
    else if (tk_http_serve(server, error))
        return server;
    tk_http_close(server);
    return NULL;
}
