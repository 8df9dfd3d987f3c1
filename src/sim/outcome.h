/* A node's run, judged from outside: by what was in view and what reached the network. */
#pragma once

#include "sim/sim.h"

typedef struct {
    int triggers, looks, failed_looks, frames;
    int scenery; /* looks */
    int elephants_shown, elephants_looked_at, elephants_found;
    int visits, false_visits; /* false: no look of it had an elephant in view */
    int visits_missing;       /* their last alert has not arrived */
    int alerts_waiting, losses_reported;
    int transmissions, uplinks_arrived;
    unsigned faults_reported;
    double airtime_s, busiest_day_s;
    int most_confirmed; /* in 24 hours */
    int delay_count;
    double *delays_s; /* from the PIR's edge to the arrival of each visit's alert, in rising order */
} tk_outcome;

/* Adds the run to the outcome, which starts zeroed. */
void tk_outcome_add(tk_pool *pool, tk_outcome *outcome, const tk_sim *sim);
/* 0.5 is the median. NaN if there was no alert. */
double tk_outcome_delay_s(const tk_outcome *outcome, double quantile);
