/* Elementwise operators on integers of any width, and changes of type. */
#pragma once

#include "compiler/kernels/binary.h"
#include "compiler/kernels/elements.h"
#include "compiler/kernels/functions.h"

/* These go on from binary.h's. */
enum {
    TK_SQUARED_DIFFERENCE = TK_MAXIMUM + 1,
    TK_DIVIDE,
    TK_PRELU,
    TK_LESS,
    TK_LESS_EQUAL,
    TK_GREATER,
    TK_GREATER_EQUAL,
    TK_EQUAL,
    TK_NOT_EQUAL,
    TK_WHERE, /* b where a, else 0 */
    TK_UNLESS,
    TK_MERGE, /* the bits of both */
    TK_NOT,   /* this and the rest ignore b */
    TK_REQUANTIZE,
    TK_MAGNITUDE,
    TK_LEAKY,
    TK_LOGISTIC,
    TK_TANH,
    TK_CURVE,
    TK_INVERSE_ROOT
};

typedef struct {
    tk_binary binary; /* whose steps are in bytes */
    int32_t a_type, b_type, out_type;
    int32_t is_scaled; /* else the integers stand for themselves */
    int32_t headroom;  /* as TK_ADD_HEADROOM */
    int32_t knot_count;
    const int16_t *knots;
} tk_arithmetic;

TK_KERNEL int32_t tk_divide_scaled(int32_t a, int32_t b, tk_factor factor)
{
    a = b < 0 ? -a : a;
    b = b < 0 ? -b : b;
    const int32_t zeros = tk_leading_zeros((uint32_t)b);
    const int32_t spare = a ? tk_leading_zeros((uint32_t)(a < 0 ? ~a : a) * 2 + 1) : 31;
    const tk_factor inverse = {tk_one_over_one_plus((int32_t)(((uint32_t)b << zeros) & INT32_MAX)), spare};
    factor.shift -= 31 - zeros + spare;
    return factor.shift < -31 ? 0 : tk_rescale(tk_rescale(a, inverse), factor);
}

/* The input of tk_sigmoid_q15(). Here a factor is multiplier / 2^shift. */
TK_KERNEL int32_t tk_sigmoid_input(int32_t value, tk_factor factor)
{
    return tk_plus(tk_times(value, factor.multiplier), (1 << factor.shift) >> 1) >> factor.shift;
}

/* The operations that first bring both inputs to one scale. */
TK_KERNEL int32_t tk_combine(const tk_arithmetic *layer, int32_t a, int32_t b)
{
    const tk_binary *binary = &layer->binary;
    if (layer->is_scaled) {
        a = tk_rescale(tk_times(a, 1 << layer->headroom), binary->a_factor);
        b = tk_rescale(tk_times(b, 1 << layer->headroom), binary->b_factor);
    }
    switch (binary->operation) {
    case TK_LESS: return a < b;
    case TK_LESS_EQUAL: return a <= b;
    case TK_GREATER: return a > b;
    case TK_GREATER_EQUAL: return a >= b;
    case TK_EQUAL: return a == b;
    case TK_NOT_EQUAL: return a != b;
    default: break;
    }
    int32_t sum = tk_plus(a, binary->operation == TK_ADD ? b : tk_times(b, -1));
    if (binary->operation == TK_SQUARED_DIFFERENCE)
        sum = tk_times(sum, sum);
    return layer->is_scaled ? tk_rescale(sum, binary->factor) : sum;
}

