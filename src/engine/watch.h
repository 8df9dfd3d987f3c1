/* Runs a float graph and shows its tensors, for calibration. */
#pragma once

#include "graph/graph.h"

/* The graph must be folded, and must outlive the pool, in which the model lives. */
const tk_model *tk_model_open_watched(tk_pool *pool, const tk_graph *graph, tk_error *error);

/* Sees each input and each computed tensor before anything reads it, and may change the values. The steps
 * within Mish are not shown. */
typedef void tk_watcher(void *context, int tensor, float *values, size_t count);

void tk_model_watch(const tk_model *model, const float *input, void *workspace, tk_watcher *watcher,
                    void *context);
