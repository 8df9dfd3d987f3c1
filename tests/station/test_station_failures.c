/* Services, gateways, nodes and clocks that fail: warnings still go, and somebody is told. */
#include "tests/station/site.h"

#include "base/numbers.h"
#include "station/alerts/incidents.h"

static void add_villagers(int count)
{
    site_sql("WITH RECURSIVE k(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM k WHERE i + 1 < %d) INSERT INTO"
             " contacts (name, role, channel, address, language, latitude, longitude, radius_km,"
             " ask_first) SELECT i, 'villager', 'main', 'v' || i, 'en', 26.6 + 0.026 * (%d - i) / %d,"
             " 93.4, 3, 0 FROM k",
             count, count, count);
}

static int count_warned(void)
{
    int count = 0;
    for (int i = 0; i < site.sent_count; i++)
        count += *site.sent[i].address == 'v' && !site.sent[i].late;
    return count;
}

static void two_thousand_are_warned_in_half_a_minute_rangers_and_the_nearest_first(void **state)
{
    (void)state;
    site_open("");
    add_villagers(2000);
    site_add_contact("Warden", "ranger", "main", 2, 5);
    site_alert(1, NEW_VISIT);
    site_wait(22 * TK_SECOND);
    assert_int_equal(count_warned(), 2000);
    assert_true(site_last("Warden")->at == site.sent[0].at && site_last("v1999")->at == site.sent[0].at);
    assert_true(site_last("v0")->at > site_last("v1000")->at);
}

static site_reply main_reply;

static site_reply fail_main(const char *channel, const tk_outgoing *message)
{
    (void)message;
    return strcmp(channel, "main") == 0 ? main_reply : (site_reply){200};
}

static site_reply fail_nearest(const char *channel, const tk_outgoing *message)
{
    (void)channel;
    return *message->address == 'v' && strtol(message->address + 1, NULL, 10) >= 290 ? main_reply
                                                                                     : (site_reply){200};
}

static void no_address_holds_up_another(void **state)
{
    const site_reply replies[] = {{429, TK_HOUR}, {SITE_HANGS}, {500}, {400}};
    for (int i = 0; i < TK_COUNT(replies); i++) {
        site_open("");
        add_villagers(300);
        site.reply = fail_nearest;
        main_reply = replies[i];
        site_alert(1, NEW_VISIT);
        site_wait(15 * TK_SECOND);
        assert_int_equal(count_warned(), 290);
        site.reply = NULL;
        site_wait(TK_MINUTE);
        assert_int_equal(count_warned(), replies[i].status == 400 ? 290 : 300);
        site_close(state);
    }
}

static void an_address_that_hangs_goes_last_where_one_is_sent_at_a_time(void **state)
{
    (void)state;
    site_open("concurrency = 1");
    add_villagers(291);
    site.reply = fail_nearest;
    main_reply = (site_reply){SITE_HANGS};
    site_alert(1, NEW_VISIT);
    site_wait(310 * TK_SECOND);
    assert_int_equal(count_warned(), 290);
}

/* Five a second, after a burst of twenty. */
static site_reply throttle(const char *channel, const tk_outgoing *message)
{
    (void)channel, (void)message;
    static tk_time free_at;
    free_at = TK_MAX(free_at, site.clock.monotonic - 4 * TK_SECOND);
    if (free_at > site.clock.monotonic)
        return (site_reply){429, TK_SECOND};
    free_at += TK_SECOND / 5;
    return (site_reply){200};
}

static void a_throttling_service_is_kept_busy_but_not_hammered(void **state)
{
    (void)state;
    site_open("");
    add_villagers(400);
    site.reply = throttle;
    site_alert(1, NEW_VISIT);
    site_wait(100 * TK_SECOND);
    assert_int_equal(count_warned(), 400);
    assert_in_range(site.requests, 400, 800);
}

