#include "tests/station/site.h"

#include "base/numbers.h"
#include "station/alerts/problems.h"
#include "station/core/json.h"

#include <sodium.h>
#include <time.h>

#define START INT64_C(1798750800000) /* 2026-12-31 21:00 UTC */
#define KM_PER_DEGREE_EAST 99.43
enum { MOST_NODES = 64, MOST_WAITING = 1024 };

struct site site;

static struct own {
    tk_pool pool;
    struct {
        int64_t ticket;
        tk_time at;
        site_reply reply;
        site_message message;
    } waiting[MOST_WAITING];
    int count;
    uint16_t sequences[MOST_NODES];
    int counters[MOST_NODES];
    tk_time seen[MOST_NODES];
} own;

static void take_request(void *context, const tk_virtual_request *request)
{
    (void)context;
    const tk_outgoing *m = request->message;
    site_reply reply = site.reply ? site.reply(request->channel, m) : (site_reply){200};
    site.requests += strcmp(m->kind, "probe") != 0;
    if (reply.status == SITE_HANGS)
        return;
    TK_CHECK(own.count < MOST_WAITING, "too many requests at once");
    site_message message = {.late = m->late, .has_picture = m->png, .at = site.clock.monotonic + TK_SECOND};
    snprintf(message.channel, sizeof message.channel, "%s", request->channel);
    snprintf(message.address, sizeof message.address, "%s", m->address);
    snprintf(message.kind, sizeof message.kind, "%s", m->kind);
    snprintf(message.text, sizeof message.text, "%s", m->text);
    snprintf(message.subject, sizeof message.subject, "%s", m->subject);
    own.waiting[own.count++] = (__typeof__(*own.waiting)){request->ticket, message.at, reply, message};
}

static bool take_downlink(void *context, const char *eui, const uint8_t *bytes, size_t size)
{
    (void)context, (void)eui;
    memcpy(site.downlink, bytes, size);
    return ++site.downlinks;
}

static bool take_heartbeat(void *context)
{
    (void)context;
    return ++site.heartbeats;
}

static void start(void)
{
    tk_error error;
    site.station = tk_virtual_open(
        &site.config, &(tk_virtual_world){NULL, &site.clock, take_request, take_downlink, take_heartbeat},
        &error);
    TK_CHECK(site.station, "%s", error.message);
}

void site_open_database(const char *settings, const char *database)
{
    site = (struct site){.clock = {START, TK_DAY}, .gateway = "ridge", .extra_json = ""};
    setenv("TZ", "UTC", 1);
    tzset();
    const char *text = tk_pool_printf(
        &own.pool,
        "[mqtt]\nserver = chirpstack\nurl = mqtt://127.0.0.1\n[heartbeat]\nurl = http://127.0.0.1\n"
        "[channel spare]\ntype = webhook\n[channel main]\ntype = webhook\n%s%s",
        settings, strstr(settings, "dusk") ? "" : "\n[alerts]\ndusk = no");
    tk_error error;
    TK_CHECK(tk_config_parse(&own.pool, text, "./", &site.config, &error), "%s", error.message);
    site.config.database = database;
    start();
}

void site_open(const char *settings)
{
    static int opened;
    site_open_database(settings, tk_test_scratch(tk_pool_printf(&own.pool, "station%d.db", opened++)));
    for (int node = 1; node <= 3; node++)
        site_sql(
            "INSERT INTO nodes (eui, name, latitude, longitude, added) VALUES ('%s', 'N%d', 26.6, %f, %lld)",
            site_eui(node), node, 93.4 + (node - 1) / KM_PER_DEGREE_EAST, (long long)START);
    site_add_contact("West", "villager", "main", 0, 1.6);
    site_add_contact("East", "villager", "main", 2.6, 1.3);
    site_add_contact("Ranger", "ranger", "spare", NAN, 0);
    site_add_contact("Workshop", "maintainer", "spare", NAN, 0);
    site_wait(TK_HOUR);
}

int site_close(void **state)
{
    (void)state;
    bool sound = !site.station || site_commit(tk_outbox_is_sound(site_begin()->db));
    tk_virtual_close(site.station);
    tk_pool_free(&own.pool);
    memset(&own, 0, sizeof own);
    site.station = NULL;
    return !sound;
}

static void pass(tk_time span)
{
    site.clock.monotonic += span;
    site.clock.wall += span;
}

void site_restart(tk_time down_for)
{
    tk_virtual_close(site.station);
    own.count = 0;
    pass(down_for);
    start();
}

static void answer_due(void)
{
    int due = 0;
    for (; due < own.count && own.waiting[due].at <= site.clock.monotonic; due++) {
        site_reply reply = own.waiting[due].reply;
        tk_virtual_answer(site.station, own.waiting[due].ticket, reply.status, reply.retry_after);
        if (reply.status == 200 && *own.waiting[due].message.address)
            *TK_APPEND(&own.pool, site.sent, site.sent_count) = own.waiting[due].message;
    }
    own.count -= due;
    memmove(own.waiting, own.waiting + due, (size_t)own.count * sizeof *own.waiting);
}

void site_wait(tk_time span)
{
    for (tk_time end = site.clock.monotonic + span;;) {
        answer_due();
        tk_time next = tk_virtual_run(site.station);
        tk_link_fault storage = tk_station_trouble(tk_virtual_core(site.station), TK_PART_STORAGE);
        TK_CHECK(!storage.since, "%s", storage.text);
        if (site.clock.monotonic == end)
            return;
        pass(TK_MIN(TK_MIN(next, end), own.count ? own.waiting[0].at : end) - site.clock.monotonic);
    }
}

