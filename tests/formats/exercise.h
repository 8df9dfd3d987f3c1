/* Takes the bytes of a model as far as they go: reading, planning, running, and choosing kernels. */
#pragma once

#include "compiler/emit/compile.h"
#include "compiler/plan/step.h"
#include "engine/model.h"
#include "formats/tflite/tflite.h"

/* A damaged shape can ask for hours of honest work. */
static inline bool is_small(const tk_plan *plan)
{
    uint64_t work = 0;
    for (int i = 0; i < plan->buffer_count; i++)
        work += plan->buffers[i].bytes;
    for (const tk_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        const tk_window *w = tk_step_window(step);
        work += tk_step_multiply_adds(step) +
                (w ? plan->buffers[step->output].bytes * (uint64_t)(w->kernel_h * w->kernel_w) : 0);
    }
    return work < 2000000;
}

/* Returns whether the model was accepted. */
static inline bool exercise_model(const void *data, size_t size, tk_error *error)
{
    tk_graph graph = {0};
    tk_plan plan = {0};
    tk_pool *pool = &plan.graph.pool;
    bool accepted = tk_tflite_parse(data, size, &graph, error) && tk_plan_build(&graph, 0, &plan, error);
    if (accepted && is_small(&plan)) {
        tk_program program;
        tk_program_choose(pool, &graph, &(tk_compile_options){tk_target_find("cortex-m7", error), "model"},
                          &program, error);
        tk_program_header(&program, &(tk_text){pool});
        const tk_model *model = tk_model_from_graph(pool, &graph, 0, error);
        const tk_description *description = tk_model_describe(model);
        tk_model_run(model, TK_NEW(pool, char, description->input_bytes),
                     TK_NEW(pool, char, description->output_bytes),
                     TK_NEW(pool, char, description->workspace_bytes));
    }
    tk_graph_free(&plan.graph);
    tk_graph_free(&graph);
    return accepted;
}
