#include "rig.h"

static void a_herd_is_one_alert_and_a_follow_up_for_each_holdoff(void **state)
{
    (void)state;
    for (int build = 0; build < BUILD_COUNT; build++) {
        rig r;
        rig_open(&r, build);
        for (int i = 0; i < 25; i++)
            rig_trigger(&r, MINUTES(60 + i), TK_SUBJECT_ELEPHANT);
        rig_trigger(&r, TK_HOURS(5), TK_SUBJECT_HUMAN);
        rig_trigger(&r, TK_HOURS(6), TK_SUBJECT_LIVESTOCK);
        assert_int_equal(rig_run(&r, TK_HOURS(25)).alerts_waiting, 0);
        int count;
        const rig_uplink *alerts = rig_arrived(&r, TK_UPLINK_ALERT, &count);
        assert_int_equal(count, 4);
        assert_true(alerts[0].uplink.alert.sightings == 1 && alerts[0].uplink.alert.age_s == 0);
        assert_true(alerts[1].us - alerts[0].us > MINUTES(9) && alerts[3].uplink.alert.sightings == 25);
        assert_int_equal(tk_alert_visit(&alerts[3].uplink.alert), alerts[0].uplink.alert.sequence);

        const rig_uplink *statuses = rig_arrived(&r, TK_UPLINK_STATUS, &count);
        const tk_status *regular = &statuses[1].uplink.status;
        assert_int_equal(count, 5);
        assert_true(regular->triggers == 27 && regular->elephants == 25 && regular->people == 1 &&
                    !regular->faults);
        assert_int_equal(regular->model, r.setup.model.identity & 0xffff);
        assert_in_range(regular->battery_mv, 4100, 4200);
        rig_close(&r);
    }
}

static void an_alert_outlasts_an_outage_and_tells_its_age(void **state)
{
    (void)state;
    for (int resets = 0; resets <= 1; resets++) {
        rig r;
        rig_open(&r, ONE_CHIP);
        rig_trouble(&r, TK_SIM_FAULT_COVERAGE, 1, MINUTES(50), TK_HOURS(4));
        rig_trigger(&r, TK_HOURS(1), TK_SUBJECT_ELEPHANT);
        if (resets)
            rig_trouble(&r, TK_SIM_FAULT_POWER, 0, MINUTES(150), MINUTES(151));
        assert_true(rig_run(&r, TK_HOURS(26)).faults_reported & TK_FAULT_COVERAGE);
        int count;
        const rig_uplink *alerts = rig_arrived(&r, TK_UPLINK_ALERT, &count);
        assert_true(count >= 1 && alerts[0].us < TK_HOURS(9));
        uint64_t age_s = (alerts[0].us - TK_HOURS(1)) / TK_SECONDS(1);
        assert_in_range(alerts[0].uplink.alert.age_s, age_s - (resets ? 3600 : 3), age_s);
        assert_int_equal(alerts[0].uplink.alert.age_is_minimum, resets);
        rig_close(&r);
    }
}

static void alerts_that_overflow_the_queue_are_counted(void **state)
{
    (void)state;
    rig r;
    rig_open(&r, ONE_CHIP);
    rig_trouble(&r, TK_SIM_FAULT_COVERAGE, 1, MINUTES(30), TK_HOURS(30));
    for (int i = 1; i <= TK_QUEUE_LENGTH + 4; i++)
        rig_trigger(&r, TK_HOURS(i), TK_SUBJECT_ELEPHANT);
    tk_outcome outcome = rig_run(&r, TK_HOURS(24 * 9));
    assert_int_equal(outcome.alerts_waiting, 0);
    assert_int_equal(outcome.losses_reported, 4);
    assert_in_range(outcome.visits_missing, 1, 4);
    rig_close(&r);
}

