#include "quantize/quantize.h"

#include "graph/to_int8.h"

tk_graph *tk_quantize(tk_pool *pool, const tk_graph *graph, const tk_range *ranges, tk_error *error)
{
    tk_grid *grids = TK_NEW(pool, tk_grid, graph->tensor_count);
    for (int t = 0; t < graph->tensor_count; t++) {
        if (graph->tensors[t].is_state)
            return tk_fail_null(error, "it keeps state in \"%s\", which cannot be calibrated",
                                graph->tensors[t].name);
        if (graph->tensors[t].type == TK_FLOAT32)
            grids[t] = tk_range_grid(ranges[t]);
    }
    tk_graph *result = tk_graph_new(pool);
    tk_graph_to_int8(graph, grids, result);
    return result;
}
