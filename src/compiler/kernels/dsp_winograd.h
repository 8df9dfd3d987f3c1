/* Winograd's convolution in integers, for kernels of 1, 3 or 4 by 3 or 4 at stride 1. A tile of 2 rows of 2
 * or 4 windows takes (kernel_h + 1) * (kernel_w + width - 1) products for each pair of channels. A kernel of
 * one row has tiles of one row, which are transformed only across.
 *
 * Input channels go in fours, of which the middle two change places. Three that are left over go as the last
 * four, and one or two as the last two. */
#pragma once

#include "compiler/kernels/dsp.h"

typedef struct {
    tk_window window;
    int32_t input_zero;
    int32_t width;                 /* of a tile, in windows */
    int32_t chunk, bands;          /* tiles at a time from one row of them, and such rows at a time */
    int32_t columns_at, result_at; /* in the scratch, which starts with the transformed tiles */
    /* If `at` is not 0, 3x3 filters are transformed there in the scratch, four at a time, for kernels that do
     * four channels. In `constants` a table may come first, and a tail follows each four. */
    struct {
        int32_t at, table_bytes, tail_bytes;
        tk_dsp_kernel *transform;
    } late;
    const int32_t *constants;
    /* Read tiles as [pair of tiles][column][row][tile][channel] up to `more`, work in the words from there
     * on, and write each tile's pixels, or their pools. Without `single`, an odd tile is given a partner. */
    tk_dsp_kernel *pairs, *single;
} tk_dsp_winograd;

/* Of a tile's input. */
TK_KERNEL int32_t tk_winograd_rows(const tk_window *w)
{
    return w->kernel_h == 1 ? 1 : w->kernel_h + 1;
}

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

TK_KERNEL uint32_t tk_quadruple16(uint32_t a)
{
    __asm__("and %0, %1, %2, lsl #2" : "=r"(a) : "r"(0xfffcffffu), "r"(a));
    return a;
}

/* For two windows: from taps + 1 inputs to their values at 0, 1, -1, 2 (for four taps) and infinity. */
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

/* For four windows: from taps + 3 inputs to their values at 0, 1, -1, 2, -2, 1/2 (for four taps) and
 * infinity. The point 1/2 multiplies the others' polynomials by 2x - 1, which is done first. It changes `d`.
 */
TK_KERNEL void tk_winograd_wide_transform(int32_t taps, uint32_t *d, tk_word *to, int32_t step)
{
    if (taps == 4) {
        to[5 * step] = tk_subtract16(tk_subtract16(d[5], d[3]), tk_quadruple16(tk_subtract16(d[3], d[1])));
        TK_UNROLLED_BY_8
        for (int32_t i = 0; i < 6; i++)
            d[i] = tk_add16(tk_subtract16(d[i + 1], d[i]), d[i + 1]);
    }
    const uint32_t even = tk_subtract16(d[4], d[2]), odd = tk_subtract16(d[3], d[1]),
                   twice = tk_add16(odd, odd);
    to[0] = tk_add16(even, tk_quadruple16(tk_subtract16(d[0], d[2])));
    to[3 * step] = tk_add16(even, twice);
    to[4 * step] = tk_subtract16(even, twice);
    to[(taps + 2) * step] = tk_subtract16(tk_subtract16(d[5], d[3]), tk_add16(twice, twice));
    const uint32_t a = tk_subtract16(d[4], tk_quadruple16(d[2])),
                   b = tk_subtract16(d[3], tk_quadruple16(d[1]));
    to[step] = tk_add16(a, b);
    to[2 * step] = tk_subtract16(a, b);
}

/* Two or four channels of `count` columns, transformed downwards, as [column][row][half]. */
TK_KERNEL void tk_winograd_columns(const tk_dsp_winograd *layer, const int8_t *const *lines, int32_t channel,
                                   int32_t halves, int32_t count, tk_word *to)
{
    const int32_t rows = tk_winograd_rows(&layer->window);
    const uint32_t offsets = (uint16_t)-layer->input_zero * 0x10001u;
    for (const tk_word *end = to + 2 * rows * count; to != end;
         to += 2 * rows, channel += layer->window.in_c) {
        uint32_t bytes[5], d[5] = {0};
#pragma GCC unroll 5
        for (int32_t i = 0; i < rows; i++) {
            uint16_t two;
            if (halves == 2) {
                memcpy(&bytes[i], lines[i] + channel, sizeof *bytes);
            } else {
                memcpy(&two, lines[i] + channel, sizeof two);
                bytes[i] = two | (uint32_t)two << 8;
            }
        }
#pragma GCC unroll 2
        for (int32_t half = 0; half < halves; half++) {
#pragma GCC unroll 5
            for (int32_t i = 0; i < rows; i++)
                d[i] = tk_dsp_widen(bytes[i], offsets, half);
            if (rows == 1)
                to[half] = d[0];
            else
                tk_winograd_transform(rows - 1, d, to + half, 2);
        }
    }
}

/* Transforms those columns across, into tiles `first` to `end` - 1. */
TK_KERNEL void tk_winograd_across(const tk_dsp_winograd *layer, const tk_word *columns, int32_t halves,
                                  int32_t first, int32_t end, tk_word *tiles)
{
    const tk_window *w = &layer->window;
    const int32_t rows = tk_winograd_rows(w), span = w->kernel_w + layer->width - 1,
                  words = (w->in_c + 1) / 2;
    for (int32_t tile = first; tile < end; tile++, columns += 2 * rows * layer->width) {
        tk_word *to = tiles + ((tile & ~1) * rows * span + (tile & 1)) * words;
#pragma GCC unroll 1
        for (const tk_word *from = columns; from != columns + 2 * rows; from += 2, to += 2 * words)
#pragma GCC unroll 2
            for (int32_t half = 0; half < halves; half++) {
                uint32_t d[7] = {0};
                TK_UNROLLED_BY_8
                for (int32_t i = 0; i < span; i++)
                    d[i] = from[2 * rows * i + half];
                if (layer->width == 2)
                    tk_winograd_transform(w->kernel_w, d, to + half, 2 * words * rows);
                else
                    tk_winograd_wide_transform(w->kernel_w, d, to + half, 2 * words * rows);
            }
    }
}

