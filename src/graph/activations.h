/* Activations that TensorFlow Lite has no operator for, spelled the one way that Tusker runs fastest and
 * writes to ONNX by name. Each appends float operators and returns the tensor, called `name`, that holds the
 * result. */
#pragma once

#include "graph/graph.h"

int tk_graph_add_softplus(tk_graph *graph, const char *name, int input);
int tk_graph_add_mish(tk_graph *graph, const char *name, int input);
int tk_graph_add_swish(tk_graph *graph, const char *name, int input);
