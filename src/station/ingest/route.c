#include "station/ingest/route.h"

#include "common/message.h"
#include "station/core/json.h"

typedef struct {
    const char *channel, *address;
    json_t *body;
} route;

enum { APPLICATION, DEVICE, EUI, NAME };

static bool find_route(tk_pool *pool, const tk_config *config, tk_db_row *node, tk_route_kind kind,
                       const char *payload, route *r, tk_error *error)
{
    const char *application = tk_row_text(node, APPLICATION), *device = tk_row_text(node, DEVICE),
               *eui = tk_row_text(node, EUI);
    const tk_service *broker = &config->broker;
    if (!*application)
        return tk_fail(error, "the node has not been heard yet, so the way to it is unknown");
    if (!*device && tk_service_is(broker, "chirpstack")) {
        *r = (route){broker->name,
                     tk_pool_printf(pool, "application/%s/device/%s/command/down", application, eui),
                     json_pack("{ss sb si ss}", "devEui", eui, "confirmed", false, "fPort", TK_MESSAGE_PORT,
                               "data", payload)};
        return true;
    }
    if (*device && config->downlink.url)
        *r = (route){config->downlink.name, device};
    else if (*device && tk_service_is(broker, "tts"))
        *r = (route){broker->name, tk_pool_printf(pool, "v3/%s/devices/%s/down/%s",
                                                  broker->user ? broker->user : application, device,
                                                  kind == TK_ROUTE_SETTINGS ? "replace" : "push")};
    else
        return tk_fail(error, "to send settings, the configuration needs [mqtt]%s",
                       *device ? " or [downlink]" : "");
    r->body = json_pack("{s[{si ss ss}]}", "downlinks", "f_port", TK_MESSAGE_PORT, "frm_payload", payload,
                        "priority", "NORMAL");
    return true;
}

int64_t tk_route_downlink(tk_station *station, const char *eui, tk_route_kind kind, const uint8_t *bytes,
                          size_t size, tk_error *error)
{
    tk_db *db = station->db;
    tk_db_row *node = tk_db_first(db, "SELECT application, device, lower(eui), name FROM nodes WHERE eui = ?",
                                  TK_TEXT(eui));
    if (!node)
        return tk_fail(error, "there is no such node");
    tk_pool pool = {0};
    route r;
    int64_t message = 0;
    if (find_route(&pool, station->config, node, kind, tk_base64(&pool, bytes, size), &r, error)) {
        tk_time now = tk_now();
        tk_db_run(db,
                  "INSERT INTO outbox (channel, address, name, kind, urgency, text, eui, about, created,"
                  " late_at, expires) VALUES (?1, ?2, ?3, ?4, 0, ?5, ?6, ?7, ?7, ?8, ?9)",
                  TK_TEXT(r.channel), TK_TEXT(r.address), TK_TEXT(tk_row_text(node, NAME)),
                  TK_TEXT(kind == TK_ROUTE_SETTINGS ? "downlink" : "heard"),
                  TK_TEXT(tk_json_text(&pool, r.body)), TK_TEXT(eui), TK_INT(now), TK_INT(TK_END_OF_TIME),
                  TK_INT(now + (kind == TK_ROUTE_SETTINGS ? 7 * TK_DAY : TK_MINUTE)));
        message = tk_db_inserted_id(db);
        station->queued = true;
    }
    tk_pool_free(&pool);
    return message;
}
