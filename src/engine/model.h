/* What Tusker's own programs need from a model beyond the public API. */
#pragma once

#include "plan/plan.h"

/* Takes over the graph, whatever the result, and leaves *graph empty. */
tk_model *tk_model_from_graph(tk_graph *graph, tk_error *error);

const tk_graph *tk_model_graph(const tk_model *model);
const tk_plan *tk_model_plan(const tk_model *model);

/* One step of the plan, on whatever the workspace holds: for timing. */
void tk_model_run_step(const tk_model *model, int index, void *workspace);
