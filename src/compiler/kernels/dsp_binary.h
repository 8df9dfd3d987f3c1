/* Minima and maxima on the DSP instructions, four at a time. */
#pragma once

#include "compiler/kernels/binary.h"
#include "compiler/kernels/dsp.h"

/* For runs of at least four with nothing to clamp or look up. The last four may overlap the
 * ones before. */
TK_KERNEL void tk_dsp_extreme_s8(const tk_binary *layer, const tk_call *call)
{
    const tk_binary_axis last = layer->axes[layer->rank - 1];
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        int8_t *out = call->out + tk_row_offset(row, call->out_ring, layer->row_size);
        for (int32_t run = 0; run < layer->row_size / last.size; run++, out += last.size) {
            const int8_t *a, *b;
            tk_binary_run(layer, call, row, run, &a, &b);
            uint32_t x = (uint8_t)*a * 0x1010101u, y = (uint8_t)*b * 0x1010101u;
            TK_UNROLLED
            for (int32_t next = 0; next < last.size; next += 4) {
                const int32_t at = last.size % 4 ? tk_clamp(next, 0, last.size - 4) : next;
                if (last.a_step)
                    memcpy(&x, a + at, sizeof x);
                if (last.b_step)
                    memcpy(&y, b + at, sizeof y);
                const uint32_t result = tk_dsp_extremes(x, y, layer->operation == TK_MAXIMUM);
                memcpy(out + at, &result, sizeof result);
            }
        }
    }
}
