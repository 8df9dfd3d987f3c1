/* Max and average pools; a global one is a pool whose window is the picture. */
#include "train/cpu/step.h"

/* The part of one output's window that lies within the input. */
typedef struct {
    int corner, height, width;
} window;

static int clip(const tk_window_axis *axis, int output, int *first)
{
    int start = output * axis->stride - axis->before;
    *first = TK_MAX(start, 0);
    return TK_MIN(start + axis->kernel, axis->in) - *first;
}

static void prepare(tk_pool *pool, tk_cpu_step *step)
{
    const tk_window_axis *rows = &step->layer->rows, *columns = &step->layer->columns;
    window *windows = step->plan = TK_NEW(pool, window, step->length);
    for (int i = 0; i < step->length; i++) {
        int row = i / columns->out, y, x;
        windows[i].height = clip(rows, row % rows->out, &y);
        windows[i].width = clip(columns, i % columns->out, &x);
        windows[i].corner = (row / rows->out * rows->in + y) * columns->in + x;
    }
    step->rereads_input = step->layer->gradient == TK_GRADIENT_MAXIMUM;
}

#define FOR_CELL(at, cells, pitch)                                                      \
    for (int y_ = 0, row_ = (cells).corner; y_ < (cells).height; y_++, row_ += (pitch)) \
        for (int(at) = row_; (at) < row_ + (cells).width; (at)++)

INLINE vec reduce(bool largest, window cells, int pitch, const vec *in)
{
    vec result = splat(largest ? -INFINITY : 0);
    FOR_CELL(at, cells, pitch)
    result = largest ? larger(result, in[at]) : result + in[at];
    return largest ? result : result * (1 / (float)(cells.height * cells.width));
}

static void forward(const tk_pass *pass, const tk_cpu_step *step)
{
    const window *windows = step->plan;
    int pitch = step->inputs[0]->width;
    bool largest = step->layer->gradient == TK_GRADIENT_MAXIMUM;
    FOR_PART (c, pass, step->channels) {
        const vec *in = output_of(pass, step->inputs[0], c);
        vec *out = output_of(pass, step, c);
        for (int i = 0; i < step->length; i++)
            out[i] = largest ? reduce(true, windows[i], pitch, in) : reduce(false, windows[i], pitch, in);
    }
}

/* Of equal values, the first takes the gradient. */
INLINE void share_with_largest(window cells, int pitch, const vec *in, vec dout, vec *to)
{
    vec best = reduce(true, cells, pitch, in);
    FOR_CELL(at, cells, pitch)
    {
        ivec wins = in[at] == best;
        to[at] += only_where(wins, dout);
        dout = only_where(~wins, dout);
    }
}

static void backward(const tk_pass *pass, const tk_cpu_step *step)
{
    const window *windows = step->plan;
    int pitch = step->inputs[0]->width;
    bool largest = step->layer->gradient == TK_GRADIENT_MAXIMUM;
    const tk_cpu_step *input = step->inputs[0];
    FOR_PART (c, pass, channels_to_teach(pass, input)) {
        const vec *douts = gradient_of(pass, step, c), *in = output_of(pass, input, c);
        vec *to = gradient_of(pass, input, c);
        if (!step->adds[0])
            clear(to, (size_t)input->length);
        for (int i = 0; i < step->length; i++) {
            window cells = windows[i];
            vec share = douts[i] * (1 / (float)(cells.height * cells.width));
            if (largest)
                share_with_largest(cells, pitch, in, douts[i], to);
            else
                FOR_CELL(at, cells, pitch)
            to[at] += share;
        }
    }
}

const tk_cpu_step_kind ISA(tk_cpu_step_pool) = {prepare, NULL, {forward}, {backward}};
