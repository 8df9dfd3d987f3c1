/* Who is warned of what, and who is reassured. */
#include "tests/station/site.h"

#include "base/numbers.h"
#include "base/random.h"
#include "station/alerts/incidents.h"
#include "station/manage/downlink.h"

#define GOES_ON(total) ((tk_alert){.sightings = (total), .reports_end = true})
#define DOUBT(why) ((tk_alert){.sightings = 1, .reports_end = true, .doubt = (why)})
#define QUIET (30 * TK_MINUTE)

static void a_visit_is_one_warning_and_its_end_one_all_clear(void **state)
{
    (void)state;
    site_open("");
    site_alert(1, NEW_VISIT);
    assert_string_equal(site_last("West")->text,
                        "ELEPHANT seen at N1 (1.0 km north of you) at 22:00. Keep away and stay indoors.");
    site_wait(10 * TK_MINUTE);
    site_alert(1, GOES_ON(2));
    site_wait(QUIET);
    site_status(2, 0, 0);
    site_status(3, 0, 0);
    assert_told("West", "warning");
    site_end(1);
    assert_told("West", "warning clear");
    assert_told("Ranger", "warning clear");
    assert_told("East", "");
    assert_told("Workshop", "");
    assert_contains(site_last("West")->text, "No sighting since 22:10 at N1");
    assert_true(site_sql("SELECT outcome = 'cleared' FROM incidents") &&
                !site_sql("SELECT count(*) FROM warned"));
    assert_true(site_is_healthy());
}

static void a_neighbour_that_has_not_been_heard_since_delays_the_all_clear(void **state)
{
    for (int heard = 0; heard < 2; heard++) {
        site_open("");
        site_alert(1, NEW_VISIT);
        site_wait(QUIET);
        site_end(1);
        site_wait(19 * TK_MINUTE);
        assert_told("West", "warning");
        if (heard)
            site_status(2, 0, 0);
        else
            site_wait(TK_MINUTE);
        assert_told("West", "warning clear");
        site_close(state);
    }
}

static void the_quiet_time_counts_from_a_sighting_that_only_the_visits_end_tells_of(void **state)
{
    (void)state;
    site_open("[alerts]\nquiet = 2h");
    site_alert(1, NEW_VISIT);
    site_wait(4 * TK_HOUR); /* the follow-ups are lost */
    site_uplink(1, &(tk_uplink){TK_UPLINK_VISIT_END, .visit_end = {20, 3, TK_VISIT_QUIET_S}});
    site_status(2, 0, 0);
    site_wait(85 * TK_MINUTE);
    assert_told("West", "warning");
    site_wait(10 * TK_MINUTE);
    assert_told("West", "warning clear");
}

static void an_elephant_that_returns_is_news(void **state)
{
    for (int reports_end = 0; reports_end < 2; reports_end++) {
        site_open("");
        site_alert(1, (tk_alert){.sightings = 1, .reports_end = reports_end});
        for (int i = 0; i < 3; i++) {
            site_alert(3, (tk_alert){.sightings = 1 + i, .reports_end = reports_end});
            site_wait(5 * TK_MINUTE);
        }
        site_alert(1, (tk_alert){.sightings = 1, .reports_end = reports_end});
        assert_told("West", "warning warning");
        assert_told("East", "warning");
        assert_int_equal(site_sql("SELECT count(*) FROM incidents"), 1);
        site_close(state);
    }
}

static void a_visit_whose_first_alert_was_lost_still_warns(void **state)
{
    (void)state;
    site_open("");
    site_alert(1, NEW_VISIT);
    site_wait(20 * TK_MINUTE);
    site_alert(1, (tk_alert){4, .sightings = 3, .reports_end = true});
    assert_told("West", "warning warning");
}

static void a_wiped_node_that_uses_a_key_again_still_warns(void **state)
{
    (void)state;
    site_open("");
    for (int visit = 0; visit < 2; visit++) {
        site_alert(1, (tk_alert){1, .sightings = 1, .reports_end = true});
        site_wait(3 * TK_HOUR);
    }
    assert_told("West", "warning warning");
}

