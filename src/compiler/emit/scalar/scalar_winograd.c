/* Transforms the weights, and chooses the blocking, for kernels/scalar_winograd.h. */
#include "compiler/emit/scalar/scalar.h"

#include "base/numbers.h"
#include "compiler/emit/scalar/scalar_layer.h"
#include "compiler/emit/scalar/thumb1.h"

#include <assert.h>
#include <math.h>

enum {
    PASSES = 4,
    MOST_DEPTH = 64, /* with more, 48 times a sum could overflow */
    MOST_TILES = 8,
    MOST_BLOCK = 4,
    FRUGAL_TILES = 3,
};

typedef struct {
    int tiles, columns, block, chunk;
    double cycles;
} blocking;

/* The filter transforms, twice too large down and 24 times across. The last point is infinity. */
static int32_t transformed_weight(const tk_step *step, int channel, int pass, int point, int input)
{
    static const int down[PASSES][3] = {{1, 1, 1}, {1, -1, 1}, {2, 0, 0}, {0, 0, 2}};
    static const int places[TK_POINTS] = {0, 1, -1, 2, -2}, scales[TK_POINTS] = {6, -4, -4, 1, 1, 24};
    const tk_window *w = &step->layer.conv.window;
    int32_t sum = 0;
    for (int kx = 0, power = 1; kx < w->kernel_w; kx++, power *= places[point]) {
        const int across = point == TK_POINTS - 1 ? kx == w->kernel_w - 1 : power;
        for (int ky = 0; ky < w->kernel_h; ky++)
            sum += down[pass][ky] * across *
                   tk_step_weight(step, channel, (ky * w->kernel_w + kx) * w->in_c + input);
    }
    return sum * scales[point];
}

static const char *add_weights(const tk_scalar_generator *g, blocking b)
{
    const tk_window *w = &g->step.layer.conv.window;
    const int channels = TK_ROUND_UP(w->out_c, b.chunk);
    const size_t size = (size_t)channels * PASSES * TK_POINTS * (size_t)w->in_c;
    int16_t *weights = TK_NEW(g->code->data.pool, int16_t, size), *weight = weights;
    for (int pass = 0; pass < PASSES; pass++)
        for (int first = 0; first < channels; first += b.block)
            for (int point = 0; point < TK_POINTS; point++)
                for (int k = 0; k < w->in_c; k++)
                    for (int c = first; c < first + b.block; c++)
                        *weight++ = (int16_t)transformed_weight(&g->step, c, pass, point, k);
    return tk_code_add_array(g->code, "weights", TK_ARRAY_HALFWORDS, weights, size);
}

/* With one input channel there is nothing to sum, and registers to spare hold the weights. */
static bool multiplies_late(const tk_scalar_generator *g)
{
    return !g->is_thumb && g->step.layer.conv.window.in_c == 1;
}

static double estimate_cycles(const tk_scalar_generator *g, blocking b)
{
    const tk_window *w = &g->step.layer.conv.window;
    const int chunks = TK_CEIL_DIV(w->out_c, b.chunk);
    const double channels = chunks * b.chunk;
    const double product = g->is_thumb ? 2.33 + 2.0 / b.tiles : 2.03 + 1.0 / b.tiles + 1.0 / b.block;
    const double transforms = g->is_thumb ? 65.0 * w->in_c + 50 * channels : 36.0 * w->in_c + 36 * channels;
    const double products = multiplies_late(g) ? 0 : product * w->in_c + 1.5;
    const double tile = TK_POINTS * channels * products + transforms;
    const double pass = b.tiles * tile +
                        (multiplies_late(g) ? 14 * channels : 45.0 * chunks + 30 * channels / b.block) +
                        15.0 * w->in_c;
    const int batches = TK_CEIL_DIV(w->out_w * w->pool, b.columns) * TK_CEIL_DIV(g->step.rows * w->pool, 2);
    return PASSES * pass * batches +
           (tk_scalar_store_cycles(g) + 4 * w->pool * w->pool) * (double)tk_shape_elements(&g->step.shape);
}

