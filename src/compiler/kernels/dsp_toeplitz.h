/* Convolution by Kronecker substitution along a row: four products from each 64-bit multiplication, for
 * layers with few input channels.
 *
 * With B = 2^21, neighbouring pixels p and q are stored as p + q * B, and neighbouring taps u and v as
 * v + u * B. Their product is p * v + (p * u + q * v) * B + q * u * B^2. Summed over a filter, the middle
 * field is one window's sum. The low field is half of the sum of the window before, whose other half is the
 * top field of the pair before. At a stride of s, "neighbouring" means s apart, and each of the s phases is
 * apart. */
#pragma once

#include "compiler/kernels/dsp.h"

typedef struct {
    tk_window window;
    int32_t input_zero;
    int32_t chunk;     /* pairs of windows at a time */
    int32_t result_at; /* in the scratch, where the kernel writes unless it pools */
    const int32_t *constants;
    /* Reads [pair of pixels][row][phase][channel] and makes two rows of windows. The first pair only gives a
     * top field; the last starts before `more`. */
    tk_dsp_kernel *kernel;
} tk_dsp_toeplitz;

/* The words of one pair of pixels in one row, any of which may be padding. */
TK_KERNEL void tk_toeplitz_pack_edge(const tk_dsp_toeplitz *layer, const int8_t *line, int32_t column,
                                     tk_word *to)
{
    const tk_window *w = &layer->window;
    const uint32_t step = (uint32_t)(w->stride_w * w->in_c), bytes = line ? (uint32_t)(w->in_w * w->in_c) : 0;
#pragma GCC unroll 1
    for (uint32_t i = 0, at = (uint32_t)(column * w->in_c); i < step; i++, at++) {
        const int32_t p = at < bytes ? line[at] : layer->input_zero;
        const int32_t q = at + step < bytes ? line[at + step] : layer->input_zero;
        to[i] = (uint32_t)p + ((uint32_t)q << TK_DSP_FIELD_BITS);
    }
}

/* `count` pairs of pixels of one row, from `column` on. */
TK_KERNEL void tk_toeplitz_pack(const tk_dsp_toeplitz *layer, const int8_t *line, int32_t column,
                                int32_t count, tk_word *to)
{
    const tk_window *w = &layer->window;
    const int32_t span = 2 * w->stride_w, step = w->stride_w * w->in_c,
                  words = (w->kernel_h + w->stride_h) * step;
    const int32_t start = line ? tk_clamp((span - 1 - column) / span, 0, count) : 0;
    const int32_t end = line ? tk_clamp((w->in_w - column) / span, start, count) : 0;
    for (int32_t i = start ? 0 : end; i < count; i = i + 1 == start ? end : i + 1)
        tk_toeplitz_pack_edge(layer, line, column + i * span, to + i * words);
    if (start == end)
        return;
    const int8_t *in = line + (column + start * span) * w->in_c;
    for (tk_word *at = to + start * words; at != to + end * words; at += words, in += 2 * step)
#pragma GCC unroll 4
        for (int32_t first = 0; first < step; first += 3) { /* loads are quickest in a row */
            uint32_t pairs[3] = {0};
            TK_UNROLLED
            for (int32_t i = 0; i < 3; i++)
                if (first + i < step)
                    pairs[i] =
                        (uint32_t)in[first + i] + ((uint32_t)in[first + i + step] << TK_DSP_FIELD_BITS);
            TK_UNROLLED
            for (int32_t i = 0; i < 3; i++)
                if (first + i < step)
                    at[first + i] = pairs[i];
        }
}

/* Without a pool it makes rows two at a time, from an even one. */
TK_KERNEL void tk_dsp_toeplitz_s8(const tk_dsp_toeplitz *layer, const tk_call *call)
{
    const tk_window *w = &layer->window;
    const int32_t side = 2 / w->pool, pairs = (w->out_w + side - 1) / side;
    const int32_t step = w->stride_w * w->in_c, rows = w->kernel_h + w->stride_h;
    const int32_t reach = (w->kernel_w + 2 * w->stride_w - 1) / (2 * w->stride_w); /* of a window, in pairs */
    tk_word *const strip = (tk_word *)(void *)call->scratch;
    int8_t *const result = call->scratch + layer->result_at;
    for (int32_t row = call->first_row; row < call->end_row; row += side)
        for (int32_t x = 0; x < pairs; x += layer->chunk) {
            const int32_t count = tk_clamp(pairs - x, 1, layer->chunk);
            const int32_t pixels = tk_clamp(w->out_w - side * x, 1, side * count);
#pragma GCC unroll 1
            for (int32_t i = 0; i < rows; i++)
                tk_toeplitz_pack(layer, tk_window_row(w, call, row, 0, i),
                                 (2 * x - 1) * w->stride_w - w->pad_left, count + reach, strip + i * step);
            layer->kernel(strip, layer->constants,
                          side == 1 ? tk_window_output(w, call, row) + x * w->out_c : result,
                          strip + (count + 1) * rows * step);
            for (int32_t dy = 0; side == 2 && dy < 2 && row + dy < call->end_row; dy++)
                memcpy(tk_window_output(w, call, row + dy) + 2 * x * w->out_c,
                       result + 2 * dy * layer->chunk * w->out_c, (size_t)(pixels * w->out_c));
        }
}
