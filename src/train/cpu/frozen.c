/* An operator that has no gradient. The engine runs it, a picture at a time. */
#include "train/cpu/step.h"

static size_t vectors(size_t bytes)
{
    return TK_ROUND_UP(bytes + 1, 64) / sizeof(vec);
}

static void prepare(tk_pool *pool, tk_cpu_step *step)
{
    (void)pool;
    const tk_description *model = tk_model_describe(step->layer->runner);
    step->own_scratch_size =
        vectors(model->workspace_bytes) + vectors(model->input_bytes) + vectors(model->output_bytes);
}

static void forward(const tk_pass *pass, const tk_cpu_step *step)
{
    const tk_description *model = tk_model_describe(step->layer->runner);
    vec *workspace = own_scratch(pass, step), *inputs = workspace + vectors(model->workspace_bytes);
    vec *outputs = inputs + vectors(model->input_bytes);
    FOR_PART (picture, pass, step->groups * LANES) {
        float *to = (float *)inputs;
        for (int i = 0; i < step->layer->input_count; i++)
            to += take_picture(step->inputs[i], output_of(pass, step->inputs[i], 0), picture, to);
        tk_model_run(step->layer->runner, inputs, outputs, workspace);
        put_picture(step, output_of(pass, step, 0), picture, (const float *)outputs);
    }
}

const tk_cpu_step_kind ISA(tk_cpu_step_frozen) = {prepare, NULL, {forward}};
