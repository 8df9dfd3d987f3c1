/* A thousand troubled days on nodes of every kind, each followed by quiet days in which the queue can empty.
 */
#include "rig.h"

enum { NODES = SANITIZED ? 6 : 24, TROUBLED_DAYS = 40, QUIET_DAYS = 8, EPISODES = 10 };

static tk_outcome soak(int seed)
{
    rig r;
    rig_open(&r, seed % BUILD_COUNT);
    tk_random random = {(uint64_t)seed};
    r.setup.seed = (uint64_t)seed;
    r.setup.camera_width = seed % 5 ? 80 : 160;
    r.setup.camera_ready_us = seed % 7 ? 1200000 : 5000000;
    r.setup.region = tk_random_below(&random, TK_REGION_COUNT);
    r.setup.spreading = tk_regions[r.setup.region].slowest_spreading - tk_random_below(&random, 4);
    tk_scenario_nights(&r.pool, &(tk_scenario){1, TROUBLED_DAYS, 1, seed % 25 ? 1 : 12, (uint64_t)seed}, 0,
                       &r.setup);
    unsigned troubles = ((1u << TK_SIM_FAULT_FLASH) - 1) & ~(seed % 20 ? 1u << TK_SIM_FAULT_PIR : 0);
    tk_scenario_faults(&r.pool, troubles, EPISODES, TK_HOURS(24 * TROUBLED_DAYS), &r.setup);
    if (seed % 4 == 0) { /* and a gateway that is down for days */
        r.episodes = (tk_episode *)r.setup.episodes;
        rig_trouble(&r, TK_SIM_FAULT_COVERAGE, 1, TK_HOURS(24 * 10), TK_HOURS(24 * (11 + seed % 19)));
    }
    if (seed % 2) /* follow-ups then go only once, so a visit's last sighting may be missing */
        rig_keep_to_fair_use(&r);
    tk_outcome o = rig_run(&r, TK_HOURS(24 * (TROUBLED_DAYS + QUIET_DAYS)));
    TK_CHECK(o.visits > 0 && !o.alerts_waiting && (seed % 2 || o.visits_missing <= o.losses_reported),
             "seed %d: %d visits, %d waiting, %d missing, %d reported", seed, o.visits, o.alerts_waiting,
             o.visits_missing, o.losses_reported);
    int count;
    const rig_uplink *statuses = rig_arrived(&r, TK_UPLINK_STATUS, &count);
    TK_CHECK(count && r.sim->now_us - statuses[count - 1].us < TK_HOURS(25) &&
                 !statuses[count - 1].uplink.status.faults,
             "seed %d: it has not recovered", seed);
    rig_close(&r);
    return o;
}

static void nothing_hangs_breaks_a_rule_or_is_lost_uncounted(void **state)
{
    (void)state;
    tk_outcome all = {0};
    for (int seed = 1; seed <= NODES; seed++) {
        tk_outcome one = soak(seed);
        all.visits += one.visits;
        all.visits_missing += one.visits_missing;
        all.losses_reported += one.losses_reported;
        all.faults_reported |= one.faults_reported;
        all.busiest_day_s = TK_MAX(all.busiest_day_s, one.busiest_day_s);
    }
    print_message(
        "%d days, %d visits, %d never arrived, %d reported as given up, at most %.1f s of airtime a day\n",
        NODES * TROUBLED_DAYS, all.visits, all.visits_missing, all.losses_reported, all.busiest_day_s);
    unsigned expected = TK_FAULT_CAMERA | TK_FAULT_MODEM | TK_FAULT_PROCESSOR | TK_FAULT_COVERAGE;
    assert_int_equal(all.faults_reported & expected, expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(nothing_hangs_breaks_a_rule_or_is_lost_uncounted)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