static void a_failing_channel_is_told_by_another_and_loses_nothing(void **state)
{
    const int statuses[] = {401, 404, 301, 503, 0, SITE_HANGS};
    for (int i = 0; i < TK_COUNT(statuses); i++) {
        site_open("");
        site.reply = fail_main;
        main_reply = (site_reply){statuses[i]};
        site_alert(1, NEW_VISIT);
        site_wait(2 * TK_MINUTE);
        assert_told("Workshop", "channel");
        assert_string_equal(site_last("Workshop")->subject, "main");
        site_restart(TK_SECOND);
        assert_false(site_is_healthy());
        assert_contains(site_problems(), "Messages by main have been failing");
        site.reply = NULL;
        site_wait(TK_MINUTE);
        assert_told("West", "warning");
        assert_told("Ranger", "warning channel");
        assert_true(site_is_healthy());
        site_close(state);
    }
}

static void an_idle_channel_is_probed(void **state)
{
    (void)state;
    site_open("");
    site.reply = fail_main;
    main_reply = (site_reply){503};
    site_wait(15 * TK_MINUTE);
    assert_told("Workshop", "channel");
    site.reply = NULL;
    site_wait(2 * TK_MINUTE);
    assert_true(site_is_healthy());
    assert_told("West", "");
}

static void a_warning_that_waits_goes_late_and_then_not_at_all(void **state)
{
    (void)state;
    site_open("");
    site.reply = fail_main;
    main_reply = (site_reply){503};
    site_alert(1, NEW_VISIT);
    site_wait(50 * TK_MINUTE);
    site_alert(3, NEW_VISIT);
    site_wait(15 * TK_MINUTE);
    site.reply = NULL;
    site_wait(TK_MINUTE);
    assert_told("West", "");
    assert_told("East", "warning!");
    assert_contains(site_problems(), "1 not delivered by main");
}

static void a_stuck_or_refused_message_goes_by_the_fallback_channel(void **state)
{
    for (int refused = 0; refused < 2; refused++) {
        site_open("");
        site_sql("UPDATE contacts SET fallback_channel = 'spare', fallback_address = name || '2'"
                 " WHERE role = 'villager'");
        site_alert(3, NEW_VISIT);
        site.reply = fail_main;
        main_reply = (site_reply){refused ? 400 : SITE_HANGS};
        site_alert(1, NEW_VISIT);
        site_wait(refused ? 0 : TK_MINUTE);
        assert_told("West2", "warning");
        assert_told("East2", "");
        site_wait(50 * TK_MINUTE);
        site_end(1);
        site.reply = NULL;
        site_wait(TK_MINUTE);
        assert_contains(site_told(refused ? "West2" : "West"), "clear");
        site_close(state);
    }
}

static void fail_by_receipt(const char *kind)
{
    int64_t message = site_sql("SELECT id FROM outbox WHERE address = 'West' AND kind = '%s'", kind);
    tk_outbox_receipt(site_begin(), message, false);
    site_commit(true);
    site_wait(TK_MINUTE);
}

static void a_late_receipt_does_not_bring_back_an_all_clear_that_is_no_longer_true(void **state)
{
    for (int returns = 0; returns < 2; returns++) {
        site_open("");
        site_sql("UPDATE contacts SET fallback_channel = 'spare', fallback_address = name || '2'");
        site_alert(1, NEW_VISIT);
        site_wait(50 * TK_MINUTE);
        site_end(1);
        if (returns)
            site_alert(2, NEW_VISIT);
        fail_by_receipt("clear");
        assert_told("West", returns ? "warning clear warning" : "warning clear");
        assert_told("West2", returns ? "" : "clear");
        site_close(state);
    }
}

static void nor_either_side_of_a_false_alarm_that_was_taken_back(void **state)
{
    (void)state;
    site_open("");
    site_sql("UPDATE contacts SET fallback_channel = 'spare', fallback_address = name || '2'");
    site_alert(1, NEW_VISIT);
    assert_true(site_do(tk_visit_mark_false, 1));
    fail_by_receipt("warning");
    assert_told("West2", "");
    assert_true(site_do(tk_visit_undo_false, 1));
    fail_by_receipt("false_alarm");
    assert_told("West", "warning false_alarm warning");
    assert_told("West2", "");
}

