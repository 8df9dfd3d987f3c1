/* Winograd's convolution in integers, for kernels of 3 or 4 by 3 or 4 at stride 1. A tile of 2x2 outputs
 * takes (kernel_h + 1) * (kernel_w + 1) products for each pair of channels, rather than 4 * kernel_h *
 * kernel_w.
 *
 * Input channels go in fours, of which the middle two change places; the last four may overlap the ones
 * before. */
#pragma once

#include "compiler/kernels/dsp.h"

typedef struct {
    tk_window window;
    int32_t input_zero;
    int32_t chunk;                 /* tiles at a time; even */
    int32_t columns_at, result_at; /* in the scratch, which starts with the transformed tiles */
    const int32_t *constants;
    /* Reads tiles as [pair of tiles][point][tile][channel] up to `more`, works in the words from there on,
     * and writes each tile's 2x2 pixels, or their largest. */
    tk_dsp_kernel *kernel;
} tk_dsp_winograd;

TK_KERNEL uint32_t tk_add16(uint32_t a, uint32_t b)
{
    uint32_t sum;
    __asm__("sadd16 %0, %1, %2" : "=r"(sum) : "r"(a), "r"(b));
    return sum;
}

TK_KERNEL uint32_t tk_subtract16(uint32_t a, uint32_t b)
{
    uint32_t difference;
    __asm__("ssub16 %0, %1, %2" : "=r"(difference) : "r"(a), "r"(b));
    return difference;
}

/* From taps + 1 inputs to their values at the points 0, 1, -1, 2 (for four taps) and infinity. */
TK_KERNEL void tk_winograd_transform(int32_t taps, const uint32_t *d, tk_word *to, int32_t step)
{
    const uint32_t odd = tk_subtract16(d[3], d[1]), even = tk_subtract16(d[0], d[2]);
    const uint32_t sum = tk_add16(d[1], d[2]), rise = tk_subtract16(d[2], d[1]);
    to[3 * step] = odd;
    if (taps == 3) {
        to[0] = even;
        to[step] = sum;
        to[2 * step] = rise;
    } else {
        to[0] = tk_add16(tk_add16(odd, even), even);
        to[step] = tk_subtract16(odd, sum);
        to[2 * step] = tk_subtract16(tk_subtract16(odd, rise), tk_add16(rise, rise));
        to[4 * step] = tk_subtract16(tk_subtract16(d[4], d[2]), tk_add16(odd, odd));
    }
}

/* Four channels of `count` columns, transformed downwards, as [column][half][point]. */
TK_KERNEL void tk_winograd_columns(const tk_dsp_winograd *layer, const int8_t *const *lines, int32_t channel,
                                   int32_t count, tk_word *to)
{
    const int32_t points = layer->window.kernel_h + 1;
    const uint32_t offsets = (uint16_t)-layer->input_zero * 0x10001u;
    for (const tk_word *end = to + 2 * points * count; to != end;
         to += 2 * points, channel += layer->window.in_c) {
        uint32_t bytes[5], d[5] = {0};
#pragma GCC unroll 5
        for (int32_t i = 0; i < points; i++)
            memcpy(&bytes[i], lines[i] + channel, sizeof *bytes);
#pragma GCC unroll 2
        for (int32_t half = 0; half < 2; half++) {
#pragma GCC unroll 5
            for (int32_t i = 0; i < points; i++)
                d[i] = tk_dsp_widen(bytes[i], offsets, half);
            tk_winograd_transform(points - 1, d, to + half * points, 1);
        }
    }
}

/* Transforms one word of each column across, for `pairs` pairs of tiles. */
TK_KERNEL void tk_winograd_across(const tk_window *w, const tk_word *from, int32_t pairs, tk_word *to)
{
    const int32_t column = 2 * (w->kernel_h + 1), words = (w->in_c + 3) / 4 * 2;
    for (const tk_word *end = from + 4 * column * pairs; from != end; from += 4 * column) {
        uint32_t d[7] = {0};
#pragma GCC unroll 7
        for (int32_t i = 0; i < w->kernel_w + 3; i++)
            d[i] = from[i * column];
        tk_winograd_transform(w->kernel_w, d, to, 2 * words);
        tk_winograd_transform(w->kernel_w, d + 2, to + words, 2 * words);
        to += column * (w->kernel_w + 1) * words;
    }
}

/* Fills the scratch with `pairs` pairs of tiles from tile `x` on. Returns their end. */
TK_KERNEL const tk_word *tk_winograd_inputs(const tk_dsp_winograd *layer, const tk_call *call, int32_t row,
                                            int32_t x, int32_t pairs)
{
    const tk_window *w = &layer->window;
    const int32_t points = w->kernel_h + 1, words = (w->in_c + 3) / 4 * 2,
                  point_row = (w->kernel_w + 1) * 2 * words;
    const int32_t first = 2 * x - w->pad_left, count = 4 * pairs + w->kernel_w - 1;
    const int32_t start = tk_clamp(-first, 0, count), end = tk_clamp(w->in_w - first, start, count);
    tk_word *const tiles = (tk_word *)(void *)call->scratch;
    tk_word *const columns = (tk_word *)(void *)(call->scratch + layer->columns_at);
    int8_t *const padding = call->scratch + layer->result_at;
    const int8_t *lines[5];
    for (int32_t i = 0; i < points; i++) {
        lines[i] = start < end ? tk_window_row(w, call, row, 0, i) : NULL;
        lines[i] =
            lines[i] ? lines[i] + (first + start) * w->in_c
                     : (const int8_t *)memset(padding, layer->input_zero, (size_t)((end - start) * w->in_c));
    }
    memset(columns, 0, (size_t)(8 * points * start));
    memset(columns + 2 * points * end, 0, (size_t)(8 * points * (count - end)));
    for (int32_t word = 0; word < words; word += 2) {
        tk_winograd_columns(layer, lines, tk_clamp(2 * word, 0, w->in_c - 4), end - start,
                            columns + 2 * points * start);
        for (int32_t half = 0; half < 2; half++)
            for (int32_t i = 0; i < points; i++)
                tk_winograd_across(w, columns + half * points + i, pairs,
                                   tiles + i * point_row + word + half);
    }
    return tiles + pairs * points * point_row;
}

/* Without a pool it makes rows two at a time, from an even one. */
TK_KERNEL void tk_dsp_winograd_s8(const tk_dsp_winograd *layer, const tk_call *call)
{
    const tk_window *w = &layer->window;
    const int32_t side = 2 / w->pool, tiles = (w->out_w + side - 1) / side;
    int8_t *const result = call->scratch + layer->result_at;
    for (int32_t row = call->first_row; row < call->end_row; row += side)
        for (int32_t x = 0; x < tiles; x += layer->chunk) {
            const int32_t count = tk_clamp(tiles - x, 1, layer->chunk);
            const int32_t pixels = tk_clamp(w->out_w - side * x, 1, side * count);
            layer->kernel(call->scratch, layer->constants, result,
                          tk_winograd_inputs(layer, call, row, x, (count + 1) / 2));
            for (int32_t dy = 0; dy < side && row + dy < call->end_row; dy++)
                memcpy(tk_window_output(w, call, row + dy) + side * x * w->out_c,
                       result + dy * side * layer->chunk * w->out_c, (size_t)(pixels * w->out_c));
        }
}
