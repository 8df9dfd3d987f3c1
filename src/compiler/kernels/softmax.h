/* Softmax along each row, in the fixed-point arithmetic of the reference. */
#pragma once

#include "compiler/kernels/functions.h"

typedef struct {
    int32_t row_size;
    const int32_t *exponentials; /* Q0.31, by distance below the row's largest input */
} tk_softmax;

/* To outputs of 1 or 2 bytes. */
TK_KERNEL void tk_softmax_rows(const tk_softmax *layer, const tk_call *call, int32_t bytes)
{
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        const int8_t *in = call->a + tk_row_offset(row, call->a_ring, layer->row_size);
        int8_t *out = call->out + tk_row_offset(row, call->out_ring, layer->row_size * bytes);
        int32_t largest = INT8_MIN, bits = 23;
        uint64_t sum = 0; /* 19 fraction bits; at least 1 */
        for (int32_t i = 0; i < layer->row_size; i++)
            largest = in[i] > largest ? in[i] : largest;
        for (int32_t i = 0; i < layer->row_size; i++)
            sum += (uint32_t)tk_shift_rounding(layer->exponentials[largest - in[i]], 12);
        while (sum >> (bits - 3))
            bits++;
        const int32_t fraction = (int32_t)((uint32_t)(sum << 16 >> (bits - 19)) & INT32_MAX);
        bits -= 8 * (bytes - 1);
        const int32_t reciprocal = tk_one_over_one_plus(fraction);
        for (int32_t i = 0; i < layer->row_size; i++) {
            int32_t share = tk_multiply_q31(reciprocal, layer->exponentials[largest - in[i]]);
            share = bits < 32 ? tk_shift_rounding(share, bits) : 0;
            const int16_t wide = (int16_t)(tk_clamp(share, 0, 65535) - 32768);
            if (bytes == 1)
                out[i] = (int8_t)(tk_clamp(share, 0, 255) - 128);
            else
                memcpy(out + 2 * i, &wide, sizeof wide);
        }
    }
}

TK_KERNEL void tk_softmax_s8(const tk_softmax *layer, const tk_call *call)
{
    tk_softmax_rows(layer, call, 1);
}

TK_KERNEL void tk_softmax_s8_s16(const tk_softmax *layer, const tk_call *call)
{
    tk_softmax_rows(layer, call, 2);
}
