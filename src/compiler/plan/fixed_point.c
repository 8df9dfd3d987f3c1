/* Where the reference works in float rather than double, so does this: the last bit decides some outputs. */
#include "compiler/plan/fixed_point.h"

#include "base/numbers.h"
#include "compiler/kernels/quantize.h"
#include "compiler/kernels/softmax.h"
#include "graph/elementwise.h"

#include <math.h>

tk_factor tk_factor_of(double real)
{
    int shift;
    double scaled = frexp(real > -0x1p29 ? TK_MIN(real, 0x1p29) : -0x1p29, &shift) * 0x1p31;
    int64_t multiplier = (int64_t)(scaled < 0 ? scaled - 0.5 : scaled + 0.5); /* round(), without a call */
    if (multiplier == INT64_C(1) << 31) {
        multiplier /= 2;
        shift++;
    }
    return shift < -31 ? (tk_factor){0, 0} : (tk_factor){(int32_t)multiplier, shift};
}

tk_factor tk_sum_factor(bool is_long, tk_factor factor)
{
    if (!is_long)
        return factor;
    return (tk_factor){(int32_t)TK_MIN(((int64_t)factor.multiplier + (1 << 15)) >> 16, INT16_MAX),
                       TK_MAX(15 - factor.shift, 1)};
}

int32_t tk_element_type(tk_type type)
{
    static const int32_t types[TK_OTHER_TYPE + 1] = {
        [TK_INT8] = TK_S8,   [TK_UINT8] = TK_U8,  [TK_BOOL] = TK_U8,    [TK_INT16] = TK_S16,
        [TK_INT32] = TK_S32, [TK_INT64] = TK_S64, [TK_FLOAT32] = TK_F32};
    return types[type];
}

tk_finish tk_finish_of(const tk_tensor *output, int32_t activation)
{
    static const int32_t ranges[][2] = {[TK_S8] = {INT8_MIN, INT8_MAX},
                                        [TK_U8] = {0, UINT8_MAX},
                                        [TK_S16] = {INT16_MIN, INT16_MAX},
                                        [TK_S32] = {INT32_MIN, INT32_MAX}};
    const int32_t *range = ranges[TK_MIN(tk_element_type(output->type), TK_S32)], zero = output->zero_point;
    float low, high, scale = output->scale_count ? output->scales[0] : 1;
    tk_fused_range(activation, &low, &high);
    return (tk_finish){zero, (int32_t)fmax((double)roundf(low / scale) + zero, range[0]),
                       (int32_t)fmin((double)roundf(high / scale) + zero, range[1]), NULL};
}

/* e^x in Q0.31 for x <= 0 with `whole_bits` bits before the point: a series for what is left over from the
 * nearest quarter, times a constant for each power of two. */
static int32_t exponential(int32_t x, int whole_bits)
{
    static const int32_t powers[] = {1672461947, 1302514674, 790015084, 290630308, 39332535, 720401, 242};
    const int32_t e_to_minus_eighth = 1895147668, third = 715827883;
    if (!x)
        return INT32_MAX;
    int32_t quarter = 1 << (29 - whole_bits), left_over = (x & (quarter - 1)) - quarter;
    int32_t t = tk_shift_saturating(left_over, whole_bits) + (1 << 28);
    int32_t t2 = tk_multiply_q31(t, t), t3 = tk_multiply_q31(t2, t), t4 = tk_multiply_q31(t2, t2);
    int32_t series = t + tk_shift_rounding(tk_multiply_q31(tk_shift_rounding(t4, 2) + t3, third) + t2, 1);
    int32_t result = e_to_minus_eighth + tk_multiply_q31(e_to_minus_eighth, series);
    for (int bit = 0; bit < whole_bits + 2; bit++)
        if ((left_over - x) & quarter << bit)
            result = tk_multiply_q31(result, powers[bit]);
    return result;
}

/* How far an input may lie from zero before it overflows `whole_bits`. */
static double input_radius(tk_factor factor, int whole_bits)
{
    return floor(ldexp((1 << whole_bits) - 1, 31 - whole_bits - factor.shift));
}