static blocking choose_blocking(const tk_scalar_generator *g, tk_savings savings)
{
    const tk_window *w = &g->step.layer.conv.window;
    const int side = TK_POINTS + 1 - w->kernel_w, most_tiles = savings.saves_ram ? FRUGAL_TILES : MOST_TILES;
    blocking best = {.cycles = INFINITY};
    for (int columns = w->pool; columns <= TK_MIN(most_tiles * side, w->out_w * w->pool);
         columns += w->pool) {
        const int tiles = TK_CEIL_DIV(columns, side);
        for (int block = 1; block <= (g->is_thumb ? 1 : TK_MIN(MOST_BLOCK, TK_MOST_SUMS / tiles)); block++)
            for (int chunk = block; chunk <= (multiplies_late(g) ? 1 : TK_CHUNK); chunk += block) {
                blocking b = {tiles, columns, block, chunk};
                if ((b.cycles = estimate_cycles(g, b)) < best.cycles)
                    best = b;
            }
    }
    assert(best.chunk > 0);
    return best;
}

static bool applies(const tk_step *step)
{
    const tk_window *w = &step->layer.conv.window;
    return step->kind == TK_STEP_CONV && w->kernel_h == 3 && w->kernel_w >= 3 && w->kernel_w < TK_POINTS &&
           w->stride_h * w->stride_w * w->dilation_h * w->dilation_w * step->layer.conv.groups == 1 &&
           w->in_c <= MOST_DEPTH && (w->pool > 1 || w->out_h % 2 == 0 || step->rows == w->out_h);
}

static const char *define_products(const tk_scalar_generator *g, blocking b)
{
    const int depth = g->step.layer.conv.window.in_c;
    tk_pool *pool = g->code->data.pool;
    if (multiplies_late(g))
        return "NULL";
    if (g->is_thumb)
        return tk_thumb1_winograd(g->code, b.tiles, depth);
    g->code->code_bytes +=
        250 + (size_t)TK_MIN(depth, 2 * TK_WINOGRAD_UNROLL) * 9 * (size_t)((b.tiles + 1) * (b.block + 1));
    return tk_scalar_define_function(
        g->code, tk_pool_printf(pool, "tk_winograd_%d_%d_%d", b.tiles, b.block, depth),
        "const tk_int *inputs, const int16_t *weights, tk_int *products, const tk_int *end",
        tk_pool_printf(pool, "tk_scalar_winograd_products(inputs, weights, products, end, %d, %d, %d)",
                       b.tiles, b.block, depth));
}

static bool offer_winograd(const tk_target *target, const tk_step *step, tk_savings savings, tk_code *code)
{
    const tk_window *w = &step->layer.conv.window;
    tk_scalar_generator g;
    if (!applies(step) || !tk_scalar_start(target, step, code, &g))
        return false;
    const blocking b = choose_blocking(&g, savings);
    const char *products = define_products(&g, b), *common = tk_scalar_common(&g);
    tk_code_define_layer(code, "tk_scalar_winograd", "%s,\n    %d, %d, %d, %d, %s, %s", common, b.tiles,
                         b.columns, b.block, b.chunk, add_weights(&g, b), products);
    code->file = "scalar_winograd.h";
    code->kernel = "tk_scalar_winograd_s8";
    code->rows_at_once = 2 / w->pool;
    code->order = TK_ROWS_IN_ORDER;
    const int width = b.tiles * (TK_POINTS + 1 - w->kernel_w);
    const int words = b.columns / w->pool + TK_POINTS * b.tiles * (w->in_c + b.chunk);
    code->scratch_bytes = 4 * (size_t)words + 8 * (size_t)width * (size_t)TK_ROUND_UP(w->out_c, b.chunk) +
                          (size_t)((width + w->kernel_w - 1) * w->in_c);
    code->code_bytes += 2400 + 400 * (size_t)b.tiles + tk_scalar_store_bytes(&g);
    code->cycles = b.cycles;
    return true;
}

tk_offer *const tk_scalar_large_offers[] = {offer_winograd, NULL};