static site_reply fail_all(const char *channel, const tk_outgoing *message)
{
    (void)channel, (void)message;
    return (site_reply){0};
}

static void the_heartbeat_stops_when_nobody_can_be_told(void **state)
{
    (void)state;
    site_open("");
    assert_in_range(site.heartbeats, 12, 13);
    site.reply = fail_all;
    site_wait(25 * TK_MINUTE);
    int before = site.heartbeats;
    site_wait(TK_HOUR);
    assert_int_equal(site.heartbeats, before);
    site.reply = NULL;
    site_wait(5 * TK_MINUTE);
    assert_true(site.heartbeats > before);
}

static void a_sighting_that_no_service_takes_is_a_problem(void **state)
{
    (void)state;
    site_open("");
    site_sql("DELETE FROM contacts WHERE role = 'ranger'");
    site.reply = fail_main;
    main_reply = (site_reply){400};
    site_alert(1, NEW_VISIT);
    site_wait(3 * TK_MINUTE);
    assert_contains(site_told("Workshop"), "unreached");
    assert_false(site_is_healthy());
}

static void a_lost_broker_is_told_once(void **state)
{
    (void)state;
    site_open("");
    tk_virtual_link(site.station, false);
    site_wait(3 * TK_DAY);
    assert_told("Workshop", "link");
    assert_false(site_is_healthy());
    assert_in_range(site.heartbeats, 12, 13);
}

static void a_gateway_with_messages_of_its_own_is_missed_in_minutes(void **state)
{
    /* In JSON and in Protobuf; then only by its stats stopping. */
    const char *farewells[] = {"{\"gatewayId\":\"ridge\"}", "\x1a\x05ridge", NULL};
    for (int i = 0; i < TK_COUNT(farewells); i++) {
        site_open("");
        site_status(1, 0, 0);
        site_publish("in865/gateway/ridge/state/conn", "\x10\x01\x1a\x05ridge");
        site_publish("in865/gateway/other/state/conn", "{}");
        for (int beat = 0; beat < 10; beat++) {
            site_wait(5 * TK_MINUTE);
            site_publish("in865/gateway/ridge/event/stats", "\x28\x01");
        }
        assert_told("Workshop", "");
        if (farewells[i])
            site_publish("in865/gateway/ridge/state/conn", farewells[i]);
        site_wait(farewells[i] ? 9 * TK_MINUTE : 18 * TK_MINUTE);
        assert_told("Workshop", "gateway");
        assert_false(site_is_healthy());
        site_publish("in865/gateway/ridge/event/stats", "{}");
        assert_true(site_is_healthy());
        site_close(state);
    }
}

static void any_other_gateway_is_missed_by_its_nodes_within_twelve_hours(void **state)
{
    for (int covered = 0; covered < 2; covered++) {
        site_open("");
        for (int turn = 0; turn < 24 + 5; turn++) {
            site.gateway = turn < 24 ? "ridge" : "mast";
            if (turn < 24 || covered)
                site_status(1 + turn % 12, 0, 0);
            assert_true(turn >= 24 || site_is_healthy());
            site_wait(2 * TK_HOUR);
        }
        assert_told("Workshop", "gateway");
        assert_string_equal(site_last("Workshop")->subject, "ridge");
        site_close(state);
    }
}

static void a_neighbour_behind_a_dead_gateway_holds_the_all_clear(void **state)
{
    (void)state;
    site_open("");
    site_status(2, 0, 0);
    site_publish("in865/gateway/ridge/state/conn", "{}");
    site.gateway = "mast";
    site_alert(1, NEW_VISIT);
    site_wait(TK_HOUR);
    site_end(1);
    assert_told("West", "warning");
}

static void tell_condition(int node, int faults, int days_left)
{
    tk_condition condition = {faults, TK_CHEMISTRY_LI_SOCL2, 50, days_left, {.status_minutes = 360}};
    site_uplink(node, &(tk_uplink){TK_UPLINK_CONDITION, .condition = condition});
}

