#include "compiler/emit/dsp/dsp.h"

enum { MORE_CODE_BYTES = 500 };

static bool take_plain_layer(const tk_step *step, const char *file, const char *kernel, tk_code *code)
{
    tk_code_plain(code, step);
    code->file = file;
    code->kernel = kernel;
    code->code_bytes += MORE_CODE_BYTES;
    return true;
}

static bool offer_few(const tk_step *step, tk_code *code)
{
    const tk_window *w = &step->layer.conv.window;
    if (!tk_window_is_pixel(w) || step->rows * w->out_w > 1 || w->out_c > 2 || step->layer.conv.groups > 1)
        return false;
    take_plain_layer(step, "dsp_few.h", "tk_dsp_few_s8", code);
    code->cycles /= 4;
    return true;
}

static bool offer_binary(const tk_step *step, tk_savings savings, tk_code *code)
{
    const tk_binary *binary = &step->layer.binary;
    if (binary->operation > TK_MULTIPLY || savings.saves_flash || binary->factor.shift > -1 ||
        binary->factor.shift < -22)
        return false;
    if (binary->operation == TK_MULTIPLY)
        return take_plain_layer(step, "dsp_binary.h", "tk_dsp_multiply_s8", code);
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
    code->file = "dsp_binary.h";
    code->kernel = "tk_dsp_add_s8";
    code->code_bytes = 700;
    code->cycles = 10.0 * binary->row_size * step->rows;
    return true;
}

bool tk_dsp_offer(const tk_target *target, const tk_step *step, tk_savings savings, tk_code *code)
{
    switch (step->kind) {
    case TK_STEP_CONV: return offer_few(step, code) || tk_dsp_conv_offer(target, step, savings, code);
    case TK_STEP_DEPTHWISE:
        return tk_dsp_line_offer(target, step, code) || tk_dsp_depthwise_offer(target, step, savings, code);
    case TK_STEP_BINARY: return offer_binary(step, savings, code);
    case TK_STEP_POOL:
        return step->layer.pool.window.in_c >= 4 &&
               take_plain_layer(step, "dsp_pool.h", "tk_dsp_pool_s8", code);
    case TK_STEP_REDUCE:
        return step->layer.reduce.row_size >= 4 &&
               take_plain_layer(step, "dsp_pool.h", "tk_dsp_reduce_s8", code);
    default: return false;
    }
}
