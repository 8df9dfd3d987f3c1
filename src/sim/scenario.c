#include "sim/scenario.h"

#include "base/numbers.h"
#include "sim/episode.h"

#include <stdio.h>
#include <string.h>

enum {
    MOST_TRIGGERS = 20000000,
    HERD_NODES = 3,
    HERD_ANIMALS = 3,
    NODE_TO_NODE_S = 360,
    ANIMAL_TO_ANIMAL_S = 50,
    LEAST_PICTURE_GAP_S = 110
};

bool tk_scenario_check_size(const tk_scenario *scenario, tk_error *error)
{
    return (double)scenario->nodes * scenario->nights * (scenario->strays + HERD_ANIMALS * scenario->herds) <=
               MOST_TRIGGERS ||
           tk_fail(error, "that is more than %d triggers in all", MOST_TRIGGERS);
}

uint64_t tk_scenario_length_us(const tk_scenario *scenario)
{
    return TK_HOURS(24) * (uint64_t)(scenario->nights - 1) + TK_NIGHT_US;
}

/* When the herd reaches this node, or 0. Every node draws the same numbers. */
static uint64_t herd_arrival(tk_random *herds, const tk_scenario *scenario, int node)
{
    uint64_t start_us = tk_random_time(herds, TK_SETTLING_US, TK_NIGHT_US - TK_HOURS(1));
    int passed = TK_MIN(HERD_NODES, scenario->nodes),
        first = tk_random_below(herds, scenario->nodes - passed + 1);
    int step = tk_random_chance(herds, 0.5f) ? node - first : first + passed - 1 - node;
    return step >= 0 && step < passed ? start_us + TK_SECONDS(step * NODE_TO_NODE_S) : 0;
}

void tk_scenario_nights(tk_pool *pool, const tk_scenario *scenario, int node, tk_sim_setup *setup)
{
    static const tk_subject strays[] = {TK_SUBJECT_NONE, TK_SUBJECT_NONE, TK_SUBJECT_HUMAN,
                                        TK_SUBJECT_LIVESTOCK};
    tk_random herds = tk_random_stream(scenario->seed, 0),
              own = tk_random_stream(scenario->seed, 1 + (uint64_t)node);
    tk_trigger *triggers = NULL;
    int count = 0;
    for (int night = 0; night < scenario->nights; night++) {
        uint64_t dusk_us = TK_HOURS(24) * (uint64_t)night;
        for (int i = 0; i < scenario->strays; i++) {
            tk_trigger *stray = TK_APPEND(pool, triggers, count);
            stray->us = dusk_us + tk_random_time(&own, TK_SETTLING_US, TK_NIGHT_US - TK_SETTLING_US);
            stray->subject = strays[tk_random_below(&own, TK_COUNT(strays))];
            stray->seed = tk_random_bits(&own);
        }
        for (int i = 0; i < scenario->herds; i++) {
            uint64_t arrival_us = herd_arrival(&herds, scenario, node);
            for (int animal = 0; arrival_us && animal < HERD_ANIMALS; animal++)
                *TK_APPEND(pool, triggers, count) =
                    (tk_trigger){dusk_us + arrival_us + TK_SECONDS(animal * ANIMAL_TO_ANIMAL_S),
                                 TK_SUBJECT_ELEPHANT, tk_random_bits(&own)};
        }
    }
    TK_SORT_BY_TIME(triggers, count);
    setup->triggers = triggers;
    setup->trigger_count = count;
}

bool tk_scenario_subject_of(const char *path, tk_subject *subject)
{
    const char *end = strrchr(path, '/'), *start = end;
    while (start && start > path && start[-1] != '/')
        start--;
    char folder[32];
    snprintf(folder, sizeof folder, "%.*s", end ? (int)(end - start) : 0, end ? start : "");
    return tk_subject_parse(folder, subject);
}

void tk_scenario_pictures(tk_pool *pool, const char *const *paths, int count, tk_sim_setup *setup)
{
    tk_trigger *triggers = TK_NEW(pool, tk_trigger, count);
    for (int i = 0; i < count; i++) {
        uint64_t gap_us =
            TK_MAX((TK_NIGHT_US - 2 * TK_SETTLING_US) / (uint64_t)count, TK_SECONDS(LEAST_PICTURE_GAP_S));
        triggers[i] = (tk_trigger){TK_SETTLING_US + gap_us * (uint64_t)i, .path = paths[i]};
        if (!tk_scenario_subject_of(paths[i], &triggers[i].subject))
            triggers[i].subject = TK_SUBJECT_NONE;
    }
    setup->triggers = triggers;
    setup->trigger_count = count;
}

void tk_scenario_faults(tk_pool *pool, unsigned faults, int count, uint64_t end_us, tk_sim_setup *setup)
{
    tk_random random = tk_random_stream(~setup->seed, setup->dev_eui);
    tk_episode *episodes = NULL;
    setup->episode_count = 0;
    for (int fault = 0; fault < TK_SIM_FAULT_COUNT; fault++) {
        for (int i = 0; faults >> fault & 1 && i < count; i++) {
            tk_episode *episode = TK_APPEND(pool, episodes, setup->episode_count);
            episode->fault = fault;
            episode->variety = tk_sim_fault_draw(fault, &random);
            episode->start_us = tk_random_time(&random, TK_SETTLING_US, end_us);
            episode->end_us = episode->start_us + tk_random_time(&random, TK_SECONDS(60), TK_HOURS(6));
        }
    }
    setup->episodes = episodes;
}
