/* Depthwise convolutions, a channel at a time together with its norm and activation. Filtering again in the
 * backward pass is cheaper than fetching the result from memory, so it is not kept. */
#include "train/cpu/step.h"

enum { MOST_TAPS = TK_MAX_KERNEL * TK_MAX_KERNEL };

typedef enum {
    FILTER,     /* small = taps * large */
    FILTER_ADD, /* small += taps * large */
    LEARN,      /* taps += small * large */
    SCATTER,    /* large += taps * small */
} job;

typedef struct {
    int height, width, stride;
} kernel_shape;

/* One channel on both sides of the filter. */
typedef struct {
    vec *large, *small;
    vec *outside; /* stands in for the rows above and below the picture */
    int groups, large_height, large_width, small_height, small_width, top, left;
} planes;

INLINE void visit_pixel(job work, kernel_shape kernel, vec *const *rows, int x, int width, bool at_edge,
                        vec *taps, vec *small)
{
    vec value = work == FILTER ? splat(0) : *small;
    for (int kx = 0; kx < kernel.width; kx++) {
        if (at_edge && (unsigned)(x + kx) >= (unsigned)width)
            continue;
        vec column = {0};
        for (int ky = 0; ky < kernel.height; ky++) {
            vec *tap = &taps[ky * kernel.width + kx], *large = &rows[ky][x + kx];
            if (work == LEARN)
                *tap += value * *large;
            else if (work == SCATTER)
                *large += value * *tap;
            else
                column = ky ? column + *tap * *large : *tap * *large;
        }
        if (work <= FILTER_ADD)
            value += column;
    }
    if (work <= FILTER_ADD)
        *small = value;
}

INLINE void visit_planes(job work, kernel_shape kernel, planes p, vec *taps)
{
    int last_inside = TK_MIN(p.large_width - kernel.width, (p.small_width - 1) * kernel.stride - p.left);
    for (int group = 0; group < p.groups; group++, p.large += p.large_height * p.large_width)
        for (int y = 0; y < p.small_height; y++) {
            vec *rows[TK_MAX_KERNEL], *end = p.small + p.small_width;
            for (int ky = 0; ky < kernel.height; ky++) {
                int row = y * kernel.stride - p.top + ky;
                rows[ky] =
                    (unsigned)row < (unsigned)p.large_height ? p.large + row * p.large_width : p.outside;
            }
            for (int x = -p.left; p.small < end; x += kernel.stride) {
                for (; x >= 0 && x <= last_inside; x += kernel.stride)
                    visit_pixel(work, kernel, rows, x, p.large_width, false, taps, p.small++);
                if (p.small < end)
                    visit_pixel(work, kernel, rows, x, p.large_width, true, taps, p.small++);
            }
        }
}

/* With a constant shape, the taps stay in registers. */
INLINE void run_shaped(job work, kernel_shape kernel, const planes *p, const float *weights, float *gradient,
                       vec *taps)
{
    int count = kernel.height * kernel.width;
    for (int i = 0; i < TK_ROUND_UP(count, 4); i++)
        taps[i] = splat(work == LEARN || i >= count ? 0 : weights[i]);
    visit_planes(work, kernel, *p, taps);
    for (int i = 0; work == LEARN && i < count; i += 4) {
        quad sums = sum_each(taps[i], taps[i + 1], taps[i + 2], taps[i + 3]);
        for (int j = 0; j < 4 && i + j < count; j++)
            gradient[i + j] += sums[j];
    }
}

INLINE void run(job work, kernel_shape shape, const planes *p, const float *weights, float *gradient)
{
    if (shape.height == 3 && shape.width == 3) {
        vec taps[12];
        if (shape.stride == 1)
            run_shaped(work, (kernel_shape){3, 3, 1}, p, weights, gradient, taps);
        else
            run_shaped(work, (kernel_shape){3, 3, shape.stride}, p, weights, gradient, taps);
    } else if (shape.height == 5 && shape.width == 5) {
        vec taps[28];
        run_shaped(work, (kernel_shape){5, 5, shape.stride}, p, weights, gradient, taps);
    } else {
        vec taps[TK_ROUND_UP(MOST_TAPS, 4)];
        run_shaped(work, shape, p, weights, gradient, taps);
    }
}

