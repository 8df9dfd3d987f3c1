/* How soon an alert arrives on a bad night, and what that costs. The simulated air fails a test that takes
 * more than 1% of any hour. */
#include "rig.h"

enum { SEEDS = SANITIZED ? 10 : 100 };

static uint64_t first_alert_us(rig *r, uint64_t after_us)
{
    int count;
    const rig_uplink *alerts = rig_arrived(r, TK_UPLINK_ALERT, &count);
    for (int i = 0; i < count; i++)
        if (alerts[i].us >= after_us)
            return alerts[i].us;
    return TK_NEVER;
}

static void assert_in_time(rig *r, uint64_t whole_us)
{
    rig_run(r, whole_us + MINUTES(5));
    uint64_t delay_us = first_alert_us(r, whole_us) - whole_us;
    TK_CHECK(delay_us < TK_SECONDS(100), "seed %d: %.0f s", (int)r->setup.seed, (double)delay_us / 1e6);
    rig_close(r);
}

static void an_alert_follows_the_end_of_any_cut_within_two_minutes(void **state)
{
    (void)state;
    for (int seed = 0; seed < SEEDS; seed++) {
        rig r;
        rig_open(&r, ONE_CHIP_RAK3172);
        tk_random random = {r.setup.seed = (uint64_t)seed};
        r.setup.region = seed % TK_REGION_COUNT;
        uint64_t whole_us =
            TK_HOURS(1) + TK_SECONDS(5 + tk_random_below(&random, seed % 2 ? 1800 : 8 * 3600));
        whole_us += seed % 25 == 2 ? TK_HOURS(72) : 0;
        if (seed % 3)
            rig_trouble(&r, TK_SIM_FAULT_COVERAGE, TK_COVERAGE_NONE, MINUTES(50), whole_us);
        else
            rig_trouble(&r, TK_SIM_FAULT_MODEM, TK_MODEM_DEAD, MINUTES(50), whole_us);
        if (seed % 5 == 0)
            rig_trouble(&r, TK_SIM_FAULT_POWER, TK_POWER_CUT, (MINUTES(61) + whole_us) / 2, whole_us);
        for (uint64_t us = TK_HOURS(1); us < whole_us; us += MINUTES(seed % 4 || seed % 25 == 2 ? 10000 : 35))
            rig_trigger(&r, us, TK_SUBJECT_ELEPHANT);
        assert_in_time(&r, whole_us);
    }
}

static void a_forgotten_session_costs_less_than_two_minutes(void **state)
{
    (void)state;
    for (int build = 0; build < BUILD_COUNT; build++) {
        rig r;
        rig_open(&r, build);
        rig_trouble(&r, TK_SIM_FAULT_COVERAGE, TK_COVERAGE_SESSION_FORGOTTEN, MINUTES(50), MINUTES(51));
        rig_trigger(&r, TK_HOURS(1), TK_SUBJECT_ELEPHANT);
        assert_in_time(&r, TK_HOURS(1));
    }
}

static void heavy_loss_delays_hardly_any(void **state)
{
    (void)state;
    enum { VISITS = SANITIZED ? 50 : 1000 };
    rig r;
    rig_open(&r, ONE_CHIP_RAK3172);
    rig_trouble(&r, TK_SIM_FAULT_COVERAGE, TK_COVERAGE_LOSSY, MINUTES(5), TK_NEVER);
    for (int i = 1; i <= VISITS; i++)
        rig_trigger(&r, TK_HOURS(2 * i), TK_SUBJECT_ELEPHANT);
    rig_run(&r, TK_HOURS(2 * VISITS + 2));
    int count, late = VISITS, ends_late = VISITS;
    const rig_uplink *alerts = rig_arrived(&r, TK_UPLINK_ALERT, &count);
    for (int i = 0; i < count; i++)
        late -= alerts[i].uplink.alert.age_s < 110 && (!i || alerts[i].us - alerts[i - 1].us > TK_HOURS(1));
    const rig_uplink *ends = rig_arrived(&r, TK_UPLINK_VISIT_END, &count);
    for (int i = 0; i < count; i++)
        ends_late -= ends[i].uplink.visit_end.sighting_age_s < 3500 &&
                     (!i || ends[i].uplink.visit_end.sequence != ends[i - 1].uplink.visit_end.sequence);
    print_message("%d of %d alerts were late, and %d ends\n", late, VISITS, ends_late);
    assert_true(late <= VISITS / 200 && ends_late <= VISITS / 50);
    rig_close(&r);
}

/* A network server that acknowledges everything, and a station behind it that is down for a while. */
typedef struct {
    uint64_t down_us, up_us, heard_us;
    bool answers;
    tk_air_reply queued;
} network;