static void silence_is_no_evidence(void **state)
{
    (void)state;
    site_open("");
    site_alert(1, NEW_VISIT);
    site_wait(2 * TK_HOUR);
    site_status(1, 0, 0);
    site_wait(30 * TK_HOUR);
    assert_told("West", "warning");
    assert_true(site_sql("SELECT outcome = 'unknown' FROM incidents"));
}

static void a_status_of_the_first_release_is_evidence_if_it_is_late_sound_and_empty(void **state)
{
    (void)state;
    site_open("");
    site_alert(1, FIRST_RELEASE(1));
    site_wait(5 * TK_MINUTE);
    site_status(1, 0, 1);
    site_wait(TK_HOUR);
    site_status(1, 0, 2);
    site_wait(TK_HOUR);
    site_status(1, TK_FAULT_CAMERA, 0);
    site_wait(TK_HOUR);
    assert_told("West", "warning");
    assert_true(site_sql("SELECT doubt = 'N1 has a fault' FROM visits"));
    site_status(1, 0, 0);
    assert_told("West", "warning clear");
}

static void muted_removed_and_moved_nodes_give_no_all_clear(void **state)
{
    const char *changes[] = {"UPDATE nodes SET muted_until = 9e12 WHERE name = 'N1'",
                             "DELETE FROM nodes WHERE name = 'N1'",
                             "UPDATE nodes SET latitude = 26.61 WHERE name = 'N1'"};
    for (int i = 0; i < TK_COUNT(changes); i++) {
        site_open("");
        site_alert(1, NEW_VISIT);
        site_sql("%s", changes[i]);
        site_wait(QUIET);
        site_end(1);
        site_wait(TK_HOUR);
        assert_told("West", "warning");
        site_close(state);
    }
}

static void no_all_clear_while_another_node_in_range_sees_or_is_blind(void **state)
{
    (void)state;
    site_open("");
    site_alert(1, NEW_VISIT);
    site_sql("UPDATE nodes SET muted_until = 9e12 WHERE name = 'N2'");
    site_wait(QUIET / 2);
    site_alert(2, NEW_VISIT);
    site_wait(QUIET / 2);
    site_end(1);
    assert_told("West", "warning");
    site_wait(QUIET / 2);
    site_status(2, TK_FAULT_CAMERA, 0);
    site_sql("UPDATE nodes SET busy_until = 0");
    site_wait(TK_HOUR);
    assert_told("West", "warning");
    site_status(2, 0, 0);
    assert_told("West", "warning clear");
}

static void a_blind_node_anywhere_holds_the_all_clear_of_someone_with_no_position(void **state)
{
    (void)state;
    site_open("");
    site_sql("UPDATE nodes SET longitude = 94 WHERE name = 'N3'");
    site_status(3, TK_FAULT_CAMERA, 0);
    site_alert(1, NEW_VISIT);
    site_wait(2 * QUIET);
    site_end(1);
    assert_told("West", "warning clear");
    assert_told("Ranger", "warning");
}

static site_reply main_is_down(const char *channel, const tk_outgoing *message)
{
    (void)message;
    return (site_reply){strcmp(channel, "main") == 0 ? 503 : 200};
}

static void a_waiting_all_clear_is_dropped_when_anything_is_seen(void **state)
{
    (void)state;
    site_open("");
    site_alert(1, NEW_VISIT);
    site_wait(2 * QUIET);
    site.reply = main_is_down;
    site_end(1);
    site_alert(2, DOUBT(TK_DOUBT_UNSURE));
    site.reply = NULL;
    site_wait(TK_HOUR);
    assert_told("West", "warning");
}

static void no_all_clear_just_after_an_outage(void **state)
{
    (void)state;
    site_open("");
    site_alert(1, NEW_VISIT);
    site_restart(2 * QUIET);
    site_end(1);
    assert_told("West", "warning");
    site_wait(16 * TK_MINUTE);
    assert_told("West", "warning clear");
}

