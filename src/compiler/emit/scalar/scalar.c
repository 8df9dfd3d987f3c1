/* Chooses among the scalar kernels, and lays out their weights. */
#include "compiler/emit/scalar/scalar.h"

#include "base/numbers.h"
#include "compiler/emit/binary.h"
#include "compiler/emit/scalar/scalar_layer.h"
#include "compiler/emit/scalar/thumb1.h"

#include <math.h>
#include <stdlib.h>

enum {
    HALF = 1 << 15,
    RUN_WEIGHT = (HALF - 1) / 128, /* the most that a run's weights may add up to, with inputs from -128 */
    FEWEST_PACKED_WINDOWS = 4,
    FEWEST_DENSE_CHANNELS = 4, /* below this, listing the inputs costs more than it saves */
    DENSE_GROUP = 144,         /* channels */
    DEEPEST_DENSE = 1 << 15,   /* with more runs, the totals could overflow */
    MOST_LINE_PRODUCTS = 32,   /* that a block of depthwise outputs unrolls, for each kernel row */
    WIDEST_LINE = 16,
};
/* More rows at a time need more RAM, so they must save more than this. */
static const double NEARLY_FULL = 1.05;

/* How a step's windows are dealt into patches. */
typedef struct {
    int words, rows_at_once;
    double cost; /* in words, with what a patch costs whatever its width */
} patches;

static patches deal_rows(const tk_step *step, int rows, double fixed_words)
{
    const tk_window *w = &step->layer.conv.window;
    const int in_row = w->out_w * w->pool * w->pool, whole_turns = step->rows / rows;
    patches best = {.cost = INFINITY};
    for (int words = w->pool; words <= TK_MOST_WORDS; words += w->pool) {
        const int count = whole_turns * TK_CEIL_DIV(rows * in_row, 2 * words) +
                          TK_CEIL_DIV(step->rows % rows * in_row, 2 * words);
        if (count * (words + fixed_words) < best.cost)
            best = (patches){words, rows, count * (words + fixed_words)};
    }
    return best;
}

static patches deal(const tk_step *step, tk_savings savings, double fixed_words)
{
    const double least = deal_rows(step, step->rows, fixed_words).cost;
    patches dealt = deal_rows(step, 1, fixed_words);
    while (!savings.saves_ram && dealt.cost > NEARLY_FULL * least)
        dealt = deal_rows(step, dealt.rows_at_once + 1, fixed_words);
    return dealt;
}

/* Adds the array, and gives the number of runs in it. */
static size_t add_runs(tk_scalar_generator *g, const char **name)
{
    const int channels = g->step.layer.conv.window.out_c, longest = g->is_thumb ? INT8_MAX : TK_LONGEST_RUN;
    int8_t *runs = TK_NEW(g->code->data.pool, int8_t, (size_t)channels * (2 * (size_t)g->depth + 1)),
           *at = runs;
    size_t count = 0;
    for (int c = 0; c < channels; c++, at++) {
        const int8_t *weights = tk_step_filter(&g->step, c).first;
        for (int first = 0, end = 0; first < g->depth; first = end, count++) {
            for (int total = 0;
                 end < TK_MIN(first + longest, g->depth) && (total += abs(weights[end])) <= RUN_WEIGHT;)
                end++;
            *at++ = (int8_t)(end - first);
            for (int k = end - 1; k >= first; k--)
                *at++ = weights[k];
            g->biases[c] -= g->is_thumb ? 0 : HALF;
        }
    }
    *name = tk_code_add_array(g->code, "runs", TK_ARRAY_BYTES, runs, (size_t)(at - runs));
    return count;
}

static const char *define_outputs(const tk_scalar_generator *g, int words)
{
    const tk_conv *conv = &g->step.layer.conv;
    tk_pool *pool = g->code->data.pool;
    const int side = conv->window.pool, has_table = conv->finish.table != NULL;
    g->code->code_bytes += 300 + (size_t)words * (160 + 2 * tk_scalar_store_bytes(g));
    return tk_scalar_define_function(
        g->code, tk_pool_printf(pool, "tk_outputs_%d_%d_%d_%d", words, side, g->method, has_table),
        "const tk_scalar_conv *layer, const tk_int *scratch, int8_t *out",
        tk_pool_printf(pool, "tk_scalar_outputs(layer, scratch, out, %d, %d, %d, %d)", words, side, g->method,
                       has_table));
}

