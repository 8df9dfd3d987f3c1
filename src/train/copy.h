/* Operators taken from one graph into another. */
#pragma once

#include "graph/graph.h"

/* For each tensor of a graph, its place in another: at first TK_NO_TENSOR. */
int *tk_tensor_map(tk_pool *pool, const tk_graph *from);

/* Appends the operator, with new outputs, which it enters in `map`, and its own copy of each constant. The
 * pointer is good until the next operator is added. */
tk_op *tk_graph_copy_op(tk_graph *to, const tk_graph *from, const tk_op *op, int *map);