static tk_air_reply carry(void *context, const tk_transmission *sent, bool audible)
{
    network *n = context;
    tk_air_reply reply = sent->is_join ? (tk_air_reply){0} : n->queued;
    reply.arrived = audible;
    reply.window = audible;
    const tk_uplink uplink = sent->uplink;
    if (!uplink.kind)
        return reply;
    n->queued.downlink_size = 0;
    if (uplink.kind == TK_UPLINK_ALERT && (sent->start_us < n->down_us || sent->start_us >= n->up_us)) {
        n->heard_us = sent->start_us >= n->up_us ? TK_MIN(n->heard_us, sent->start_us) : n->heard_us;
        if (n->answers)
            n->queued.downlink_size = tk_heard_encode(tk_alert_visit(&uplink.alert), n->queued.downlink);
    }
    return reply;
}

static void an_alert_is_repeated_until_the_station_itself_answers(void **state)
{
    (void)state;
    for (int answers = 0; answers <= 1; answers++) {
        rig r;
        rig_open(&r, ONE_CHIP_RAK3172);
        network n = {TK_HOURS(3), TK_HOURS(5), TK_NEVER, answers};
        for (int hour = 1; hour <= 4; hour++)
            rig_trigger(&r, TK_HOURS(hour) + 1, TK_SUBJECT_ELEPHANT);
        rig_run(&r, MINUTES(5));
        r.sim->air.carry = carry;
        r.sim->air.carry_context = &n;
        int count;
        rig_run(&r, TK_HOURS(3));
        rig_arrived(&r, TK_UPLINK_ALERT, &count);
        assert_int_equal(count, 2); /* while all is well it costs nothing */
        assert_int_equal(rig_run(&r, TK_HOURS(5) + MINUTES(10)).alerts_waiting, 0);
        assert_true(answers ? n.heard_us - n.up_us < TK_SECONDS(100) : n.heard_us == TK_NEVER);
        rig_close(&r);
    }
}

static void fair_use_is_kept_only_if_it_is_asked_for(void **state)
{
    (void)state;
    for (int fair_use = 0; fair_use <= 1; fair_use++) {
        rig r;
        rig_open(&r, ONE_CHIP);
        r.setup.region = TK_REGION_EU868;
        r.setup.spreading = 12;
        for (int i = 0; i < 40; i++)
            rig_trigger(&r, MINUTES(60 + 15 * i), TK_SUBJECT_ELEPHANT);
        if (fair_use)
            rig_keep_to_fair_use(&r);
        tk_outcome outcome = rig_run(&r, TK_HOURS(12));
        assert_int_equal(outcome.faults_reported, fair_use ? TK_FAULT_AIRTIME : 0);
        assert_true(outcome.busiest_day_s > 27);
        assert_true(fair_use || (!outcome.visits_missing && tk_outcome_delay_s(&outcome, 1) < 6));
        rig_close(&r);
    }
}

static void a_quiet_day_takes_two_seconds_of_airtime(void **state)
{
    (void)state;
    rig r;
    rig_open(&r, ONE_CHIP_RAK3172);
    double before_s = rig_run(&r, TK_HOURS(1)).airtime_s;
    assert_true(rig_run(&r, TK_HOURS(241)).airtime_s - before_s < 10 * 2);
    rig_close(&r);
}

static void wind_hides_no_elephant(void **state)
{
    (void)state;
    rig r;
    rig_open(&r, ONE_CHIP);
    tk_random random = {1};
    int elephants = 0;
    for (uint64_t us = MINUTES(10); us < TK_HOURS(6); us += TK_MS(500 + tk_random_below(&random, 15000))) {
        bool is_elephant = us > TK_HOURS(1) + MINUTES(12 * elephants);
        elephants += is_elephant;
        rig_trigger(&r, us, is_elephant ? TK_SUBJECT_ELEPHANT : TK_SUBJECT_NONE);
        r.triggers[r.setup.trigger_count - 1].stay_us = TK_SECONDS(8);
    }
    tk_outcome outcome = rig_run(&r, TK_HOURS(7));
    assert_int_equal(outcome.elephants_found, elephants);
    assert_int_equal(outcome.faults_reported, TK_FAULT_PIR);
    rig_close(&r);
}

static void an_elephant_that_comes_during_a_look_is_seen(void **state)
{
    (void)state;
    for (int ms = 100; ms < 3000; ms += 100) {
        rig r;
        rig_open(&r, ONE_CHIP);
        rig_trigger(&r, MINUTES(10), TK_SUBJECT_NONE);
        rig_trigger(&r, MINUTES(10) + TK_MS(ms), TK_SUBJECT_ELEPHANT);
        TK_CHECK(rig_run(&r, MINUTES(11)).visits == 1, "%d ms later", ms);
        rig_close(&r);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_alert_follows_the_end_of_any_cut_within_two_minutes),
        cmocka_unit_test(a_forgotten_session_costs_less_than_two_minutes),
        cmocka_unit_test(heavy_loss_delays_hardly_any),
        cmocka_unit_test(an_alert_is_repeated_until_the_station_itself_answers),
        cmocka_unit_test(fair_use_is_kept_only_if_it_is_asked_for),
        cmocka_unit_test(a_quiet_day_takes_two_seconds_of_airtime),
        cmocka_unit_test(wind_hides_no_elephant),
        cmocka_unit_test(an_elephant_that_comes_during_a_look_is_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
