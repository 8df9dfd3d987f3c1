#include "compiler/emit/dsp/dsp.h"

enum { MORE_CODE_BYTES = 500 };

tk_offer *const tk_dsp_large_offers[] = {tk_dsp_kronecker_offer,     tk_dsp_toeplitz_offer,
                                         tk_dsp_winograd_offer,      tk_dsp_wide_winograd_offer,
                                         tk_dsp_late_winograd_offer, NULL};

static bool take_plain_layer(const tk_step *step, const char *file, const char *kernel, tk_access_order order,
                             tk_code *code)
{
    tk_code_plain(code, step);
    code->file = file;
    code->kernel = kernel;
    code->order = order;
    code->code_bytes += MORE_CODE_BYTES;
    return true;
}

static bool offer_extreme(const tk_step *step, tk_code *code)
{
    const tk_binary *binary = &step->layer.binary;
    const tk_finish *finish = &binary->finish;
    if (binary->axes[binary->rank - 1].size < 4 || finish->zero || finish->table || finish->low > INT8_MIN ||
        finish->high < INT8_MAX)
        return false;
    take_plain_layer(step, "dsp_binary.h", "tk_dsp_extreme_s8", TK_ROWS_IN_ORDER, code);
    code->cycles /= 6;
    return true;
}

static bool offer_binary(const tk_step *step, tk_savings savings, tk_code *code)
{
    const tk_binary *binary = &step->layer.binary;
    if (binary->operation > TK_MULTIPLY)
        return offer_extreme(step, code);
    if (savings.saves_flash || binary->factor.shift > -1 || binary->factor.shift < -22)
        return false;
    if (binary->operation == TK_MULTIPLY)
        return take_plain_layer(step, "dsp_binary.h", "tk_dsp_multiply_s8", TK_READS_BEFORE_WRITING, code);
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
    code->order = TK_READS_BEFORE_WRITING;
    code->code_bytes = 700;
    code->cycles = 10.0 * binary->row_size * step->rows;
    return true;
}

bool tk_dsp_offer(const tk_target *target, const tk_step *step, tk_savings savings, tk_code *code)
{
    switch (step->kind) {
    case TK_STEP_CONV:
        return tk_dsp_dense_offer(target, step, savings, code) ||
               tk_dsp_conv_offer(target, step, savings, code);
    case TK_STEP_DEPTHWISE:
        return tk_dsp_line_offer(target, step, code) || tk_dsp_depthwise_offer(target, step, savings, code);
    case TK_STEP_BINARY: return offer_binary(step, savings, code);
    case TK_STEP_POOL:
        return step->layer.pool.window.in_c >= 4 &&
               take_plain_layer(step, "dsp_pool.h", "tk_dsp_pool_s8", TK_ROWS_IN_ORDER, code);
    case TK_STEP_REDUCE:
        return step->layer.reduce.row_size >= 4 &&
               take_plain_layer(step, "dsp_pool.h", "tk_dsp_reduce_s8", TK_ANY_ORDER, code);
    default: return false;
    }
}
