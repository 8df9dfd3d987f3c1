
#include "base/numbers.h"
#include "station/channels/http_client.h"
#include "station/core/fields.h"
#include "station/core/url.h"
#include "station/station.h"
#include "station/threads.h"

#include <stdlib.h>
#include <string.h>

enum { FULL_BATCH = 2000 };
#define LONGEST_PAUSE TK_MINUTE

typedef struct {
    tk_station *station;
    tk_sending sending;
    int batch;
} forwarder;

enum { ID, TIME, KIND, EUI, NAME, PAYLOAD, RSSI, SNR };

/* The line protocol cannot hold a backslash everywhere in a tag, so it becomes a slash. */
static void put_tag(FILE *out, const char *key, const char *value)
{
    fprintf(out, ",%s=", key);
    for (; *value; value++) {
        if (strchr(", =", *value))
            putc('\\', out);
        putc(*value == '\\' ? '/' : *value, out);
    }
}

/* The event's number in the nanoseconds keeps two in one millisecond apart; sending one again changes
 * nothing. */
static void put_line(FILE *out, tk_db_row *row)
{
    fprintf(out, "tusker_%s", tk_row_text(row, KIND));
    put_tag(out, "eui", tk_row_text(row, EUI));
    put_tag(out, "node", tk_row_text(row, NAME));
    fprintf(out, " event=%lldi", (long long)tk_row_int(row, ID));
    const void *payload = sqlite3_column_blob(row, PAYLOAD);
    tk_numbers numbers = tk_payload_numbers(payload, (size_t)sqlite3_column_bytes(row, PAYLOAD));
    for (const tk_number *n = numbers.at; n->name; n++)
        fprintf(out, ",%s=%.10g", n->name, n->value);
    if (!isnan(tk_row_real(row, RSSI)))
        fprintf(out, ",rssi=%g,snr=%g", tk_row_real(row, RSSI), tk_row_real(row, SNR));
    fprintf(out, " %lld%06lld\n", (long long)tk_row_int(row, TIME),
            (long long)(tk_row_int(row, ID) % 1000000));
}

/* Returns the last event that it looked at, or 0. */
static int64_t write_batch(forwarder *f, FILE *out)
{
    tk_db *db = f->station->reader;
    int64_t last = 0;
    tk_db_begin_read(db);
    tk_db_row *row =
        tk_db_query(db,
                    "SELECT id, time, kind, eui, iif(kind IN ('alert', 'status', 'receipt', 'link_test',"
                    " 'doubt', 'visit_end', 'condition'), name, NULL), payload, e.rssi, e.snr"
                    " FROM events e LEFT JOIN nodes USING (eui) WHERE id > ifnull((SELECT value FROM meta"
                    " WHERE name = 'forwarded'), 0) ORDER BY id LIMIT ?",
                    TK_INT(f->batch));
    for (; tk_db_next(db, row); last = tk_row_int(row, ID))
        if (*tk_row_text(row, NAME))
            put_line(out, row);
    return tk_db_end(db, NULL) ? last : 0;
}

static const char *write_path(tk_pool *pool, const tk_service *service)
{
    if (service->database)
        return tk_pool_printf(pool, "write?db=%s", tk_url_escape(pool, service->database));
    return tk_pool_printf(pool, "api/v2/write?org=%s&bucket=%s", tk_url_escape(pool, service->organisation),
                          tk_url_escape(pool, service->bucket));
}

/* A wrong login or name can be put right, so only lines that InfluxDB itself rejects are passed over. */
static tk_delivery post(forwarder *f, const char *lines)
{
    tk_http_request request = {write_path(&f->sending.pool, f->sending.service), "text/plain; charset=utf-8",
                               lines, "Token"};
    tk_delivery delivery = tk_http_send(&f->sending, &request);
    const tk_http_reply reply = f->sending.reply;
    if (reply.status == 413)
        f->batch = TK_MAX(f->batch / 4, 1);
    if ((reply.status == 400 || reply.status == 422) &&
        (strstr(reply.body, "partial write") || strstr(reply.body, "retention"))) {
        tk_log("InfluxDB dropped some points, such as those older than it keeps");
        delivery.result = TK_SENT;
    }
    return delivery;
}

/* Returns how long to wait before the next batch. */
static tk_time forward(forwarder *f, tk_time last_pause)
{
    char *lines = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&lines, &size);
    if (!out)
        return LONGEST_PAUSE;
    int64_t last = write_batch(f, out);
    fclose(out);
    tk_delivery delivery = last && size ? post(f, lines) : (tk_delivery){TK_SENT};
    free(lines);
    tk_pool_free(&f->sending.pool);
    if (!last)
        return TK_SECOND;
    tk_station_report(f->station, TK_PART_INFLUXDB, delivery.result == TK_SENT ? NULL : delivery.problem);
    tk_time longer = TK_CLAMP(2 * last_pause, TK_SECOND, LONGEST_PAUSE);
    if (delivery.result != TK_SENT)
        return TK_MAX(longer, delivery.retry_after);
    tk_db_begin_unsynced_write(f->station->db);
    tk_db_run(f->station->db, "REPLACE INTO meta VALUES ('forwarded', ?)", TK_INT(last));
    return tk_station_commit_quietly(f->station, NULL) ? 0 : longer;
}

void *tk_influx_thread(void *context)
{
    forwarder f = {context, .batch = FULL_BATCH};
    f.sending.service = &f.station->config->influxdb;
    for (tk_time pause = 0; tk_station_sleep(f.station, pause);)
        pause = forward(&f, pause);
    tk_sending_close(&f.sending);
    return NULL;
}