static void an_end_that_was_overtaken_by_a_sighting_is_void(void **state)
{
    (void)state;
    site_open("");
    site_alert(1, (tk_alert){10, .sightings = 1, .reports_end = true});
    site_wait(TK_MINUTE);
    site_uplink(1, &(tk_uplink){TK_UPLINK_VISIT_END, .visit_end = {9, 6, TK_VISIT_QUIET_S}});
    site_wait(TK_HOUR);
    assert_told("West", "warning");
}

static void rangers_hear_of_a_visit_whose_alerts_were_all_lost(void **state)
{
    (void)state;
    site_open("");
    site_end(1);
    assert_told("Ranger", "possible!");
    assert_told("West", "");
}

static void late_sightings_say_so_and_stale_ones_reach_only_rangers(void **state)
{
    (void)state;
    site_open("");
    site_sql("UPDATE contacts SET latitude = 27, longitude = 93, radius_km = 1 WHERE role = 'ranger'");
    site_alert(1, (tk_alert){.sightings = 1, .age_s = 60 * 3600});
    site_alert(1, (tk_alert){.sightings = 2, .age_s = 60 * 3600 - 60});
    assert_told("Ranger", "warning!");
    assert_true(site_sql("SELECT outcome = 'late' FROM incidents"));
    site_alert(1, (tk_alert){.sightings = 1, .age_s = 900});
    site_alert(1, FIRST_RELEASE(2));
    site_alert(3, (tk_alert){.sightings = 1, .age_is_minimum = true});
    assert_told("West", "warning! warning");
    assert_told("East", "warning!");
}

static void a_false_alarm_is_one_nodes_and_can_be_undone(void **state)
{
    (void)state;
    site_open("");
    site_alert(1, NEW_VISIT);
    site_alert(3, NEW_VISIT);
    assert_false(site_do(tk_incident_mark_false, 1, NULL));
    assert_true(site_do(tk_incident_mark_false, 1, site_eui(1)));
    assert_told("West", "warning false_alarm");
    assert_told("East", "warning");
    assert_told("Ranger", "warning update");
    site_alert(1, (tk_alert){.sightings = 2, .reports_end = true, .age_s = 10});
    assert_true(site_do(tk_visit_undo_false, 1));
    assert_told("West", "warning false_alarm warning");
    assert_told("Ranger", "warning update");
    assert_true(site_do(tk_visit_mark_false, 1) && site_do(tk_visit_mark_false, 2));
    assert_told("Ranger", "warning update false_alarm");
    assert_true(site_sql("SELECT outcome = 'false' FROM incidents"));
    site_wait(10 * TK_MINUTE);
    site_alert(3, GOES_ON(2));
    assert_told("East", "warning false_alarm warning");
}

static void a_change_of_mind_about_a_visit_that_is_over_wakes_nobody(void **state)
{
    (void)state;
    site_open("");
    site_alert(1, NEW_VISIT);
    site_do(tk_visit_clear, 1);
    assert_true(site_do(tk_visit_mark_false, 1) && site_do(tk_visit_undo_false, 1));
    site_alert(3, NEW_VISIT);
    site_do(tk_visit_mark_false, 2);
    site_wait(3 * TK_HOUR);
    assert_true(site_do(tk_visit_undo_false, 2));
    assert_told("West", "warning clear");
    assert_told("East", "warning false_alarm");
}

static void a_ranger_can_be_asked_first(void **state)
{
    const char *villager_hears[] = {"warning", "", "warning", ""};
    for (int i = 0; i < TK_COUNT(villager_hears); i++) {
        site_open("");
        site_sql("UPDATE contacts SET ask_first = 1 WHERE role = 'ranger'");
        site_alert(1, NEW_VISIT);
        assert_told("Ranger", "ask");
        assert_told("West", "");
        if (i == 0)
            site_do(tk_incident_acknowledge, 1);
        else if (i == 1)
            site_do(tk_visit_mark_false, 1);
        else if (i == 2)
            site_restart(TK_SECOND);
        else
            site_sql("UPDATE nodes SET muted_until = 9e12");
        site_wait(i ? 100 * TK_SECOND : 0);
        assert_told("West", villager_hears[i]);
        site_close(state);
    }
}

