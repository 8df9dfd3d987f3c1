/* Nights planned by hand at examples/valley, each of which needs one mend in the node or the station. The
 * last tests tamper with what arrived, to show that the score notices. */
#include "base/numbers.h"
#include "sim/site/score.h"
#include "tests/support/testing.h"

#define MINUTES(count) TK_SECONDS(60 * (count))
#define AT(minutes) (TK_HOURS(4) + MINUTES(minutes)) /* by then the station has heard every node */

enum { WEST = 2, EAST = 14, WEST_MAST = 0, EAST_MAST = 1, SMS = 1, STANDS = true, MOVES = false };

typedef struct {
    tk_pool pool;
    tk_site site;
    tk_schedule schedule;
    tk_random random;
    tk_rehearsal_plan plan;
    tk_rehearsal rehearsal;
} night;

static tk_sim_model model;
static uint64_t seed;

static night *open_night(int hours)
{
    static int count;
    night *n = TK_NEW(&tk_test_pool, night, 1);
    tk_error error;
    const char *database = tk_test_scratch(tk_pool_printf(&n->pool, "%d.db", count++));
    TK_CHECK(tk_site_read(&n->pool, tk_test_source("examples/valley"), database, TK_SERVER_CHIRPSTACK, 0,
                          &n->site, &error),
             "%s", error.message);
    n->schedule = (tk_schedule){TK_HOURS(hours), 1,
                                .nodes = TK_NEW(&n->pool, struct tk_node_schedule, n->site.node_count)};
    n->plan = (tk_rehearsal_plan){&n->site, &model, tk_sim_default_setup(), &n->schedule, .seed = seed};
    n->plan.hardware.rak3172 = true;
    n->plan.hardware.inference_cycles = tk_sim_budget_cycles(false);
    return n;
}

static void close_night(night *n)
{
    tk_pool_free(&n->pool);
}

/* Both in order of time. */
static void herd(night *n, int node, uint64_t start_us, int minutes, bool still)
{
    tk_schedule_add_visit(&n->pool, &n->schedule, (tk_presence){start_us, start_us + MINUTES(minutes), node},
                          still, &n->random);
}

static void fault(night *n, tk_sim_fault kind, int variety, int target, uint64_t start_us, int minutes)
{
    *TK_APPEND(&n->pool, n->schedule.episodes, n->schedule.episode_count) =
        (tk_episode){start_us, start_us + MINUTES(minutes), kind, variety, target};
}

static tk_score play(night *n)
{
    tk_error error;
    TK_CHECK(tk_rehearse(&n->pool, &n->plan, &n->rehearsal, &error), "%s", error.message);
    tk_score score = tk_score_rehearsal(&n->pool, &n->rehearsal);
    for (const tk_lapse *lapse = score.lapses; lapse < score.lapses + score.lapse_count; lapse++)
        TK_CHECK(lapse->kind == TK_LAPSE_FALSE_WARNING, "after %.0f s at %s, %s (%s)",
                 (double)lapse->us / 1e6, lapse->where, lapse->cause,
                 lapse->fault ? tk_episode_text(lapse->fault) : "no fault");
    assert_int_equal(score.warned_in_time, score.warnings_due);
    return score;
}

/* These nights test the chain, so they need places in which nothing fools the model. */
static int choose_places(void **state)
{
    (void)state;
    enum { MOST_SEEDS = 20 };
    for (bool fooled = true; fooled && seed++ < MOST_SEEDS;) {
        night *n = open_night(7);
        play(n);
        fooled = false;
        for (int node = 0; node < n->site.node_count; node++) {
            const tk_sim *sim = tk_fleet_node(n->rehearsal.fleet, node);
            for (int i = 0; i < sim->look_count; i++)
                fooled |= sim->looks[i].report.sightings > 0;
        }
        close_night(n);
    }
    return seed > MOST_SEEDS;
}

