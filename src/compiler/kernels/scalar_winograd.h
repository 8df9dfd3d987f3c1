/* Winograd's convolution in 32-bit integers, for kernels 3 high and 3 to 5 wide at stride 1. A tile of 2 by
 * 7 - kernel_w outputs takes 4 by 6 products for each pair of channels: across, at the points 0, 1, -1, 2, -2
 * and infinity; and down, at 1, -1, 0 and infinity. Each of those four is a pass of its own over the sum or
 * difference of two input rows, so that only a quarter of the transformed inputs exist at a time.
 *
 * The weights are scaled to whole numbers, and the sums come out 48 times too large. On the way they may wrap
 * round, which does no harm. */
#pragma once

#include "compiler/kernels/scalar.h"

typedef struct {
    tk_scalar_layer common;
    int32_t tiles, columns; /* at a time; the last tile may reach past the columns */
    int32_t block, chunk;   /* channels in registers, and in a call; out_c is rounded up to whole chunks */
    const int16_t *weights; /* [pass][block][point][in_c][channel of the block] */
    /* From inputs as [point][in_c][tile], fills products as [block][point][channel of the block][tile]. It
     * may be NULL for one input channel and chunks of one, whose products are then made as they are needed.
     */
    void (*products)(const tk_int *inputs, const int16_t *weights, tk_int *products, const tk_int *end);
} tk_scalar_winograd;

/* Adds the products of `count` input channels to the sums, or starts them. Loads go one ahead of their use,
 * and products by twos.
 */
TK_KERNEL void tk_scalar_winograd_taps(uint32_t *sums, const tk_int *in, const int16_t *weights,
                                       int32_t tiles, int32_t block, int32_t count, int32_t starts)
{
    TK_WHOLLY_UNROLLED
    for (int32_t k = 0; k < count; k++, in += tiles, weights += block) {
        uint32_t next = (uint32_t)in[0];
        TK_WHOLLY_UNROLLED
        for (int32_t i = 0; i < tiles; i++) {
            const uint32_t value = next;
            next = i + 1 < tiles ? (uint32_t)in[i + 1] : 0;
            TK_WHOLLY_UNROLLED
            for (int32_t c = 0; c < block; c++) {
                sums[c * tiles + i] = (starts && !k ? 0 : sums[c * tiles + i]) + value * (uint32_t)weights[c];
                if (c & 1)
                    TK_NEED(sums[(c - 1) * tiles + i]);
                if (c & 1 || c == block - 1)
                    TK_NEED(sums[c * tiles + i]);
            }
        }
    }
}

/* The body of `products`. */
TK_KERNEL void tk_scalar_winograd_products(const tk_int *inputs, const int16_t *weights, tk_int *products,
                                           const tk_int *end, int32_t tiles, int32_t block, int32_t depth)
{
    const int32_t first = (depth - 1) % TK_WINOGRAD_UNROLL + 1;
    for (const tk_int *in = inputs; products != end; products += block * tiles) {
        uint32_t sums[TK_MOST_SUMS];
        TK_KEEP(in);
        TK_KEEP(weights);
        const tk_int *const next = in + depth * tiles;
        tk_scalar_winograd_taps(sums, in, weights, tiles, block, first, 1);
        in += first * tiles;
        weights += first * block;
        for (; in != next; in += TK_WINOGRAD_UNROLL * tiles, weights += TK_WINOGRAD_UNROLL * block)
            tk_scalar_winograd_taps(sums, in, weights, tiles, block, TK_WINOGRAD_UNROLL, 0);
        TK_WHOLLY_UNROLLED
        for (int32_t i = 0; i < block * tiles; i++)
            products[i] = (int32_t)sums[i];
        in = in == inputs + TK_POINTS * depth * tiles ? inputs : in;
    }
}

