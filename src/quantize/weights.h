/* Smaller files for models that still compute in float. */
#pragma once

#include "model/graph.h"

/* Stores the filters of a folded float graph as TK_FLOAT32, TK_FLOAT16 or TK_INT8 with a scale for each
 * channel. A DEQUANTIZE operator widens each again, so every runtime computes the same thing from them. */
void tk_graph_store_weights(tk_graph *graph, tk_type type);
