/* Full convolutions and dense layers. Without a norm or a curved activation, the product also adds the bias,
 * clamps and pools, and the picture before the pool is never stored.
 *
 * A transposed convolution is one with a mirrored kernel over its input spaced out with zeros, and its
 * input's gradient is a plain convolution. */
#include "train/cpu/product.h"

/* A tensor inside a border of zeros, in scratch. If it needs no border, it is used where it lies. */
typedef struct {
    bool copied;
    int top, left, height, width, stride;
    int gap_rows, gap_columns; /* zeros between the tensor's own */
} frame;

typedef struct {
    frame input, douts;
    tk_product forward;
    tk_product *backward; /* one for each place of an input pixel within the stride */
    int backward_count;
} conv_plan;

static frame make_frame(const tk_cpu_step *step, int height, int width, int top, int left, int bottom,
                        int right)
{
    frame made = {top || left || bottom || right, top, left, top + height + bottom, left + width + right};
    made.stride = spread(step->groups * made.height * made.width);
    return made;
}

/* The place of the tensor's own (y, x), which may lie in the border. */
static inline ptrdiff_t frame_place(const frame *within, int group, int y, int x)
{
    return ((ptrdiff_t)group * within->height + within->top + y) * within->width + within->left + x;
}

static void add_tap(tk_product *product, ptrdiff_t place, int weight)
{
    product->tap_at[product->depth] = place * (ptrdiff_t)sizeof(vec);
    product->weight_at[product->depth++] = weight;
}

static void add_pixel(tk_product *product, ptrdiff_t in, int out)
{
    product->in_at[product->pixels] = in * (ptrdiff_t)sizeof(vec);
    product->out_at[product->pixels++] = out;
}

static int span(const tk_window_axis *axis)
{
    return (axis->kernel - 1) * axis->dilation + 1;
}

/* Where each output's window starts; with a pool, four for each. */
static void add_output_pixels(tk_product *product, const tk_cpu_step *step, const frame *input,
                              const tk_window_axis *rows, const tk_window_axis *columns)
{
    int side = step->pooled ? 2 : 1;
    for (int out = 0; out < step->length; out++)
        for (int corner = 0; corner < side * side; corner++) {
            int row = out / step->width, y = row % step->height * side + corner / 2;
            int x = out % step->width * side + corner % 2;
            add_pixel(product,
                      frame_place(input, row / step->height, y * rows->stride - rows->before,
                                  x * columns->stride - columns->before),
                      out);
        }
}

static tk_product plan_forward(tk_pool *pool, const tk_cpu_step *step, const frame *input)
{
    const tk_window_axis *rows = &step->layer->rows, *columns = &step->layer->columns;
    int side = step->pooled ? 2 : 1, depth = step->inputs[0]->channels * tk_layer_taps(step->layer);
    tk_product product = tk_product_make(pool, step->channels, depth, step->length * side * side);
    product.row_step = depth;
    product.out_stride = step->stride;
    for (int c = 0; c < step->inputs[0]->channels; c++)
        for (int y = 0; y < span(rows); y += rows->dilation)
            for (int x = 0; x < span(columns); x += columns->dilation)
                add_tap(&product, (ptrdiff_t)c * input->stride + y * input->width + x, product.depth);
    add_output_pixels(&product, step, input, rows, columns);
    return product;
}

/* The input pixels that lie at (down, across) within the stride are reached by the same few taps. */
static tk_product plan_backward(tk_pool *pool, const tk_cpu_step *step, const frame *douts, int down,
                                int across)
{
    const tk_window_axis *rows = &step->layer->rows, *columns = &step->layer->columns;
    const tk_cpu_step *input = step->inputs[0];
    int taps = tk_layer_taps(step->layer);
    tk_product product = tk_product_make(
        pool, input->channels,
        step->channels *
            TK_MIN(taps, TK_CEIL_DIV(span(rows), rows->stride) * TK_CEIL_DIV(span(columns), columns->stride)),
        step->groups * TK_CEIL_DIV(input->height, rows->stride) * TK_CEIL_DIV(input->width, columns->stride));
    product.row_step = taps;
    product.out_stride = input->stride;
    for (int c = 0; c < step->channels; c++)
        for (int tap = 0; tap < taps; tap++) {
            int y = tap / columns->kernel * rows->dilation, x = tap % columns->kernel * columns->dilation;
            if (y % rows->stride == down && x % columns->stride == across)
                add_tap(&product,
                        (ptrdiff_t)c * douts->stride - y / rows->stride * douts->width - x / columns->stride,
                        c * input->channels * taps + tap);
        }
    for (int out = 0; out < input->length; out++) {
        int row = out / input->width, y = row % input->height + rows->before;
        int x = out % input->width + columns->before;
        if (y % rows->stride == down && x % columns->stride == across)
            add_pixel(&product,
                      frame_place(douts, row / input->height, y / rows->stride, x / columns->stride), out);
    }
    return product;
}

static int douts_before(const tk_window_axis *axis)
{
    return TK_MAX((span(axis) - 1) / axis->stride - axis->before / axis->stride, 0);
}

