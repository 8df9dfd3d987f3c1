/* The rarer operators that divide each row of integers by something of the whole row. */
#pragma once

#include "compiler/kernels/elements.h"
#include "compiler/kernels/functions.h"

typedef struct {
    int32_t row_size;
    int32_t input_zero;          /* of an L2 norm */
    int32_t radius;              /* inputs further below the largest have the lowest logarithm */
    tk_factor factor;            /* of the distance below the largest */
    const int32_t *exponentials; /* of a logarithm, as in tk_softmax */
    const int16_t *knots;        /* of a 16-bit softmax: e^x on -10 to 0, then 1 / (1 + x) on 0 to 1 */
} tk_normalization;

TK_KERNEL void tk_softmax_s16(const tk_normalization *layer, const tk_call *call)
{
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        const tk_s16 *in = TK_READ(tk_s16, call->a) + tk_row_offset(row, 0, layer->row_size);
        tk_s16 *out = TK_WRITE(tk_s16, call->out) + tk_row_offset(row, 0, layer->row_size);
        int32_t largest = INT16_MIN, sum = 0;
        for (int32_t i = 0; i < layer->row_size; i++)
            largest = in[i] > largest ? in[i] : largest;
        for (int32_t i = 0; i < layer->row_size; i++) {
            const int32_t x = tk_plus(tk_rescale(in[i] - largest, layer->factor), INT16_MAX);
            sum += out[i] = (int16_t)tk_interpolate(layer->knots, tk_clamp(x, INT16_MIN, INT16_MAX));
        }
        const int32_t zeros = tk_leading_zeros((uint32_t)sum), bits = 31 - zeros;
        const int32_t fraction = (int32_t)((((uint32_t)sum << (zeros - 1)) + (1 << 13)) >> 14) - (3 << 15);
        const int32_t reciprocal =
            tk_interpolate(layer->knots + TK_CURVE_KNOTS, tk_clamp(fraction, INT16_MIN, INT16_MAX));
        for (int32_t i = 0; i < layer->row_size; i++)
            out[i] = (int16_t)tk_clamp(tk_shift_rounding(out[i] * reciprocal, bits), 0, INT16_MAX);
    }
}

/* Its outputs are in sixteenths, from 127 down. */
TK_KERNEL void tk_log_softmax_s8(const tk_normalization *layer, const tk_call *call)
{
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        const int8_t *in = call->a + tk_row_offset(row, 0, layer->row_size);
        int8_t *out = call->out + tk_row_offset(row, 0, layer->row_size);
        int32_t largest = INT8_MIN;
        int64_t sum = 0;
        for (int32_t i = 0; i < layer->row_size; i++)
            largest = in[i] > largest ? in[i] : largest;
        for (int32_t i = 0; i < layer->row_size; i++)
            sum += tk_shift_rounding(layer->exponentials[largest - in[i]], 12);
        const int32_t logarithm = tk_logarithm(sum < INT32_MAX ? (int32_t)sum : INT32_MAX),
                      lowest = -(1 << 30);
        for (int32_t i = 0; i < layer->row_size; i++) {
            const int32_t x =
                largest - in[i] > layer->radius ? lowest : tk_rescale(in[i] - largest, layer->factor);
            out[i] =
                (int8_t)tk_clamp(tk_shift_rounding(tk_clamp(x, lowest, 0) - logarithm, 22) + 127, -128, 127);
        }
    }
}

/* Its outputs are in 128ths. */
TK_KERNEL void tk_l2_normalize_s8(const tk_normalization *layer, const tk_call *call)
{
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        const int8_t *in = call->a + tk_row_offset(row, 0, layer->row_size);
        int8_t *out = call->out + tk_row_offset(row, 0, layer->row_size);
        int32_t sum = 0;
        for (int32_t i = 0; i < layer->row_size; i++)
            sum = tk_plus(sum, (in[i] - layer->input_zero) * (in[i] - layer->input_zero));
        tk_factor factor = tk_inverse_root(sum);
        factor.shift += 7;
        for (int32_t i = 0; i < layer->row_size; i++)
            out[i] = (int8_t)tk_clamp(tk_rescale(in[i] - layer->input_zero, factor), -128, 127);
    }
}
