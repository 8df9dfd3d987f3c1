#include "rig.h"

void rig_open(rig *r, rig_build build)
{
    *r = (rig){.standin = {1}, .setup = tk_sim_default_setup()};
    r->setup.two_chip = build == TWO_CHIP;
    r->setup.rak3172 = build == ONE_CHIP_RAK3172;
    r->setup.inference_cycles = tk_sim_budget_cycles(r->setup.two_chip);
    tk_standin_attach(&r->standin, &r->setup);
}

void rig_trigger(rig *r, uint64_t us, tk_subject subject)
{
    *TK_APPEND(&r->pool, r->triggers, r->setup.trigger_count) = (tk_trigger){us, subject, us + 1};
    r->setup.triggers = r->triggers;
}

void rig_trouble(rig *r, tk_sim_fault trouble, int variety, uint64_t start_us, uint64_t end_us)
{
    *TK_APPEND(&r->pool, r->episodes, r->setup.episode_count) =
        (tk_episode){start_us, end_us, trouble, variety};
    r->setup.episodes = r->episodes;
}

tk_outcome rig_run(rig *r, uint64_t until_us)
{
    if (!r->sim)
        r->sim = tk_sim_install(&r->pool, &r->setup);
    tk_sim_run(r->sim, until_us);
    const tk_bench *bench = &r->sim->bench;
    TK_CHECK(!bench->violations, "seed %d, after %.3f s: %s", (int)r->setup.seed,
             (double)bench->first_violation_us / 1e6, bench->first_violation);
    TK_CHECK(!r->standin.spoiled_frames, "seed %d: a spoiled frame was classified", (int)r->setup.seed);
    tk_outcome outcome = {0};
    tk_outcome_add(&r->pool, &outcome, r->sim);
    return outcome;
}

void rig_close(rig *r)
{
    tk_pool_free(&r->pool);
}

rig_uplink *rig_arrived(rig *r, tk_uplink_kind kind, int *count)
{
    rig_uplink *found = TK_NEW(&r->pool, rig_uplink, r->sim->transmission_count + 1);
    *count = 0;
    for (const tk_transmission *sent = r->sim->transmissions;
         sent < r->sim->transmissions + r->sim->transmission_count; sent++) {
        if (sent->arrived && sent->uplink.kind == kind)
            found[(*count)++] = (rig_uplink){sent->start_us, sent->confirmed, sent->uplink};
    }
    return found;
}

void rig_keep_to_fair_use(rig *r)
{
    rig_run(r, 1);
    assert_contains(tk_sim_type(r->sim, "SET FAIRUSE 1"), "OK");
    r->sim->air.fair_use = true;
}

tk_uplink rig_last(rig *r, tk_uplink_kind kind)
{
    int count;
    const rig_uplink *uplinks = rig_arrived(r, kind, &count);
    TK_CHECK(count, "no %s has arrived", tk_uplink_kind_name(kind));
    return uplinks[count - 1].uplink;
}