static int douts_after(const tk_window_axis *axis)
{
    return TK_MAX((axis->in - 1 + axis->before) / axis->stride + 1 - axis->out, 0);
}

static void plan_transposed(tk_pool *pool, tk_cpu_step *step, conv_plan *plan)
{
    const tk_window_axis *rows = &step->layer->rows, *columns = &step->layer->columns;
    const tk_cpu_step *input = step->inputs[0];
    int taps = tk_layer_taps(step->layer), side = step->pooled ? 2 : 1;
    frame *spaced = &plan->input;
    *spaced = make_frame(step, (rows->in - 1) * rows->stride + 1, (columns->in - 1) * columns->stride + 1,
                         rows->kernel - 1, columns->kernel - 1, TK_MAX(rows->kernel - 1 - rows->after, 0),
                         TK_MAX(columns->kernel - 1 - columns->after, 0));
    spaced->copied = true;
    spaced->gap_rows = rows->stride - 1, spaced->gap_columns = columns->stride - 1;
    plan->douts = make_frame(step, rows->out, columns->out, rows->before, columns->before,
                             TK_MAX(rows->after, 0), TK_MAX(columns->after, 0));
    tk_product *forward = &plan->forward,
               *backward = plan->backward = TK_NEW(pool, tk_product, plan->backward_count = 1);
    *forward = tk_product_make(pool, step->channels, input->channels * taps, step->length * side * side);
    *backward = tk_product_make(pool, input->channels, step->channels * taps, input->length);
    forward->row_step = input->channels * taps, forward->out_stride = step->stride;
    backward->row_step = taps, backward->out_stride = input->stride;
    for (int i = 0; i < input->channels * taps; i++)
        add_tap(forward,
                (ptrdiff_t)(i / taps) * spaced->stride - i % taps / columns->kernel * spaced->width -
                    i % columns->kernel,
                i);
    for (int i = 0; i < step->channels * taps; i++)
        add_tap(backward,
                (ptrdiff_t)(i / taps) * plan->douts.stride + i % taps / columns->kernel * plan->douts.width +
                    i % columns->kernel,
                i / taps * input->channels * taps + i % taps);
    add_output_pixels(forward, step, spaced, &(tk_window_axis){.stride = 1, .before = -rows->before},
                      &(tk_window_axis){.stride = 1, .before = -columns->before});
    for (int i = 0; i < input->length; i++) {
        int row = i / input->width;
        add_pixel(backward,
                  frame_place(&plan->douts, row / input->height,
                              row % input->height * rows->stride - rows->before,
                              i % input->width * columns->stride - columns->before),
                  i);
    }
}

static void plan_plain(tk_pool *pool, tk_cpu_step *step, conv_plan *plan)
{
    const tk_window_axis *rows = &step->layer->rows, *columns = &step->layer->columns;
    plan->input =
        make_frame(step, rows->in, columns->in, rows->before, columns->before, rows->after, columns->after);
    plan->forward = plan_forward(pool, step, &plan->input);
    if (step->inputs[0]->index == 0)
        return;
    plan->douts = make_frame(step, rows->out, columns->out, douts_before(rows), douts_before(columns),
                             douts_after(rows), douts_after(columns));
    plan->backward_count = rows->stride * columns->stride;
    plan->backward = TK_NEW(pool, tk_product, plan->backward_count);
    for (int i = 0; i < plan->backward_count; i++)
        plan->backward[i] = plan_backward(pool, step, &plan->douts, i / columns->stride, i % columns->stride);
}

static void prepare(tk_pool *pool, tk_cpu_step *step)
{
    const tk_layer *layer = step->layer;
    conv_plan *plan = step->plan = TK_NEW(pool, conv_plan, 1);
    step->has_raw = layer->norm || layer->activation > TK_RELU6;
    step->rereads_output = !step->has_raw;
    step->rereads_input = true;
    (layer->op->kind == TK_OP_TRANSPOSE_CONV ? plan_transposed : plan_plain)(pool, step, plan);
    plan->douts.copied |= step->pooled;
    step->scratch_size = TK_MAX((size_t)plan->input.copied * step->inputs[0]->channels * plan->input.stride,
                                (size_t)plan->douts.copied * step->channels * plan->douts.stride);
    step->own_scratch_size = (size_t)step->pooled * step->channels * spread(LEARN_PIXELS);
}

static void load(tk_cpu_step *step, const float *kernels)
{
    conv_plan *plan = step->plan;
    tk_product_pack(&plan->forward, kernels + step->layer->kernel);
    for (int i = 0; i < plan->backward_count; i++)
        tk_product_pack(&plan->backward[i], kernels + step->layer->kernel);
}

