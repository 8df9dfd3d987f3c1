#include "sim/scenario.h"

#include "base/numbers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SETTLING_US TK_SECONDS(600) /* after being installed */
#define NIGHT_US TK_HOURS(TK_NIGHT_HOURS)

enum {
    HERD_NODES = 3,
    HERD_ANIMALS = 3,
    NODE_TO_NODE_S = 360,
    ANIMAL_TO_ANIMAL_S = 50,
    LEAST_PICTURE_GAP_S = 110
};

uint64_t tk_scenario_length_us(const tk_scenario *scenario)
{
    return TK_HOURS(24) * (uint64_t)(scenario->nights - 1) + NIGHT_US;
}

static uint64_t random_time(tk_random *random, uint64_t first_us, uint64_t end_us)
{
    return first_us + tk_random_bits(random) % (end_us - first_us);
}

static int by_time(const void *a, const void *b)
{
    uint64_t first = ((const tk_trigger *)a)->us, second = ((const tk_trigger *)b)->us;
    return (first > second) - (first < second);
}

/* When the herd reaches this node, or 0. Every node draws the same numbers. */
static uint64_t herd_arrival(tk_random *herds, const tk_scenario *scenario, int node)
{
    uint64_t start_us = random_time(herds, SETTLING_US, NIGHT_US - TK_HOURS(1));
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
            stray->us = dusk_us + random_time(&own, SETTLING_US, NIGHT_US - SETTLING_US);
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
    if (count)
        qsort(triggers, (size_t)count, sizeof *triggers, by_time);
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
            TK_MAX((NIGHT_US - 2 * SETTLING_US) / (uint64_t)count, TK_SECONDS(LEAST_PICTURE_GAP_S));
        triggers[i] = (tk_trigger){SETTLING_US + gap_us * (uint64_t)i, .path = paths[i]};
        if (!tk_scenario_subject_of(paths[i], &triggers[i].subject))
            triggers[i].subject = TK_SUBJECT_NONE;
    }
    setup->triggers = triggers;
    setup->trigger_count = count;
}

void tk_scenario_even_day(tk_pool *pool, uint64_t start_us, int events, double elephant_share,
                          tk_sim_setup *setup)
{
    tk_trigger *triggers = TK_NEW(pool, tk_trigger, events);
    tk_random random = {setup->seed};
    for (int i = 0; i < events; i++) {
        bool elephant = floor((i + 1) * elephant_share + 1e-9) > floor(i * elephant_share + 1e-9);
        triggers[i] =
            (tk_trigger){start_us + TK_HOURS(24) / (uint64_t)events * (uint64_t)i,
                         elephant ? TK_SUBJECT_ELEPHANT : TK_SUBJECT_HUMAN + i % 3, tk_random_bits(&random)};
    }
    setup->triggers = triggers;
    setup->trigger_count = events;
}

static const struct {
    const char *name;
    int first_variety, varieties;
} kinds[TK_SIM_FAULT_COUNT] = {
    [TK_SIM_FAULT_CAMERA] = {"camera", 1, TK_CAMERA_FAULT_COUNT - 1},
    [TK_SIM_FAULT_MODEM] = {"modem", 1, TK_MODEM_FAULT_COUNT - 1},
    [TK_SIM_FAULT_UART] = {"uart", 0, 2},
    [TK_SIM_FAULT_COVERAGE] = {"coverage", 0, 3},
    [TK_SIM_FAULT_PIR] = {"pir", 0, 1},
    [TK_SIM_FAULT_POWER] = {"power", 0, 2},
    [TK_SIM_FAULT_FLASH] = {"flash", 0, 1},
    [TK_SIM_FAULT_VIEW] = {"view", 0, 4},
};

void tk_scenario_faults(tk_pool *pool, unsigned troubles, int count, uint64_t end_us, tk_sim_setup *setup)
{
    tk_random random = tk_random_stream(~setup->seed, setup->dev_eui);
    tk_episode *episodes = NULL;
    setup->episode_count = 0;
    for (int trouble = 0; trouble < TK_SIM_FAULT_COUNT; trouble++) {
        for (int i = 0; troubles >> trouble & 1 && i < count; i++) {
            tk_episode *episode = TK_APPEND(pool, episodes, setup->episode_count);
            episode->trouble = trouble;
            episode->variety =
                kinds[trouble].first_variety + tk_random_below(&random, kinds[trouble].varieties);
            episode->start_us = random_time(&random, SETTLING_US, end_us);
            episode->end_us = episode->start_us + random_time(&random, TK_SECONDS(60), TK_HOURS(6));
        }
    }
    setup->episodes = episodes;
}

bool tk_troubles_parse(const char *list, unsigned *troubles, tk_error *error)
{
    *troubles = 0;
    while (*(list += strspn(list, ", "))) {
        size_t length = strcspn(list, ", ");
        unsigned found = length == 3 && strncasecmp(list, "all", 3) == 0 ? (1u << TK_SIM_FAULT_FLASH) - 1 : 0;
        for (int trouble = 0; trouble < TK_SIM_FAULT_COUNT; trouble++)
            if (strlen(kinds[trouble].name) == length && strncasecmp(list, kinds[trouble].name, length) == 0)
                found = 1u << trouble;
        if (!found)
            return tk_fail(error,
                           "there is no fault \"%.*s\"; there are camera, modem, uart, coverage, pir, power, "
                           "flash, view and all",
                           (int)length, list);
        *troubles |= found;
        list += length;
    }
    return true;
}
