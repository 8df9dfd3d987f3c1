#include "compiler/emit/dsp/dsp.h"

#include "compiler/emit/binary.h"

enum { MORE_CODE_BYTES = 500 };

tk_offer *const tk_dsp_large_offers[] = {tk_dsp_kronecker_offer,
                                         tk_dsp_toeplitz_offer,
                                         tk_dsp_winograd_offer,
                                         tk_dsp_wide_winograd_offer,
                                         tk_dsp_late_winograd_offer,
                                         tk_dsp_long_late_winograd_offer,
                                         NULL};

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
    if (binary->operation <= TK_MULTIPLY || binary->axes[binary->rank - 1].size < 4 || finish->zero ||
        finish->table || finish->low > INT8_MIN || finish->high < INT8_MAX)
        return false;
    take_plain_layer(step, "dsp_binary.h", "tk_dsp_extreme_s8", TK_ROWS_IN_ORDER, code);
    code->cycles /= 6;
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
    case TK_STEP_BINARY: return offer_extreme(step, code) || tk_binary_offer(step, savings, code);
    case TK_STEP_POOL:
        return step->layer.pool.window.in_c >= 4 &&
               take_plain_layer(step, "dsp_pool.h", "tk_dsp_pool_s8", TK_ROWS_IN_ORDER, code);
    case TK_STEP_REDUCE:
        return step->layer.reduce.row_size >= 4 &&
               take_plain_layer(step, "dsp_pool.h", "tk_dsp_reduce_s8", TK_ANY_ORDER, code);
    default: return false;
    }
}