static void with_no_fault_everyone_hears_within_ten_seconds(void **state)
{
    (void)state;
    night *n = open_night(7);
    herd(n, WEST, AT(0), 4, MOVES);
    herd(n, EAST, AT(0) + TK_SECONDS(1), 4, MOVES);
    tk_score score = play(n);
    assert_true(score.warnings_due > 60 && score.all_clears_due == score.all_clears_in_time &&
                score.all_clears_due > 60);
    assert_true(tk_delays_quantile(score.delays_s, score.delay_count, 1) <= 10);
    assert_true(score.picture_uplinks > 0 && score.picture_airtime_share <= 1 / 3.0 &&
                score.most_pictures_ahead <= 1);
    close_night(n);
}

static void a_herd_that_returns_while_a_neighbour_holds_the_incident_open_is_warned_of_again(void **state)
{
    (void)state;
    night *n = open_night(10);
    herd(n, WEST, AT(0), 4, MOVES);
    herd(n, WEST + 3, AT(10), 100, MOVES);
    herd(n, WEST, AT(90), 4, MOVES);
    assert_int_equal(play(n).already_warned, 0);
    close_night(n);
}

static void an_elephant_that_stands_still_gets_nobody_an_all_clear(void **state)
{
    (void)state;
    night *n = open_night(10);
    herd(n, WEST, AT(0), 4, MOVES);
    herd(n, WEST, AT(4), 150, STANDS);
    assert_true(play(n).all_clears_in_time > 0);
    close_night(n);
}

static void a_herd_that_walks_on_to_a_node_that_has_just_died_gets_nobody_an_all_clear(void **state)
{
    (void)state;
    night *n = open_night(10);
    fault(n, TK_SIM_FAULT_MODEM, TK_MODEM_DEAD, WEST + 1, AT(0), 180);
    herd(n, WEST, AT(5), 4, MOVES);
    herd(n, WEST + 1, AT(18), 30, MOVES);
    assert_true(play(n).all_clears_sent > 0);
    close_night(n);
}

static void a_node_that_falls_mute_after_its_alert_clears_nothing(void **state)
{
    (void)state;
    night *n = open_night(10);
    herd(n, WEST, AT(0), 100, MOVES);
    fault(n, TK_SIM_FAULT_COVERAGE, TK_COVERAGE_NONE, WEST, AT(5), 120);
    assert_true(play(n).all_clears_sent > 0);
    close_night(n);
}

static void a_false_alarm_after_a_herd_keeps_the_all_clear_within_the_hour(void **state)
{
    (void)state;
    night *n = open_night(8);
    herd(n, WEST, AT(0), 4, MOVES);
    struct tk_node_schedule *next = &n->schedule.nodes[WEST + 1];
    tk_trigger look_alike = n->schedule.nodes[WEST].triggers[0]; /* of which the world knows no visit */
    look_alike.us = AT(28);
    look_alike.stay_us = TK_SECONDS(20);
    *TK_APPEND(&n->pool, next->triggers, next->trigger_count) = look_alike;
    assert_true(play(n).all_clears_in_time > 0);
    close_night(n);
}

static void a_dead_gateway_is_told_and_clears_nothing(void **state)
{
    (void)state;
    night *n = open_night(22);
    herd(n, WEST, AT(0), 80, MOVES);
    herd(n, EAST, AT(1), 80, MOVES);
    fault(n, TK_SIM_FAULT_GATEWAY, TK_GATEWAY_DEAD, WEST_MAST, AT(5), 90);
    fault(n, TK_SIM_FAULT_GATEWAY, TK_GATEWAY_DEAD, EAST_MAST, AT(5), 14 * 60);
    assert_int_equal(play(n).outages_due, 2);
    close_night(n);
}