tk_normalization tk_softmax_of(tk_pool *pool, float input_scale, float beta)
{
    tk_factor factor = tk_factor_of((double)beta * input_scale * 0x1p26);
    int32_t *exponentials = TK_NEW(pool, int32_t, 256), radius = (int32_t)fmin(input_radius(factor, 5), 255);
    for (int distance = 0; distance <= radius; distance++)
        exponentials[distance] = exponential(tk_rescale(-distance, factor), 5);
    return (tk_normalization){.radius = radius, .factor = factor, .exponentials = exponentials};
}

static int32_t sigmoid(bool is_tanh, float input_scale, int32_t value)
{
    tk_factor factor = tk_factor_of(input_scale * 0x1p27);
    if (fabs((double)value) >= input_radius(factor, 4))
        return value > 0 ? INT8_MAX : INT8_MIN;
    int32_t x = tk_rescale(value, factor);
    if (!x)
        return 0;
    int32_t twice = tk_two_over_one_plus(exponential(x < 0 ? x : -x, is_tanh ? 5 : 4));
    if (is_tanh)
        return tk_shift_rounding(tk_shift_saturating(twice - (1 << 29), 2), 24) * (x < 0 ? -1 : 1);
    int32_t share = tk_shift_saturating(twice, 1);
    return tk_shift_rounding(x < 0 ? INT32_MAX - share : share, 23) + INT8_MIN;
}

static int32_t multiply_q15(int32_t value, tk_factor factor)
{
    return (value * tk_sum_factor(true, factor).multiplier + (1 << 14)) >> 15;
}

static int32_t shift_saturating_16(int32_t value, int bits)
{
    int64_t shifted = value * (INT64_C(1) << bits);
    return (int32_t)TK_CLAMP(shifted, INT16_MIN, INT16_MAX);
}

static int32_t hard_swish(float input_scale, float output_scale, int32_t value)
{
    float fine_scale = input_scale / 128;
    tk_factor to_output = tk_factor_of(fine_scale / output_scale);
    tk_factor to_gate = tk_factor_of(fine_scale / (3.0f / 32768));
    int32_t gate = value * 128;
    if (to_gate.shift > 0)
        gate = shift_saturating_16(multiply_q15(shift_saturating_16(gate, to_gate.shift - 1), to_gate), 1);
    else
        gate = tk_shift_rounding(multiply_q15(gate, to_gate), -to_gate.shift);
    int32_t gated = ((gate + (1 << 15)) >> 1) * multiply_q15(value * 128, to_output) / (1 << 15);
    return to_output.shift > 0 ? shift_saturating_16(gated, to_output.shift)
                               : tk_shift_rounding(gated, -to_output.shift);
}

bool tk_int8_curve(const tk_op *op, const tk_tensor *in, const tk_tensor *out, int32_t value, int32_t *result)
{
    float in_scale = in->scales[0], out_scale = out->scales[0], real;
    value -= in->zero_point;
    switch (op->kind) {
    case TK_OP_LOGISTIC:
    case TK_OP_TANH: /* their output scales are fixed */
        value = sigmoid(op->kind == TK_OP_TANH, in_scale, value);
        *result = TK_CLAMP(value, INT8_MIN, INT8_MAX);
        return true;
    case TK_OP_HARD_SWISH: value = hard_swish(in_scale, out_scale, value); break;
    case TK_OP_ELU:
    case TK_OP_EXP:
    case TK_OP_GELU:
    case TK_OP_LOG:
        real = in_scale * (float)value;
        real = op->kind == TK_OP_ELU && real < 0 ? expf(real) - 1 : tk_elementwise_apply(op, real, 0);
        value = tk_round_small(real * (1 / out_scale));
        break;
    default: return false;
    }
    tk_finish finish = tk_finish_of(out, TK_FUSED_NONE);
    *result = tk_finish_integer(&finish, value);
    return true;
}
