/* Smaller files for models that still compute in float. */
#pragma once

#include "graph/graph.h"

/* Stores the filters of a folded float graph as TK_FLOAT32, TK_FLOAT16 or TK_INT8 with a scale for each
 * channel. A DEQUANTIZE operator widens each again, so every runtime computes the same thing from them. The
 * result shares the rest with `graph`. */
tk_graph *tk_store_weights(tk_pool *pool, const tk_graph *graph, tk_type type);
