/* Smaller files for models that still compute in float. */
#pragma once

#include "graph/graph.h"

/* Stores the filters of a folded float graph as TK_FLOAT32, TK_FLOAT16 or TK_INT8 with a scale for each
 * channel. A DEQUANTIZE operator widens each again, so every runtime computes the same thing from them. Fills
 * an empty graph, which shares the other constants and must be freed first. */
void tk_store_weights(const tk_graph *graph, tk_type type, tk_graph *result);
