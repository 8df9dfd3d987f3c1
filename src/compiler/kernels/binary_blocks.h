/* Sums, differences and products, a few at a time so that none waits for another. In a sum, the input with
 * the larger scale is only shifted on its way to the common scale; the other's way is a table. */
#pragma once

#include "compiler/kernels/binary.h"

typedef struct {
    tk_binary plain;
    int32_t looks_up_a, weight; /* of the other input */
    const int32_t *terms;       /* by the byte as unsigned; includes the other input's zero point */
} tk_tabled_add;

#ifdef TK_THUMB1 /* has no registers for more */
enum { TK_BINARY_BLOCK = 1 };
#else
enum { TK_BINARY_BLOCK = 4 };
#endif

/* `sum` is NULL for a product. The factor's shift is negative. */
TK_KERNEL void tk_binary_block(const tk_binary *plain, const tk_tabled_add *sum, const int8_t *a,
                               const int8_t *b, int32_t count, int8_t *out)
{
    const tk_binary_axis last = plain->axes[plain->rank - 1];
    const int32_t bits = -plain->factor.shift,
                  rounding = plain->finish.zero * (1 << bits) + (1 << (bits - 1));
    int32_t values[TK_BINARY_BLOCK], others[TK_BINARY_BLOCK];
    TK_UNROLLED
    for (int32_t i = 0; i < count; i++) {
        const int8_t *a_at = a + i * last.a_step, *b_at = b + i * last.b_step;
        values[i] = sum ? *(const uint8_t *)(sum->looks_up_a ? a_at : b_at) : *a_at;
        others[i] = sum && !sum->looks_up_a ? *a_at : *b_at;
    }
    TK_UNROLLED
    for (int32_t i = 0; i < count; i++)
        values[i] = sum ? sum->terms[values[i]] + others[i] * sum->weight
                        : (values[i] - plain->a_zero) * (others[i] - plain->b_zero);
    TK_UNROLLED
    for (int32_t i = 0; i < count; i++)
        values[i] = tk_multiply_q31(values[i], plain->factor.multiplier);
    TK_UNROLLED
    for (int32_t i = 0; i < count; i++)
        values[i] += rounding + (plain->finish.low < plain->finish.zero ? values[i] >> 31 : 0);
    TK_UNROLLED
    for (int32_t i = 0; i < count; i++)
        values[i] = tk_finish_byte(&plain->finish, values[i] >> bits);
    TK_UNROLLED
    for (int32_t i = 0; i < count; i++)
        out[i] = (int8_t)values[i];
}

TK_KERNEL void tk_binary_blocks(const tk_binary *plain, const tk_tabled_add *sum, const tk_call *call)
{
    const tk_binary_axis last = plain->axes[plain->rank - 1];
    const int32_t left_over = last.size % TK_BINARY_BLOCK;
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        int8_t *out = call->out + tk_row_offset(row, call->out_ring, plain->row_size);
        for (int32_t run = 0; run < plain->row_size / last.size; run++, out += left_over) {
            const int8_t *a, *b;
            tk_binary_run(plain, call, row, run, &a, &b);
            for (const int8_t *end = out + last.size - left_over; out != end; out += TK_BINARY_BLOCK) {
                tk_binary_block(plain, sum, a, b, TK_BINARY_BLOCK, out);
                a += TK_BINARY_BLOCK * last.a_step;
                b += TK_BINARY_BLOCK * last.b_step;
            }
            tk_binary_block(plain, sum, a, b, left_over, out);
        }
    }
}

TK_KERNEL void tk_tabled_add_s8(const tk_tabled_add *layer, const tk_call *call)
{
    tk_binary_blocks(&layer->plain, layer, call);
}

TK_KERNEL void tk_block_multiply_s8(const tk_binary *layer, const tk_call *call)
{
    tk_binary_blocks(layer, NULL, call);
}
