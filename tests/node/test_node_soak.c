/* A thousand troubled days on nodes of every kind, each followed by quiet days in which the queue can empty.
 */
#include "rig.h"

enum { NODES = SANITIZED ? 6 : 24, TROUBLED_DAYS = 40, QUIET_DAYS = 8, EPISODES = 10 };

/* The time of the sighting that an alert or a visit's end tells of, to within a few seconds; 0 for others. */
static uint64_t sighting_us(const tk_transmission *sent)
{
    if (sent->uplink.kind == TK_UPLINK_VISIT_END)
        return sent->start_us - TK_SECONDS(sent->uplink.visit_end.sighting_age_s);
    return sent->uplink.kind == TK_UPLINK_ALERT ? sent->start_us - TK_SECONDS(sent->uplink.alert.age_s) : 0;
}

/* With fair use a follow-up goes only once, so a visit's last sighting may never arrive. But some alert of
 * each visit does, and no end is told that leaves a sighting out: it would hurry an all-clear. Gives the
 * number of visits that were never heard of. */
static int check_visits(const tk_sim *sim, int seed)
{
    const tk_transmission *end = sim->transmissions + sim->transmission_count;
    int unheard = 0;
    for (const tk_sim_look *look = sim->looks; look < sim->looks + sim->look_count; look++) {
        if (!look->report.sightings || look->report.look.doubt)
            continue;
        bool heard = look->report.sightings > 1, told = false;
        for (const tk_transmission *sent = sim->transmissions; sent < end; sent++) {
            if (!sent->arrived || sent->start_us < look->us)
                continue;
            bool is_as_late = sighting_us(sent) + TK_SECONDS(2) >= look->us;
            heard |= sent->uplink.kind == TK_UPLINK_ALERT &&
                     tk_alert_visit(&sent->uplink.alert) == look->report.visit;
            told |= is_as_late;
            TK_CHECK(is_as_late || sent->uplink.kind != TK_UPLINK_VISIT_END,
                     "seed %d: an end leaves out the sighting at %.0f s", seed, (double)look->us / 1e6);
        }
        TK_CHECK(told, "seed %d: neither an alert nor an end stands for the sighting at %.0f s", seed,
                 (double)look->us / 1e6);
        unheard += !heard;
    }
    return unheard;
}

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
    if (seed % 2)
        rig_keep_to_fair_use(&r);
    tk_outcome o = rig_run(&r, TK_HOURS(24 * (TROUBLED_DAYS + QUIET_DAYS)));
    int unheard = check_visits(r.sim, seed), missing = seed % 2 ? unheard : o.visits_missing;
    TK_CHECK(o.visits > 0 && !o.alerts_waiting && missing <= o.losses_reported,
             "seed %d: %d visits, %d waiting, %d missing, %d reported", seed, o.visits, o.alerts_waiting,
             missing, o.losses_reported);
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
