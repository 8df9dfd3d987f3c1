#include "engine/watch.h"

#include "engine/model.h"
#include "engine/steps.h"
#include "graph/state.h"

const tk_model *tk_model_open_watched(tk_pool *pool, const tk_graph *graph, tk_error *error)
{
    if (tk_graph_has_state(graph))
        return tk_fail_null(
            error, "a model with state cannot be calibrated; quantise it with TensorFlow's converter");
    return tk_model_from_graph(pool, graph, TK_PLAN_KEEPS_TENSORS, error);
}

void tk_model_watch(const tk_model *model, const float *input, void *workspace, tk_watcher *watcher,
                    void *context)
{
    const tk_plan *plan = tk_model_plan(model);
    const tk_graph *graph = &plan->graph;
    tk_pool pool = {0};
    int *ends = TK_NEW(&pool, int, plan->buffer_count),
        done = 0; /* the steps that it takes to fill each buffer */
    for (int k = 0; k < plan->step_count; k++)
        ends[plan->steps[k].output] = k + 1;
    memcpy(tk_model_address(model, plan->input, workspace), input, plan->description.input_bytes);
    for (int k = -1; k < graph->op_count; k++) {
        const int *tensors = k < 0 ? graph->inputs : graph->ops[k].outputs;
        for (int i = 0; i < (k < 0 ? graph->input_count : graph->ops[k].output_count); i++) {
            const tk_tensor *tensor = &graph->tensors[tensors[i]];
            int buffer = plan->tensor_buffers[tensors[i]];
            if (tensor->type != TK_FLOAT32 || buffer == TK_NO_BUFFER ||
                (!ends[buffer] && buffer != plan->input))
                continue;
            while (done < ends[buffer])
                tk_model_run_step(model, done++, workspace, NULL);
            watcher(context, tensors[i], TK_WRITE(float, tk_model_address(model, buffer, workspace)),
                    tk_shape_elements(&tensor->shape));
        }
    }
    tk_pool_free(&pool);
}
