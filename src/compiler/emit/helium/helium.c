#include "compiler/emit/helium/helium.h"

#include "base/numbers.h"
#include "compiler/emit/dsp/dsp.h"
#include "compiler/kernels/helium_layout.h"
#include "compiler/plan/step.h"

enum { VECTOR_BYTES = 16, LANES = 4, DEPTHWISE_BLOCK = 8 };

typedef struct {
    const tk_step *step;
    int32_t depth; /* weights for each channel */
    int8_t *weights, *next_weight;
    int32_t *constants, *next_constant;
    int32_t needs;
} packing;

/* For channels first, first + step, and so on. */
static void add_constants(packing *p, int32_t first, int32_t step)
{
    const tk_conv *conv = &p->step->layer.conv;
    for (int32_t lane = 0, channel = first; lane < LANES && channel < conv->window.out_c;
         lane++, channel += step) {
        uint32_t bias = (uint32_t)conv->biases[channel];
        for (int32_t i = 0; i < p->depth; i++)
            bias -= (uint32_t)(tk_step_weight(p->step, channel, i) * conv->input_zero);
        p->next_constant[lane] = (int32_t)bias;
        p->next_constant[LANES + lane] = conv->factors[channel].multiplier;
        p->next_constant[2 * LANES + lane] = conv->factors[channel].shift;
        p->needs |= conv->factors[channel].shift > 0 ? TK_SHIFTS_LEFT : 0;
    }
    p->next_constant += TK_HELIUM_CONSTANTS;
}

static void pack_ordinary(packing *p, int32_t first)
{
    for (int32_t start = 0; start < p->depth; start += VECTOR_BYTES)
        for (int32_t lane = 0; lane < LANES; lane++)
            for (int32_t i = start; i < TK_MIN(start + VECTOR_BYTES, p->depth); i++)
                *p->next_weight++ = tk_step_weight(p->step, first + lane, i);
    add_constants(p, first, 1);
}

static void pack_depthwise(packing *p, int32_t first)
{
    first = tk_helium_block_start(first, p->step->layer.conv.window.out_c);
    for (int32_t tap = 0; tap < p->depth; tap++)
        for (int32_t i = 0; i < DEPTHWISE_BLOCK; i++)
            *p->next_weight++ = tk_step_weight(p->step, first + i, tap);
    add_constants(p, first, 2);
    add_constants(p, first + 1, 2);
}

static void define_conv(const tk_step *step, tk_code *code)
{
    const tk_conv *conv = &step->layer.conv;
    const tk_window *w = &conv->window;
    const bool depthwise = step->kind == TK_STEP_DEPTHWISE;
    const int32_t block = depthwise ? DEPTHWISE_BLOCK : LANES, channels = TK_ROUND_UP(w->out_c, block);
    packing p = {step, tk_step_filter(step, 0).count,
                 .needs = conv->finish.low < conv->finish.zero ? TK_KEEPS_NEGATIVE : 0};
    /* The last filter's tail is read as a whole vector. */
    const size_t weight_count =
        (size_t)channels * (size_t)p.depth + (depthwise ? 0 : -p.depth & (VECTOR_BYTES - 1));
    const size_t constant_count = (size_t)channels / LANES * TK_HELIUM_CONSTANTS;
    p.next_weight = p.weights = TK_NEW(code->data.pool, int8_t, weight_count);
    p.next_constant = p.constants = TK_NEW(code->data.pool, int32_t, constant_count);
    for (int32_t first = 0; first < channels; first += block)
        (depthwise ? pack_depthwise : pack_ordinary)(&p, first);

    const char *finish = tk_code_finish(code, &conv->finish);
    const char *weights = tk_code_add_array(code, "weights", TK_ARRAY_BYTES, p.weights, weight_count);
    tk_code_define_layer(code, "tk_helium_conv", "{%s},\n    %d, %d, %s, %s, %s",
                         tk_code_integers(code, w, sizeof *w), conv->input_zero, p.needs, finish, weights,
                         tk_code_add_array(code, "constants", TK_ARRAY_WORDS, p.constants, constant_count));
    code->file = "helium_conv.h";
    code->kernel = depthwise ? "tk_helium_depthwise_s8" : "tk_helium_conv_s8";
    if (!depthwise && !tk_helium_reads_in_place(w))
        code->scratch_bytes = (size_t)(w->pool * w->pool) * (size_t)p.depth + VECTOR_BYTES;
    code->code_bytes = depthwise ? 900 + 100 * (size_t)TK_MIN(p.depth, 25) : 1000 * (size_t)w->pool;
    code->cycles = (double)tk_step_multiply_adds(step) * (depthwise ? 1.5 : 0.2) +
                   6.0 * (double)tk_shape_elements(&step->shape);
}

static const char *kernel_for_plain_layer(const tk_step *step)
{
    switch (step->kind) {
    case TK_STEP_BINARY: return "tk_helium_binary_s8";
    case TK_STEP_LOOKUP: return step->layer.lookup.entry_bytes == 1 ? "tk_helium_lookup_s8" : NULL;
    case TK_STEP_POOL: return step->layer.pool.window.in_c > 1 ? "tk_helium_pool_s8" : NULL;
    case TK_STEP_REDUCE: return step->layer.reduce.row_size > 1 ? "tk_helium_reduce_s8" : NULL;
    default: return NULL;
    }
}

static bool does_convolution(const tk_step *step)
{
    const tk_conv *conv = &step->layer.conv;
    return ((step->kind == TK_STEP_CONV && conv->groups == 1) ||
            (step->kind == TK_STEP_DEPTHWISE && conv->window.out_c == conv->window.in_c)) &&
           conv->window.kernel_h <= TK_HELIUM_TALLEST;
}

bool tk_helium_offer(const tk_target *target, const tk_step *step, tk_savings savings, tk_code *code)
{
    const char *kernel = kernel_for_plain_layer(step);
    if (kernel) {
        tk_code_plain(code, step);
        code->file = "helium_others.h";
        code->kernel = kernel;
        code->cycles /= 2;
    } else if (does_convolution(step)) {
        define_conv(step, code);
    } else {
        return tk_dsp_offer(target, step, savings, code);
    }
    return true;
}
