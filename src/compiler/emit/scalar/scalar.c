#include "compiler/emit/scalar/scalar.h"

#include "base/numbers.h"
#include "compiler/kernels/scalar_layout.h"
#include "compiler/plan/step.h"

#include <stdlib.h>

enum {
    HALF = 1 << 15,
    RUN_WEIGHT = (HALF - 1) / 128, /* the most that a run's weights may add up to, with inputs from -128 */
    FEWEST_PACKED_WINDOWS = 4,
    CODE_BYTES = 1900, /* measured on both cores, with a share of the common functions */
};

typedef struct {
    int8_t *weights;
    size_t size;
    int32_t *biases;
} packing;

static void append(packing *p, const tk_step *step, int channel, int block, int first, int end)
{
    for (int k = first; k < end; k++)
        for (int c = channel; c < channel + block; c++)
            p->weights[p->size++] = tk_step_weight(step, c, k);
}

static int run_end(const tk_step *step, int channel, int block, int first, int depth)
{
    int end = TK_MIN(first + TK_LONGEST_RUN, depth);
    for (int c = channel; c < channel + block; c++)
        for (int k = first, total = 0; k < end; k++)
            if ((total += abs(tk_step_weight(step, c, k))) > RUN_WEIGHT)
                end = k;
    return end;
}

static packing pack(tk_pool *pool, const tk_step *step, int block, bool in_runs)
{
    const tk_conv *conv = &step->layer.conv;
    const int depth = tk_step_filter(step, 0).count, channels = TK_ROUND_UP(conv->window.out_c, block);
    packing p = {TK_NEW(pool, int8_t, (size_t)channels * (2 * depth + 1)), 0,
                 TK_NEW(pool, int32_t, channels)};
    for (int channel = 0; channel < channels; channel += block) {
        uint32_t runs = 0;
        for (int first = 0, end; in_runs && first < depth; first = end, runs++) {
            end = run_end(step, channel, block, first, depth);
            p.weights[p.size++] = (int8_t)(end - first);
            append(&p, step, channel, block, first, end);
        }
        if (in_runs)
            p.weights[p.size++] = 0;
        else
            append(&p, step, channel, block, 0, depth);
        for (int c = channel; c < TK_MIN(channel + block, conv->window.out_c); c++) {
            uint32_t bias = (uint32_t)conv->biases[c] - runs * HALF;
            for (int k = 0; k < depth; k++)
                bias -= (uint32_t)(conv->input_zero * tk_step_weight(step, c, k));
            p.biases[c] = (int32_t)bias;
        }
    }
    return p;
}

static bool only_shrinks(const tk_conv *conv)
{
    for (int c = 0; c < conv->window.out_c; c++)
        if (conv->factors[c].shift >= 0 && conv->factors[c].multiplier != 0)
            return false;
    return true;
}

static void define(const tk_step *step, int block, bool in_runs, tk_code *code)
{
    const tk_conv *conv = &step->layer.conv;
    const size_t channels = (size_t)conv->window.out_c;
    packing p = pack(code->data.pool, step, block, in_runs);
    for (size_t i = 0; !in_runs && step->kind == TK_STEP_CONV && i < p.size; i++)
        p.weights[i] ^= INT8_MIN;
    tk_factor *factors = tk_pool_copy(code->data.pool, conv->factors, channels * sizeof *factors);
    for (size_t c = 0; c < channels; c++) /* a factor of 0 may come with any shift */
        factors[c].shift = TK_MIN(factors[c].shift, -1);
    const char *finish = tk_code_finish(code, &conv->finish);
    const char *weights = tk_code_add_array(code, "weights", TK_ARRAY_BYTES, p.weights, p.size);
    const char *biases =
        tk_code_add_array(code, "biases", TK_ARRAY_WORDS, p.biases, TK_ROUND_UP(channels, block));
    tk_code_define_layer(code, "tk_scalar_conv", "{%s}, %d, %d, %s, %s, %s, %s",
                         tk_code_integers(code, &conv->window, sizeof conv->window), conv->input_zero, block,
                         finish, weights, biases,
                         tk_code_add_array(code, "factors", TK_ARRAY_FACTORS, factors, channels));
    code->file = in_runs ? "scalar_conv.h" : "scalar_direct.h";
    code->code_bytes = CODE_BYTES;
    code->cycles = (in_runs ? 2.5 : 5) * (double)tk_step_multiply_adds(step) +
                   25.0 * (double)tk_shape_elements(&step->shape);
}

/* The fewest rows whose windows leave at most an eighth of the lanes empty. */
static int rows_at_once(const tk_step *step, int windows_in_row)
{
    int rows = 1;
    while (rows < step->rows && 8 * rows * windows_in_row < 7 * TK_ROUND_UP(rows * windows_in_row, TK_LANES))
        rows++;
    return rows;
}

bool tk_scalar_offer(const tk_target *target, const tk_step *step, tk_savings savings, tk_code *code)
{
    const tk_conv *conv = &step->layer.conv;
    const tk_window *w = &conv->window;
    if ((step->kind != TK_STEP_CONV && step->kind != TK_STEP_DEPTHWISE) || !only_shrinks(conv) ||
        w->kernel_h * w->pool > TK_MOST_LINES || savings.saves_flash)
        return false;
    const int windows_in_row = w->out_w * w->pool * w->pool;
    if (step->kind == TK_STEP_DEPTHWISE) {
        if (w->out_c != w->in_c || w->in_c % TK_SCALAR_BLOCK || w->pool > 1 ||
            w->kernel_h * w->kernel_w > TK_MOST_TAPS)
            return false;
        define(step, TK_SCALAR_BLOCK, false, code);
        code->kernel = "tk_scalar_depthwise_s8";
        code->scratch_bytes = (size_t)w->in_c;
    } else if (conv->groups == 1 && step->rows * windows_in_row >= FEWEST_PACKED_WINDOWS) {
        define(step, target->has_few_registers ? 1 : 2, true, code);
        code->kernel = "tk_scalar_conv_s8";
        code->scratch_bytes = (size_t)tk_step_filter(step, 0).count * TK_LANES * sizeof(int16_t);
        code->rows_at_once = savings.saves_ram ? 1 : rows_at_once(step, windows_in_row);
    } else if (conv->groups == 1 && tk_window_is_pixel(w)) {
        define(step, TK_SCALAR_BLOCK, false, code);
        code->kernel = "tk_scalar_dense_s8";
    } else {
        return false;
    }
    return true;
}