/* Transforms a + sign * b across; both point at column `first`. */
TK_KERNEL void tk_scalar_winograd_inputs(const tk_scalar_winograd *layer, const int8_t *a, const int8_t *b,
                                         int32_t sign, int32_t first, tk_int *to)
{
    const tk_window *w = &layer->common.window;
    const int32_t side = TK_POINTS + 1 - w->kernel_w, step = w->in_c * layer->tiles;
    const int32_t last_first = w->out_w * w->pool - layer->columns - w->pad_left;
    for (int32_t c = 0; c < w->in_c; c++, to += layer->tiles) {
        int32_t d[TK_POINTS] = {0};
        const int8_t *const a_at = tk_scalar_address(a, c), *const b_at = tk_scalar_address(b, c);
        TK_KEEP(to);
        TK_WHOLLY_UNROLLED
        for (int32_t tile = 0; tile < layer->tiles; tile++) {
            TK_WHOLLY_UNROLLED
            for (int32_t i = 0; i < TK_POINTS; i++) {
                const int32_t k = tile * side + i;
                if (tile && i + side < TK_POINTS)
                    d[i] = d[i + side];
                else if (tk_scalar_is_inside(w, first, last_first, k))
                    d[i] = a_at[k * w->in_c] + sign * b_at[k * w->in_c];
                else
                    d[i] = (1 + sign) * layer->common.input_zero;
            }
            const int32_t even = d[4] - d[2], odd = d[3] - d[1];
            to[tile] = 4 * (d[0] - d[2]) + even;
            to[tile + 3 * step] = even + 2 * odd;
            to[tile + 4 * step] = even - 2 * odd;
            to[tile + 5 * step] = d[5] - d[3] - 4 * odd;
            to[tile + step] = (d[4] - 4 * d[2]) + (d[3] - 4 * d[1]);
            to[tile + 2 * step] = (d[4] - 4 * d[2]) - (d[3] - 4 * d[1]);
        }
    }
}

/* A multiple of 48, divided by it: by 3 through its inverse modulo 2^32. */
TK_KERNEL int32_t tk_scalar_winograd_unscale(uint32_t sum)
{
    return (int32_t)(sum * 0xaaaaaaabu) >> 4;
}

/* Transforms one channel's products across, and adds them to its two rows of sums as the pass requires. Where
 * the layer has no `products`, it takes inputs and multiplies them by the weights. */
TK_KERNEL void tk_scalar_winograd_outputs(const tk_scalar_winograd *layer, int32_t pass, const tk_int *from,
                                          const int16_t *weights, tk_int *upper)
{
    const tk_window *w = &layer->common.window;
    const int32_t side = TK_POINTS + 1 - w->kernel_w, step = layer->block * layer->tiles;
    uint32_t factors[TK_POINTS], m[TK_POINTS];
    TK_WHOLLY_UNROLLED
    for (int32_t i = 0; i < TK_POINTS; i++)
        factors[i] = layer->products ? 1 : (uint32_t)weights[i];
    for (const tk_int *end = from + layer->tiles; from != end; from++, upper += side) {
        tk_int *const lower = upper + side * layer->tiles;
        TK_WHOLLY_UNROLLED
        for (int32_t i = 0; i < TK_POINTS; i++)
            m[i] = (uint32_t)from[i * step] * factors[i];
        uint32_t near[2] = {m[1] + m[2], m[1] - m[2]}, far[2] = {m[3] + m[4], m[3] - m[4]};
        TK_KEEP(near[0]);
        TK_WHOLLY_UNROLLED
        for (int32_t i = 0; i < side; i++) {
            uint32_t y = near[i & 1] + (far[i & 1] << i);
            if (i == 0 || i == side - 1)
                y += m[i ? 5 : 0];
            if (pass == 0) {
                upper[i] = (int32_t)y;
            } else if (pass == 1) {
                const uint32_t before = (uint32_t)upper[i];
                upper[i] = (int32_t)(before + y);
                lower[i] = (int32_t)(before - y);
            } else {
                tk_int *const sum = pass == 2 ? upper + i : lower + i;
                y += (uint32_t)*sum;
                *sum = w->pool > 1 ? (int32_t)y : tk_scalar_winograd_unscale(y);
            }
        }
    }
}

/* The parts of the scratch, in order. */
typedef struct {
    tk_int *offsets, *inputs, *products;
    tk_int *sums; /* [channel][row][column of the tiles] */
    int8_t *padding;
} tk_scalar_winograd_parts;

TK_KERNEL void tk_scalar_winograd_pass(const tk_scalar_winograd *layer, tk_scalar_winograd_parts parts,
                                       int32_t pass)
{
    const tk_window *w = &layer->common.window;
    const int32_t tiles = layer->tiles, block = layer->block, chunk = layer->chunk;
    const int32_t channels = (w->out_c + chunk - 1) / chunk * chunk,
                  width = tiles * (TK_POINTS + 1 - w->kernel_w);
    const tk_int *const end = parts.products + chunk * TK_POINTS * tiles;
    const int16_t *weights = layer->weights + pass * channels * TK_POINTS * w->in_c;
    tk_int *sums = parts.sums;
    for (int32_t first = 0; first < channels; first += chunk, weights += chunk * TK_POINTS * w->in_c) {
        if (layer->products)
            layer->products(parts.inputs, weights, parts.products, end);
        const tk_int *const start = layer->products ? parts.products : parts.inputs;
        for (int32_t b = 0; b < chunk; b += block)
            for (int32_t c = 0; c < block; c++, sums += 2 * width) {
                TK_KEEP(sums);
                tk_scalar_winograd_outputs(layer, pass, start + (TK_POINTS * b + c) * tiles, weights, sums);
            }
    }
}

