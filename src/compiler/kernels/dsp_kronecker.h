/* Convolution by Kronecker substitution: three products from each 64-bit multiplication.
 *
 * Windows go in triples. With B = 2^21, the values p, q and r that three windows have under one weight are
 * stored as the two words p + q * B and q + r * B. Weights are paired likewise, as a + b * B, and so
 *     (p + q * B) * (a + b * B) = p * a + (p * b + q * a) * B + q * b * B^2,
 *     (q + r * B) * (a + b * B) = q * a + (q * b + r * a) * B + r * b * B^2.
 * Each middle field holds one product that the other sum has alone, which parts all six. */
#pragma once

#include "compiler/kernels/dsp.h"

enum { TK_KRONECKER_MOST_ROWS = 12 };

typedef struct {
    tk_window window;
    int32_t input_zero;
    int32_t chunk;        /* triples at a time */
    int32_t triple_words; /* two for each weight of a filter, and any that pad it */
    const int32_t *constants;
    tk_dsp_kernel *kernel; /* does triples from `in` up to `more` */
} tk_dsp_kronecker;

/* The bytes of three windows that lie `step` apart. */
TK_KERNEL void tk_kronecker_pack(const int8_t *in, int32_t step, int32_t count, tk_word *to)
{
    const int8_t *const end = in + count / 2 * 2;
#pragma GCC unroll 8
    for (; in != end; in += 2, to += 4) { /* loads are quickest in a row */
        const uint32_t p0 = (uint32_t)in[0], q0 = (uint32_t)in[step], r0 = (uint32_t)in[2 * step];
        const uint32_t p1 = (uint32_t)in[1], q1 = (uint32_t)in[step + 1], r1 = (uint32_t)in[2 * step + 1];
        to[0] = p0 + (q0 << TK_DSP_FIELD_BITS);
        to[1] = q0 + (r0 << TK_DSP_FIELD_BITS);
        to[2] = p1 + (q1 << TK_DSP_FIELD_BITS);
        to[3] = q1 + (r1 << TK_DSP_FIELD_BITS);
    }
    if (count % 2) {
        const uint32_t p = (uint32_t)in[0], q = (uint32_t)in[step], r = (uint32_t)in[2 * step];
        to[0] = p + (q << TK_DSP_FIELD_BITS);
        to[1] = q + (r << TK_DSP_FIELD_BITS);
    }
}

/* The next window to pack. */
typedef struct {
    int32_t row, x;
    int32_t pads_rows;
    const int8_t *lines[TK_KRONECKER_MOST_ROWS]; /* NULL in the padding */
} tk_kronecker_place;

TK_KERNEL void tk_kronecker_start_row(const tk_window *w, const tk_call *call, int32_t row,
                                      tk_kronecker_place *at)
{
    at->row = row;
    at->x = at->pads_rows = 0;
#pragma GCC unroll 3
    for (int32_t ky = 0; ky < w->kernel_h; ky++) {
        at->lines[ky] = tk_window_row(w, call, row, 0, ky);
        at->pads_rows |= !at->lines[ky];
    }
}

/* Copies a window, with the zero point for its padding. */
TK_KERNEL void tk_kronecker_gather(const tk_dsp_kronecker *layer, const tk_kronecker_place *at, int8_t *to)
{
    const tk_window *w = &layer->window;
    const tk_taps taps = tk_window_taps(w, at->x);
    const int32_t run = w->kernel_w * w->in_c, is_whole = taps.end - taps.first == w->kernel_w;
    if (!is_whole || at->pads_rows)
        memset(to, layer->input_zero, (size_t)(w->kernel_h * run));
    for (int32_t ky = 0; ky < w->kernel_h; ky++, to += run) {
        const int8_t *line = at->lines[ky];
        if (line && is_whole && w->dilation_w == 1)
            memcpy(to, line + taps.column * w->in_c, (size_t)run);
        else
            for (int32_t kx = taps.first; line && kx < taps.end; kx++)
                memcpy(to + kx * w->in_c, line + (taps.column + kx * w->dilation_w) * w->in_c,
                       (size_t)w->in_c);
    }
}

