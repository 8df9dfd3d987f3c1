/* What Tusker's own programs need from a model beyond the public API. */
#pragma once

#include "graph/graph.h"

/* The model is closed when the pool is freed, and the graph must last as long. See tk_plan_build() for the
 * flags. */
const tk_model *tk_model_from_graph(tk_pool *pool, const tk_graph *graph, unsigned plan_flags,
                                    tk_error *error);

/* Its int8 constants may be read only if the model was made from a graph. */
const tk_graph *tk_model_graph(const tk_model *model);

/* For a model made from a graph: a run that starts from the initial state and leaves none, so that threads
 * may share any model. */
void tk_model_run_afresh(const tk_model *model, const void *input, void *output, void *workspace);
