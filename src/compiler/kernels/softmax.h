/* Softmax along each row, in the fixed-point arithmetic of the reference. Qm.n has m whole and n fraction
 * bits. */
#pragma once

#include "compiler/kernels/common.h"

typedef struct {
    int32_t row_size;
    const int32_t *exponentials; /* Q0.31, by distance below the row's largest input */
} tk_softmax;

TK_KERNEL int32_t tk_shift_saturating(int32_t value, int32_t bits)
{
    if (value > INT32_MAX >> bits)
        return INT32_MAX;
    return value < INT32_MIN >> bits ? INT32_MIN : value * (1 << bits);
}

/* 2 / (1 + x) in Q2.29 for x in Q0.31, by three steps of Newton's method from 48/17 - 32/17 d. */
TK_KERNEL int32_t tk_two_over_one_plus(int32_t x)
{
    const int32_t half = (int32_t)(((uint32_t)x + 0x80000000u) >> 1);
    int32_t guess = 1515870810 + tk_multiply_q31(half, -1010580540);
    for (int32_t step = 0; step < 3; step++)
        guess += tk_shift_saturating(tk_multiply_q31(guess, (1 << 29) - tk_multiply_q31(half, guess)), 2);
    return guess;
}

TK_KERNEL void tk_softmax_s8(const tk_softmax *layer, const tk_call *call)
{
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        const int8_t *in = call->a + tk_row_offset(row, call->a_ring, layer->row_size);
        int8_t *out = call->out + tk_row_offset(row, call->out_ring, layer->row_size);
        int32_t largest = INT8_MIN, bits = 23;
        uint64_t sum = 0; /* 19 fraction bits; at least 1 */
        for (int32_t i = 0; i < layer->row_size; i++)
            largest = in[i] > largest ? in[i] : largest;
        for (int32_t i = 0; i < layer->row_size; i++)
            sum += (uint32_t)tk_shift_rounding(layer->exponentials[largest - in[i]], 12);
        while (sum >> (bits - 3))
            bits++;
        /* From a sum of 512 on, every share rounds to nothing. */
        const int32_t fraction = bits < 32 ? (int32_t)(((uint32_t)sum << (35 - bits)) & INT32_MAX) : 0;
        const int32_t reciprocal = tk_shift_saturating(tk_two_over_one_plus(fraction), 1);
        for (int32_t i = 0; i < layer->row_size; i++) {
            int32_t share = tk_multiply_q31(reciprocal, layer->exponentials[largest - in[i]]);
            out[i] = (int8_t)(tk_clamp(bits < 32 ? tk_shift_rounding(share, bits) : 0, 0, 255) - 128);
        }
    }
}