/* Of inputs less their zero points, and before the output's. */
TK_KERNEL int32_t tk_operate(const tk_arithmetic *layer, int32_t a, int32_t b)
{
    const tk_binary *binary = &layer->binary;
    tk_factor root;
    switch (binary->operation) {
    case TK_MINIMUM: return a < b ? a : b;
    case TK_MAXIMUM: return a > b ? a : b;
    case TK_MULTIPLY: return layer->is_scaled ? tk_rescale(tk_times(a, b), binary->factor) : tk_times(a, b);
    case TK_DIVIDE: /* by zero, where the reference stops, it saturates */
        if (!b)
            return a < 0 ? -(1 << 30) : (a > 0) << 30;
        if (layer->is_scaled)
            return tk_divide_scaled(a, b, binary->factor);
        return b == -1 ? tk_times(a, b) : a / b;
    case TK_PRELU:
        return a < 0 ? tk_rescale(tk_times(a, b), binary->b_factor) : tk_rescale(a, binary->factor);
    case TK_WHERE: return a ? b : 0;
    case TK_UNLESS: return a ? 0 : b;
    case TK_MERGE: return a | b;
    case TK_NOT: return !a;
    case TK_REQUANTIZE: return tk_rescale(a, binary->factor);
    case TK_MAGNITUDE: return tk_rescale(a < 0 ? -a : a, binary->factor);
    case TK_LEAKY: return a < 0 ? tk_rescale(a, binary->b_factor) : tk_rescale(a, binary->factor);
    case TK_LOGISTIC:
    case TK_TANH:
        return tk_sigmoid_q15(layer->knots, binary->operation == TK_TANH,
                              tk_sigmoid_input(a, binary->factor));
    case TK_CURVE: return tk_interpolate(layer->knots, a);
    case TK_INVERSE_ROOT:
        root = tk_inverse_root(a);
        root.shift += layer->headroom;
        return a > 0 ? tk_rescale(tk_rescale(1, root), binary->factor) : 1 << 30;
    default: return tk_combine(layer, a, b);
    }
}

TK_KERNEL int32_t tk_arithmetic_value(const tk_arithmetic *layer, int32_t a, int32_t b)
{
    const tk_binary *binary = &layer->binary;
    return tk_finish_integer(&binary->finish,
                             tk_operate(layer, tk_plus(a, -binary->a_zero), tk_plus(b, -binary->b_zero)));
}

TK_KERNEL void tk_arithmetic_any(const tk_arithmetic *layer, const tk_call *call)
{
    const tk_binary *binary = &layer->binary;
    const tk_binary_axis last = binary->axes[binary->rank - 1];
    const int32_t bytes = tk_element_bytes(layer->out_type);
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        int8_t *out = call->out + tk_row_offset(row, call->out_ring, binary->row_size * bytes);
        for (int32_t run = 0; run < binary->row_size / last.size; run++) {
            const int8_t *a, *b;
            tk_binary_run(binary, call, row, run, &a, &b);
            for (const int8_t *end = out + last.size * bytes; out != end;
                 a += last.a_step, b += last.b_step, out += bytes)
                tk_store(layer->out_type, out,
                         tk_arithmetic_value(layer, tk_load(layer->a_type, a), tk_load(layer->b_type, b)));
        }
    }
}

/* How a value becomes an integer. */
enum { TK_TRUNCATING, TK_ROUNDING, TK_TO_BOOLEAN };

typedef struct {
    int32_t count, in_type, out_type, method;
    tk_finish finish; /* of an integer made from a float; one made into a float has this zero point */
    float scale;
} tk_conversion;

/* NaN gives the lowest value. */
TK_KERNEL int32_t tk_from_float(const tk_conversion *layer, float value)
{
    if (layer->method == TK_TO_BOOLEAN)
        return value != 0;
    value = layer->method == TK_ROUNDING ? value / layer->scale : value;
    if (!(value > -2147483648.0f))
        return layer->finish.low;
    if (value >= 2147483648.0f)
        return layer->finish.high;
    const int32_t whole = (int32_t)value;
    const float rest = layer->method == TK_ROUNDING ? value - (float)whole : 0;
    return tk_finish_integer(&layer->finish, whole + (rest >= 0.5f) - (rest <= -0.5f));
}

TK_KERNEL void tk_convert_any(const tk_conversion *layer, const tk_call *call)
{
    for (int32_t i = 0; i < layer->count; i++) {
        const int8_t *in = call->a + i * tk_element_bytes(layer->in_type);
        int8_t *out = call->out + i * tk_element_bytes(layer->out_type);
        const int32_t value = tk_load(layer->in_type, in);
        if (layer->in_type == TK_F32)
            tk_store(layer->out_type, out, tk_from_float(layer, *TK_READ(tk_f32, in)));
        else if (layer->out_type == TK_F32)
            *TK_WRITE(tk_f32, out) = (float)tk_plus(value, -layer->finish.zero) * layer->scale;
        else
            tk_store(layer->out_type, out, layer->method == TK_TO_BOOLEAN ? value != 0 : value);
    }
}
