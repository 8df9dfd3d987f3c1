/* Dense and depthwise layers for the same cores. No input serves enough products to be worth packing, so
 * these sum four channels at once from weights that lie in reading order. The input's zero point is in the
 * biases. Dense weights are stored 128 higher, since Thumb-1 loads an unsigned byte in fewer instructions. */
#pragma once

#include "compiler/kernels/scalar_conv.h"

/* clang-format off */
#define TK_DENSE_WORD(i, k) a##i += (uint32_t)(value * weights[4 * (k) + (i)]); TK_KEEP(a##i)
#define TK_DENSE_TAP(k) { const int32_t value = in[k]; TK_WORDS(TK_DENSE_WORD, k) }
#define TK_DEPTHWISE_WORD(i, k) a##i += (uint32_t)(in[i] * weights[i]); TK_KEEP(a##i)
#define TK_FROM_BIAS(i, sum) uint32_t sum##i = (uint32_t)biases[i];
#define TK_STORE(i, sum) sums[i] = sum##i;

TK_SHARED void tk_scalar_dots(const int8_t *in, const uint8_t *weights, const int32_t *biases, uint32_t *sums, int32_t count)
{
    TK_WORDS(TK_FROM_BIAS, a)
    for (const int8_t *end = in + (count & ~7); in != end; in += 8, weights += 32) {
        TK_DENSE_TAP(0) TK_DENSE_TAP(1) TK_DENSE_TAP(2) TK_DENSE_TAP(3)
        TK_DENSE_TAP(4) TK_DENSE_TAP(5) TK_DENSE_TAP(6) TK_DENSE_TAP(7)
    }
    for (const int8_t *end = in + (count & 7); in != end; in++, weights += 4)
        TK_DENSE_TAP(0)
    TK_WORDS(TK_STORE, a)
}

TK_KERNEL void tk_scalar_taps(const int8_t *const *taps, int32_t count, int32_t channel, const int8_t *weights, const int32_t *biases, uint32_t *sums)
{
    TK_WORDS(TK_FROM_BIAS, a)
    TK_WHOLLY_UNROLLED
    for (int32_t k = 0; k < count; k++, weights += 4) {
        const int8_t *in = taps[k] + channel;
        TK_WORDS(TK_DEPTHWISE_WORD, 0)
    }
    TK_WORDS(TK_STORE, a)
}
/* clang-format on */

TK_KERNEL void tk_scalar_finish(const tk_scalar_conv *layer, const uint32_t *sums, int32_t channel,
                                int8_t *out)
{
    const int32_t left = layer->window.out_c - channel;
    TK_UNROLLED
    for (int32_t i = 0; i < TK_SCALAR_BLOCK; i++)
        if (layer->window.out_c % TK_SCALAR_BLOCK == 0 || i < left)
            out[channel + i] = tk_finish_value(
                &layer->finish, tk_scalar_rescale((int32_t)sums[i], layer->factors[channel + i]));
}

TK_KERNEL void tk_scalar_dense_s8(const tk_scalar_conv *layer, const tk_call *call)
{
    const tk_window *w = &layer->window;
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        const int8_t *in = tk_window_row(w, call, row, 0, 0);
        int8_t *out = tk_window_output(w, call, row);
        for (int32_t x = 0; x < w->out_w; x++, in += w->in_c, out += w->out_c) {
            uint32_t excess = 0, sums[TK_SCALAR_BLOCK];
            for (int32_t i = 0; i < w->in_c; i++)
                excess += (uint32_t)(128 * in[i]);
            for (int32_t c = 0; c < w->out_c; c += TK_SCALAR_BLOCK) {
                tk_scalar_dots(in, (const uint8_t *)layer->runs + c * w->in_c, layer->biases + c, sums,
                               w->in_c);
                TK_UNROLLED
                for (int32_t i = 0; i < TK_SCALAR_BLOCK; i++)
                    sums[i] -= excess;
                tk_scalar_finish(layer, sums, c, out);
            }
        }
    }
}

/* The scratch holds a pixel of padding. */
TK_KERNEL void tk_scalar_depthwise_s8(const tk_scalar_conv *layer, const tk_call *call)
{
    const tk_window *w = &layer->window;
    const int32_t count = w->kernel_h * w->kernel_w;
    const int8_t *lines[TK_MOST_LINES], *taps[TK_MOST_TAPS];
    memset(call->scratch, layer->input_zero, (size_t)w->in_c);
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        int8_t *out = tk_window_output(w, call, row);
        for (int32_t ky = 0; ky < w->kernel_h; ky++)
            lines[ky] = tk_window_row(w, call, row, 0, ky);
        for (int32_t x = 0; x < w->out_w; x++, out += w->out_c) {
            TK_UNROLLED
            for (int32_t kx = 0; kx < w->kernel_w; kx++) {
                const int32_t at = tk_window_column(w, x, kx);
                TK_UNROLLED
                for (int32_t ky = 0; ky < w->kernel_h; ky++)
                    taps[ky * w->kernel_w + kx] =
                        at < 0 || !lines[ky] ? call->scratch : lines[ky] + at * w->in_c;
            }
            for (int32_t c = 0; c < w->out_c; c += TK_SCALAR_BLOCK) {
                uint32_t sums[TK_SCALAR_BLOCK];
                tk_scalar_taps(taps, count, c, layer->runs + c * count, layer->biases + c, sums);
                tk_scalar_finish(layer, sums, c, out);
            }
        }
    }
}