static kernel_shape shape_of(const tk_layer *layer)
{
    return (kernel_shape){layer->rows.kernel, layer->columns.kernel, layer->rows.stride};
}

static void filter(kernel_shape shape, const planes *p, const float *weights)
{
    run(FILTER, shape, p, weights, NULL);
}

/* Scratch holds a row of zeros, a row to throw away, and one channel before its norm. */
static void prepare(tk_pool *pool, tk_cpu_step *step)
{
    (void)pool;
    step->rereads_input = true;
    step->own_scratch_size = 2 * (size_t)step->inputs[0]->width + (size_t)step->length;
}

static planes start(const tk_pass *pass, const tk_cpu_step *step)
{
    const tk_cpu_step *input = step->inputs[0];
    vec *scratch = own_scratch(pass, step);
    clear(scratch, 2 * (size_t)input->width);
    return (planes){NULL,
                    scratch + 2 * input->width,
                    scratch,
                    step->groups,
                    input->height,
                    input->width,
                    step->height,
                    step->width,
                    step->layer->rows.before,
                    step->layer->columns.before};
}

static size_t kernel_at(const tk_layer *layer, int channel)
{
    return layer->kernel + (size_t)channel * tk_layer_taps(layer);
}

static void forward(const tk_pass *pass, const tk_cpu_step *step)
{
    planes p = start(pass, step);
    int multiplier = step->channels / step->inputs[0]->channels;
    FOR_PART (c, pass, step->channels) {
        p.large = output_of(pass, step->inputs[0], c / multiplier);
        filter(shape_of(step->layer), &p, pass->kernels + kernel_at(step->layer, c));
        tk_norm_forward(pass, step, c, p.small, output_of(pass, step, c));
    }
}

/* p.small is the output's gradient and p.large gets the input's. */
static void pass_gradient_back(kernel_shape shape, planes p, const float *weights, bool add)
{
    if (shape.stride > 1 || p.large_height != p.small_height || p.large_width != p.small_width) {
        if (!add)
            clear(p.large, (size_t)p.groups * p.large_height * p.large_width);
        p.outside += p.large_width;
        run(SCATTER, shape, &p, weights, NULL);
        return;
    }
    float mirrored[MOST_TAPS] = {0};
    for (int i = 0, count = shape.height * shape.width; i < count; i++)
        mirrored[i] = weights[count - 1 - i];
    planes back = p;
    back.large = p.small, back.small = p.large;
    back.top = shape.height - 1 - p.top, back.left = shape.width - 1 - p.left;
    if (add)
        run(FILTER_ADD, shape, &back, mirrored, NULL);
    else
        filter(shape, &back, mirrored);
}

static void backward(const tk_pass *pass, const tk_cpu_step *step)
{
    kernel_shape shape = shape_of(step->layer);
    const planes first = start(pass, step);
    int multiplier = step->channels / step->inputs[0]->channels;
    FOR_PART (in, pass, step->inputs[0]->channels)
        for (int c = in * multiplier; c < (in + 1) * multiplier; c++) {
            size_t kernel = kernel_at(step->layer, c);
            planes p = first;
            p.large = output_of(pass, step->inputs[0], in);
            filter(shape, &p, pass->kernels + kernel);
            tk_norm_backward(pass, step, c, p.small, gradient_of(pass, step, c));
            p.small = gradient_of(pass, step, c);
            run(LEARN, shape, &p, NULL, pass->gradients + kernel);
            if (learns(pass, step->inputs[0])) {
                p.large = gradient_of(pass, step->inputs[0], in);
                pass_gradient_back(shape, p, pass->kernels + kernel, step->adds[0] || c > in * multiplier);
            }
        }
}

const tk_cpu_step_kind ISA(tk_cpu_step_depthwise) = {prepare, NULL, {forward}, {backward}};
