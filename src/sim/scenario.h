/* What happens to a node: who sets its PIR off, and what goes wrong. A run starts at dusk. */
#pragma once

#include "sim/sim.h"
#include "sim/times.h"

#define TK_NIGHT_US TK_HOURS(12)
#define TK_SETTLING_US TK_SECONDS(600) /* after being installed */

static inline uint64_t tk_random_time(tk_random *random, uint64_t first_us, uint64_t end_us)
{
    return first_us + tk_random_bits(random) % (end_us - first_us);
}

typedef struct {
    int nodes, nights;
    int strays; /* triggers by people, livestock and nothing at all, for each node and night */
    int herds;  /* for each night; a herd walks past a few neighbouring nodes */
    uint64_t seed;
} tk_scenario;

bool tk_scenario_check_size(const tk_scenario *scenario, tk_error *error);
uint64_t tk_scenario_length_us(const tk_scenario *scenario);

/* Each sets the triggers of one node. */
void tk_scenario_nights(tk_pool *pool, const tk_scenario *scenario, int node, tk_sim_setup *setup);
/* One for each picture, in order, spread over a night or as much longer as the node needs to look at all. A
 * picture's folder may name its subject. */
void tk_scenario_pictures(tk_pool *pool, const char *const *paths, int count, tk_sim_setup *setup);

/* The subject that a picture's folder names, if it names one. */
bool tk_scenario_subject_of(const char *path, tk_subject *subject);

/* Sets `count` episodes of each fault in the mask, which start before `end_us` and last up to six hours. */
void tk_scenario_faults(tk_pool *pool, unsigned faults, int count, uint64_t end_us, tk_sim_setup *setup);