static void a_possible_elephant_waits_for_a_ranger_or_a_second_node(void **state)
{
    for (int by_node = 0; by_node < 2; by_node++) {
        site_open("");
        site_alert(1, DOUBT(TK_DOUBT_UNSURE));
        site_alert(2, DOUBT(TK_DOUBT_SCENERY));
        assert_told("Ranger", "possible doubt");
        assert_told("West", "");
        if (by_node)
            site_alert(3, DOUBT(TK_DOUBT_UNSURE));
        else
            site_do(tk_visit_confirm, 1);
        assert_told("West", "warning");
        assert_told("East", by_node ? "warning" : "");
        site_close(state);
    }
}

static void a_subject_too_small_needs_a_ranger(void **state)
{
    (void)state;
    site_open("");
    site_alert(1, DOUBT(TK_DOUBT_SIZE));
    site_alert(3, DOUBT(TK_DOUBT_UNSURE));
    assert_told("Ranger", "possible possible");
    assert_told("East", "");
    site_alert(3, NEW_VISIT);
    assert_told("East", "warning");
    assert_told("West", "");
    site_do(tk_visit_confirm, 1);
    assert_told("West", "warning");
}

static void scenery_holds_the_all_clear_until_a_ranger_ends_it(void **state)
{
    (void)state;
    site_open("");
    site_alert(1, NEW_VISIT);
    site_wait(20 * TK_MINUTE);
    site_alert(1, DOUBT(TK_DOUBT_SCENERY));
    site_wait(3 * TK_HOUR);
    assert_told("West", "warning");
    site_do(tk_incident_clear, 1);
    assert_told("West", "warning clear");
}

static void strangers_reach_rangers_only_where_there_is_a_list_and_a_ranger(void **state)
{
    const struct {
        const char *change, *villager_hears;
        int node;
    } cases[] = {{"SELECT 1", "", 9},
                 {"UPDATE nodes SET listed = 0", "warning", 9},
                 {"DELETE FROM contacts WHERE role = 'ranger'", "warning", 9},
                 {"DELETE FROM nodes WHERE name = 'N1'", "", 1}};
    for (int i = 0; i < TK_COUNT(cases); i++) {
        site_open("");
        site_sql("%s", cases[i].change);
        site.extra_json =
            cases[i].node == 1 ? ",\"tags\":{\"latitude\":\"26.6\",\"longitude\":\"93.4\"}" : "";
        site_alert(cases[i].node, NEW_VISIT);
        assert_told("West", cases[i].villager_hears);
        if (!*cases[i].villager_hears)
            assert_told("Ranger", "stranger");
        site_close(state);
    }
}

static void a_node_follows_its_move_on_the_network_server(void **state)
{
    (void)state;
    site_open("");
    site.extra_json = ",\"tags\":{\"latitude\":\"10\",\"longitude\":\"77\"}";
    site_status(1, 0, 0);
    assert_true(site_sql("SELECT latitude = 26.6 FROM nodes WHERE name = 'N1'"));
    site.extra_json = ",\"tags\":{\"latitude\":\"26.6\",\"longitude\":\"93.425\"}";
    site_alert(1, NEW_VISIT);
    assert_told("West", "");
    assert_told("East", "warning");
}

static void a_sighting_that_reaches_nobody_is_a_problem(void **state)
{
    (void)state;
    site_open("");
    site_sql("UPDATE nodes SET latitude = 80, longitude = 26.6 WHERE name = 'N1'");
    site_alert(1, NEW_VISIT);
    assert_told("Ranger", "warning unreached");
    assert_told("Workshop", "unreached");
    assert_contains(site_problems(), "check its position");
    assert_false(site_is_healthy());
    site_sql("UPDATE nodes SET latitude = 26.6, longitude = 93.4 WHERE name = 'N1'");
    site_alert(1, GOES_ON(2));
    assert_told("West", "warning");
    assert_true(site_is_healthy());
}

