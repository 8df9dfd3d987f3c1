#include "quantize/quantize.h"

#include "graph/to_int8.h"

bool tk_quantize(const tk_graph *graph, const tk_range *ranges, tk_graph *result, tk_error *error)
{
    for (int t = 0; t < graph->tensor_count; t++)
        if (graph->tensors[t].is_state)
            return tk_fail(error, "it keeps state in \"%s\", which cannot be calibrated",
                           graph->tensors[t].name);
    tk_pool pool = {0};
    tk_grid *grids = TK_NEW(&pool, tk_grid, graph->tensor_count);
    for (int t = 0; t < graph->tensor_count; t++)
        if (graph->tensors[t].type == TK_FLOAT32)
            grids[t] = tk_range_grid(ranges[t]);
    tk_graph_to_int8(graph, grids, result);
    tk_pool_free(&pool);
    return true;
}

bool tk_quantize_calibrated(const tk_graph *graph, const tk_samples *samples, tk_graph *result,
                            tk_error *error)
{
    tk_pool pool = {0};
    const tk_range *ranges = tk_calibrate(&pool, graph, samples, error);
    bool ok = ranges && tk_quantize(graph, ranges, result, error);
    tk_pool_free(&pool);
    return ok;
}
