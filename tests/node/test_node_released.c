/* Flash that the firmware of commit 2dc39ef wrote, in its own simulator: keys, EU868 at SF9, four settings,
 * five frames, and two visits during an outage. The file has each 256 bytes that are not blank, after their
 * offset. */
#include "rig.h"

enum { PIECE_BYTES = 256 };

static void open_released_node(rig *r)
{
    rig_open(r, ONE_CHIP);
    r->setup.region = TK_REGION_EU868;
    r->sim = tk_sim_make(&r->pool, &r->setup);
    tk_text_hex("F89330247016E815DB1D8BD37DC06EEE", r->sim->air.registered.app_key, 16);
    size_t size;
    tk_error error;
    const char *file = tk_file_read(&r->pool, tk_test_source("tests/node/released/flash-2dc39ef.bin"),
                                    1 << 20, &size, &error);
    TK_CHECK(file, "%s", error.message);
    for (uint32_t at = 0, offset; at < size; at += sizeof offset + PIECE_BYTES) {
        memcpy(&offset, file + at, sizeof offset);
        memcpy(r->sim->first.flash.bytes + offset, file + at + sizeof offset, PIECE_BYTES);
    }
}

static void assert_both_alerts_arrive(rig *r)
{
    int count, seen = 0;
    const rig_uplink *alerts = rig_arrived(r, TK_UPLINK_ALERT, &count);
    for (int i = 0; i < count; i++) {
        const tk_alert *alert = &alerts[i].uplink.alert;
        assert_true(alert->age_is_minimum && alert->confidence == 255 && !alert->count);
        seen |= (alert->sightings == 2 && alert->age_s > 35 * 60) |
                (alert->sightings == 1 && alert->age_s > 5 * 60) << 1;
    }
    assert_int_equal(seen, 3);
}

static void it_opens_whole(void **state)
{
    (void)state;
    rig r;
    open_released_node(&r);
    assert_int_equal(rig_run(&r, MINUTES(2)).losses_reported, 0);
    assert_both_alerts_arrive(&r);
    tk_sim_cut_power(r.sim);
    rig_run(&r, MINUTES(3));
    const char *status = tk_sim_type(r.sim, "STATUS");
    assert_contains(status, "EU868 SF9");
    assert_contains(status,
                    "threshold 0, frames 3, holdoff 900 s, status 720 min"); /* 1000 could never alert */
    assert_contains(status, "fair use 0, picture 192 bytes, timer 0 min, siren 0 s");
    const char *frames = tk_sim_type(r.sim, "FRAMES");
    assert_contains(
        frames,
        "frame latest 1 clock 601 coldest 29096 hottest 30796 person class 1 confidence 0 votes 0 of 1\r");
    assert_contains(frames, "frame alerting 3 clock 6001 coldest 29067 hottest 31067 elephant");
    const tk_view *views = tk_scenery_surroundings(&r.sim->second_program.vision.scenery)->views;
    assert_true(views[0].seen_s && views[0].sketch.median > 29000);
    int count;
    rig_run(&r, TK_HOURS(1));
    rig_arrived(&r, TK_UPLINK_VISIT_END, &count);
    assert_int_equal(count, 1);
    rig_close(&r);
}

static void the_power_may_fail_at_any_write_of_the_first_start(void **state)
{
    (void)state;
    for (int cut = 1; cut < 1400; cut += SANITIZED ? 41 : 3) {
        rig r;
        open_released_node(&r);
        r.sim->first.flash.cut_countdown = cut;
        rig_run(&r, MINUTES(2));
        assert_int_equal(r.sim->resets, 1);
        assert_both_alerts_arrive(&r);
        rig_close(&r);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_opens_whole),
        cmocka_unit_test(the_power_may_fail_at_any_write_of_the_first_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