tk_time site_true_time(void)
{
    return START + site.clock.monotonic - TK_DAY;
}

const char *site_eui(int node)
{
    return tk_pool_printf(&own.pool, "70B3D57ED0%06X", node);
}

void site_add_contact(const char *name, const char *role, const char *channel, double km_east,
                      double radius_km)
{
    tk_db *db = site_begin()->db;
    tk_db_run(db,
              "INSERT INTO contacts (name, role, channel, address, language, latitude, longitude,"
              " radius_km, ask_first) VALUES (?1, ?2, ?3, ?1, 'en', ?4, ?5, ?6, 0)",
              TK_TEXT(name), TK_TEXT(role), TK_TEXT(channel), TK_REAL(isnan(km_east) ? NAN : 26.591),
              TK_REAL(93.4 + km_east / KM_PER_DEGREE_EAST), TK_REAL(isnan(km_east) ? NAN : radius_km));
    tk_error error;
    TK_CHECK(tk_station_commit(tk_virtual_core(site.station), &error), "%s", error.message);
}

void site_publish(const char *topic, const char *payload)
{
    TK_CHECK(tk_virtual_receive(site.station, topic, payload, strlen(payload)), "%s",
             tk_station_trouble(tk_virtual_core(site.station), TK_PART_STORAGE).text);
    site_wait(3 * TK_SECOND);
}

const char *site_envelope(int node, const tk_uplink *uplink)
{
    uint8_t bytes[TK_UPLINK_MAX_BYTES];
    char data[2 * TK_UPLINK_MAX_BYTES];
    sodium_bin2base64(data, sizeof data, bytes, tk_uplink_encode(uplink, bytes),
                      sodium_base64_VARIANT_ORIGINAL);
    int counter = ++own.counters[node];
    return tk_pool_printf(
        &own.pool,
        "{\"deduplicationId\":\"%d-%lld\",\"time\":\"1980-01-06T00:00:00Z\",\"deviceInfo\":{"
        "\"applicationId\":\"a\",\"devEui\":\"%s\"%s},"
        "\"fCnt\":%d,\"fPort\":42,\"data\":\"%s\",\"rxInfo\":[{\"gatewayId\":\"%s\",\"nsTime\":\"%s\"}]}",
        counter, (long long)site.clock.monotonic, site_eui(node), site.extra_json, counter, data,
        site.gateway, tk_time_stamp(site_true_time() + site.server_ahead).text);
}

void site_uplink(int node, const tk_uplink *uplink)
{
    site_publish("application/a/device/d/event/up", site_envelope(node, uplink));
}

void site_alert(int node, tk_alert alert)
{
    alert.sequence = alert.sequence ? alert.sequence : ++own.sequences[node];
    own.seen[node] = site.clock.monotonic - alert.age_s * TK_SECOND;
    site_uplink(node, &(tk_uplink){alert.doubt ? TK_UPLINK_DOUBT : TK_UPLINK_ALERT, .alert = alert});
}

void site_status(int node, int faults, int elephants)
{
    site_uplink(node,
                &(tk_uplink){TK_UPLINK_STATUS, .status = {3700, .faults = faults, .elephants = elephants}});
}

void site_end(int node)
{
    uint32_t age_s = own.seen[node] ? (site.clock.monotonic - own.seen[node]) / TK_SECOND : TK_VISIT_QUIET_S;
    site_uplink(node, &(tk_uplink){TK_UPLINK_VISIT_END, .visit_end = {++own.sequences[node], 6, age_s}});
}

tk_station *site_begin(void)
{
    tk_station_begin(tk_virtual_core(site.station));
    return tk_virtual_core(site.station);
}

bool site_commit(bool result)
{
    tk_error error;
    TK_CHECK(tk_station_commit(tk_virtual_core(site.station), &error), "%s", error.message);
    site_wait(3 * TK_SECOND);
    return result;
}

int64_t site_sql(const char *format, ...)
{
    char sql[1000];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sql, sizeof sql, format, arguments);
    va_end(arguments);
    /* Statements are cached by their address, so this one must last. */
    tk_db *db = site_begin()->db;
    int64_t value = tk_db_integer(db, tk_pool_printf(&own.pool, "%s", sql));
    tk_error error;
    TK_CHECK(tk_station_commit(tk_virtual_core(site.station), &error), "%s: %s", sql, error.message);
    return value;
}

const char *site_told(const char *address)
{
    const char *kinds = "";
    for (const site_message *m = site.sent; m < site.sent + site.sent_count; m++)
        if (strcmp(m->address, address) == 0)
            kinds =
                tk_pool_printf(&own.pool, "%s%s%s%s", kinds, *kinds ? " " : "", m->kind, m->late ? "!" : "");
    return kinds;
}

const site_message *site_last(const char *address)
{
    int i = site.sent_count;
    while (i-- > 0 && strcmp(site.sent[i].address, address) != 0)
        continue;
    TK_CHECK(i >= 0, "%s has got nothing", address);
    return &site.sent[i];
}

const char *site_problems(void)
{
    tk_station *station = site_begin();
    const char *text = tk_json_text(&own.pool, tk_problems_list(station, station->db));
    tk_error error;
    TK_CHECK(tk_station_commit(station, &error), "%s", error.message);
    return text;
}
