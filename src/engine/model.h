/* What Tusker's own programs need from a model beyond the public API. */
#pragma once

#include "graph/graph.h"

/* Takes over the graph, whatever the result, and leaves *graph empty. */
tk_model *tk_model_from_graph(tk_graph *graph, tk_error *error);

/* Its int8 constants may be read only if the model was made from a graph. */
const tk_graph *tk_model_graph(const tk_model *model);
