#include "engine/runner.h"

tk_model *tk_runner_open_as(const char *path, tk_onnx_reading reading, tk_error *error)
{
    tk_graph graph = {0};
    if (!tk_graph_load_as(path, reading, &graph, error)) {
        tk_graph_free(&graph);
        return NULL;
    }
    tk_model *runner = tk_model_from_graph(&graph, error);
    if (!runner)
        tk_error_prefix(error, "%s", path);
    return runner;
}
