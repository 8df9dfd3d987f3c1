/* Sums and differences on the DSP instructions. The input with the larger scale is only shifted on its way to
 * the common scale; the other's way is a table. */
#pragma once

#include "compiler/kernels/binary.h"
#include "compiler/kernels/dsp.h"

typedef struct {
    tk_binary plain;
    int32_t looks_up_a, weight; /* of the other input */
    const int32_t *terms;       /* by the byte as unsigned; includes the other input's zero point */
} tk_dsp_add;

TK_KERNEL void tk_dsp_add_s8(const tk_dsp_add *layer, const tk_call *call)
{
    const tk_binary *plain = &layer->plain;
    const tk_binary_axis last = plain->axes[plain->rank - 1];
    const int32_t bits = -plain->factor.shift,
                  rounding = plain->finish.zero * (1 << bits) + (1 << (bits - 1));
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        int8_t *out = call->out + tk_row_offset(row, call->out_ring, plain->row_size);
        for (int32_t run = 0; run < plain->row_size / last.size; run++, out += last.size) {
            const int8_t *a, *b;
            tk_binary_run(plain, call, row, run, &a, &b);
#pragma GCC unroll 4
            for (int32_t i = 0; i < last.size; i++) {
                const int8_t *a_at = a + i * last.a_step, *b_at = b + i * last.b_step;
                int32_t sum = layer->terms[*(const uint8_t *)(layer->looks_up_a ? a_at : b_at)];
                sum = tk_multiply_q31(sum + *(layer->looks_up_a ? b_at : a_at) * layer->weight,
                                      plain->factor.multiplier);
                if (plain->finish.low < plain->finish.zero)
                    sum += sum >> 31;
                out[i] = tk_finish_byte(&plain->finish, (sum + rounding) >> bits);
            }
        }
    }
}
