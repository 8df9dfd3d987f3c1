/* Takes whole channels out of a trained graph until it fits a budget of modelled cycles. */
#pragma once

#include "train/learner.h"

/* Fills a zeroed trainable with the same layers as the learner's, but fewer channels, and returns its
 * weights, which live in it; or NULL. The source's first pictures tell which channels matter. */
float *tk_prune(tk_learner *learner, const tk_source *source, const char *target, double cycles,
                tk_trainable *pruned, tk_error *error);
