/* A dense layer on one vector, with one output or two. Each input meets so few weights that widening it
 * beforehand would not pay. */
#pragma once

#include "compiler/kernels/conv.h"
#include "compiler/kernels/dsp.h"

/* The even and the odd bytes of a word, as halfwords plus `offsets`. */
typedef struct {
    uint32_t even, odd;
} tk_dsp_halves;

TK_KERNEL tk_dsp_halves tk_dsp_load_halves(const int8_t *at, uint32_t offsets)
{
    tk_dsp_halves halves;
    memcpy(&halves.odd, at, sizeof halves.odd);
    if (offsets) {
        halves.even = tk_dsp_widen(halves.odd, offsets, 0);
        halves.odd = tk_dsp_widen(halves.odd, offsets, 1);
    } else {
        __asm__("sxtb16 %0, %1\n\tsxtb16 %1, %1, ror #8" : "=&r"(halves.even), "+r"(halves.odd));
    }
    return halves;
}

TK_KERNEL void tk_dsp_few_s8(const tk_conv *layer, const tk_call *call)
{
    const int32_t depth = layer->window.in_c, count = layer->window.out_c, in_words = depth / 4 * 4;
    const uint32_t offsets = (uint16_t)-layer->input_zero * 0x10001u;
    uint32_t sums[2] = {(uint32_t)layer->biases[0], (uint32_t)layer->biases[count - 1]};
    const int8_t *in = call->a, *weights = layer->weights;
#pragma GCC unroll 8
    for (int32_t i = 0; i < in_words; i += 4) {
        const tk_dsp_halves a = tk_dsp_load_halves(in + i, offsets);
        TK_UNROLLED
        for (int32_t c = 0; c < count; c++) {
            const tk_dsp_halves b = tk_dsp_load_halves(weights + c * depth + i, 0);
            __asm__("smlad %0, %1, %2, %0" : "+r"(sums[c]) : "r"(a.even), "r"(b.even));
            __asm__("smlad %0, %1, %2, %0" : "+r"(sums[c]) : "r"(a.odd), "r"(b.odd));
        }
    }
    for (int32_t c = 0; c < count; c++) {
        for (int32_t i = in_words; i < depth; i++)
            sums[c] += (uint32_t)((in[i] - layer->input_zero) * weights[c * depth + i]);
        call->out[c] = tk_finish_value(&layer->finish, tk_rescale((int32_t)sums[c], layer->factors[c]));
    }
}
