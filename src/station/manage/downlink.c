#include "station/manage/downlink.h"

#include "base/numbers.h"
#include "common/message.h"
#include "station/core/json.h"
#include "station/ingest/route.h"

static bool read_settings(const json_t *settings, tk_downlink *downlink, tk_error *error)
{
    static const struct {
        const char *name;
        int bit, least, most, step;
    } rules[] = {{"threshold_permille", TK_SET_THRESHOLD, 0, TK_MAX_THRESHOLD, 1},
                 {"frames", TK_SET_FRAMES, 1, TK_MAX_FRAMES, 1},
                 {"holdoff_s", TK_SET_HOLDOFF, TK_MIN_HOLDOFF_S, TK_MAX_HOLDOFF_S, 1},
                 {"status_minutes", TK_SET_STATUS_INTERVAL, TK_MIN_STATUS_MINUTES, TK_MAX_STATUS_MINUTES, 1},
                 {"fair_use", TK_SET_FAIR_USE, 0, 1, 1},
                 {"picture_bytes", TK_SET_PICTURE, 0, TK_PICTURE_MAX_BYTES, TK_PICTURE_PACKET_BYTES},
                 {"timer_minutes", TK_SET_TIMER, 0, TK_MAX_TIMER_MINUTES, 2}};
    json_int_t values[TK_COUNT(rules)] = {0};
    size_t known = 0;
    for (int i = 0; i < TK_COUNT(rules); i++) {
        const json_t *value = json_object_get(settings, rules[i].name);
        if (!value)
            continue;
        bool is_switch = rules[i].most == 1 && json_is_boolean(value);
        values[i] = is_switch ? json_is_true(value) : json_integer_value(value);
        if (!(is_switch || json_is_integer(value)) || values[i] < rules[i].least || values[i] > rules[i].most)
            return tk_fail(error, "%s must be a whole number from %d to %d%s", rules[i].name, rules[i].least,
                           rules[i].most,
                           rules[i].bit == TK_SET_THRESHOLD ? "; above that a node could never alert" : "");
        if (values[i] % rules[i].step)
            return tk_fail(error, "%s must be a multiple of %d", rules[i].name, rules[i].step);
        downlink->changes |= rules[i].bit;
        known++;
    }
    downlink->settings =
        (tk_settings){values[0], values[1], values[2], values[3], values[4], values[5], values[6]};
    return known == json_object_size(settings) ||
           tk_fail(error, "the settings are threshold_permille, frames, holdoff_s, status_minutes, fair_use, "
                          "picture_bytes and timer_minutes");
}

/* The new downlink takes the place of one that is still on its way, so it carries that one's changes too. */
static json_t *merge_unanswered(tk_db *db, const char *eui, const json_t *settings)
{
    tk_db_row *last = tk_db_first(db,
                                  "SELECT changes, answered IS NULL AND state IN ('pending', 'sent'),"
                                  " message FROM downlinks d LEFT JOIN outbox ON id = message"
                                  " WHERE d.eui = ? ORDER BY number DESC",
                                  TK_TEXT(eui));
    json_t *merged = last && tk_row_int(last, 1) ? json_loads(tk_row_text(last, 0), 0, NULL) : NULL;
    tk_error ignored;
    if (!merged || !read_settings(merged, &(tk_downlink){0}, &ignored)) {
        json_decref(merged);
        return json_deep_copy(settings);
    }
    tk_db_run(db,
              "UPDATE outbox SET state = 'cancelled', problem = 'part of the next change', finished = ?"
              " WHERE id = ?",
              TK_INT(tk_now()), TK_INT(tk_row_int(last, 2)));
    json_object_update(merged, (json_t *)settings);
    return merged;
}

bool tk_downlink_queue(tk_station *station, const char *eui, const json_t *settings, tk_error *error)
{
    tk_db *db = station->db;
    int64_t number = tk_db_integer(db, "SELECT max(number) FROM downlinks WHERE eui = ?", TK_TEXT(eui)) + 1;
    tk_downlink downlink = {(uint8_t)number};
    if (!read_settings(settings, &downlink, error))
        return false;
    if (downlink.changes & TK_SET_OPTIONS &&
        tk_db_integer(db, "SELECT NOT reports_end FROM nodes WHERE eui = ?", TK_TEXT(eui)))
        return tk_fail(
            error,
            "this node's firmware does not know fair_use, picture_bytes or timer_minutes; update it first");
    json_t *merged = merge_unanswered(db, eui, settings);
    uint8_t bytes[TK_MESSAGE_MAX_BYTES];
    int64_t message = read_settings(merged, &downlink, error)
                          ? tk_route_downlink(station, eui, TK_ROUTE_SETTINGS, bytes,
                                              tk_downlink_encode(&downlink, bytes), error)
                          : 0;
    tk_pool pool = {0};
    const char *changes = tk_json_text(&pool, merged);
    if (message)
        tk_db_run(db, "INSERT INTO downlinks (eui, number, message, created, changes) VALUES (?, ?, ?, ?, ?)",
                  TK_TEXT(eui), TK_INT(number), TK_INT(message), TK_INT(tk_now()), TK_TEXT(changes));
    tk_pool_free(&pool);
    return message;
}
