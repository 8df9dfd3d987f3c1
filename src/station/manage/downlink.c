#include "station/manage/downlink.h"

#include "base/numbers.h"
#include "common/message.h"
#include "station/core/json.h"

#include <sodium.h>

static bool read_settings(const json_t *settings, tk_downlink *downlink, tk_error *error)
{
    static const struct {
        const char *name;
        int bit, least, most;
    } rules[] = {{"threshold_permille", TK_SET_THRESHOLD, 0, 1000},
                 {"frames", TK_SET_FRAMES, 1, TK_MAX_FRAMES},
                 {"holdoff_s", TK_SET_HOLDOFF, TK_MIN_HOLDOFF_S, TK_MAX_HOLDOFF_S},
                 {"status_minutes", TK_SET_STATUS_INTERVAL, TK_MIN_STATUS_MINUTES, TK_MAX_STATUS_MINUTES}};
    json_int_t values[TK_COUNT(rules)] = {0};
    size_t known = 0;
    for (int i = 0; i < TK_COUNT(rules); i++) {
        const json_t *value = json_object_get(settings, rules[i].name);
        if (!value)
            continue;
        values[i] = json_integer_value(value);
        if (!json_is_integer(value) || values[i] < rules[i].least || values[i] > rules[i].most)
            return tk_fail(error, "%s must be a whole number from %d to %d", rules[i].name, rules[i].least,
                           rules[i].most);
        downlink->changes |= rules[i].bit;
        known++;
    }
    downlink->settings = (tk_settings){values[0], values[1], values[2], values[3]};
    return known == json_object_size(settings) ||
           tk_fail(error, "the settings are threshold_permille, frames, holdoff_s and status_minutes");
}

typedef struct {
    const char *channel, *address;
    json_t *body;
} route;

static bool find_route(tk_pool *pool, const tk_config *config, tk_db_row *node, const char *payload, route *r,
                       tk_error *error)
{
    const char *application = tk_row_text(node, 0), *device = tk_row_text(node, 1),
               *eui = tk_row_text(node, 2);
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
        *r = (route){broker->name, tk_pool_printf(pool, "v3/%s/devices/%s/down/push",
                                                  broker->user ? broker->user : application, device)};
    else
        return tk_fail(error, "to send settings, the configuration needs [mqtt]%s",
                       *device ? " or [downlink]" : "");
    r->body = json_pack("{s[{si ss ss}]}", "downlinks", "f_port", TK_MESSAGE_PORT, "frm_payload", payload,
                        "priority", "NORMAL");
    return true;
}

bool tk_downlink_queue(tk_station *station, const char *eui, const json_t *settings, tk_error *error)
{
    tk_db *db = station->db;
    tk_db_row *node = tk_db_first(db, "SELECT application, device, lower(eui), name FROM nodes WHERE eui = ?",
                                  TK_TEXT(eui));
    int64_t number = tk_db_integer(db, "SELECT max(number) FROM downlinks WHERE eui = ?", TK_TEXT(eui)) + 1;
    tk_downlink downlink = {(uint8_t)number};
    if (!node)
        return tk_fail(error, "there is no such node");
    if (!read_settings(settings, &downlink, error))
        return false;
    uint8_t bytes[TK_MESSAGE_MAX_BYTES];
    char payload[2 * TK_MESSAGE_MAX_BYTES];
    sodium_bin2base64(payload, sizeof payload, bytes, tk_downlink_encode(&downlink, bytes),
                      sodium_base64_VARIANT_ORIGINAL);
    tk_pool pool = {0};
    route r;
    bool found = find_route(&pool, station->config, node, payload, &r, error);
    if (found) {
        tk_time now = tk_now();
        tk_db_run(db,
                  "INSERT INTO outbox (channel, address, name, kind, urgency, text, eui, about, created, "
                  "late_at, expires)"
                  " VALUES (?, ?, ?, 'downlink', 0, ?, ?, ?6, ?6, ?7, ?8)",
                  TK_TEXT(r.channel), TK_TEXT(r.address), TK_TEXT(tk_row_text(node, 3)),
                  TK_TEXT(tk_json_text(&pool, r.body)), TK_TEXT(eui), TK_INT(now), TK_INT(INT64_MAX),
                  TK_INT(now + 7 * TK_DAY));
        tk_db_run(db, "INSERT INTO downlinks (eui, number, message, created, changes) VALUES (?, ?, ?, ?, ?)",
                  TK_TEXT(eui), TK_INT(number), TK_INT(tk_db_inserted_id(db)), TK_INT(now),
                  TK_TEXT(tk_json_text(&pool, json_deep_copy(settings))));
        station->queued = true;
    }
    tk_pool_free(&pool);
    return found;
}
