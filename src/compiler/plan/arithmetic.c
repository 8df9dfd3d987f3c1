/* The factors and knots of elementwise operators on integers. */
#include "compiler/plan/fixed_point.h"

#include "base/numbers.h"

#include <math.h>

enum { HEADROOM_16 = 15, SQUARE_HEADROOM = 7, COMPARISON_HEADROOM = 8, ROOT_HEADROOM = 20 };

const int16_t *tk_sigmoid_knots(tk_pool *pool)
{
    /* The reference's table lies one above the rounded curve at these. */
    static const uint8_t raised[] = {4,  8,  12, 14, 15, 16, 17, 19, 20,  21,  22,  25,  27,  28, 29,
                                     30, 31, 33, 34, 35, 37, 39, 40, 41,  43,  44,  45,  46,  49, 50,
                                     54, 62, 63, 64, 66, 82, 86, 93, 100, 103, 112, 116, 135, 255};
    int16_t *knots = TK_NEW(pool, int16_t, TK_SIGMOID_KNOTS);
    for (int i = 0; i < TK_SIGMOID_KNOTS; i++)
        knots[i] = (int16_t)(lround(65536 / (1 + exp(-i / 24.0))) - 32768);
    for (int i = 0; i < TK_COUNT(raised); i++)
        knots[raised[i]]++;
    return knots;
}

/* In float, as in the reference. Each knot is moved by half of the error midway to the next. */
void tk_curve_knots(float (*curve)(float), float in_scale, int32_t in_zero, float out_scale, int16_t *knots)
{
    const float low = in_scale * (float)(INT16_MIN - in_zero), high = in_scale * (float)(INT16_MAX - in_zero);
    const float step = (high - low) / (TK_CURVE_KNOTS - 1);
    const float gain = 65536 / (out_scale * INT16_MAX - out_scale * INT16_MIN);
    for (int i = 0; i < TK_CURVE_KNOTS; i++) {
        const float x = low + (float)i * step;
        float value = roundf(curve(i < TK_CURVE_KNOTS - 1 ? x : high) * gain);
        if (i < TK_CURVE_KNOTS - 1) {
            const float straight = roundf((curve(low + (float)(i + 1) * step) * gain + value) / 2);
            value -= roundf((straight - roundf(curve(x + step / 2) * gain)) / 2);
        }
        knots[i] = (int16_t)(value < INT16_MAX ? TK_MAX(value, INT16_MIN) : INT16_MAX);
    }
}

/* See tk_sigmoid_input(). */
static tk_factor sigmoid_factor(bool is_tanh, float scale)
{
    const float power = logf(scale) * (1 / logf(2));
    const int shift = 12 + (int)roundf(power);
    if (fabsf(power - roundf(power)) < 1e-3f && (shift == 0 || (is_tanh && shift == 1)))
        return (tk_factor){3 << shift, 0};
    tk_factor factor = {0};
    double multiplier = (double)scale * 4096 * 3;
    for (; multiplier <= INT16_MAX / 2.0 && factor.shift < 30; factor.shift++)
        multiplier *= 2;
    factor.multiplier = (int32_t)TK_MIN(multiplier, INT16_MAX * 2);
    return factor;
}

static int operation_of(tk_op_kind kind)
{
    static const int kinds[][2] = {{TK_OP_ADD, TK_ADD},
                                   {TK_OP_SUB, TK_SUBTRACT},
                                   {TK_OP_MUL, TK_MULTIPLY},
                                   {TK_OP_DIV, TK_DIVIDE},
                                   {TK_OP_MINIMUM, TK_MINIMUM},
                                   {TK_OP_MAXIMUM, TK_MAXIMUM},
                                   {TK_OP_LOGICAL_AND, TK_MINIMUM},
                                   {TK_OP_LOGICAL_OR, TK_MAXIMUM},
                                   {TK_OP_LOGICAL_NOT, TK_NOT},
                                   {TK_OP_SQUARED_DIFFERENCE, TK_SQUARED_DIFFERENCE},
                                   {TK_OP_PRELU, TK_PRELU},
                                   {TK_OP_LESS, TK_LESS},
                                   {TK_OP_LESS_EQUAL, TK_LESS_EQUAL},
                                   {TK_OP_GREATER, TK_GREATER},
                                   {TK_OP_GREATER_EQUAL, TK_GREATER_EQUAL},
                                   {TK_OP_EQUAL, TK_EQUAL},
                                   {TK_OP_NOT_EQUAL, TK_NOT_EQUAL},
                                   {TK_OP_ABS, TK_MAGNITUDE},
                                   {TK_OP_LEAKY_RELU, TK_LEAKY},
                                   {TK_OP_LOGISTIC, TK_LOGISTIC},
                                   {TK_OP_TANH, TK_TANH},
                                   {TK_OP_EXP, TK_CURVE},
                                   {TK_OP_RSQRT, TK_INVERSE_ROOT}};
    for (int i = 0; i < TK_COUNT(kinds); i++)
        if (kinds[i][0] == (int)kind)
            return kinds[i][1];
    return TK_REQUANTIZE;
}