/* Puts `count` tiles, from tile `x` of a row on, into the scratch after the `done` that it has. */
TK_KERNEL void tk_winograd_inputs(const tk_dsp_winograd *layer, const tk_call *call, int32_t row, int32_t x,
                                  int32_t count, int32_t done)
{
    const tk_window *w = &layer->window;
    const int32_t rows = tk_winograd_rows(w), words = (w->in_c + 1) / 2;
    const int32_t first = layer->width * x - w->pad_left, span = layer->width * count + w->kernel_w - 1;
    const int32_t start = tk_clamp(-first, 0, span), end = tk_clamp(w->in_w - first, start, span);
    tk_word *const tiles = (tk_word *)(void *)call->scratch;
    tk_word *const columns = (tk_word *)(void *)(call->scratch + layer->columns_at);
    int8_t *const padding = call->scratch + layer->result_at;
    const int8_t *lines[5];
#pragma GCC unroll 5
    for (int32_t i = 0; i < rows; i++) {
        lines[i] = start < end ? tk_window_row(w, call, row, 0, i) : NULL;
        lines[i] =
            lines[i] ? lines[i] + (first + start) * w->in_c
                     : (const int8_t *)memset(padding, layer->input_zero, (size_t)((end - start) * w->in_c));
    }
    if (start)
        memset(columns, 0, (size_t)(8 * rows * start));
    if (end < span)
        memset(columns + 2 * rows * end, 0, (size_t)(8 * rows * (span - end)));
    for (int32_t word = 0; word + 1 < words; word += 2) {
        const int32_t channel = w->in_c % 4 == 3 ? tk_clamp(2 * word, 0, w->in_c - 4) : 2 * word;
        tk_winograd_columns(layer, lines, channel, 2, end - start, columns + 2 * rows * start);
        tk_winograd_across(layer, columns, 2, done, done + count, tiles + word);
    }
    if (words % 2) {
        tk_winograd_columns(layer, lines, w->in_c - 2, 1, end - start, columns + 2 * rows * start);
        tk_winograd_across(layer, columns, 1, done, done + count, tiles + words - 1);
    }
}

/* From the first `count` tiles in the scratch to their result. */
TK_KERNEL void tk_winograd_outputs(const tk_dsp_winograd *layer, int8_t *scratch, int32_t count)
{
    const tk_window *w = &layer->window;
    const int32_t pair_bytes =
        8 * tk_winograd_rows(w) * (w->kernel_w + layer->width - 1) * ((w->in_c + 1) / 2);
    const int32_t pairs = (count + !layer->single) / 2;
    const int8_t *const end = scratch + pairs * pair_bytes;
    int8_t *const result = scratch + layer->result_at;
    if (layer->late.at) {
        int8_t *const table = scratch + layer->late.at, *const filters = table + layer->late.table_bytes;
        const int8_t *from = (const int8_t *)layer->constants + layer->late.table_bytes;
        memcpy(table, layer->constants, (size_t)layer->late.table_bytes);
        for (int32_t c = 0; c < w->out_c; c += 4, from += 4 * 9 * w->in_c + layer->late.tail_bytes) {
            layer->late.transform(from, NULL, filters, NULL);
            memcpy(filters + 2 * pair_bytes, from + 4 * 9 * w->in_c, (size_t)layer->late.tail_bytes);
            layer->pairs(scratch, (const int32_t *)(void *)table, result + c, end);
        }
        return;
    }
    if (layer->single && count % 2) /* first, because the pairs work where its tile lies */
        layer->single(end, layer->constants, result + 2 * pairs * layer->width / w->pool * w->out_c,
                      end + pair_bytes);
    if (pairs)
        layer->pairs(scratch, layer->constants, result, end);
}

/* Where tiles have two rows of output, it starts from an even one. */
TK_KERNEL void tk_dsp_winograd_s8(const tk_dsp_winograd *layer, const tk_call *call)
{
    const tk_window *w = &layer->window;
    const int32_t height = w->kernel_h == 1 ? 1 : 2 / w->pool, width = layer->width / w->pool,
                  tiles = (w->out_w + width - 1) / width;
    const int32_t room = (layer->bands * layer->chunk + 1) / 2 * 2;
    for (int32_t row = call->first_row; row < call->end_row; row += height * layer->bands)
        for (int32_t x = 0; x < tiles; x += layer->chunk) {
            const int32_t count = tk_clamp(tiles - x, 1, layer->chunk);
            const int32_t pixels = tk_clamp(w->out_w - width * x, 1, width * count);
            const int32_t rows = tk_clamp(call->end_row - row, 1, height * layer->bands);
            const int32_t bands = tk_clamp((rows + height - 1) / height, 1, layer->bands);
#pragma GCC unroll 1
            for (int32_t band = 0; band < bands; band++)
                tk_winograd_inputs(layer, call, row + band * height, x, count, band * count);
            tk_winograd_outputs(layer, call->scratch, bands * count);
            for (int32_t dy = 0; dy < rows; dy++)
                memcpy(tk_window_output(w, call, row + dy) + width * x * w->out_c,
                       call->scratch + layer->result_at +
                           (dy % height * room + dy / height * count) * width * w->out_c,
                       (size_t)(pixels * w->out_c));
        }
}
