/* Moving a folded graph's inputs and outputs. Each leaves it folded. */
#pragma once

#include "graph/graph.h"

/* Makes the tensors in a list of names, parted by commas, the only outputs. */
bool tk_graph_end_at(tk_graph *graph, const char *names, tk_error *error);
/* Makes them the inputs, beside those old ones that are still needed. */
bool tk_graph_start_at(tk_graph *graph, const char *names, tk_error *error);

/* Drops the QUANTIZE after each float input, and the DEQUANTIZE before each float output. */
bool tk_graph_drop_float_ports(tk_graph *graph, tk_error *error);