static void define_conv(tk_scalar_generator *g, tk_savings savings)
{
    const tk_window *w = &g->step.layer.conv.window;
    tk_code *code = g->code;
    const patches dealt = deal(&g->step, savings, g->is_thumb ? 1.4 : 0.9);
    const char *runs;
    const double run_count = (double)add_runs(g, &runs);
    const char *outputs = g->is_thumb ? "NULL" : define_outputs(g, dealt.words);
    const char *sums = g->is_thumb ? tk_thumb1_conv(code, dealt.words) : "NULL";
    tk_code_define_layer(code, "tk_scalar_conv", "%s,\n    %d, %s, %s, %s", tk_scalar_common(g), dealt.words,
                         runs, outputs, sums);
    code->file = "scalar_conv.h";
    code->kernel = "tk_scalar_conv_s8";
    code->order = tk_window_is_pixel(w) ? TK_READS_BEFORE_WRITING : TK_ROWS_IN_ORDER;
    code->rows_at_once = dealt.rows_at_once;
    const size_t words = 2 * (size_t)TK_MOST_WORDS +
                         (size_t)dealt.words * ((size_t)g->depth + (g->is_thumb ? 2 * TK_CHUNK : 0));
    code->scratch_bytes = 4 * words + (tk_window_pads(w) ? (size_t)w->in_c : 0);
    code->code_bytes += (tk_window_pads(w) || w->dilation_w > 1 ? 1500 : 900) + tk_scalar_store_bytes(g);
    const double products =
        (g->is_thumb ? 2.3 : 2.8) * w->out_c * g->depth + (g->is_thumb ? 5.5 : 4.2) * run_count;
    code->cycles = dealt.cost * (products + (g->is_thumb ? 7 : 5) * g->depth + 5.0 * w->out_c) +
                   tk_scalar_store_cycles(g) * (double)tk_shape_elements(&g->step.shape);
}

static void define_dense(tk_scalar_generator *g)
{
    const tk_conv *conv = &g->step.layer.conv;
    tk_code *code = g->code;
    tk_pool *pool = code->data.pool;
    const int channels = conv->window.out_c, all_words = TK_CEIL_DIV(channels, 4);
    const int blocks = TK_CEIL_DIV(all_words, g->is_thumb ? TK_THUMB1_DENSE_WORDS : TK_MOST_BLOCK);
    const int words = TK_CEIL_DIV(all_words, blocks);
    const int group = 4 * words * TK_CEIL_DIV(blocks, TK_CEIL_DIV(channels, DENSE_GROUP));
    const size_t size = (size_t)blocks * (size_t)words * (size_t)g->depth;
    uint32_t *weights = TK_NEW(pool, uint32_t, size), *word = weights;
    int8_t *largest = TK_NEW(pool, int8_t, g->depth);
    for (int first = 0; first < channels; first += 4 * words)
        for (int k = 0; k < g->depth; k++, word += words)
            for (int c = 0; c < 4 * words; c++) {
                const int8_t weight = tk_step_weight(&g->step, first + c, k);
                word[c / 4] |= (uint32_t)(weight + 128) << 8 * (c % 4);
                largest[k] = (int8_t)TK_MAX(largest[k], abs(weight) - 1);
            }
    for (int c = 0; c < channels; c++) /* this kernel takes the zero point off its inputs */
        g->biases[c] = (uint32_t)conv->biases[c];
    const char *products =
        g->is_thumb ? tk_thumb1_dense(code, words)
                    : tk_scalar_define_function(
                          code, tk_pool_printf(pool, "tk_dense_%d", words),
                          "const tk_int *list, const tk_scalar_blocks *blocks",
                          tk_pool_printf(pool, "tk_scalar_dense_products(list, blocks, %d)", words));
    const char *common = tk_scalar_common(g),
               *name = tk_code_add_array(code, "weights", TK_ARRAY_WORDS, weights, size);
    tk_code_define_layer(code, "tk_scalar_dense", "%s,\n    %d, %d, %s, %s, %s", common, words, group, name,
                         tk_code_add_array(code, "largest", TK_ARRAY_BYTES, largest, (size_t)g->depth),
                         products);
    code->file = "scalar_dense.h";
    code->kernel = "tk_scalar_dense_s8";
    code->order = TK_ROWS_IN_ORDER;
    code->scratch_bytes = 4 * (size_t)(TK_LIST_WORDS + group);
    code->code_bytes += 1100 + tk_scalar_store_bytes(g) + (g->is_thumb ? 0 : 200 + 100 * (size_t)words);
    code->cycles =
        2.0 * (double)tk_step_multiply_adds(&g->step) + 30.0 * (double)tk_shape_elements(&g->step.shape);
}

