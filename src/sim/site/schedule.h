/* All that will happen at a site, drawn from a seed before it runs: who comes to each node, and what fails.
 * Time counts from dusk on the first day. */
#pragma once

#include "sim/episode.h"
#include "sim/scenario.h"
#include "sim/site/site.h"

/* A visit as it really was: elephants in view of one node without a break. */
typedef struct {
    uint64_t start_us, end_us;
    int node, herd;
} tk_presence;

typedef struct {
    const char **paths;
    int count;
} tk_picture_list;

typedef struct {
    uint64_t length_us;
    int herd_count;
    tk_presence *visits;  /* in order of time; those of one node never overlap */
    tk_episode *episodes; /* in order of time; those of one fault and target never overlap */
    int visit_count, episode_count;
    struct tk_node_schedule {
        tk_trigger *triggers;
        int trigger_count;
    } * nodes;
    bool shows_pictures; /* from files */
} tk_schedule;

/* Each of the herd's moves sets the PIR off and shows other animals of it. One that is `still` makes one. */
void tk_schedule_add_visit(tk_pool *pool, tk_schedule *schedule, tk_presence visit, bool still,
                           tk_random *random);

/* With `pictures`, a list for each subject, those are shown in turn in place of rendered scenes. */
void tk_schedule_visitors(tk_pool *pool, const tk_site *site, const tk_scenario *scenario,
                          const tk_picture_list *pictures, tk_schedule *schedule);

/* After the visitors, since faults beyond the nodes are aimed at them. `faults` is a mask. */
void tk_schedule_faults(tk_pool *pool, const tk_site *site, const tk_scenario *scenario, unsigned faults,
                        tk_schedule *schedule);
