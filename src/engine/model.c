/* A plan run in this process. */
#include "engine/model.h"

#include "model/tflite.h"
#include "plan/layout.h"

#include <stdlib.h>

enum { ALIGNMENT = 64 };

struct tk_model {
    tk_graph graph;
    tk_plan plan;
    tk_layout layout;
};

tk_model *tk_model_from_graph(tk_graph *graph, tk_error *error)
{
    tk_model *model = TK_NEW(&graph->pool, tk_model, 1);
    model->graph = *graph;
    *graph = (tk_graph){0};
    if (!tk_plan_build(&model->graph, &model->plan, error)) {
        tk_model_close(model);
        return NULL;
    }
    model->layout = tk_plan_lay_out(&model->plan.graph.pool, &model->plan, NULL, NULL, ALIGNMENT);
    model->plan.description.workspace_bytes = model->layout.bytes;
    return model;
}

tk_model *tk_model_open(const char *path, tk_error *error)
{
    tk_graph graph = {0};
    if (!tk_tflite_read(path, &graph, error)) {
        tk_graph_free(&graph);
        return NULL;
    }
    tk_model *model = tk_model_from_graph(&graph, error);
    if (!model)
        tk_error_prefix(error, "%s", path);
    return model;
}

const tk_description *tk_model_describe(const tk_model *model)
{
    return &model->plan.description;
}

const tk_graph *tk_model_graph(const tk_model *model)
{
    return &model->graph;
}

static int8_t *address(const tk_model *model, int buffer, int8_t *workspace)
{
    if (buffer == TK_NO_BUFFER)
        return NULL;
    const void *constant = model->plan.buffers[buffer].data;
    return constant ? (int8_t *)constant : workspace + model->layout.places[buffer].offset;
}

void tk_model_run(const tk_model *model, const void *input, void *output, void *workspace)
{
    const tk_plan *plan = &model->plan;
    memcpy(address(model, plan->input, workspace), input, plan->description.input_bytes);
    for (const tk_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        tk_call call = {address(model, step->inputs[0], workspace),
                        address(model, step->inputs[1], workspace), address(model, step->output, workspace),
                        .end_row = step->rows};
        switch (step->kind) {
#define RUN(kind, member, kernel, file) \
    case TK_STEP_##kind: kernel(&step->layer.member, &call); break;
            TK_STEP_KINDS(RUN)
        }
    }
    memcpy(output, address(model, plan->output, workspace), plan->description.output_bytes);
}

void tk_model_close(tk_model *model)
{
    if (!model)
        return;
    tk_graph graph = model->graph; /* its pool holds the model */
    tk_plan_free(&model->plan);
    tk_graph_free(&graph);
}
