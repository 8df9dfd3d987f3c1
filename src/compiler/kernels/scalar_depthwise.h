/* Depthwise layers. No input serves enough products to be worth packing. */
#pragma once

#include "compiler/kernels/scalar.h"

/* What `sums` reads: channel c lies c bytes past each of the addresses, which are [half][tap][pixel]. */
typedef struct {
    const tk_int *addresses;
    int32_t first_channel, end_channel;
} tk_scalar_taps;

typedef struct {
    tk_scalar_layer common;
    int32_t block;         /* pixels at a time; with `sums`, in each of two halves */
    const int8_t *weights; /* [out_c][kernel_h][kernel_w] */
    void (*sums)(const tk_scalar_taps *taps, const int8_t *weights, tk_int *sums);
} tk_scalar_depthwise;

/* Adds one kernel row to the sums of a block, loading each input once. `line` may be NULL for padding. */
TK_KERNEL void tk_scalar_line(const tk_scalar_depthwise *layer, const int8_t *line, int32_t first,
                              int32_t channel, const int8_t *weights, int32_t *sums)
{
    const tk_window *w = &layer->common.window;
    const int32_t last_first = (w->out_w - layer->block) * w->stride_w - w->pad_left;
    int32_t values[TK_MOST_SPAN];
    if (layer->common.pads && TK_IS_RARE(!line)) {
        int32_t total = 0;
        TK_WHOLLY_UNROLLED
        for (int32_t kx = 0; kx < w->kernel_w; kx++)
            total += weights[kx];
        TK_WHOLLY_UNROLLED
        for (int32_t i = 0; i < layer->block; i++)
            sums[i] += total * layer->common.input_zero;
        return;
    }
    const int8_t *const in = tk_scalar_address(line, first * w->in_c + channel);
    TK_WHOLLY_UNROLLED
    for (int32_t i = 0; i < layer->block; i++) {
        TK_WHOLLY_UNROLLED
        for (int32_t kx = 0; kx < w->kernel_w; kx++) {
            const int32_t k = i * w->stride_w + kx * w->dilation_w;
            if (i == 0 || w->dilation_w > 1 || kx + w->stride_w >= w->kernel_w)
                values[k] =
                    tk_scalar_is_inside(w, first, last_first, k) ? in[k * w->in_c] : layer->common.input_zero;
            sums[i] += values[k] * weights[kx];
        }
        TK_NEED(sums[i]);
    }
}

/* For cores with many registers. The last block of a row may overlap the one before. */
TK_KERNEL void tk_scalar_depthwise_rows_s8(const tk_scalar_depthwise *layer, const tk_call *call)
{
    const tk_window *w = &layer->common.window;
    const int32_t block = layer->block;
    const int8_t *lines[TK_MOST_LINES];
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        int8_t *const out = tk_window_output(w, call, row);
        for (int32_t ky = 0; ky < w->kernel_h; ky++)
            lines[ky] = tk_window_row(w, call, row, 0, ky);
        for (int32_t next = 0; next < w->out_w; next += block) {
            const int32_t x = next + block > w->out_w ? w->out_w - block : next;
            int8_t *place = out + x * w->out_c;
            for (int32_t c = 0; c < w->out_c; c++, place++) {
                TK_KEEP(place);
                int32_t sums[TK_MOST_BLOCK];
                TK_WHOLLY_UNROLLED
                for (int32_t i = 0; i < block; i++)
                    sums[i] = tk_scalar_channel_at(layer->common.channels, c).bias;
                TK_UNROLLED
                for (int32_t ky = 0; ky < w->kernel_h; ky++)
                    tk_scalar_line(layer, lines[ky], x * w->stride_w - w->pad_left, c / (w->out_c / w->in_c),
                                   layer->weights + (c * w->kernel_h + ky) * w->kernel_w, sums);
                const tk_scalar_rescaling r =
                    tk_scalar_prepare(&layer->common.finish, layer->common.method,
                                      tk_scalar_channel_at(layer->common.channels, c).factor);
                TK_WHOLLY_UNROLLED
                for (int32_t i = 0; i < block; i++)
                    tk_scalar_put(&layer->common.finish, layer->common.method, r, sums[i],
                                  place + i * w->out_c);
            }
        }
    }
}

/* For the others, with 32-bit pointers. The scratch holds the outputs' offsets, sums, the addresses of the
 * taps, and a pixel of padding. */
TK_KERNEL void tk_scalar_depthwise_taps_s8(const tk_scalar_depthwise *layer, const tk_call *call)
{
    const tk_window *w = &layer->common.window;
    const int32_t block = layer->block, count = w->kernel_h * w->kernel_w;
    tk_int *const offsets = (tk_int *)(void *)call->scratch, *const sums = offsets + 2 * block;
    tk_int *const addresses = sums + 2 * block * TK_CHUNK;
    int8_t *const padding = (int8_t *)(addresses + 2 * block * count);
    if (layer->common.pads)
        memset(padding, layer->common.input_zero, (size_t)w->in_c);
    tk_cursor_lines room;
    tk_cursor at = tk_cursor_start(w, call);
    while (!tk_cursor_is_last(&at, w, call)) {
        for (int32_t i = 0; i < 2 * block; i++) {
            tk_int *const to = addresses + (i < block ? i : i + (count - 1) * block);
            tk_cursor_next(&at, w, call, room);
            offsets[i] = at.offset;
            TK_UNROLLED
            for (int32_t kx = 0; kx < w->kernel_w; kx++) {
                const int32_t column = tk_window_column(w, at.x, kx);
                TK_UNROLLED
                for (int32_t ky = 0; ky < w->kernel_h; ky++)
                    to[(ky * w->kernel_w + kx) * block] =
                        (int32_t)(intptr_t)(column < 0 || !at.lines[ky] ? padding
                                                                        : at.lines[ky] + column * w->in_c);
            }
        }
        for (int32_t c = 0; c < w->out_c; c += TK_CHUNK) {
            const int32_t channels = tk_scalar_part(c, TK_CHUNK, w->out_c);
            const tk_scalar_taps taps = {addresses, c, c + channels};
            layer->sums(&taps, layer->weights + c * count, sums);
            const tk_scalar_places places = {call->out + c, layer->common.channels + TK_CHANNEL_WORDS * c,
                                             offsets,       channels,
                                             2 * block,     2 * block};
            tk_scalar_store(&layer->common, sums, places);
        }
    }
}