/* The sums of one run of columns, from `x` on. */
TK_KERNEL void tk_scalar_winograd_sums(const tk_scalar_winograd *layer, tk_scalar_winograd_parts parts,
                                       const int8_t *const *lines, int32_t x)
{
    static const uint8_t operands[4][2] = {{1, 2}, {2, 1}, {0, 2}, {3, 1}};
    const int32_t first = x - layer->common.window.pad_left, start = first * layer->common.window.in_c;
    for (int32_t pass = 0; pass < 4; pass++) {
        const int8_t *a_line = lines[operands[pass][0]], *b_line = lines[operands[pass][1]];
        const int8_t *a = a_line ? tk_scalar_address(a_line, start) : parts.padding;
        const int8_t *b = b_line ? tk_scalar_address(b_line, start) : parts.padding;
        if (pass == 0)
            tk_scalar_winograd_inputs(layer, a, b, 1, first, parts.inputs);
        else
            tk_scalar_winograd_inputs(layer, a, b, -1, first, parts.inputs);
        switch (pass) { /* so that each is specialised */
        case 0: tk_scalar_winograd_pass(layer, parts, 0); break;
        case 1: tk_scalar_winograd_pass(layer, parts, 1); break;
        case 2: tk_scalar_winograd_pass(layer, parts, 2); break;
        default: tk_scalar_winograd_pass(layer, parts, 3); break;
        }
    }
}

/* Without a pool it makes rows two at a time, from an even one. The last columns may overlap those before. */
TK_KERNEL void tk_scalar_winograd_s8(const tk_scalar_winograd *layer, const tk_call *call)
{
    const tk_window *w = &layer->common.window;
    const int32_t width = layer->tiles * (TK_POINTS + 1 - w->kernel_w), columns = layer->columns;
    const int32_t pixels = columns / w->pool, rows = 2 / w->pool;
    tk_scalar_winograd_parts parts;
    parts.offsets = (tk_int *)(void *)call->scratch;
    parts.inputs = parts.offsets + pixels;
    parts.products = parts.inputs + TK_POINTS * w->in_c * layer->tiles;
    parts.sums = parts.products + layer->chunk * TK_POINTS * layer->tiles;
    parts.padding =
        (int8_t *)(parts.sums + 2 * width * ((w->out_c + layer->chunk - 1) / layer->chunk * layer->chunk));
    for (int32_t i = 0; i < pixels; i++)
        parts.offsets[i] = i * w->out_c;
    for (int32_t row = call->first_row; row < call->end_row; row += rows) {
        const int8_t *lines[4];
        for (int32_t ky = 0; ky < 4; ky++)
            lines[ky] = tk_window_row(w, call, row, 0, ky);
        if (!lines[0] || !lines[1] || !lines[2] || !lines[3])
            memset(parts.padding, layer->common.input_zero, (size_t)((width + w->kernel_w - 1) * w->in_c));
        for (int32_t next = 0; next < w->out_w; next += pixels) {
            const int32_t x = next + pixels > w->out_w ? w->out_w - pixels : next;
            tk_scalar_winograd_sums(layer, parts, lines, x * w->pool);
            for (tk_int *sum = parts.sums; w->pool > 1 && sum != parts.sums + 2 * width * w->out_c;
                 sum += 2 * width)
                for (int32_t i = 0; i < pixels; i++)
                    sum[i] = tk_scalar_winograd_unscale((uint32_t)tk_scalar_pooled(
                        sum[2 * i], sum[2 * i + 1], sum[width + 2 * i], sum[width + 2 * i + 1]));
            for (int32_t dy = 0; dy < rows && row + dy < call->end_row; dy++) {
                const tk_scalar_places places = {tk_window_output(w, call, row + dy) + x * w->out_c,
                                                 layer->common.channels,
                                                 parts.offsets,
                                                 w->out_c,
                                                 pixels,
                                                 2 * width};
                tk_scalar_store(&layer->common, parts.sums + dy * width, places);
            }
        }
    }
}
