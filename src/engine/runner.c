#include "engine/runner.h"

const tk_model *tk_runner_open_as(tk_pool *pool, const char *path, tk_onnx_reading reading, tk_error *error)
{
    tk_graph *graph = tk_graph_new(pool);
    if (!tk_graph_load(path, reading, graph, error))
        return NULL;
    const tk_model *runner = tk_model_from_graph(pool, graph, 0, error);
    return runner ? runner : tk_fail_within_null(error, "%s", path);
}
