/* What Tusker's own programs need from a model beyond the public API. */
#pragma once

#include "graph/graph.h"

/* The graph must outlive the model. See tk_plan_build_with() for the flags. */
tk_model *tk_model_borrow(const tk_graph *graph, unsigned plan_flags, tk_error *error);
/* Takes over the graph, whatever the result, and leaves *graph empty. */
tk_model *tk_model_from_graph(tk_graph *graph, tk_error *error);

/* Its int8 constants may be read only if the model was made from a graph. */
const tk_graph *tk_model_graph(const tk_model *model);

/* For a model made from a graph: a run that starts from the initial state and leaves none, so that threads
 * may share any model. */
void tk_model_run_afresh(const tk_model *model, const void *input, void *output, void *workspace);