static void a_herd_that_came_during_a_fault_is_warned_of_in_time(void **state)
{
    (void)state;
    static const struct {
        tk_sim_fault kind;
        int variety, target, minutes, outages;
    } cases[] = {
        {TK_SIM_FAULT_COVERAGE, TK_COVERAGE_NONE, WEST, 25},
        {TK_SIM_FAULT_COVERAGE, TK_COVERAGE_LOSSY, WEST, 25},
        {TK_SIM_FAULT_COVERAGE, TK_COVERAGE_SESSION_FORGOTTEN, WEST, 0},
        {TK_SIM_FAULT_MODEM, TK_MODEM_DEAD, WEST, 25},
        {TK_SIM_FAULT_VIEW, TK_VIEW_FIRE, WEST, 25},
        {TK_SIM_FAULT_VIEW, TK_VIEW_DEAD_PIXEL, WEST, 25},
        {TK_SIM_FAULT_GATEWAY, TK_GATEWAY_WRONG_CLOCK, WEST_MAST, 25},
        {TK_SIM_FAULT_SERVER, TK_SERVER_DOWN, 0, 70, 1},
        {TK_SIM_FAULT_SERVER, TK_SERVER_OUT_OF_REACH, 0, 25},
        {TK_SIM_FAULT_SERVER, TK_SERVER_WRONG_CLOCK, 0, 25},
        {TK_SIM_FAULT_STATION, TK_STATION_DOWN, 0, 70, 1},
        {TK_SIM_FAULT_CLOCK, TK_CLOCK_STEPPED, 0, 25},
        {TK_SIM_FAULT_CLOCK, TK_CLOCK_WRONG_AT_START, 0, 25},
        {TK_SIM_FAULT_SERVICE, TK_SERVICE_HANGS, SMS, 25},
        {TK_SIM_FAULT_SERVICE, TK_SERVICE_THROTTLES, SMS, 25},
        {TK_SIM_FAULT_SERVICE, TK_SERVICE_REFUSES, SMS, 70, 1},
    };
    for (int i = 0; i < TK_COUNT(cases); i++) {
        night *n = open_night(7);
        herd(n, WEST, AT(2), 4, MOVES);
        fault(n, cases[i].kind, cases[i].variety, cases[i].target, AT(0) + TK_SECONDS(i), cases[i].minutes);
        tk_score score = play(n);
        TK_CHECK(score.warnings_due > 0 && score.outages_due == cases[i].outages,
                 "%s: %d warnings and %d outages were due", tk_episode_text(n->schedule.episodes),
                 score.warnings_due, score.outages_due);
        close_night(n);
    }
}

static void wind_hides_no_elephant(void **state)
{
    (void)state;
    night *n = open_night(7);
    fault(n, TK_SIM_FAULT_PIR, TK_PIR_WINDY, WEST, MINUTES(10), 5 * 60);
    herd(n, WEST, AT(0), 2, MOVES);
    assert_int_equal(play(n).visits_seen, 1);
    close_night(n);
}

static void a_node_that_is_blind_or_mute_is_told(void **state)
{
    (void)state;
    night *n = open_night(22);
    fault(n, TK_SIM_FAULT_CAMERA, TK_CAMERA_FROZEN, WEST, AT(0), 16 * 60);
    fault(n, TK_SIM_FAULT_POWER, TK_POWER_OUT, WEST + 1, AT(0), 16 * 60);
    fault(n, TK_SIM_FAULT_MODEM, TK_MODEM_DEAD, EAST, AT(0), 16 * 60);
    fault(n, TK_SIM_FAULT_PIR, TK_PIR_DEAD, EAST + 1, AT(0), 16 * 60);
    tk_score score = play(n);
    assert_true(score.outages_due == 3 && score.dead_pirs == 1);
    close_night(n);
}

/* The score if every message of that kind had come at `us`. */
static tk_score score_moved(night *n, tk_news news, uint64_t us)
{
    tk_rehearsal tampered = n->rehearsal;
    tampered.arrivals = NULL;
    tampered.arrival_count = 0;
    for (int pass = 0; pass < 3; pass++) { /* before, the moved ones, after */
        for (int i = 0; i < n->rehearsal.arrival_count; i++) {
            tk_phone_message message = n->rehearsal.arrivals[i];
            if (pass != (message.news == news ? 1 : 2 * (message.us > us)))
                continue;
            message.us = message.news == news ? us : message.us;
            *TK_APPEND(&n->pool, tampered.arrivals, tampered.arrival_count) = message;
        }
    }
    return tk_score_rehearsal(&n->pool, &tampered);
}

