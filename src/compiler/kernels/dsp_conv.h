/* Convolution on the DSP instructions. A strip of the input is widened to 16 bits, less its zero point, and
 * laid out as [column][kernel row][channel], so that each window is one unbroken run. Of every four channels
 * the middle two change places, unless a group's channels are odd in number. */
#pragma once

#include "compiler/kernels/dsp.h"

typedef struct {
    tk_window window;
    int32_t groups, input_zero;
    int32_t chunk;       /* windows in a strip */
    int32_t separate;    /* each window has columns of its own, rather than sharing its neighbours' */
    int32_t strip_size;  /* in halfwords; a pool has two strips */
    int32_t copy;        /* if windows are an odd distance apart, a second copy lies this odd distance on */
    int32_t group_words; /* of `constants` */
    const int32_t *constants;
    tk_dsp_kernel *pairs, *singles; /* do windows from `in` up to `more`; either may be NULL */
} tk_dsp_conv;

TK_KERNEL void tk_dsp_widen_pixel(const tk_dsp_conv *layer, const int8_t *from, tk_halfword *to)
{
    const int32_t depth = layer->window.in_c / layer->groups, in_words = depth % 2 ? 0 : depth / 4 * 4;
    const uint32_t offsets = (uint16_t)-layer->input_zero * 0x10001u;
#pragma GCC unroll 4
    for (int32_t c = 0; c < in_words; c += 4) {
        uint32_t bytes;
        memcpy(&bytes, from + c, sizeof bytes);
        ((tk_word *)(void *)to)[c / 2] = tk_dsp_widen(bytes, offsets, 0);
        ((tk_word *)(void *)to)[c / 2 + 1] = tk_dsp_widen(bytes, offsets, 1);
    }
#pragma GCC unroll 3
    for (int32_t c = in_words; c < depth; c++) {
        const int16_t value = (int16_t)(from[c] - layer->input_zero);
        to[c] = value;
        if (layer->copy)
            to[layer->copy + c] = value;
    }
}

TK_KERNEL void tk_dsp_clear_pixel(const tk_dsp_conv *layer, tk_halfword *to)
{
    const size_t bytes = (size_t)(layer->window.in_c / layer->groups) * sizeof *to;
    memset(to, 0, bytes);
    if (layer->copy)
        memset(to + layer->copy, 0, bytes);
}

/* One kernel row of `count` columns, which lie `spacing` apart from column `first` of a line of `width`. */
TK_KERNEL void tk_dsp_widen_line(const tk_dsp_conv *layer, const int8_t *line, int32_t width, int32_t first,
                                 int32_t count, int32_t spacing, tk_halfword *to)
{
    const tk_window *w = &layer->window;
    const int32_t step = w->kernel_h * (w->in_c / layer->groups);
    const int32_t start = line ? tk_clamp((spacing - 1 - first) / spacing, 0, count) : 0;
    const int32_t end = line ? tk_clamp((width - first + spacing - 1) / spacing, start, count) : 0;
    for (int32_t i = 0; i < start; i++)
        tk_dsp_clear_pixel(layer, to + i * step);
    if (start < end) {
        const int8_t *from = line + (first + start * spacing) * w->in_c;
        for (tk_halfword *at = to + start * step; at != to + end * step;
             at += step, from += spacing * w->in_c)
            tk_dsp_widen_pixel(layer, from, at);
    }
    for (int32_t i = end; i < count; i++)
        tk_dsp_clear_pixel(layer, to + i * step);
}

/* Windows x to x + count - 1 of one row and group. */
TK_KERNEL void tk_dsp_conv_chunk(const tk_dsp_conv *layer, const tk_call *call, int32_t row, int32_t width,
                                 int32_t group, int32_t x, int32_t count)
{
    const tk_window *w = &layer->window;
    const int32_t depth = w->in_c / layer->groups, column = w->kernel_h * depth;
    const int32_t step = (layer->separate ? w->kernel_w : w->stride_w) * column,
                  first = x * w->stride_w - w->pad_left;
    tk_halfword *const strip = (tk_halfword *)(void *)call->scratch;
#pragma GCC unroll 1
    for (int32_t i = 0; i < w->pool * w->kernel_h; i++) {
        const int32_t dy = i >= w->kernel_h, ky = i - dy * w->kernel_h;
        const int8_t *line = tk_window_row(w, call, row, dy, ky);
        tk_halfword *to = strip + dy * layer->strip_size + ky * depth;
        line = line ? line + group * depth : NULL;
        if (!layer->separate)
            tk_dsp_widen_line(layer, line, width, first, (count - 1) * w->stride_w + w->kernel_w, 1, to);
        for (int32_t k = 0; layer->separate && k < count; k++)
            tk_dsp_widen_line(layer, line, width, first + k * w->stride_w, w->kernel_w, w->dilation_w,
                              to + k * step);
    }
    const int32_t paired = layer->pairs ? count / 2 * 2 : 0;
    const int32_t *constants = layer->constants + group * layer->group_words;
    int8_t *out =
        tk_window_output(w, call, row) + x / w->pool * w->out_c + group * (w->out_c / layer->groups);
    if (layer->pairs && paired)
        layer->pairs(strip, constants, out, strip + paired * step);
    if (layer->singles && paired < count)
        layer->singles(strip + paired * step, constants, out + paired * w->out_c, strip + count * step);
}

TK_KERNEL void tk_dsp_conv_s8(const tk_dsp_conv *layer, const tk_call *call)
{
    const tk_window *w = &layer->window;
    const int32_t joins = tk_window_is_pixel(w) && !call->a_ring && !call->out_ring;
    const int32_t rows = joins ? call->end_row - call->first_row : 1, windows = rows * w->out_w * w->pool;
    for (int32_t row = call->first_row; row < call->end_row; row += rows)
        for (int32_t x = 0; x < windows; x += layer->chunk)
            for (int32_t group = 0; group < layer->groups; group++)
                tk_dsp_conv_chunk(layer, call, row, rows * w->in_w, group, x,
                                  tk_clamp(windows - x, 1, layer->chunk));
}
