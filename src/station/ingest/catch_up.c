
#include "base/numbers.h"
#include "station/alerts/timekeeping.h"
#include "station/channels/http_client.h"
#include "station/core/url.h"
#include "station/ingest/intake.h"
#include "station/threads.h"

#include <string.h>

#define OVERLAP (5 * TK_MINUTE)
#define AGAIN_AFTER \
    (20 * TK_SECOND) /* the integration stores in batches, so the newest are not there at once */
enum { PAGE = 200, PAGE_BYTES = 4 << 20, READINGS = 2 };

/* Each line is {"result": MESSAGE}. Returns how many there were, and moves *after to the last. */
static int take_lines(tk_station *station, tk_pool *pool, char *body, tk_time *after)
{
    int count = 0;
    for (char *rest, *line = strtok_r(body, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        json_t *wrapper = json_loads(line, JSON_ALLOW_NUL, NULL),
               *message = json_object_get(wrapper, "result");
        if (json_is_object(message)) {
            const char *text = tk_json_text(pool, json_incref(message));
            tk_envelope envelope;
            tk_envelope_parse(text, strlen(text), NULL, &envelope);
            if (envelope.kind == TK_ENVELOPE_UPLINK)
                tk_intake_recover(station, &envelope);
            *after = TK_MAX(*after, envelope.received);
            count++;
        }
        json_decref(wrapper);
    }
    return count;
}

/* False if it is worth trying again. */
static bool read_back(tk_station *station, tk_sending *s, tk_time after)
{
    for (bool more = true; more && !station->stopping;) {
        const char *path = tk_pool_printf(
            &s->pool,
            "api/v3/as/applications/%s/packages/storage/uplink_message?order=received_at&limit=%d&after=%s",
            tk_url_escape(&s->pool, s->service->application), PAGE,
            tk_url_escape(&s->pool, tk_time_stamp(after).text));
        tk_delivery delivery = tk_http_send(s, &(tk_http_request){path, .token_scheme = "Bearer",
                                                                  .headers = {"Accept: text/event-stream"},
                                                                  .reply_limit = PAGE_BYTES});
        const tk_http_reply reply = s->reply;
        tk_time before = after;
        more = delivery.result == TK_SENT && take_lines(station, &s->pool, reply.body, &after) == PAGE &&
               after >= before + TK_SECOND;
        tk_pool_free(&s->pool);
        if (delivery.result != TK_SENT)
            tk_log("uplinks that came while the station was away cannot be read back; is the Storage "
                   "Integration on? %s",
                   delivery.problem);
        if (delivery.result != TK_SENT)
            return reply.status / 100 == 4 && !delivery.throttle;
        if (!tk_intake_flush(station))
            return false;
    }
    return true;
}

/* By the server's clock; 0 for a new station, which has missed nothing. */
static tk_time missed_from(tk_station *station)
{
    tk_db_begin_read(station->db);
    tk_time listened = tk_timekeeping_listened(station->db), skew = station->clock.skew;
    if (!listened)
        listened = tk_db_integer(station->db, "SELECT max(heard) FROM nodes");
    tk_db_end(station->db, NULL);
    return listened ? TK_MAX(listened, tk_now() - TK_DAY) - TK_MAX(skew, 0) - OVERLAP : 0;
}

void *tk_catch_up_thread(void *context)
{
    tk_station *station = context;
    tk_sending sending = {&station->config->network};
    tk_time seen = INT64_MIN, from = 0, next = 0;
    for (int left = 0; tk_station_sleep(station, TK_SECOND / 4);) {
        if (tk_station_deaf_since(station))
            continue;
        if (seen != station->doubted_at) {
            seen = station->doubted_at;
            from = left ? from : missed_from(station);
            left = from ? READINGS : 0;
            next = INT64_MIN;
        }
        if (left && next <= tk_monotonic()) {
            left -= read_back(station, &sending, from);
            next = tk_monotonic() + AGAIN_AFTER;
        }
    }
    tk_sending_close(&sending);
    return NULL;
}