static void maintainers_hear_of_each_trouble_of_a_node_once(void **state)
{
    (void)state;
    site_open("");
    site_status(1, TK_FAULT_BATTERY, 0);
    assert_true(site_is_healthy());
    const int faults[] = {TK_FAULT_CAMERA, TK_FAULT_AIRTIME, TK_FAULT_PIR};
    for (int i = 0; i < TK_COUNT(faults); i++) {
        site_status(1, faults[i], 0);
        site_status(1, faults[i], 0);
        assert_false(site_is_healthy());
        site_status(1, 0, 0);
        assert_true(site_is_healthy());
    }
    site_uplink(1, &(tk_uplink){TK_UPLINK_STATUS, .status = {3700, .alerts_lost = 1}});
    assert_contains(site_problems(), "alerts lost");
    tell_condition(1, TK_FAULT_COVERED, 400);
    site_wait(12 * TK_HOUR - TK_MINUTE);
    site_restart(0);
    site_wait(TK_HOUR);
    assert_told("Workshop", "battery camera fault fault fault fault silent");
    assert_told("Ranger", "");
    site_sql("DELETE FROM nodes WHERE name = 'N1'");
    site_sql("DELETE FROM contacts WHERE role = 'maintainer'");
    site_wait(TK_SECOND);
    assert_true(site_is_healthy());
    site_status(2, TK_FAULT_CAMERA, 0);
    assert_told("Ranger", "camera");
}

static void a_stranger_that_is_listed_after_it_fell_silent_is_missed(void **state)
{
    (void)state;
    site_open("");
    site_status(9, 0, 0);
    site_sql("DELETE FROM nodes WHERE name IN ('N2', 'N3')");
    for (int day = 0; day < 6; day++) {
        site_status(1, 0, 0);
        site_wait(10 * TK_HOUR);
    }
    assert_null(strstr(site_told("Workshop"), "silent"));
    site_sql("UPDATE nodes SET listed = 1");
    site_wait(10 * TK_MINUTE);
    assert_contains(site_told("Workshop"), "silent");
    assert_false(site_is_healthy());
}

static void a_pack_is_changed_by_its_counted_charge(void **state)
{
    (void)state;
    site_open("");
    tell_condition(1, 0, 31);
    assert_told("Workshop", "");
    for (int turn = 0; turn < 6; turn++) {
        site_wait(6 * TK_HOUR);
        site_status(1, 0, 0);
    }
    assert_told("Workshop", "battery_due");
    assert_contains(site_last("Workshop")->text, "N1 within 29 days");
    tell_condition(1, 0, 900);
    assert_null(strstr(site_problems(), "battery"));
}

static const tk_time errors[] = {2 * TK_HOUR, -2 * TK_HOUR, 400 * TK_DAY, -56 * (365 * TK_DAY)};

static void no_wrong_clock_holds_back_a_live_warning(void **state)
{
    enum { SERVER, STEPPED, AT_START, WAYS };
    for (int i = 0; i < WAYS * TK_COUNT(errors); i++) {
        site_open("");
        site_status(1, 0, 0);
        *(i % WAYS == SERVER ? &site.server_ahead : &site.clock.wall) += errors[i / WAYS];
        if (i % WAYS == AT_START)
            site_restart(TK_MINUTE);
        site_wait(10 * TK_SECOND);
        site_alert(1, NEW_VISIT);
        assert_told("West", "warning");
        assert_contains(site_told("Workshop"), "clock");
        assert_false(site_is_healthy());
        if (i % WAYS != AT_START)
            assert_contains(site_last("West")->text, "at 22:00");
        site.server_ahead = 0;
        site.clock.wall = site_true_time();
        site_wait(50 * TK_MINUTE);
        site_end(1);
        assert_told("West", "warning clear");
        assert_null(strstr(site_problems(), "clock"));
        site_close(state);
    }
}