static void a_simulated_uplink_wakes_no_villager_and_a_drill_says_what_it_is(void **state)
{
    (void)state;
    site_open("");
    site_publish(NULL, "{\"end_device_ids\":{\"dev_eui\":\"70B3D57ED0000001\"},\"simulated\":true,"
                       "\"uplink_message\":{\"f_port\":42,\"frm_payload\":\"EQAB7SMAAAABAAA=\"}}");
    assert_told("Ranger", "simulated");
    assert_false(site_sql("SELECT count(*) + (SELECT count(heard) FROM nodes) FROM incidents"));
    tk_warn_of_exercise(site_begin(), TK_TEXT_DRILL, site_eui(1), "N1");
    site_commit(true);
    assert_told("West", "drill");
    assert_told("East", "");
    assert_contains(site_last("West")->text, "DRILL");
}

static void an_unanswered_alert_goes_to_the_next_ranger(void **state)
{
    (void)state;
    site_open("");
    site_add_contact("Far", "ranger", "spare", 20, 1);
    site_add_contact("Farthest", "ranger", "spare", 30, 1);
    site_add_contact("Next", "ranger", "spare", 10, 1);
    site_alert(1, NEW_VISIT);
    site_wait(6 * TK_MINUTE);
    assert_told("Next", "unanswered");
    assert_told("Far", "");
    site_wait(5 * TK_MINUTE);
    site_do(tk_incident_acknowledge, 1);
    site_wait(TK_HOUR);
    assert_told("Far", "unanswered!");
    assert_told("Farthest", "");
}

static void the_node_hears_that_the_station_has_its_alert(void **state)
{
    (void)state;
    site_open("");
    site_alert(2, FIRST_RELEASE(1));
    assert_int_equal(site.downlinks, 0);
    site_alert(1, (tk_alert){7, .sightings = 2, .reports_end = true});
    uint16_t visit;
    assert_true(tk_heard_decode(site.downlink, 3, &visit) && visit == 6);
    site_uplink(3, &(tk_uplink){TK_UPLINK_CONDITION, .condition = {.settings = {.status_minutes = 360}}});
    site_uplink(2, &(tk_uplink){TK_UPLINK_CONDITION,
                                .condition = {.settings = {.status_minutes = 360, .fair_use = true}}});
    assert_int_equal(site.downlinks, 2);
    assert_false(site_sql("SELECT count(*) FROM outbox WHERE kind = 'heard'"));
}

static bool change_settings(const char *text, tk_error *error)
{
    json_t *settings = json_loads(text, 0, NULL);
    bool queued = site_do(tk_downlink_queue, site_eui(1), settings, error);
    json_decref(settings);
    return queued;
}

static void settings_that_cannot_alert_are_refused_and_changes_do_not_pile_up(void **state)
{
    (void)state;
    site_open("");
    site_status(1, 0, 0);
    tk_error error;
    assert_false(change_settings("{\"threshold_permille\": 997}", &error));
    assert_contains(error.message, "never alert");
    assert_false(change_settings("{\"fair_use\": true}", &error));
    assert_true(change_settings("{\"threshold_permille\": 996}", &error) &&
                change_settings("{\"frames\": 3}", &error));
    tk_downlink downlink;
    assert_int_equal(tk_downlink_decode(site.downlink, 10, &downlink), TK_MESSAGE_OK);
    assert_true(downlink.settings.threshold_permille == 996 &&
                downlink.changes == (TK_SET_THRESHOLD | TK_SET_FRAMES));
    site_uplink(1, &(tk_uplink){TK_UPLINK_RECEIPT, .receipt = {2, true, {1000, 3, 600, 1440}}});
    assert_contains(site_problems(), "threshold too high");
}

/* Herds come and go at random. Each visit must warn those in range at once, and none may be reassured during
 * one. */
