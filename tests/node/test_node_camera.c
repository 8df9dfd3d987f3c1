#include "rig.h"

/* The slowest of many alerts, each at another phase of the camera's video. */
static double slowest_alert_s(rig *r)
{
    for (int i = 1; i <= 40; i++)
        rig_trigger(r, TK_HOURS(2 * i), TK_SUBJECT_ELEPHANT);
    tk_outcome outcome = rig_run(r, TK_HOURS(82));
    assert_int_equal(outcome.delay_count, 40);
    assert_int_equal(outcome.visits_missing, 0);
    double slowest_s =
        tk_outcome_delay_s(&outcome, 1) - tk_airtime_us(r->setup.spreading, TK_MESSAGE_MAX_BYTES) / 1e6;
    rig_close(r);
    return slowest_s;
}

static void a_clear_elephant_is_on_the_air_within_two_seconds(void **state)
{
    (void)state;
    for (int build = 0; build < BUILD_COUNT; build++) {
        for (int camera = 0; camera < 4; camera++) {
            rig r;
            rig_open(&r, build);
            int width = r.setup.camera_width = camera & 1 ? 160 : 80;
            r.setup.camera_boot_us = camera & 2 ? r.setup.camera_ready_us : 0; /* it ignores I2C until then */
            double slowest_s = slowest_alert_s(&r);
            print_message("build %d, width %d%s: %.3f s\n", build, width, camera & 2 ? ", late I2C" : "",
                          slowest_s);
            TK_CHECK(slowest_s > 1.2 && slowest_s <= 2, "build %d, width %d: %.3f s", build, width,
                     slowest_s);
        }
    }
}

static void a_camera_that_takes_five_seconds_works(void **state)
{
    (void)state;
    for (int build = 0; build < BUILD_COUNT; build++) {
        rig r;
        rig_open(&r, build);
        r.setup.camera_ready_us = TK_SECONDS(5);
        r.setup.camera_boot_us = build == ONE_CHIP ? TK_SECONDS(5) : 0;
        r.setup.camera_width = build == TWO_CHIP ? 160 : 80;
        assert_in_range(slowest_alert_s(&r) * 1000, 5000, 6000);
    }
}

static void faults_are_outlasted_or_reported(void **state)
{
    (void)state;
    for (int run = 0; run < 4 * (TK_CAMERA_FAULT_COUNT - 1); run++) {
        int fault = 1 + run / 4;
        bool passing = fault >= TK_CAMERA_NOISY;
        rig r;
        rig_open(&r, run & 1 ? TWO_CHIP : ONE_CHIP);
        r.setup.camera_width = run & 2 ? 160 : 80;
        rig_trouble(&r, TK_SIM_FAULT_CAMERA, fault, MINUTES(10), TK_HOURS(1));
        rig_trigger(&r, MINUTES(20), TK_SUBJECT_ELEPHANT);
        rig_trigger(&r, TK_HOURS(3), TK_SUBJECT_ELEPHANT);
        tk_outcome during = rig_run(&r, MINUTES(23));
        TK_CHECK(during.visits == passing && during.faults_reported == (passing ? 0 : TK_FAULT_CAMERA),
                 "run %d: %d visits, faults %x", run, during.visits, during.faults_reported);
        assert_int_equal(rig_run(&r, TK_HOURS(4)).visits, passing + 1);
        rig_close(&r);
    }
}

static void a_camera_that_breaks_is_reported_without_a_trigger(void **state)
{
    (void)state;
    rig r;
    rig_open(&r, ONE_CHIP);
    rig_trouble(&r, TK_SIM_FAULT_CAMERA, TK_CAMERA_ZEROS, TK_HOURS(1), TK_NEVER);
    rig_run(&r, TK_HOURS(24 * 4 + 1));
    int count;
    const rig_uplink *statuses = rig_arrived(&r, TK_UPLINK_STATUS, &count);
    assert_true(count >= 5);
    for (int i = 0; i < count; i++)
        if (statuses[i].us > TK_HOURS(25))
            assert_int_equal(statuses[i].uplink.status.faults, TK_FAULT_CAMERA);
    rig_close(&r);
}

/* The driver passes the other tests; these show that it is not because the model is kind. */
static void the_model_rejects_what_the_camera_rejects(void **state)
{
    (void)state;
    rig r;
    rig_open(&r, ONE_CHIP);
    tk_sim *sim = tk_sim_make(&r.pool, &r.setup);
    tk_lepton_model *lepton = &sim->lepton;
    uint8_t packet[TK_VOSPI_PACKET_BYTES];
    tk_lepton_model_power(lepton, 0, true);
    assert_false(tk_lepton_model_i2c_read(lepton, TK_MS(750), packet, 2));
    assert_false(tk_lepton_model_i2c_read(lepton, TK_SECONDS(2), packet, 2));
    assert_int_equal(sim->bench.violations, 1);

    tk_lepton_model_select(lepton, TK_SECONDS(2), true);
    tk_lepton_model_read(lepton, TK_SECONDS(2), packet, sizeof packet);
    assert_true(lepton->live.in_step && (packet[0] & 15) == 15);
    tk_lepton_model_read(lepton, TK_MS(2100), packet, sizeof packet); /* a frame went unread */
    assert_false(lepton->live.in_step);
    tk_lepton_model_select(lepton, TK_MS(2100), false);
    tk_lepton_model_select(lepton, TK_MS(2280), true); /* too soon */
    assert_false(lepton->live.in_step);
    rig_close(&r);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_clear_elephant_is_on_the_air_within_two_seconds),
        cmocka_unit_test(a_camera_that_takes_five_seconds_works),
        cmocka_unit_test(faults_are_outlasted_or_reported),
        cmocka_unit_test(a_camera_that_breaks_is_reported_without_a_trigger),
        cmocka_unit_test(the_model_rejects_what_the_camera_rejects),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