static void a_step_neither_drops_a_waiting_warning_nor_hurries_an_all_clear(void **state)
{
    for (int i = 0; i < TK_COUNT(errors); i++) {
        site_open("");
        site.reply = fail_main;
        main_reply = (site_reply){503};
        site_alert(1, FIRST_RELEASE(1));
        site.clock.wall += errors[i];
        site.reply = NULL;
        site_wait(10 * TK_SECOND);
        site_status(1, 0, 1);
        assert_told("West", "warning");
        assert_told("Workshop", "clock");
        site_close(state);
    }
}

static void a_clock_that_was_ahead_at_the_start_leaves_no_trace(void **state)
{
    for (int i = 0; i < 4; i++) {
        site_open("");
        site_status(2, 0, 0);
        site_sql("UPDATE nodes SET added = 9e12 WHERE name = 'N2'");
        site_alert(1, NEW_VISIT);
        site.clock.wall += i < 2 ? 2 * TK_HOUR : 3650 * TK_DAY;
        site_restart(TK_MINUTE);
        site_wait(17 * TK_MINUTE);
        site.clock.wall = site_true_time();
        if (i % 2)
            site_restart(TK_MINUTE);
        site_wait(2 * TK_HOUR);
        assert_told("Workshop", "");
        assert_in_range(site_sql("SELECT heard FROM nodes WHERE name = 'N2'"), site_true_time() - 3 * TK_HOUR,
                        site_true_time() - 2 * TK_HOUR);
        site_close(state);
    }
}

static void a_clock_that_was_ahead_at_the_start_is_no_outage(void **state)
{
    for (int hours_down = 0; hours_down < 2; hours_down++) {
        site_open("");
        tell_condition(1, 0, 400); /* a status every six hours */
        site_wait(8 * TK_HOUR);
        site.clock.wall += 2 * TK_HOUR;
        site_restart(hours_down * TK_HOUR + TK_MINUTE);
        site_wait(20 * TK_MINUTE);
        site_status(2, 0, 0);
        site_wait((4 - hours_down) * TK_HOUR - 25 * TK_MINUTE);
        assert_told("Workshop", hours_down ? "clock" : "clock silent");
        site_wait(20 * TK_MINUTE);
        assert_told("Workshop", "clock silent");
        site_close(state);
    }
}

static void what_the_broker_kept_has_its_true_age(void **state)
{
    (void)state;
    site_open("");
    site_status(1, 0, 0);
    const char *old = site_envelope(1, &(tk_uplink){TK_UPLINK_ALERT, .alert = {1, .sightings = 1}});
    site_restart(2 * TK_HOUR);
    site_publish("application/a/device/d/event/up", old);
    assert_told("Ranger", "warning!");
    assert_told("West", "");
    site_wait(TK_MINUTE);
    site_publish("application/a/device/d/event/join",
                 "{\"time\":\"1980-01-06T00:00:00Z\",\"deviceInfo\":{\"devEui\":\"70B3D57ED0000001\"}}");
    assert_true(site_is_healthy());
}

static void an_uplink_that_was_overtaken_has_its_true_age(void **state)
{
    (void)state;
    site_open("");
    const char *old = site_envelope(1, &(tk_uplink){TK_UPLINK_ALERT, .alert = {1, .sightings = 1}});
    site_wait(15 * TK_MINUTE);
    site_status(1, 0, 1);
    site_publish(NULL, old);
    assert_told("West", "warning!");
    assert_true(site_is_healthy());
}

static void only_time_that_has_really_passed_removes_data(void **state)
{
    (void)state;
    site_open("[station]\nkeep = 2d");
    site_alert(1, NEW_VISIT);
    site_wait(TK_HOUR);
    site_end(1);
    site.clock.wall += 400 * TK_DAY;
    site_restart(TK_MINUTE);
    site_wait(TK_DAY);
    site.clock.wall += 400 * TK_DAY;
    site_status(2, 0, 0);
    site_wait(2 * TK_HOUR);
    const char rows[] =
        "SELECT (SELECT count(*) FROM events) + (SELECT count(*) FROM visits) + (SELECT count(*)"
        " FROM incidents) + (SELECT count(*) FROM activity) + (SELECT count(*) FROM outbox"
        " WHERE address = 'West')";
    assert_int_equal(site_sql("%s", rows), 8);
    site_wait(TK_DAY + 2 * TK_HOUR);
    assert_int_equal(site_sql("%s", rows), 1);
}

