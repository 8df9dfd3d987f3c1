/* 3x3 convolutions at stride 1 by Winograd's F(4x4, 3x3), which takes a quarter of the multiplications (Lavin
 * and Gray, "Fast Algorithms for Convolutional Neural Networks"):
 *     output tile = OUTPUT (sum over channels of (KERNEL g KERNEL') * (INPUT d INPUT')) OUTPUT'
 * So each of a transformed tile's 36 points is one matrix product over all tiles. Every transform is linear,
 * and the backward pass applies their transposes. */
#include "train/cpu/product.h"

enum { TAPS = 3, TILE = 4, SIDE = TILE + TAPS - 1, POINTS = SIDE * SIDE };

typedef struct {
    int rows, columns;
    float at[SIDE][SIDE];
} matrix;

/* clang-format off */
static const matrix INPUT = {SIDE, SIDE, {{4,  0, -5,  0, 1, 0},
                                          {0, -4, -4,  1, 1, 0},
                                          {0,  4, -4, -1, 1, 0},
                                          {0, -2, -1,  2, 1, 0},
                                          {0,  2, -1, -2, 1, 0},
                                          {0,  4,  0, -5, 0, 1}}};
static const matrix KERNEL = {SIDE, TAPS, {{ 1.f / 4,   0,         0},
                                           {-1.f / 6,  -1.f / 6,  -1.f / 6},
                                           {-1.f / 6,   1.f / 6,  -1.f / 6},
                                           { 1.f / 24,  1.f / 12,  1.f / 6},
                                           { 1.f / 24, -1.f / 12,  1.f / 6},
                                           { 0,         0,         1}}};
static const matrix OUTPUT = {TILE, SIDE, {{1, 1,  1, 1,  1, 0},
                                           {0, 1, -1, 2, -2, 0},
                                           {0, 1,  1, 4,  4, 0},
                                           {0, 1, -1, 8, -8, 1}}};
/* clang-format on */

/* Scratch holds three arrays of POINTS planes. Sizes count vectors. */
typedef struct {
    int tiles;   /* of one channel */
    int filters; /* vectors that hold a value for each pair of channels */
    int inputs, outputs,
        gains; /* from one plane to the next: transformed tiles, and kernels or their gradient */
    tk_product forward, backward;
    vec *forward_kernels, *backward_kernels;
} winograd_plan;

#define FOR_TILE(group, top, left, step)                                \
    for (int(group) = 0, tile = 0; (group) < (step)->groups; (group)++) \
        for (int(top) = 0; (top) < (step)->height; (top) += TILE)       \
            for (int(left) = 0; (left) < (step)->width; (left) += TILE, tile++)

/* to = m from, or m' from. Unrolling leaves only the terms that are not zero. */
INLINE void combine(const matrix *m, bool transposed, const vec *from, ptrdiff_t from_step, vec *to,
                    ptrdiff_t to_step)
{
    int rows = transposed ? m->columns : m->rows, columns = transposed ? m->rows : m->columns;
    UNROLLED
    for (int i = 0; i < rows; i++) {
        vec sum = splat(-0.0f);
        UNROLLED
        for (int k = 0; k < columns; k++) {
            float factor = transposed ? m->at[k][i] : m->at[i][k];
            if (factor != 0)
                sum += factor * from[k * from_step];
        }
        to[i * to_step] = sum;
    }
}

/* to = m from m', or m' from m. Both are squares whose values lie that many vectors apart. */
INLINE void transform(const matrix *m, bool transposed, const vec *from, ptrdiff_t from_step, vec *to,
                      ptrdiff_t to_step)
{
    int from_side = transposed ? m->rows : m->columns, to_side = transposed ? m->columns : m->rows;
    vec half[POINTS];
    UNROLLED
    for (int y = 0; y < from_side; y++)
        combine(m, transposed, from + y * from_side * from_step, from_step, half + y, SIDE);
    UNROLLED
    for (int x = 0; x < to_side; x++)
        combine(m, transposed, half + x * SIDE, 1, to + x * to_step, to_side * to_step);
}

static inline bool is_inside(const tk_cpu_step *shape, int y, int x)
{
    return (unsigned)y < (unsigned)shape->height && (unsigned)x < (unsigned)shape->width;
}