static void with_fair_use_sixty_visits_a_day_all_go_at_once(void **state)
{
    (void)state;
    rig r;
    rig_open(&r, ONE_CHIP);
    for (int i = 0; i < 180; i++)
        rig_trigger(&r, MINUTES(60 + 24 * i), TK_SUBJECT_ELEPHANT);
    rig_keep_to_fair_use(&r);
    tk_sim_type(r.sim, "SET PICTURE 0");
    tk_outcome outcome = rig_run(&r, TK_HOURS(74));
    assert_true(outcome.visits == 180 && outcome.visits_missing == 0);
    TK_CHECK(tk_outcome_delay_s(&outcome, 1) < 5, "%.1f s", tk_outcome_delay_s(&outcome, 1));
    rig_close(&r);
}

static void send_downlink(rig *r, tk_downlink downlink)
{
    r->sim->air.downlink_size = tk_downlink_encode(&downlink, r->sim->air.downlink);
}

static void downlinks_are_acknowledged_and_kept(void **state)
{
    (void)state;
    for (int build = 0; build < BUILD_COUNT; build++) {
        rig r;
        rig_open(&r, build);
        rig_trigger(&r, TK_HOURS(1), TK_SUBJECT_ELEPHANT);
        rig_run(&r, MINUTES(30));
        send_downlink(&r, (tk_downlink){7, 15, {900, 2, 60, 120}});
        rig_run(&r, MINUTES(61));
        send_downlink(&r, (tk_downlink){8, TK_SET_FRAMES, {.frames = 9}});
        rig_run(&r, TK_HOURS(5));
        int count;
        const rig_uplink *receipts = rig_arrived(&r, TK_UPLINK_RECEIPT, &count);
        assert_int_equal(count, 2);
        assert_true(receipts[0].uplink.receipt.request == 7 && receipts[0].uplink.receipt.accepted);
        assert_true(receipts[1].uplink.receipt.request == 8 && !receipts[1].uplink.receipt.accepted);
        assert_int_equal(receipts[1].uplink.receipt.settings.frames, 2);
        rig_arrived(&r, TK_UPLINK_STATUS, &count);
        assert_int_equal(count, 3);
        send_downlink(
            &r,
            (tk_downlink){9, TK_SET_OPTIONS, {.fair_use = true, .picture_bytes = 96, .timer_minutes = 30}});
        rig_run(&r, TK_HOURS(7));
        receipts = rig_arrived(&r, TK_UPLINK_RECEIPT, &count);
        assert_true(count == 3 && receipts[2].uplink.receipt.has_options &&
                    !receipts[1].uplink.receipt.has_options);
        const rig_uplink *conditions = rig_arrived(&r, TK_UPLINK_CONDITION, &count);
        const tk_settings *told = &conditions[count - 1].uplink.condition.settings;
        assert_true(count == 3 && told->status_minutes == 120 && told->fair_use && told->picture_bytes == 96);
        tk_sim_cut_power(r.sim);
        rig_run(&r, TK_HOURS(7) + MINUTES(1));
        const char *status = tk_sim_type(r.sim, "STATUS");
        assert_contains(status, "threshold 900, frames 2, holdoff 60 s, status 120 min");
        assert_contains(status, "fair use 1, picture 96 bytes, timer 30 min");
        assert_contains(tk_sim_type(r.sim, "SET THRESHOLD 997"), "NOT OK");
        rig_close(&r);
    }
}

static void a_stuck_pir_is_reported_and_elephants_still_are(void **state)
{
    (void)state;
    rig r;
    rig_open(&r, ONE_CHIP);
    rig_trouble(&r, TK_SIM_FAULT_PIR, 0, MINUTES(10), TK_NEVER);
    rig_trigger(&r, TK_HOURS(3), TK_SUBJECT_ELEPHANT);
    assert_int_equal(rig_run(&r, TK_HOURS(1)).faults_reported, TK_FAULT_PIR);
    tk_outcome outcome = rig_run(&r, TK_HOURS(5));
    assert_in_range(rig_run(&r, TK_HOURS(6)).looks - outcome.looks, 250, 310); /* by now it rests longer */
    assert_true(outcome.visits == 1 && outcome.visits_missing == 0);
    rig_close(&r);
}

