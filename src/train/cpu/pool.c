/* Max and average pools; a global one is a pool whose window is the picture. */
#include "train/cpu/step.h"

typedef struct {
    int count;
    int *cell_at;   /* each cell of a window, from its corner */
    int *corner_at; /* each output's window, in the input */
} windows;

static void prepare(tk_pool *pool, tk_cpu_step *step)
{
    const tk_layer_spec *spec = &step->layer->spec;
    const tk_cpu_step *input = step->inputs[0];
    bool global = step->layer->flat;
    int height = global ? input->height : spec->height, width = global ? input->width : spec->width;
    windows *plan = step->plan = TK_NEW(pool, windows, 1);
    *plan = (windows){height * width, TK_NEW(pool, int, height *width), TK_NEW(pool, int, step->length)};
    for (int i = 0; i < plan->count; i++)
        plan->cell_at[i] = i / width * input->width + i % width;
    for (int i = 0; i < step->length; i++) {
        int row = i / step->width, y = row / step->height * input->height + row % step->height * spec->stride;
        plan->corner_at[i] = y * input->width + i % step->width * spec->stride;
    }
}

INLINE vec reduce(bool largest, const windows *plan, const vec *corner)
{
    vec result = *corner;
    for (int j = 1; j < plan->count; j++)
        result = largest ? larger(result, corner[plan->cell_at[j]]) : result + corner[plan->cell_at[j]];
    return largest ? result : result * (1 / (float)plan->count);
}

INLINE void forward(bool largest, const tk_pass *pass, const tk_cpu_step *step)
{
    const windows plan = *(const windows *)step->plan;
    FOR_PART (c, pass, step->channels) {
        const vec *in = output_of(pass, step->inputs[0], c);
        vec *out = output_of(pass, step, c);
        for (int i = 0; i < step->length; i++)
            out[i] = reduce(largest, &plan, in + plan.corner_at[i]);
    }
}

/* Of equal values, the first takes the gradient. */
INLINE void share_with_largest(const windows *plan, const vec *corner, vec dout, vec *to)
{
    vec best = reduce(true, plan, corner);
    for (int j = 0; j < plan->count; j++) {
        ivec wins = corner[plan->cell_at[j]] == best;
        to[plan->cell_at[j]] += only_where(wins, dout);
        dout = only_where(~wins, dout);
    }
}

INLINE void backward(bool largest, const tk_pass *pass, const tk_cpu_step *step)
{
    const windows plan = *(const windows *)step->plan;
    const tk_cpu_step *input = step->inputs[0];
    FOR_PART (c, pass, channels_to_teach(pass, input)) {
        const vec *douts = gradient_of(pass, step, c), *in = output_of(pass, input, c);
        vec *to = gradient_of(pass, input, c);
        if (!step->adds[0])
            clear(to, (size_t)input->length);
        for (int i = 0; i < step->length; i++) {
            int corner = plan.corner_at[i];
            vec share = douts[i] * (1 / (float)plan.count);
            if (largest)
                share_with_largest(&plan, in + corner, douts[i], to + corner);
            for (int j = 0; !largest && j < plan.count; j++)
                to[corner + plan.cell_at[j]] += share;
        }
    }
}

static void max_forward(const tk_pass *pass, const tk_cpu_step *step)
{
    forward(true, pass, step);
}

static void max_backward(const tk_pass *pass, const tk_cpu_step *step)
{
    backward(true, pass, step);
}

static void average_forward(const tk_pass *pass, const tk_cpu_step *step)
{
    forward(false, pass, step);
}

static void average_backward(const tk_pass *pass, const tk_cpu_step *step)
{
    backward(false, pass, step);
}

const tk_cpu_step_kind tk_cpu_step_max_pool = {prepare, NULL, {max_forward}, {max_backward}, true};
const tk_cpu_step_kind tk_cpu_step_average_pool = {
    prepare, NULL, {average_forward}, {average_backward}, false};