static int depthwise_span(const tk_window *w, int block)
{
    return (block - 1) * w->stride_w + (w->kernel_w - 1) * w->dilation_w + 1;
}

/* The outputs of a row to take at a time, or 0 if even one is too much to unroll. */
static int depthwise_block(const tk_window *w)
{
    int best = 0;
    for (int block = 1; block <= TK_MIN(TK_MOST_BLOCK, w->out_w) && w->kernel_w <= WIDEST_LINE &&
                        block * w->kernel_w <= MOST_LINE_PRODUCTS && depthwise_span(w, block) <= TK_MOST_SPAN;
         block++) /* a block's weights and constants cost about as much as one more output */
        if (!best || TK_CEIL_DIV(w->out_w, block) * (block + 1) < TK_CEIL_DIV(w->out_w, best) * (best + 1))
            best = block;
    return best;
}

static bool offer_depthwise(tk_scalar_generator *g, tk_savings savings)
{
    const tk_window *w = &g->step.layer.conv.window;
    tk_code *code = g->code;
    const patches dealt = deal(&g->step, savings, 1);
    const int block = g->is_thumb ? dealt.words : depthwise_block(w);
    if (!block || (g->is_thumb && (w->out_c != w->in_c || g->depth > TK_THUMB1_MOST_TAPS)))
        return false;
    const size_t size = tk_step_weight_count(&g->step);
    int8_t *weights = TK_NEW(code->data.pool, int8_t, size), *weight = weights;
    for (int c = 0; c < w->out_c; c++)
        for (int k = 0; k < g->depth; k++)
            *weight++ = tk_step_weight(&g->step, c, k);
    const char *sums = g->is_thumb ? tk_thumb1_depthwise(code, block, g->depth) : "NULL";
    const char *common = tk_scalar_common(g);
    tk_code_define_layer(code, "tk_scalar_depthwise", "%s,\n    %d, %s, %s", common, block,
                         tk_code_add_array(code, "weights", TK_ARRAY_BYTES, weights, size), sums);
    code->file = "scalar_depthwise.h";
    if (g->is_thumb) {
        code->kernel = "tk_scalar_depthwise_taps_s8";
        code->rows_at_once = dealt.rows_at_once;
        code->scratch_bytes = 8 * (size_t)block * (size_t)(1 + TK_CHUNK + g->depth) + (size_t)w->in_c;
        code->code_bytes += 900 + 24 * (size_t)TK_MIN(g->depth, 49) + tk_scalar_store_bytes(g);
    } else {
        code->kernel = "tk_scalar_depthwise_rows_s8";
        code->order = TK_ROWS_IN_ORDER;
        const int line_bytes = 60 + block * (8 * w->kernel_w + 4) + 12 * depthwise_span(w, block);
        code->code_bytes +=
            600 + (size_t)(TK_MIN(w->kernel_h, 7) * line_bytes) + (size_t)block * tk_scalar_store_bytes(g);
    }
    code->cycles = ((g->is_thumb ? 4 : 3) * g->depth + tk_scalar_store_cycles(g)) *
                   (double)tk_shape_elements(&g->step.shape);
    return true;
}

static bool offer_binary(const tk_step *step, tk_savings savings, tk_code *code)
{
    if (!tk_binary_offer(step, savings, code))
        return false;
    code->code_bytes *= 2; /* it is much longer without the DSP instructions */
    return true;
}

bool tk_scalar_offer(const tk_target *target, const tk_step *step, tk_savings savings, tk_code *code)
{
    if (step->kind == TK_STEP_BINARY)
        return offer_binary(step, savings, code);
    const tk_conv *conv = &step->layer.conv;
    const tk_window *w = &conv->window;
    tk_scalar_generator g;
    if ((step->kind != TK_STEP_DEPTHWISE && (step->kind != TK_STEP_CONV || conv->groups > 1)) ||
        savings.saves_flash || !tk_scalar_start(target, step, code, &g))
        return false;
    const bool has_few_lines = w->kernel_h * w->pool <= TK_MOST_LINES;
    if (step->kind == TK_STEP_DEPTHWISE)
        return has_few_lines && offer_depthwise(&g, savings);
    if (has_few_lines && step->rows * w->out_w * w->pool * w->pool >= FEWEST_PACKED_WINDOWS)
        define_conv(&g, savings);
    else if (w->pool == 1 && w->out_c >= FEWEST_DENSE_CHANNELS && g.depth <= DEEPEST_DENSE)
        define_dense(&g);
    else
        return false;
    return true;
}
