/* When a node says that a visit has ended, and when it must not. */
#include "rig.h"

static void add_stay(rig *r, uint64_t us, uint64_t stay_us, uint64_t seed)
{
    rig_trigger(r, us, TK_SUBJECT_ELEPHANT);
    r->triggers[r->setup.trigger_count - 1] =
        (tk_trigger){us, TK_SUBJECT_ELEPHANT, seed, NULL, stay_us, true};
}

static rig_uplink only(rig *r, tk_uplink_kind kind)
{
    int count;
    const rig_uplink *uplinks = rig_arrived(r, kind, &count);
    TK_CHECK(count == 1, "%d of the kind %s", count, tk_uplink_kind_name(kind));
    return uplinks[0];
}

static void a_visit_ends_half_an_hour_after_its_last_sighting(void **state)
{
    (void)state;
    for (int build = 0; build < BUILD_COUNT; build++) {
        rig r;
        rig_open(&r, build);
        rig_trigger(&r, TK_HOURS(1), TK_SUBJECT_ELEPHANT);
        rig_run(&r, MINUTES(110));
        assert_int_equal(r.sim->lepton.corrections, 1); /* at the start: a view that it knows needs none */
        rig_run(&r, TK_HOURS(4));
        tk_alert alert = only(&r, TK_UPLINK_ALERT).uplink.alert;
        tk_visit_end end = only(&r, TK_UPLINK_VISIT_END).uplink.visit_end;
        assert_true(alert.reports_end && tk_sequence_before(alert.sequence, end.sequence));
        assert_in_range(end.sighting_age_s, TK_VISIT_QUIET_S, TK_VISIT_QUIET_S + 10);
        assert_true(end.empty_looks == 3 && end.look_age_s <= 1 && !end.age_is_minimum);
        rig_close(&r);
    }
}

static void an_elephant_that_stands_still_is_a_doubt_and_never_an_end(void **state)
{
    (void)state;
    for (int build = ONE_CHIP; build <= TWO_CHIP; build += TWO_CHIP) {
        rig r;
        rig_open(&r, build);
        add_stay(&r, TK_HOURS(1), TK_HOURS(4), 1);
        add_stay(&r, TK_HOURS(24), MINUTES(1), 1); /* the next night, on the very spot */
        rig_run(&r, TK_HOURS(23));
        int count;
        const rig_uplink *alerts = rig_arrived(&r, TK_UPLINK_ALERT, &count);
        assert_int_equal(count, 2); /* the second from a look of its own */
        assert_int_equal(tk_alert_visit(&alerts[1].uplink.alert), alerts[0].uplink.alert.sequence);
        assert_int_equal(only(&r, TK_UPLINK_DOUBT).uplink.alert.doubt, TK_DOUBT_SCENERY);
        assert_in_range(only(&r, TK_UPLINK_VISIT_END).us, TK_HOURS(5), TK_HOURS(5) + MINUTES(45));
        assert_int_equal(rig_run(&r, TK_HOURS(25)).visits, 2);
        rig_close(&r);
    }
}

static void a_blind_node_ends_no_visit(void **state)
{
    (void)state;
    rig r;
    rig_open(&r, ONE_CHIP);
    rig_trigger(&r, TK_HOURS(1), TK_SUBJECT_ELEPHANT);
    rig_trouble(&r, TK_SIM_FAULT_CAMERA, TK_CAMERA_ZEROS, MINUTES(85), TK_HOURS(5));
    assert_int_equal(rig_run(&r, TK_HOURS(9)).faults_reported, TK_FAULT_CAMERA);
    assert_in_range(only(&r, TK_UPLINK_VISIT_END).us, TK_HOURS(5) + MINUTES(10), TK_HOURS(5) + MINUTES(35));
    int count;
    const rig_uplink *status = rig_arrived(&r, TK_UPLINK_STATUS, &count);
    while (status->us < TK_HOURS(2) || status->uplink.status.faults)
        status++;
    assert_in_range(status->us, TK_HOURS(5), TK_HOURS(5) + MINUTES(13)); /* it says that it sees again */
    rig_close(&r);
}

static void a_stuck_pir_holds_up_neither_an_end_nor_a_check(void **state)
{
    (void)state;
    rig r;
    rig_open(&r, ONE_CHIP);
    rig_trouble(&r, TK_SIM_FAULT_PIR, TK_PIR_STUCK, 0, TK_NEVER);
    add_stay(&r, 1, TK_HOURS(1), 1); /* so the empty view is not known */
    rig_run(&r, TK_HOURS(2));
    assert_in_range(only(&r, TK_UPLINK_VISIT_END).us, MINUTES(89), MINUTES(97));
    rig_close(&r);
}