INLINE void read_tile(const tk_cpu_step *shape, const vec *channel, int group, int top, int left, int side,
                      vec *tile)
{
    UNROLLED
    for (int y = 0; y < side; y++) {
        int row = (group * shape->height + top + y) * shape->width + left;
        UNROLLED
        for (int x = 0; x < side; x++)
            tile[y * side + x] = is_inside(shape, top + y, left + x) ? channel[row + x] : splat(0);
    }
}

INLINE void write_tile(const tk_cpu_step *shape, vec *channel, int group, int top, int left, int side,
                       const vec *tile, bool add)
{
    UNROLLED
    for (int y = 0; y < side; y++) {
        int row = (group * shape->height + top + y) * shape->width + left;
        UNROLLED
        for (int x = 0; x < side; x++)
            if (is_inside(shape, top + y, left + x))
                channel[row + x] = add ? channel[row + x] + tile[y * side + x] : tile[y * side + x];
    }
}

/* An odd distance keeps the planes out of each other's cache sets. */
static int plane_size(int vectors)
{
    return vectors | 1;
}

static void prepare(tk_pool *pool, tk_cpu_step *step)
{
    winograd_plan *plan = step->plan = TK_NEW(pool, winograd_plan, 1);
    int from = step->inputs[0]->channels, to = step->channels;
    plan->tiles = step->groups * TK_CEIL_DIV(step->height, TILE) * TK_CEIL_DIV(step->width, TILE);
    plan->filters = TK_CEIL_DIV(from * to, LANES);
    plan->inputs = plane_size(from * plan->tiles);
    plan->outputs = plane_size(to * plan->tiles);
    plan->gains = plane_size(plan->filters);
    plan->forward = tk_product_of_matrices(pool, to, from, plan->tiles, from * TAPS * TAPS, TAPS * TAPS);
    plan->backward = tk_product_of_matrices(pool, from, to, plan->tiles, TAPS * TAPS, from * TAPS * TAPS);
    plan->forward_kernels = TK_NEW(pool, vec, (size_t)POINTS * plan->gains);
    plan->backward_kernels = TK_NEW(pool, vec, (size_t)POINTS * plan->gains);
    step->has_raw = step->rereads_input = true;
    step->scratch_size = (size_t)POINTS * ((size_t)plan->inputs + plan->outputs + plan->gains);
}

static vec *input_planes(const tk_pass *pass)
{
    return pass->scratch;
}

static vec *output_planes(const tk_pass *pass, const winograd_plan *plan)
{
    return input_planes(pass) + (size_t)POINTS * plan->inputs;
}

static vec *gradient_planes(const tk_pass *pass, const winograd_plan *plan)
{
    return output_planes(pass, plan) + (size_t)POINTS * plan->outputs;
}

/* Packs each tap into a plane and transforms them where they lie, which leaves every point packed. */
static void load_planes(const winograd_plan *plan, tk_product product, const float *kernel, vec *planes)
{
    for (int tap = 0; tap < TAPS * TAPS; tap++) {
        product.packed = (float *)(planes + (size_t)tap * plan->gains);
        tk_product_pack(&product, kernel + tap);
    }
    for (int i = 0; i < plan->filters; i++)
        transform(&KERNEL, false, planes + i, plan->gains, planes + i, plan->gains);
}

static void load(tk_cpu_step *step, const float *kernels)
{
    const winograd_plan *plan = step->plan;
    load_planes(plan, plan->forward, kernels + step->layer->kernel, plan->forward_kernels);
    load_planes(plan, plan->backward, kernels + step->layer->kernel, plan->backward_kernels);
}

static void transform_input(const tk_pass *pass, const tk_cpu_step *step)
{
    const winograd_plan *plan = step->plan;
    const tk_cpu_step *input = step->inputs[0];
    FOR_PART (c, pass, input->channels)
        FOR_TILE(group, top, left, step)
        {
            vec values[POINTS];
            read_tile(input, output_of(pass, input, c), group, top - step->layer->rows.before,
                      left - step->layer->columns.before, SIDE, values);
            transform(&INPUT, false, values, 1, input_planes(pass) + c * plan->tiles + tile, plan->inputs);
        }
}

static void multiply_point(tk_product product, vec *kernels, const vec *in, vec *out)
{
    product.packed = (float *)kernels;
    tk_product_run(&(tk_pass){.parts = 1}, &product, in, out, &(tk_ending){0});
}

