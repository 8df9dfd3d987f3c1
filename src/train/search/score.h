/* Sagadin's score: each measure is scaled to 0..1 across the models compared, 1 for the best, and weighted.
 */
#pragma once

#include "train/search/trial.h"

/* They add up to 100, counting each class twice: for its precision and for its recall. */
typedef struct {
    double time, ram, flash;
    double *classes;
    int class_count;
} tk_score_weights;

/* `text` changes his weights, as in "time=10,elephant=20", and may be NULL. */
bool tk_score_weights_parse(tk_pool *pool, const char *text, const char *const *classes, int class_count,
                            tk_score_weights *weights, tk_error *error);

/* Sets the score of each trial from its cost and quality. */
void tk_score_trials(const tk_score_weights *weights, tk_trial *trials, int count);