static void an_end_outlasts_a_reset_and_an_outage_and_is_never_stale(void **state)
{
    (void)state;
    rig r;
    rig_open(&r, ONE_CHIP_RAK3172);
    rig_trigger(&r, TK_HOURS(1), TK_SUBJECT_ELEPHANT);
    rig_trouble(&r, TK_SIM_FAULT_POWER, TK_POWER_CUT, MINUTES(70), MINUTES(71));
    rig_trouble(&r, TK_SIM_FAULT_COVERAGE, TK_COVERAGE_NONE, MINUTES(80), TK_HOURS(6));
    rig_run(&r, TK_HOURS(8));
    rig_uplink end = only(&r, TK_UPLINK_VISIT_END);
    assert_in_range(end.us, TK_HOURS(6), TK_HOURS(6) + MINUTES(25));
    assert_true(end.uplink.visit_end.age_is_minimum && end.uplink.visit_end.look_age_s < 60);
    rig_close(&r);
}

static void a_return_after_the_end_alerts_at_once_whatever_the_holdoff(void **state)
{
    (void)state;
    rig r;
    rig_open(&r, ONE_CHIP);
    rig_trigger(&r, TK_HOURS(1), TK_SUBJECT_ELEPHANT);
    rig_trigger(&r, MINUTES(95), TK_SUBJECT_ELEPHANT);
    rig_run(&r, MINUTES(1));
    tk_sim_type(r.sim, "SET HOLDOFF 21600");
    tk_outcome outcome = rig_run(&r, MINUTES(96));
    assert_true(outcome.visits == 2 && outcome.visits_missing == 0);
    rig_close(&r);
}

/* Whatever comes and goes, with a PIR that never notices a stay. */
static void no_end_is_sent_while_an_elephant_is_in_view(void **state)
{
    (void)state;
    for (int seed = 0; seed < (SANITIZED ? 3 : 30); seed++) {
        rig r;
        rig_open(&r, seed % BUILD_COUNT);
        tk_random random = {r.setup.seed = (uint64_t)seed};
        for (uint64_t us = TK_HOURS(1); us < TK_HOURS(72);
             us += TK_SECONDS(60 + tk_random_below(&random, 7200))) {
            uint64_t stay_us =
                TK_SECONDS(40 + tk_random_below(&random, tk_random_chance(&random, 0.3f) ? 9000 : 100));
            add_stay(&r, us, stay_us, us);
            us += stay_us;
        }
        rig_trouble(&r, TK_SIM_FAULT_COVERAGE, TK_COVERAGE_LOSSY, TK_HOURS(24), TK_HOURS(48));
        for (int hour = 5; hour < 72; hour += 7)
            rig_trouble(&r, TK_SIM_FAULT_POWER, TK_POWER_CUT, TK_HOURS(hour), TK_HOURS(hour) + 1);
        rig_run(&r, TK_HOURS(80));
        int count;
        const rig_uplink *ends = rig_arrived(&r, TK_UPLINK_VISIT_END, &count);
        assert_true(count > 10 && !r.sim->node.state.saved.end_owed);
        for (int i = 0; i < count; i++)
            for (const tk_trigger *stay = r.triggers; stay < r.triggers + r.setup.trigger_count; stay++)
                TK_CHECK(ends[i].us < stay->us || ends[i].us > tk_trigger_end_us(stay) + MINUTES(5),
                         "seed %d, end %d", seed, i);
        rig_close(&r);
    }
}

static void a_timer_finds_what_a_dead_pir_misses(void **state)
{
    (void)state;
    for (int minutes = 0; minutes <= 4; minutes += 4) {
        rig r;
        rig_open(&r, ONE_CHIP);
        rig_trouble(&r, TK_SIM_FAULT_PIR, TK_PIR_DEAD, 1, TK_NEVER);
        add_stay(&r, TK_HOURS(1), MINUTES(5), 1);
        rig_run(&r, MINUTES(1));
        tk_sim_type(r.sim, tk_pool_printf(&r.pool, "SET TIMER %d", minutes));
        assert_int_equal(rig_run(&r, TK_HOURS(2)).visits, minutes > 0);
        rig_close(&r);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_visit_ends_half_an_hour_after_its_last_sighting),
        cmocka_unit_test(an_elephant_that_stands_still_is_a_doubt_and_never_an_end),
        cmocka_unit_test(a_blind_node_ends_no_visit),
        cmocka_unit_test(a_stuck_pir_holds_up_neither_an_end_nor_a_check),
        cmocka_unit_test(an_end_outlasts_a_reset_and_an_outage_and_is_never_stale),
        cmocka_unit_test(a_return_after_the_end_alerts_at_once_whatever_the_holdoff),
        cmocka_unit_test(no_end_is_sent_while_an_elephant_is_in_view),
        cmocka_unit_test(a_timer_finds_what_a_dead_pir_misses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