static void a_dying_battery_is_reported_until_the_end(void **state)
{
    (void)state;
    rig r;
    rig_open(&r, TWO_CHIP);
    r.setup.battery_millicoulombs /= 6;
    r.setup.currents.milliamps[TK_LOAD_PIR] = 0.15; /* a hungry one, for a short test */
    r.setup.battery_share = 0.13;
    for (int i = 1; i < 24 * 90; i += 3)
        rig_trigger(&r, TK_HOURS(i), TK_SUBJECT_HUMAN);
    rig_run(&r, TK_HOURS(24 * 120));
    int count;
    const rig_uplink *statuses = rig_arrived(&r, TK_UPLINK_STATUS, &count);
    assert_true(r.sim->battery_dead && r.sim->resets == 1);
    assert_int_equal(statuses[0].uplink.status.faults, 0);
    assert_int_equal(statuses[count / 2].uplink.status.faults, TK_FAULT_BATTERY);
    assert_int_equal(statuses[count - 1].uplink.status.faults, TK_FAULT_BATTERY | TK_FAULT_CAMERA);
    assert_true(r.sim->now_us - statuses[count - 1].us < TK_HOURS(25));
    rig_close(&r);
}

static void other_faults_are_named(void **state)
{
    (void)state;
    static const struct {
        rig_build build;
        tk_sim_fault trouble;
        int variety;
        unsigned fault;
    } cases[] = {{TWO_CHIP, TK_SIM_FAULT_UART, 1, TK_FAULT_PROCESSOR},
                 {ONE_CHIP, TK_SIM_FAULT_MODEM, TK_MODEM_DEAD, TK_FAULT_MODEM},
                 {ONE_CHIP_RAK3172, TK_SIM_FAULT_MODEM, TK_MODEM_DEAD, TK_FAULT_MODEM},
                 {ONE_CHIP, TK_SIM_FAULT_FLASH, 0, TK_FAULT_STORAGE},
                 {ONE_CHIP, TK_SIM_FAULT_COVERAGE, 2, TK_FAULT_COVERAGE}};
    for (int i = 0; i < TK_COUNT(cases); i++) {
        rig r;
        rig_open(&r, cases[i].build);
        rig_trouble(&r, cases[i].trouble, cases[i].variety, MINUTES(30), TK_HOURS(2));
        rig_trigger(&r, TK_HOURS(1), TK_SUBJECT_ELEPHANT);
        tk_outcome outcome = rig_run(&r, TK_HOURS(cases[i].trouble == TK_SIM_FAULT_COVERAGE ? 60 : 26));
        TK_CHECK(outcome.faults_reported == cases[i].fault && !outcome.visits_missing,
                 "case %d: faults %x, %d missing", i, outcome.faults_reported, outcome.visits_missing);
        rig_close(&r);
    }
}

static void joins_back_off(void **state)
{
    (void)state;
    rig r;
    rig_open(&r, ONE_CHIP_RAK3172);
    rig_trouble(&r, TK_SIM_FAULT_COVERAGE, 1, 0, TK_HOURS(48));
    rig_run(&r, TK_HOURS(48));
    const tk_transmission *sent = r.sim->transmissions;
    assert_in_range(r.sim->transmission_count, 150, 200);
    for (int i = 2; i < 7; i++)
        assert_true(sent[i].is_join && sent[i].start_us - sent[i - 1].start_us >
                                           (sent[i - 1].start_us - sent[i - 2].start_us) * 4 / 3);
    assert_true(rig_run(&r, TK_HOURS(50)).uplinks_arrived > 0);
    rig_close(&r);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_herd_is_one_alert_and_a_follow_up_for_each_holdoff),
        cmocka_unit_test(an_alert_outlasts_an_outage_and_tells_its_age),
        cmocka_unit_test(alerts_that_overflow_the_queue_are_counted),
        cmocka_unit_test(with_fair_use_sixty_visits_a_day_all_go_at_once),
        cmocka_unit_test(downlinks_are_acknowledged_and_kept),
        cmocka_unit_test(a_stuck_pir_is_reported_and_elephants_still_are),
        cmocka_unit_test(a_dying_battery_is_reported_until_the_end),
        cmocka_unit_test(other_faults_are_named),
        cmocka_unit_test(joins_back_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
