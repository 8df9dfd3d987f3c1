#include "sim/nodes.h"

#include "base/numbers.h"
#include "base/progress.h"

#include <string.h>

static tk_sim_setup make_setup(tk_pool *pool, const tk_nodes_plan *plan, int node)
{
    tk_sim_setup setup = plan->hardware;
    setup.seed = plan->scenario.seed;
    setup.dev_eui = tk_nodes_dev_eui(node);
    tk_sim_set_view(pool, plan->model, tk_sim_place(&setup), &setup);
    if (plan->pictures) {
        int first = (int)TK_CEIL_DIV((int64_t)plan->picture_count * node, plan->scenario.nodes);
        int end = (int)TK_CEIL_DIV((int64_t)plan->picture_count * (node + 1), plan->scenario.nodes);
        tk_scenario_pictures(pool, plan->pictures + first, end - first, &setup);
    } else {
        tk_scenario_nights(pool, &plan->scenario, node, &setup);
    }
    return setup;
}

/* The first node has the most pictures. */
static uint64_t find_length(const tk_nodes_plan *plan)
{
    tk_pool pool = {0};
    uint64_t length_us = tk_scenario_length_us(&plan->scenario);
    tk_sim_setup setup = make_setup(&pool, plan, 0);
    if (setup.trigger_count)
        length_us = TK_MAX(length_us, setup.triggers[setup.trigger_count - 1].us + TK_SECONDS(600));
    tk_pool_free(&pool);
    return length_us;
}

static bool play(tk_sim *sim, const tk_nodes_run *run, tk_error *error)
{
    if (!tk_sim_type_all(sim, run->plan->commands, error))
        return false;
    tk_sim_run(sim, run->length_us);
    return tk_sim_check_rules(sim, error);
}

static void keep(tk_pool *pool, tk_nodes_run *run, int node, const tk_sim *sim)
{
    const tk_trigger *triggers =
        tk_pool_copy(pool, sim->setup.triggers, sim->setup.trigger_count * sizeof *triggers);
    tk_sim_look *looks = tk_pool_copy(pool, sim->looks, sim->look_count * sizeof *looks);
    for (int i = 0; i < sim->look_count; i++)
        if (looks[i].trigger)
            looks[i].trigger = triggers + (looks[i].trigger - sim->setup.triggers);
    run->nodes[node] = (tk_node_record){
        tk_pool_copy(pool, sim->transmissions, sim->transmission_count * sizeof(tk_transmission)), looks,
        sim->transmission_count, sim->look_count};
    tk_outcome_add(pool, &run->outcome, sim);
    for (int load = 0; load < TK_LOAD_COUNT; load++)
        run->meter.us[load] += sim->meter.us[load];
    if (!run->has_alert_trace && sim->has_alert_trace)
        memcpy(run->meter.trace_milliamps, sim->meter.trace_milliamps, sizeof sim->meter.trace_milliamps);
    run->has_alert_trace |= sim->has_alert_trace;
}

bool tk_nodes_simulate(tk_pool *pool, const tk_nodes_plan *plan, tk_nodes_run *run, tk_error *error)
{
    *run = (tk_nodes_run){plan, find_length(plan), true, TK_NEW(pool, tk_node_record, plan->scenario.nodes),
                          .meter.currents = plan->hardware.currents};
    tk_subject subject;
    for (int i = 0; i < plan->picture_count; i++)
        run->knows_truth &= tk_scenario_subject_of(plan->pictures[i], &subject);
    tk_progress progress = tk_progress_start("simulating", 0, plan->scenario.nodes);
    bool passed = true;
#pragma omp parallel for ordered schedule(dynamic)
    for (int node = 0; node < plan->scenario.nodes; node++) {
        tk_pool own = {0};
        tk_error problem;
        tk_sim_setup setup = make_setup(&own, plan, node);
        tk_scenario_faults(&own, plan->faults, TK_CEIL_DIV(plan->scenario.nights, 3), run->length_us, &setup);
        tk_sim *sim = tk_sim_install(&own, &setup);
        bool played = play(sim, run, &problem);
#pragma omp ordered
        {
            keep(pool, run, node, sim);
            if (passed && !played)
                passed = tk_fail(error, TK_NODE_NAME ": %s", node + 1, problem.message);
            tk_progress_update(&progress, node + 1, "");
        }
        tk_pool_free(&own);
    }
    tk_progress_clear(&progress);
    return passed;
}
