/* Three nights of uplinks from nodes of commit 2dc39ef, played to today's station. That commit's simulator
 * wrote version1/uplinks.jsonl:
 *
 *     tusker simulate models/elephant.tflite --nights 3 --events 4 --faults coverage,power --seed 2
 *         --server chirpstack --start 2026-03-09T18:00:00+05:30 --inference-ms 100 --uplinks uplinks.jsonl */
#include "base/numbers.h"
#include "sim/site/services.h"
#include "tests/support/testing.h"

#include <jansson.h>

enum { VISITS = 10 }; /* as that run counted them */

typedef struct {
    tk_site site;
    tk_services services;
    tk_virtual_station *station;
    tk_clock clock;
} replay;

static void take_request(void *context, const tk_virtual_request *request)
{
    replay *r = context;
    assert_true(tk_services_request(&r->services, request, TK_MS(r->clock.wall)));
    tk_virtual_answer(r->station, request->ticket, 200, 0);
}

static bool take_downlink(void *context, const char *eui, const uint8_t *bytes, size_t size)
{
    (void)context, (void)bytes, (void)size;
    TK_CHECK(false, "a downlink went to %s, which would not understand it", eui);
}

static void run_until(replay *r, tk_time wall)
{
    while (r->clock.wall < wall) {
        tk_time step = TK_MIN(tk_virtual_run(r->station) - r->clock.monotonic, wall - r->clock.wall);
        r->clock = (tk_clock){r->clock.wall + step, r->clock.monotonic + step};
    }
}

/* Those who have just been warned of the node are all who are in its range, or nobody. */
static bool opens_visit(const replay *r, int first, int node)
{
    int warned = 0, in_range = 0;
    for (int i = first; i < r->services.arrival_count; i++)
        warned += r->services.arrivals[i].news == TK_NEWS_ELEPHANT && r->services.arrivals[i].subject == node;
    for (int i = 0; i < r->site.person_count; i++)
        in_range += r->site.people[i].in_range[node];
    TK_CHECK(warned == 0 || warned == in_range, "%d of %d were warned of node %d", warned, in_range, node);
    return warned;
}

static void every_visit_warns_at_once_and_is_cleared_only_after_the_node_is_heard_again(void **state)
{
    (void)state;
    replay r = {0};
    tk_error error;
    size_t size;
    char *lines = tk_file_read(&tk_test_pool, tk_test_source("tests/system/version1/uplinks.jsonl"), 1 << 20,
                               &size, &error);
    TK_CHECK(lines && tk_site_read(&tk_test_pool, tk_test_source("examples/demo"),
                                   tk_test_scratch("station.db"), TK_SERVER_CHIRPSTACK, 0, &r.site, &error),
             "%s", error.message);
    r.clock.wall = r.site.start_us / 1000;
    r.services = tk_services_make(&tk_test_pool, &r.site, 1);
    tk_virtual_world world = {&r, &r.clock, take_request, take_downlink};
    assert_non_null(r.station = tk_virtual_open(&r.site.config, &world, &error));

    int visits = 0, all_clears = 0, judged = 0;
    uint64_t *warned_us = TK_NEW(&tk_test_pool, uint64_t, r.site.node_count),
             *heard_us = TK_NEW(&tk_test_pool, uint64_t, r.site.node_count);
    for (const char *line; (line = strsep(&lines, "\n")) && *line;) {
        json_t *event = json_loads(line, 0, NULL);
        const char *stamp, *eui;
        tk_time time;
        assert_int_equal(json_unpack(event, "{ss s{ss}}", "time", &stamp, "deviceInfo", "devEui", &eui), 0);
        assert_true(tk_time_parse(stamp, &time));
        int node = tk_site_find_node(&r.site, eui);
        json_decref(event);
        run_until(&r, time);
        for (; judged < r.services.arrival_count; judged++) {
            const tk_phone_message *message = &r.services.arrivals[judged];
            all_clears += message->news == TK_NEWS_ALL_CLEAR;
            assert_true(message->news != TK_NEWS_ALL_CLEAR ||
                        heard_us[message->subject] > warned_us[message->subject]);
        }
        assert_true(tk_virtual_receive(r.station, NULL, line, strlen(line)));
        tk_virtual_run(r.station);
        heard_us[node] = TK_MS(time);
        if (opens_visit(&r, judged, node)) {
            warned_us[node] = TK_MS(time);
            visits++;
        }
    }
    assert_int_equal(visits, VISITS);
    assert_true(all_clears > 0);
    tk_virtual_close(r.station);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_visit_warns_at_once_and_is_cleared_only_after_the_node_is_heard_again)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