static void a_database_of_the_first_release_opens_whole(void **state)
{
    (void)state;
    const char *path = tk_test_scratch("first.db");
    assert_int_equal(tk_test_shell(NULL, "gzip -dc '%s' > '%s'",
                                   tk_test_source("tests/station/fixtures/version-1.db.gz"), path),
                     0);
    site_open_database("", path);
    const struct {
        const char *rows;
        int count;
    } tables[] = {{"nodes WHERE listed", 4},
                  {"contacts", 3},
                  {"events", 8},
                  {"incidents", 2},
                  {"visits", 3},
                  {"outbox", 9},
                  {"visits WHERE outcome = 'false'", 1},
                  {"outbox WHERE state = 'pending'", 2}};
    for (int i = 0; i < TK_COUNT(tables); i++)
        TK_CHECK(site_sql("SELECT count(*) FROM %s", tables[i].rows) == tables[i].count, "%s",
                 tables[i].rows);
    /* It goes on from where it was stopped: the waiting warnings leave, and the open incident can be cleared.
     */
    tk_time stopped = site_sql("SELECT max(heard) FROM nodes");
    site.server_ahead = stopped - site.clock.wall;
    site.clock.wall = stopped;
    site_restart(5 * TK_SECOND);
    site_wait(35 * TK_MINUTE);
    site_status(1, 0, 1);
    site_status(2, 0, 1);
    site_wait(31 * TK_MINUTE);
    assert_told("West", "warning update clear");
    site_alert(9, (tk_alert){99, .sightings = 1});
    assert_told("West", "warning update clear warning");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SITE_TEST(two_thousand_are_warned_in_half_a_minute_rangers_and_the_nearest_first),
        SITE_TEST(no_address_holds_up_another),
        SITE_TEST(an_address_that_hangs_goes_last_where_one_is_sent_at_a_time),
        SITE_TEST(a_throttling_service_is_kept_busy_but_not_hammered),
        SITE_TEST(a_failing_channel_is_told_by_another_and_loses_nothing),
        SITE_TEST(an_idle_channel_is_probed),
        SITE_TEST(a_warning_that_waits_goes_late_and_then_not_at_all),
        SITE_TEST(a_stuck_or_refused_message_goes_by_the_fallback_channel),
        SITE_TEST(a_late_receipt_does_not_bring_back_an_all_clear_that_is_no_longer_true),
        SITE_TEST(nor_either_side_of_a_false_alarm_that_was_taken_back),
        SITE_TEST(the_heartbeat_stops_when_nobody_can_be_told),
        SITE_TEST(a_sighting_that_no_service_takes_is_a_problem),
        SITE_TEST(a_lost_broker_is_told_once),
        SITE_TEST(a_gateway_with_messages_of_its_own_is_missed_in_minutes),
        SITE_TEST(any_other_gateway_is_missed_by_its_nodes_within_twelve_hours),
        SITE_TEST(a_neighbour_behind_a_dead_gateway_holds_the_all_clear),
        SITE_TEST(maintainers_hear_of_each_trouble_of_a_node_once),
        SITE_TEST(a_stranger_that_is_listed_after_it_fell_silent_is_missed),
        SITE_TEST(a_pack_is_changed_by_its_counted_charge),
        SITE_TEST(no_wrong_clock_holds_back_a_live_warning),
        SITE_TEST(a_step_neither_drops_a_waiting_warning_nor_hurries_an_all_clear),
        SITE_TEST(a_clock_that_was_ahead_at_the_start_leaves_no_trace),
        SITE_TEST(a_clock_that_was_ahead_at_the_start_is_no_outage),
        SITE_TEST(what_the_broker_kept_has_its_true_age),
        SITE_TEST(an_uplink_that_was_overtaken_has_its_true_age),
        SITE_TEST(only_time_that_has_really_passed_removes_data),
        SITE_TEST(a_database_of_the_first_release_opens_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