static void multiply_forward(const tk_pass *pass, const tk_cpu_step *step)
{
    const winograd_plan *plan = step->plan;
    FOR_PART (point, pass, POINTS)
        multiply_point(plan->forward, plan->forward_kernels + (size_t)point * plan->gains,
                       input_planes(pass) + (size_t)point * plan->inputs,
                       output_planes(pass, plan) + (size_t)point * plan->outputs);
}

static void transform_output(const tk_pass *pass, const tk_cpu_step *step)
{
    const winograd_plan *plan = step->plan;
    FOR_PART (c, pass, step->channels) {
        FOR_TILE(group, top, left, step)
        {
            vec values[TILE * TILE];
            transform(&OUTPUT, false, output_planes(pass, plan) + c * plan->tiles + tile, plan->outputs,
                      values, 1);
            write_tile(step, raw_of(pass, step, c), group, top, left, TILE, values, false);
        }
        tk_norm_forward(pass, step, c, raw_of(pass, step, c), output_of(pass, step, c));
    }
}

static void transform_douts(const tk_pass *pass, const tk_cpu_step *step)
{
    const winograd_plan *plan = step->plan;
    FOR_PART (c, pass, step->channels) {
        tk_norm_backward(pass, step, c, raw_of(pass, step, c), gradient_of(pass, step, c));
        FOR_TILE(group, top, left, step)
        {
            vec values[TILE * TILE];
            read_tile(step, gradient_of(pass, step, c), group, top, left, TILE, values);
            transform(&OUTPUT, true, values, 1, output_planes(pass, plan) + c * plan->tiles + tile,
                      plan->outputs);
        }
    }
    transform_input(pass, step);
}

/* A point's inputs are needed once more, for its kernels' gradient, and then give way to their own. */
static void multiply_backward(const tk_pass *pass, const tk_cpu_step *step)
{
    const winograd_plan *plan = step->plan;
    FOR_PART (point, pass, POINTS) {
        vec *inputs = input_planes(pass) + (size_t)point * plan->inputs;
        vec *douts = output_planes(pass, plan) + (size_t)point * plan->outputs;
        vec *gradient = gradient_planes(pass, plan) + (size_t)point * plan->gains;
        clear(gradient, (size_t)plan->filters);
        for (int first = 0; first < plan->tiles; first += LEARN_PIXELS)
            tk_product_learn(&(tk_pass){.parts = 1}, &plan->forward, inputs, first,
                             TK_MIN(LEARN_PIXELS, plan->tiles - first), douts + first, plan->tiles,
                             (float *)gradient);
        if (learns(pass, step->inputs[0]))
            multiply_point(plan->backward, plan->backward_kernels + (size_t)point * plan->gains, douts,
                           inputs);
    }
}

static void restore_kernel_gradient(const tk_pass *pass, const tk_cpu_step *step)
{
    const winograd_plan *plan = step->plan;
    int count = step->channels * step->inputs[0]->channels;
    FOR_PART (i, pass, plan->filters) {
        vec taps[TAPS * TAPS];
        transform(&KERNEL, true, gradient_planes(pass, plan) + i, plan->gains, taps, 1);
        float *to = pass->gradients + step->layer->kernel + (size_t)i * LANES * TAPS * TAPS;
        for (int lane = 0; lane < TK_MIN(LANES, count - i * LANES); lane++)
            for (int tap = 0; tap < TAPS * TAPS; tap++)
                *to++ += taps[tap][lane];
    }
}

static void restore_input_gradient(const tk_pass *pass, const tk_cpu_step *step)
{
    const winograd_plan *plan = step->plan;
    const tk_cpu_step *input = step->inputs[0];
    FOR_PART (c, pass, channels_to_teach(pass, input)) {
        if (!step->adds[0])
            clear(gradient_of(pass, input, c), (size_t)input->length);
        FOR_TILE(group, top, left, step)
        {
            vec values[POINTS];
            transform(&INPUT, true, input_planes(pass) + c * plan->tiles + tile, plan->inputs, values, 1);
            write_tile(input, gradient_of(pass, input, c), group, top - step->layer->rows.before,
                       left - step->layer->columns.before, SIDE, values, true);
        }
    }
}

const tk_cpu_step_kind ISA(tk_cpu_step_winograd) = {
    prepare,
    load,
    {transform_input, multiply_forward, transform_output},
    {transform_douts, multiply_backward, restore_kernel_gradient, restore_input_gradient}};