static void the_score_notices_each_kind_of_lapse(void **state)
{
    (void)state;
    night *n = open_night(9);
    herd(n, WEST, AT(0), 10, MOVES);
    fault(n, TK_SIM_FAULT_GATEWAY, TK_GATEWAY_DEAD, WEST_MAST, AT(120), 70);
    tk_score truth = play(n);
    uint64_t sighting_us = AT(0);
    for (int i = n->rehearsal.arrival_count - 1; i >= 0; i--)
        if (n->rehearsal.arrivals[i].news == TK_NEWS_ELEPHANT)
            sighting_us = n->rehearsal.arrivals[i].us - (uint64_t)(1e6 * truth.delays_s[0]);

    assert_int_equal(score_moved(n, TK_NEWS_ELEPHANT, sighting_us + TK_SECONDS(119)).warned_in_time,
                     truth.warnings_due);
    assert_int_equal(score_moved(n, TK_NEWS_ELEPHANT, sighting_us + TK_SECONDS(121)).warned_in_time, 0);
    assert_int_equal(score_moved(n, TK_NEWS_ELEPHANT, AT(0) - MINUTES(90)).false_warnings, 1);
    assert_int_equal(score_moved(n, TK_NEWS_ALL_CLEAR, AT(9)).wrong_all_clears, truth.all_clears_sent);
    assert_int_equal(score_moved(n, TK_NEWS_ALL_CLEAR, AT(69)).all_clears_in_time, truth.all_clears_due);
    tk_score late = score_moved(n, TK_NEWS_ALL_CLEAR, AT(71));
    assert_true(late.all_clears_due == truth.all_clears_due && late.all_clears_due > 0 &&
                late.all_clears_in_time == 0);
    assert_int_equal(score_moved(n, TK_NEWS_GATEWAY_FAILS, AT(179)).unreported_outages, 0);
    assert_int_equal(score_moved(n, TK_NEWS_GATEWAY_FAILS, AT(181)).unreported_outages, 1);
    close_night(n);
}

static void a_visit_that_no_node_saw_is_reported_by_cause(void **state)
{
    (void)state;
    night *n = open_night(7);
    fault(n, TK_SIM_FAULT_POWER, TK_POWER_OUT, WEST, AT(0), 30);
    fault(n, TK_SIM_FAULT_PIR, TK_PIR_DEAD, EAST, AT(0), 30);
    herd(n, WEST, AT(5), 2, MOVES);
    herd(n, EAST, AT(6), 2, MOVES);
    tk_error error;
    assert_true(tk_rehearse(&n->pool, &n->plan, &n->rehearsal, &error));
    tk_score score = tk_score_rehearsal(&n->pool, &n->rehearsal);
    assert_true(score.visits == 2 && score.warnings_due == 0 && score.lapse_count == 2 && score.herds == 0);
    assert_contains(score.lapses[0].cause, "power");
    assert_contains(score.lapses[1].cause, "PIR");
    close_night(n);
}

int main(void)
{
    tk_error error;
    if (!tk_sim_model_open(&tk_test_pool, tk_test_source("models/elephant.tflite"), &model, &error))
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_no_fault_everyone_hears_within_ten_seconds),
        cmocka_unit_test(a_herd_that_returns_while_a_neighbour_holds_the_incident_open_is_warned_of_again),
        cmocka_unit_test(an_elephant_that_stands_still_gets_nobody_an_all_clear),
        cmocka_unit_test(a_herd_that_walks_on_to_a_node_that_has_just_died_gets_nobody_an_all_clear),
        cmocka_unit_test(a_node_that_falls_mute_after_its_alert_clears_nothing),
        cmocka_unit_test(a_false_alarm_after_a_herd_keeps_the_all_clear_within_the_hour),
        cmocka_unit_test(a_dead_gateway_is_told_and_clears_nothing),
        cmocka_unit_test(a_herd_that_came_during_a_fault_is_warned_of_in_time),
        cmocka_unit_test(wind_hides_no_elephant),
        cmocka_unit_test(a_node_that_is_blind_or_mute_is_told),
        cmocka_unit_test(the_score_notices_each_kind_of_lapse),
        cmocka_unit_test(a_visit_that_no_node_saw_is_reported_by_cause),
    };
    int failed = cmocka_run_group_tests(tests, choose_places, NULL);
    return failed;
}
