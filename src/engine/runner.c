#include "engine/runner.h"

#include "engine/float_model.h"
#include "engine/model.h"

#include <stdlib.h>

/* One of the two models is NULL. */
struct tk_runner {
    tk_model *int8;
    tk_float_model *real;
    tk_graph graph; /* the float model's */
};

tk_runner *tk_runner_from_graph(tk_graph *graph, tk_error *error)
{
    tk_runner *runner = calloc(1, sizeof *runner);
    if (!runner) {
        tk_graph_free(graph);
        tk_error_set(error, "out of memory");
        return NULL;
    }
    if (tk_graph_is_float(graph)) {
        runner->graph = *graph;
        *graph = (tk_graph){0};
        runner->real = tk_float_open(&runner->graph, error);
    } else {
        runner->int8 = tk_model_from_graph(graph, error);
    }
    if (runner->real || runner->int8)
        return runner;
    tk_runner_close(runner);
    return NULL;
}

tk_runner *tk_runner_open_as(const char *path, tk_port_layout layout, tk_error *error)
{
    tk_graph graph = {0};
    if (!tk_graph_load_as(path, layout, &graph, error)) {
        tk_graph_free(&graph);
        return NULL;
    }
    tk_runner *runner = tk_runner_from_graph(&graph, error);
    if (!runner)
        tk_error_prefix(error, "%s", path);
    return runner;
}

tk_runner *tk_runner_open(const char *path, tk_error *error)
{
    return tk_runner_open_as(path, TK_PORTS_NHWC, error);
}

const tk_description *tk_runner_describe(const tk_runner *runner)
{
    return runner->real ? tk_float_describe(runner->real) : tk_model_describe(runner->int8);
}

const tk_graph *tk_runner_graph(const tk_runner *runner)
{
    return runner->real ? &runner->graph : tk_model_graph(runner->int8);
}

void tk_runner_run(const tk_runner *runner, const void *input, void *output, void *workspace)
{
    if (runner->real)
        tk_float_run(runner->real, input, output, workspace);
    else
        tk_model_run(runner->int8, input, output, workspace);
}

void tk_runner_close(tk_runner *runner)
{
    if (!runner)
        return;
    if (runner->int8)
        tk_model_close(runner->int8);
    tk_float_close(runner->real);
    tk_graph_free(&runner->graph);
    free(runner);
}