/* Packs the next three windows, of which only `count` exist. `spare` has room for the bytes of three. */
TK_KERNEL void tk_kronecker_triple(const tk_dsp_kronecker *layer, const tk_call *call, tk_kronecker_place *at,
                                   int32_t count, int8_t *spare, tk_word *to)
{
    const tk_window *w = &layer->window;
    const int32_t run = w->kernel_w * w->in_c, depth = w->kernel_h * run;
    if (at->x == w->out_w)
        tk_kronecker_start_row(w, call, at->row + 1, at);
    const int32_t column = at->x * w->stride_w - w->pad_left;
    if (w->out_w >= 3 && at->x + 3 <= w->out_w && !at->pads_rows && w->dilation_w == 1 && column >= 0 &&
        column + 2 * w->stride_w + w->kernel_w <= w->in_w) {
#pragma GCC unroll 1
        for (int32_t ky = 0; ky < w->kernel_h; ky++)
            tk_kronecker_pack(at->lines[ky] + column * w->in_c, w->stride_w * w->in_c, run,
                              to + 2 * ky * run);
        at->x += 3;
        return;
    }
#pragma GCC unroll 1
    for (int32_t i = 0; i < count; i++, at->x++) {
        if (at->x == w->out_w)
            tk_kronecker_start_row(w, call, at->row + 1, at);
        tk_kronecker_gather(layer, at, spare + i * depth);
    }
    tk_kronecker_pack(spare, depth, depth, to);
}

/* Rows whose outputs lie back to back, and their inputs too if each pixel is a window. */
TK_KERNEL void tk_kronecker_rows(const tk_dsp_kronecker *layer, const tk_call *call, int32_t row,
                                 int32_t rows)
{
    const tk_window *w = &layer->window;
    const int32_t pixels = rows * w->out_w, is_pixel = tk_window_is_pixel(w);
    tk_word *const strip = (tk_word *)(void *)call->scratch;
    int8_t *const spare = call->scratch + 4 * layer->chunk * layer->triple_words;
    int8_t *const out = tk_window_output(w, call, row);
    tk_kronecker_place at;
    tk_kronecker_start_row(w, call, row, &at);
    for (int32_t done = 0, count; done < pixels; done += count) {
        /* The last one or two windows go through the spare bytes, both ways. */
        const int32_t is_short = w->out_w % 3 && pixels - done < 3;
        const int32_t triples = tk_clamp((pixels - done) / 3, 1, layer->chunk);
        count = is_short ? pixels - done : 3 * triples;
        const int8_t *in = call->a + tk_row_offset(row, call->a_ring, w->in_w * w->in_c) + done * w->in_c;
        if (is_pixel && is_short)
            in = (const int8_t *)memcpy(spare, in, (size_t)(count * w->in_c));
        tk_word *to = strip;
        for (const tk_word *end = to + triples * layer->triple_words; to != end; to += layer->triple_words)
            if (is_pixel) {
                tk_kronecker_pack(in, w->in_c, w->in_c, to);
                in += 3 * w->in_c;
            } else {
                tk_kronecker_triple(layer, call, &at, is_short ? count : 3, spare, to);
            }
        layer->kernel(strip, layer->constants, is_short ? spare : out + done * w->out_c, to);
        if (is_short)
            memcpy(out + done * w->out_c, spare, (size_t)(count * w->out_c));
    }
}

TK_KERNEL void tk_dsp_kronecker_s8(const tk_dsp_kronecker *layer, const tk_call *call)
{
    const int32_t joins = !call->out_ring && !(call->a_ring && tk_window_is_pixel(&layer->window));
    const int32_t rows = joins ? call->end_row - call->first_row : 1;
    for (int32_t row = call->first_row; row < call->end_row; row += rows)
        tk_kronecker_rows(layer, call, row, rows);
}
