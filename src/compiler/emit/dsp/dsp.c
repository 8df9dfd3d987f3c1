#include "compiler/emit/dsp/dsp.h"

static bool offer_add(const tk_step *step, tk_savings savings, tk_code *code)
{
    const tk_binary *binary = &step->layer.binary;
    if (binary->operation > TK_SUBTRACT || savings.saves_flash || binary->factor.shift > -1 ||
        binary->factor.shift < -22)
        return false;
    bool looks_up_a = binary->b_factor.multiplier == 1 << 30 && binary->b_factor.shift == 0;
    int32_t b_sign = binary->operation == TK_SUBTRACT ? -1 : 1, terms[256];
    int32_t weight = (looks_up_a ? b_sign : 1) * (1 << (TK_ADD_HEADROOM - 1));
    for (int byte = 0; byte < 256; byte++) {
        int32_t value =
            ((int8_t)byte - (looks_up_a ? binary->a_zero : binary->b_zero)) * (1 << TK_ADD_HEADROOM);
        terms[byte] = looks_up_a ? tk_rescale(value, binary->a_factor) - weight * binary->b_zero
                                 : b_sign * tk_rescale(value, binary->b_factor) - weight * binary->a_zero;
    }
    const char *plain = tk_code_binary(code, binary);
    tk_code_define_layer(code, "tk_dsp_add", "{%s}, %d, %d, %s", plain, looks_up_a, weight,
                         tk_code_add_array(code, "terms", TK_ARRAY_WORDS, terms, 256));
    code->file = "dsp_add.h";
    code->kernel = "tk_dsp_add_s8";
    code->code_bytes = 700;
    code->cycles = 10.0 * binary->row_size * step->rows;
    return true;
}

/* These kernels take the plain ones' layers. */
static bool offer_pool(const tk_step *step, int32_t channels, const char *kernel, tk_code *code)
{
    if (channels < 4)
        return false;
    tk_code_plain(code, step);
    code->file = "dsp_pool.h";
    code->kernel = kernel;
    code->code_bytes += 500;
    return true;
}

bool tk_dsp_offer(const tk_target *target, const tk_step *step, tk_savings savings, tk_code *code)
{
    switch (step->kind) {
    case TK_STEP_CONV: return tk_dsp_conv_offer(target, step, savings, code);
    case TK_STEP_DEPTHWISE: return tk_dsp_depthwise_offer(target, step, savings, code);
    case TK_STEP_BINARY: return offer_add(step, savings, code);
    case TK_STEP_POOL: return offer_pool(step, step->layer.pool.window.in_c, "tk_dsp_pool_s8", code);
    case TK_STEP_REDUCE: return offer_pool(step, step->layer.reduce.row_size, "tk_dsp_reduce_s8", code);
    default: return false;
    }
}
