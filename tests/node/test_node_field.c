/* A node left alone: its shutter, its view, its siren and its cells. */
#include "common/cells.h"
#include "rig.h"

/* The faults of the last condition that arrived. */
static unsigned conditions(rig *r, uint64_t until_us)
{
    rig_run(r, until_us);
    return rig_last(r, TK_UPLINK_CONDITION).condition.faults;
}

static int shutters_of_triggered_looks(const rig *r, uint64_t from_us)
{
    int count = 0;
    for (const tk_sim_look *look = r->sim->looks; look < r->sim->looks + r->sim->look_count; look++)
        count += look->report.triggered && look->us >= from_us ? look->report.look.shutters : 0;
    return count;
}

static void the_shutter_is_used_at_every_look_only_while_frames_need_it(void **state)
{
    (void)state;
    for (int build = ONE_CHIP; build <= TWO_CHIP; build += TWO_CHIP) {
        rig r;
        rig_open(&r, build);
        r.setup.camera_width = build == TWO_CHIP ? 160 : 80;
        r.setup.camera_pattern_centikelvin = 30;
        for (int i = 0; i < 19; i++)
            rig_trigger(&r, TK_HOURS(i) + MINUTES(30), TK_SUBJECT_NONE);
        assert_int_equal(conditions(&r, TK_HOURS(5)), 0);
        r.sim->lepton.setup.pattern_centikelvin = 250;
        assert_int_equal(conditions(&r, TK_HOURS(10) + MINUTES(5)), TK_FAULT_SHUTTER);
        assert_int_equal(shutters_of_triggered_looks(&r, 0), 0);
        rig_run(&r, TK_HOURS(11));
        r.sim->lepton.setup.pattern_centikelvin = 30;
        assert_int_equal(conditions(&r, TK_HOURS(20)), 0);
        assert_int_equal(shutters_of_triggered_looks(&r, 0), 6);
        rig_close(&r);
    }
}

/* Rendered places, seen by a model that calls only a trigger's elephant one. */
static struct {
    uint64_t place;
    bool covered, reversed, has_elephant;
} view;

static void render(void *context, const tk_trigger *trigger, uint64_t now_us, int width, int height,
                   uint16_t *pixels)
{
    (void)context;
    view.has_elephant = trigger && trigger->subject == TK_SUBJECT_ELEPHANT;
    tk_scene_render(&(tk_scene){view.place, now_us / MINUTES(1),
                                view.has_elephant ? TK_SUBJECT_ELEPHANT : TK_SUBJECT_NONE,
                                (float)(now_us % MINUTES(1)) / 1e6f},
                    width, height, pixels);
    tk_random noise = {now_us};
    for (int i = 0; i < width * height; i++) {
        if (view.covered)
            pixels[i] = 29500 + tk_random_below(&noise, 20);
        else if (view.reversed)
            pixels[i] = 2 * 29500 - pixels[i];
    }
}

static void score(void *context, const tk_frame *frame, float *probabilities)
{
    (void)context, (void)frame;
    for (int i = 0; i < TK_SUBJECT_COUNT; i++)
        probabilities[i] = i == (view.has_elephant ? TK_SUBJECT_ELEPHANT : TK_SUBJECT_NONE) ? 1 : 0;
}

static void open_place(rig *r, rig_build build, uint64_t place)
{
    rig_open(r, build);
    r->setup.render = render;
    r->setup.model.score = score;
    view.place = place;
    view.covered = view.reversed = false;
}

static int ends(rig *r)
{
    int count;
    rig_arrived(r, TK_UPLINK_VISIT_END, &count);
    return count;
}

static void a_covered_node_says_so_and_ends_no_visit(void **state)
{
    (void)state;
    rig r;
    open_place(&r, ONE_CHIP, 1);
    rig_trigger(&r, TK_HOURS(30), TK_SUBJECT_ELEPHANT);
    assert_int_equal(conditions(&r, TK_HOURS(10)), 0);
    view.covered = true;
    assert_int_equal(conditions(&r, TK_HOURS(17)), TK_FAULT_COVERED);
    view.covered = false;
    assert_int_equal(conditions(&r, TK_HOURS(30) + MINUTES(1)), 0);
    view.covered = true; /* the elephant has trodden it into the mud */
    assert_int_equal(conditions(&r, TK_HOURS(31) + MINUTES(10)), TK_FAULT_COVERED);
    rig_run(&r, TK_HOURS(40));
    assert_int_equal(ends(&r), 0);
    rig_close(&r);
}

static void a_knocked_node_says_so_but_day_and_night_are_one_view(void **state)
{
    (void)state;
    enum { PLACES = SANITIZED ? 4 : 40 };
    int noticed = 0;
    for (int place = 0; place < PLACES; place++) {
        rig r;
        open_place(&r, place % 2 ? TWO_CHIP : ONE_CHIP, (uint64_t)place);
        rig_trigger(&r, TK_HOURS(48), TK_SUBJECT_ELEPHANT);
        for (int hour = 12; hour <= 48; hour += 12) {
            TK_CHECK(conditions(&r, TK_HOURS(hour) + MINUTES(1)) == 0, "place %d, hour %d", place, hour);
            view.reversed = !view.reversed;
        }
        view.place += 1000;
        if (conditions(&r, TK_HOURS(52)) == TK_FAULT_MOVED) {
            noticed++;
            assert_int_equal(ends(&r), 0);
            tk_sim_press_button(r.sim); /* the installer accepts the new view */
            assert_int_equal(conditions(&r, TK_HOURS(70)), 0);
            assert_int_equal(ends(&r), 1);
        }
        rig_close(&r);
    }
    print_message("%d of %d knocks were noticed\n", noticed, PLACES);
    assert_true(noticed >= PLACES * 3 / 4);
}

