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

tk_finish tk_finish_of(const tk_tensor *output, int32_t activation)
{
    float low, high;
    tk_fused_range(activation, &low, &high);
    int32_t zero = output->zero_point, least = output->type == TK_UINT8 ? 0 : INT8_MIN;
    return (tk_finish){zero, TK_MAX(zero + tk_round_small(low / output->scales[0]), least),
                       TK_MIN(zero + tk_round_small(high / output->scales[0]), least + 255), NULL};
}

static int binary_operation(tk_op_kind kind)
{
    static const tk_op_kind kinds[] = {[TK_ADD] = TK_OP_ADD,
                                       [TK_SUBTRACT] = TK_OP_SUB,
                                       [TK_MULTIPLY] = TK_OP_MUL,
                                       [TK_MINIMUM] = TK_OP_MINIMUM,
                                       [TK_MAXIMUM] = TK_OP_MAXIMUM};
    for (int i = 0; i < TK_COUNT(kinds); i++)
        if (kinds[i] == kind)
            return i;
    return -1;
}

bool tk_binary_does(tk_op_kind kind)
{
    return binary_operation(kind) >= 0;
}

tk_binary tk_binary_of(const tk_graph *graph, const tk_op *op)
{
    const tk_tensor *a = tk_op_input(graph, op, 0), *b = tk_op_input(graph, op, 1);
    const tk_tensor *out = &graph->tensors[op->outputs[0]];
    double a_scale = a->scales[0], b_scale = b->scales[0], common = 2 * fmax(a_scale, b_scale);
    tk_binary binary = {.operation = binary_operation(op->kind),
                        .a_zero = a->zero_point,
                        .b_zero = b->zero_point,
                        .finish = tk_finish_of(out, op->options.activation)};
    if (binary.operation == TK_MULTIPLY) {
        binary.factor = tk_factor_of(a_scale * b_scale / out->scales[0]);
    } else if (binary.operation == TK_ADD || binary.operation == TK_SUBTRACT) {
        binary.a_factor = tk_factor_of(a_scale / common);
        binary.b_factor = tk_factor_of(b_scale / common);
        binary.factor = tk_factor_of(common / ((1 << TK_ADD_HEADROOM) * (double)out->scales[0]));
    } else {
        binary.finish.zero = 0;
    }
    return binary;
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

void tk_softmax_exponentials(float input_scale, float beta, int32_t exponentials[256])
{
    tk_factor factor = tk_factor_of((double)beta * input_scale * 0x1p26);
    for (int distance = 0; distance < 256; distance++)
        exponentials[distance] =
            distance <= input_radius(factor, 5) ? exponential(tk_rescale(-distance, factor), 5) : 0;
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
    int32_t multiplier = (int32_t)TK_MIN(((int64_t)factor.multiplier + (1 << 15)) >> 16, INT16_MAX);
    return (value * multiplier + (1 << 14)) >> 15;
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

bool tk_quantized_unary(const tk_op *op, const tk_tensor *in, const tk_tensor *out, int32_t value,
                        int32_t *result)
{
    float in_scale = in->scales[0], out_scale = out->scales[0], real;
    int32_t activation = TK_FUSED_NONE;
    value -= in->zero_point;
    switch (op->kind) {
    case TK_OP_LOGISTIC:
    case TK_OP_TANH: /* their output scales are fixed */
        value = sigmoid(op->kind == TK_OP_TANH, in_scale, value);
        *result = TK_CLAMP(value, INT8_MIN, INT8_MAX);
        return true;
    case TK_OP_QUANTIZE: value = tk_rescale(value, tk_factor_of((double)in_scale / out_scale)); break;
    case TK_OP_RELU:
    case TK_OP_RELU6:
    case TK_OP_RELU_N1_TO_1:
        activation = op->kind == TK_OP_RELU    ? TK_FUSED_RELU
                     : op->kind == TK_OP_RELU6 ? TK_FUSED_RELU6
                                               : TK_FUSED_RELU_N1_TO_1;
        value = tk_rescale(value, tk_factor_of(in_scale / out_scale));
        break;
    case TK_OP_ABS: value = tk_rescale(value < 0 ? -value : value, tk_factor_of(in_scale / out_scale)); break;
    case TK_OP_LEAKY_RELU:
        value = tk_rescale(value,
                           tk_factor_of((value < 0 ? in_scale * op->options.alpha : in_scale) / out_scale));
        break;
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
    tk_finish finish = tk_finish_of(out, activation);
    int8_t byte = tk_finish_value(&finish, value);
    *result = out->type == TK_UINT8 ? (uint8_t)byte : byte;
    return true;
}