static int32_t activation_of(const tk_op *op)
{
    switch (op->kind) {
    case TK_OP_RELU: return TK_FUSED_RELU;
    case TK_OP_RELU6: return TK_FUSED_RELU6;
    case TK_OP_RELU_N1_TO_1: return TK_FUSED_RELU_N1_TO_1;
    default: return op->options.activation;
    }
}

static void scale_sum(tk_arithmetic *layer, double a, double b, double out)
{
    tk_binary *binary = &layer->binary;
    const double common = 2 * fmax(a, b);
    binary->a_factor = tk_factor_of(a / common);
    binary->b_factor = tk_factor_of(b / common);
    if (binary->operation == TK_SQUARED_DIFFERENCE) {
        layer->headroom = layer->a_type == TK_S16 ? 0 : SQUARE_HEADROOM;
        binary->factor = tk_factor_of(common * common / ((1 << 2 * layer->headroom) * out));
    } else {
        layer->headroom = layer->a_type == TK_S16 ? HEADROOM_16 : TK_ADD_HEADROOM;
        binary->factor = tk_factor_of(common / ((1 << layer->headroom) * out));
    }
}

static void scale(tk_pool *pool, const tk_op *op, tk_arithmetic *layer, float a, float b, float out)
{
    tk_binary *binary = &layer->binary;
    switch (binary->operation) {
    case TK_ADD:
    case TK_SUBTRACT:
    case TK_SQUARED_DIFFERENCE: scale_sum(layer, a, b, out); break;
    case TK_MULTIPLY: binary->factor = tk_factor_of((double)a * b / out); break;
    case TK_DIVIDE: binary->factor = tk_factor_of(a / ((double)b * out)); break;
    case TK_PRELU:
        binary->factor = tk_factor_of((double)a / out);
        binary->b_factor = tk_factor_of((double)a * b / out);
        break;
    case TK_LEAKY:
        binary->factor = tk_factor_of((double)a / out);
        binary->b_factor = tk_factor_of((double)a * op->options.alpha / out);
        break;
    case TK_REQUANTIZE:
    case TK_MAGNITUDE: binary->factor = tk_factor_of((double)a / out); break;
    case TK_INVERSE_ROOT:
        layer->headroom = ROOT_HEADROOM;
        binary->factor = tk_factor_of(ldexp(1 / (sqrt((double)a) * out), -ROOT_HEADROOM));
        break;
    case TK_LOGISTIC:
    case TK_TANH:
        binary->factor = sigmoid_factor(binary->operation == TK_TANH, a);
        layer->knots = tk_sigmoid_knots(pool);
        layer->knot_count = TK_SIGMOID_KNOTS;
        break;
    case TK_CURVE:
        layer->knots = TK_NEW(pool, int16_t, layer->knot_count = TK_CURVE_KNOTS);
        tk_curve_knots(expf, a, binary->a_zero, out, (int16_t *)layer->knots);
        binary->a_zero = 0;
        break;
    default: /* comparisons */
        layer->headroom = COMPARISON_HEADROOM;
        binary->a_factor = tk_factor_of(a);
        binary->b_factor = tk_factor_of(b);
    }
}

tk_arithmetic tk_arithmetic_of(tk_pool *pool, const tk_graph *graph, const tk_op *op)
{
    const tk_tensor *a = tk_op_input(graph, op, 0), *b = tk_op_input(graph, op, op->input_count - 1);
    const tk_tensor *out = &graph->tensors[op->outputs[0]];
    const int operation = operation_of(op->kind);
    const bool plain = a->type == TK_BOOL || (a->type == TK_INT32 && op->kind != TK_OP_QUANTIZE);
    tk_arithmetic layer = {
        {operation, .finish = tk_finish_of(plain ? &(tk_tensor){.type = out->type} : out, activation_of(op))},
        tk_element_type(a->type),
        tk_element_type(b->type),
        tk_element_type(out->type),
        !plain && operation != TK_MINIMUM && operation != TK_MAXIMUM};
    if (!layer.is_scaled) {
        layer.binary.finish.zero = 0;
        return layer;
    }
    layer.binary.a_zero = a->zero_point;
    layer.binary.b_zero = b->zero_point;
    scale(pool, op, &layer, a->scales[0], b->scales[0], out->type == TK_BOOL ? 1 : out->scales[0]);
    return layer;
}