/* `tensor` has the shape of `shape`. */
static void put_in_frame(const tk_pass *pass, const frame *within, const tk_cpu_step *shape,
                         const vec *tensor)
{
    FOR_PART (c, pass, within->copied ? shape->channels : 0) {
        const vec *from = tensor + (size_t)c * shape->stride;
        vec *channel = pass->scratch + (size_t)c * within->stride, *done = channel;
        for (int group = 0; group < shape->groups; group++)
            for (int y = 0; y < shape->height; y++, from += shape->width) {
                vec *row = channel + frame_place(within, group, y * (within->gap_rows + 1), 0);
                int run = within->gap_columns ? 1 : shape->width;
                for (int x = 0; x < shape->width; x += run, row += within->gap_columns + 1) {
                    clear(done, (size_t)(row - done));
                    copy_or_add(row, from + x, run, false);
                    done = row + run;
                }
            }
        clear(done, (size_t)(channel + within->stride - done));
    }
}

static void frame_input(const tk_pass *pass, const tk_cpu_step *step)
{
    const conv_plan *plan = step->plan;
    put_in_frame(pass, &plan->input, step->inputs[0], output_of(pass, step->inputs[0], 0));
}

static const vec *framed_input(const tk_pass *pass, const tk_cpu_step *step)
{
    const conv_plan *plan = step->plan;
    return plan->input.copied ? pass->scratch : output_of(pass, step->inputs[0], 0);
}

static void convolve(const tk_pass *pass, const tk_cpu_step *step)
{
    const conv_plan *plan = step->plan;
    tk_ending ending = {.pool = step->pooled,
                        .bias = step->has_raw ? NULL : pass->mode->weights + step->layer->bias,
                        .low = step->layer->low,
                        .high = step->layer->high};
    vec *out = step->has_raw ? raw_of(pass, step, 0) : output_of(pass, step, 0);
    tk_product_run(pass, &plan->forward, framed_input(pass, step), out, &ending);
}

static void normalise(const tk_pass *pass, const tk_cpu_step *step)
{
    FOR_PART (c, pass, step->has_raw ? step->channels : 0)
        tk_norm_forward(pass, step, c, raw_of(pass, step, c), output_of(pass, step, c));
}

static void backward_through_norm(const tk_pass *pass, const tk_cpu_step *step)
{
    FOR_PART (c, pass, step->channels)
        tk_norm_backward(pass, step, c, step->has_raw ? raw_of(pass, step, c) : output_of(pass, step, c),
                         gradient_of(pass, step, c));
    frame_input(pass, step);
}

/* Hands each window's gradient to the corner that won. Windows lie `step` apart, their lower rows `below`. */
static inline void unpool(const vec *outputs, const vec *douts, int count, vec *to, int step, int below)
{
    for (int i = 0; i < count; i++, to += step) {
        ivec corner = corner_of(outputs[i]);
        vec dout = douts[i];
        to[0] = only_where(corner == 0, dout);
        to[1] = only_where(corner == 1, dout);
        to[below] = only_where(corner == 2, dout);
        to[below + 1] = only_where(corner == 3, dout);
    }
}

static void learn_kernel(const tk_pass *pass, const tk_cpu_step *step)
{
    const conv_plan *plan = step->plan;
    int stride = step->pooled ? spread(LEARN_PIXELS) : step->stride;
    vec *block = own_scratch(pass, step);
    for (int first = 0; first < plan->forward.pixels; first += LEARN_PIXELS) {
        int count = TK_MIN(LEARN_PIXELS, plan->forward.pixels - first);
        for (int c = 0; step->pooled && c < step->channels; c++)
            unpool(output_of(pass, step, c) + first / 4, gradient_of(pass, step, c) + first / 4, count / 4,
                   block + (size_t)c * stride, 4, 2);
        tk_product_learn(pass, &plan->forward, framed_input(pass, step), first, count,
                         step->pooled ? block : gradient_of(pass, step, 0) + first, stride,
                         pass->gradients + step->layer->kernel);
    }
}

static void frame_douts(const tk_pass *pass, const tk_cpu_step *step)
{
    const frame *within = &((const conv_plan *)step->plan)->douts;
    if (!learns(pass, step->inputs[0]))
        return;
    if (!step->pooled) {
        put_in_frame(pass, within, step, gradient_of(pass, step, 0));
        return;
    }
    FOR_PART (c, pass, step->channels) {
        vec *channel = pass->scratch + (size_t)c * within->stride;
        clear(channel, (size_t)within->stride);
        for (int row = 0; row < step->groups * step->height; row++)
            unpool(output_of(pass, step, c) + row * step->width,
                   gradient_of(pass, step, c) + row * step->width, step->width,
                   channel + frame_place(within, row / step->height, row % step->height * 2, 0), 2,
                   within->width);
    }
}

static void backward_through_kernel(const tk_pass *pass, const tk_cpu_step *step)
{
    const conv_plan *plan = step->plan;
    const vec *douts = plan->douts.copied ? pass->scratch : gradient_of(pass, step, 0);
    for (int i = 0; learns(pass, step->inputs[0]) && i < plan->backward_count; i++)
        tk_product_run(pass, &plan->backward[i], douts, gradient_of(pass, step->inputs[0], 0),
                       &(tk_ending){.add = step->adds[0]});
}

const tk_cpu_step_kind ISA(tk_cpu_step_conv) = {
    prepare,
    load,
    {frame_input, convolve, normalise},
    {backward_through_norm, learn_kernel, frame_douts, backward_through_kernel}};