static int seconds_of_siren(rig *r, uint64_t until_us)
{
    int seconds = 0;
    for (uint64_t us = r->sim->now_us; us < until_us; us += TK_SECONDS(1)) {
        tk_sim_run(r->sim, us);
        seconds += r->sim->pins[TK_PIN_SIREN];
    }
    return seconds;
}

static void the_siren_is_off_until_set_needs_no_radio_and_is_limited(void **state)
{
    (void)state;
    rig r;
    rig_open(&r, ONE_CHIP);
    rig_trigger(&r, MINUTES(1), TK_SUBJECT_ELEPHANT);
    rig_trigger(&r, MINUTES(5), TK_SUBJECT_HUMAN);
    for (int minute = 10; minute < 30; minute++)
        rig_trigger(&r, MINUTES(minute), TK_SUBJECT_ELEPHANT);
    r.sim = tk_sim_make(&r.pool, &r.setup); /* with no keys */
    assert_int_equal(seconds_of_siren(&r, MINUTES(3)), 0);
    assert_contains(tk_sim_type(r.sim, "SET SIREN 121"), "NOT OK");
    tk_sim_type(r.sim, "SET SIREN 20");
    assert_int_equal(seconds_of_siren(&r, MINUTES(9)), 0);
    assert_in_range(seconds_of_siren(&r, MINUTES(11) - TK_SECONDS(1)), 18, 21);
    assert_in_range(seconds_of_siren(&r, MINUTES(35)), 36, 42);
    rig_close(&r);
}

static void a_lifepo4_pack_is_not_taken_for_flat(void **state)
{
    (void)state;
    for (int told = 0; told <= 1; told++) {
        rig r;
        rig_open(&r, ONE_CHIP);
        r.setup.chemistry = TK_CHEMISTRY_LIFEPO4;
        r.setup.battery_share = 0.3;
        rig_trigger(&r, TK_HOURS(2), TK_SUBJECT_ELEPHANT);
        rig_run(&r, MINUTES(1));
        if (told)
            assert_contains(tk_sim_type(r.sim, "BATTERY lifepo4 6000 solar"), "\nOK");
        assert_contains(tk_sim_type(r.sim, "BATTERY Li-SOCl2 28000 SOLAR"), "never be charged");
        assert_int_equal(rig_run(&r, TK_HOURS(7)).visits, told);
        assert_int_equal(rig_last(&r, TK_UPLINK_STATUS).status.faults == 0, told);
        assert_int_equal(rig_last(&r, TK_UPLINK_CONDITION).condition.charge_percent, TK_CHARGE_UNKNOWN);
        rig_close(&r);
    }
}

static void counted_charge_follows_the_meter_and_warns_where_the_voltage_is_flat(void **state)
{
    (void)state;
    enum { MAH = 100, DAYS = 14 };
    rig r;
    rig_open(&r, ONE_CHIP_RAK3172);
    r.setup.chemistry = TK_CHEMISTRY_LI_SOCL2; /* a large pack, whose voltage stays where it is */
    for (int i = 1; i < 240 * DAYS; i++)
        rig_trigger(&r, MINUTES(6 * i), i % 80 ? TK_SUBJECT_HUMAN : TK_SUBJECT_ELEPHANT);
    rig_trouble(&r, TK_SIM_FAULT_POWER, TK_POWER_CUT, TK_HOURS(50), TK_HOURS(51));
    rig_run(&r, MINUTES(1));
    tk_sim_type(r.sim, tk_pool_printf(&r.pool, "BATTERY Li-SOCl2 %d", MAH));
    assert_int_equal(rig_run(&r, TK_HOURS(24 * 7 + 2) + MINUTES(5)).faults_reported, 0);
    tk_condition told = rig_last(&r, TK_UPLINK_CONDITION).condition;
    double used = tk_meter_total(&r.sim->meter) / (double)tk_pack_millicoulombs(TK_CHEMISTRY_LI_SOCL2, MAH);
    print_message("%d%% and %d days left by count, %.1f%% by the meter\n", told.charge_percent,
                  told.days_left, 100 * (1 - used));
    assert_float_equal(100 - told.charge_percent, 100 * used, 10 * used);
    assert_float_equal(told.days_left, 7 * (1 - used) / used, 1.5);
    assert_int_equal(rig_run(&r, TK_HOURS(24 * DAYS)).faults_reported, TK_FAULT_BATTERY);
    rig_close(&r);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_shutter_is_used_at_every_look_only_while_frames_need_it),
        cmocka_unit_test(a_covered_node_says_so_and_ends_no_visit),
        cmocka_unit_test(a_knocked_node_says_so_but_day_and_night_are_one_view),
        cmocka_unit_test(the_siren_is_off_until_set_needs_no_radio_and_is_limited),
        cmocka_unit_test(a_lifepo4_pack_is_not_taken_for_flat),
        cmocka_unit_test(counted_charge_follows_the_meter_and_warns_where_the_voltage_is_flat),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
