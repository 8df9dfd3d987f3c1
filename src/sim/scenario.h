/* What happens to a node: who sets its PIR off, and what goes wrong. A run starts at dusk. */
#pragma once

#include "sim/sim.h"

enum { TK_NIGHT_HOURS = 12 };

typedef struct {
    int nodes, nights;
    int strays; /* triggers by people, livestock and nothing at all, for each node and night */
    int herds;  /* for each night; a herd walks past a few neighbouring nodes */
    uint64_t seed;
} tk_scenario;

uint64_t tk_scenario_length_us(const tk_scenario *scenario);

/* Each sets the triggers of one node. */
void tk_scenario_nights(tk_pool *pool, const tk_scenario *scenario, int node, tk_sim_setup *setup);
/* One for each picture, in order, spread over a night or as much longer as the node needs to look at all. A
 * picture's folder may name its subject. */
void tk_scenario_pictures(tk_pool *pool, const char *const *paths, int count, tk_sim_setup *setup);
/* Evenly spaced over a day from `start_us`, with the elephants evenly among them. */
void tk_scenario_even_day(tk_pool *pool, uint64_t start_us, int events, double elephant_share,
                          tk_sim_setup *setup);

/* The subject that a picture's folder names, if it names one. */
bool tk_scenario_subject_of(const char *path, tk_subject *subject);

/* Sets `count` episodes of each trouble in the mask, which start before `end_us` and last up to six hours. */
void tk_scenario_faults(tk_pool *pool, unsigned troubles, int count, uint64_t end_us, tk_sim_setup *setup);
/* "camera,modem" or "all", as a mask of tk_sim_fault bits. */
bool tk_troubles_parse(const char *list, unsigned *troubles, tk_error *error);