static void random_nights_keep_the_rules(void **state)
{
    for (uint64_t seed = 1; seed <= 3; seed++) {
        site_open("");
        tk_random random = {seed};
        struct {
            int sightings;
            tk_time seen;
        } nodes[4] = {0};
        int clears = 0;
        for (int step = 0; step < 300; step++) {
            int node = 1 + (int)tk_random_below(&random, 3), before = site.sent_count;
            tk_time since = site.clock.monotonic - nodes[node].seen;
            if (tk_random_below(&random, 5) == 0) {
                nodes[node].sightings =
                    nodes[node].sightings && since < 10 * TK_MINUTE ? nodes[node].sightings + 1 : 1;
                nodes[node].seen = site.clock.monotonic;
                site_alert(node, GOES_ON(nodes[node].sightings));
                const site_message *last = site_last(node == 3 ? "East" : "West");
                TK_CHECK(strcmp(last->kind, "clear") != 0 &&
                             (nodes[node].sightings > 1 || last->at > nodes[node].seen),
                         "seed %d, step %d: no warning", (int)seed, step);
            } else if (nodes[node].sightings && since >= QUIET) {
                nodes[node].sightings = 0;
                site_end(node);
            }
            site_wait((tk_time)tk_random_below(&random, 8 * TK_MINUTE));
            for (const site_message *m = site.sent + before; m < site.sent + site.sent_count; m++) {
                bool present = strcmp(m->address, "East") == 0 ? nodes[3].sightings
                                                               : nodes[1].sightings || nodes[2].sightings;
                clears += strcmp(m->kind, "clear") == 0;
                TK_CHECK(strcmp(m->kind, "clear") != 0 || !present, "seed %d, step %d: %s was reassured",
                         (int)seed, step, m->address);
            }
        }
        assert_true(clears > 5);
        site_close(state);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SITE_TEST(a_visit_is_one_warning_and_its_end_one_all_clear),
        SITE_TEST(a_neighbour_that_has_not_been_heard_since_delays_the_all_clear),
        SITE_TEST(the_quiet_time_counts_from_a_sighting_that_only_the_visits_end_tells_of),
        SITE_TEST(an_elephant_that_returns_is_news),
        SITE_TEST(a_visit_whose_first_alert_was_lost_still_warns),
        SITE_TEST(a_wiped_node_that_uses_a_key_again_still_warns),
        SITE_TEST(silence_is_no_evidence),
        SITE_TEST(a_status_of_the_first_release_is_evidence_if_it_is_late_sound_and_empty),
        SITE_TEST(muted_removed_and_moved_nodes_give_no_all_clear),
        SITE_TEST(no_all_clear_while_another_node_in_range_sees_or_is_blind),
        SITE_TEST(a_blind_node_anywhere_holds_the_all_clear_of_someone_with_no_position),
        SITE_TEST(a_waiting_all_clear_is_dropped_when_anything_is_seen),
        SITE_TEST(no_all_clear_just_after_an_outage),
        SITE_TEST(an_end_that_was_overtaken_by_a_sighting_is_void),
        SITE_TEST(rangers_hear_of_a_visit_whose_alerts_were_all_lost),
        SITE_TEST(late_sightings_say_so_and_stale_ones_reach_only_rangers),
        SITE_TEST(a_false_alarm_is_one_nodes_and_can_be_undone),
        SITE_TEST(a_change_of_mind_about_a_visit_that_is_over_wakes_nobody),
        SITE_TEST(a_ranger_can_be_asked_first),
        SITE_TEST(a_possible_elephant_waits_for_a_ranger_or_a_second_node),
        SITE_TEST(a_subject_too_small_needs_a_ranger),
        SITE_TEST(scenery_holds_the_all_clear_until_a_ranger_ends_it),
        SITE_TEST(strangers_reach_rangers_only_where_there_is_a_list_and_a_ranger),
        SITE_TEST(a_node_follows_its_move_on_the_network_server),
        SITE_TEST(a_sighting_that_reaches_nobody_is_a_problem),
        SITE_TEST(a_simulated_uplink_wakes_no_villager_and_a_drill_says_what_it_is),
        SITE_TEST(an_unanswered_alert_goes_to_the_next_ranger),
        SITE_TEST(the_node_hears_that_the_station_has_its_alert),
        SITE_TEST(settings_that_cannot_alert_are_refused_and_changes_do_not_pile_up),
        SITE_TEST(random_nights_keep_the_rules),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
