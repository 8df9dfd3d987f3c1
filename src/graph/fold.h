#pragma once

#include "graph/graph.h"

/* Checks every known operator and works out its shapes, turns into constants what does not depend on the
 * input's values (shape arithmetic, dequantised weights), and drops the operators that no output needs.
 * Tensors keep their indices. Unknown operators stay as they are. */
bool tk_graph_fold(tk_graph *graph, tk_error *error);

/* Only the last of those. `pool` is for working memory. */
void tk_graph_drop_unneeded(tk_pool *pool, tk_graph *graph);

/* Makes constants of the outputs of one operator that has been checked, if it can. */
bool tk_op_fold(tk_graph *graph, const tk_op *op);
