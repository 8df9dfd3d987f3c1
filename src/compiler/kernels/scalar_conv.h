/* Convolutions in which two windows share each multiplication: their inputs lie in the halves of a word,
 * x0 + x1 * 65536. The compiler knows the weights, and cuts them into runs so short that neither half of a
 * sum can overflow. After each run the halves are added to 32-bit totals.
 *
 * A patch is [tap][word]. Its windows are counted through the low halves and then through the high ones; a
 * pool's four are those of two words in a row. */
#pragma once

#include "compiler/kernels/scalar.h"

typedef struct tk_scalar_conv {
    tk_scalar_layer common;
    int32_t words;
    const int8_t
        *runs; /* for each channel: a length and that many weights, last first, until a length of 0 */
    /* One of these. The first makes a patch's bytes; the second its sums, and gives the next channel's runs.
     */
    void (*outputs)(const struct tk_scalar_conv *layer, const tk_int *scratch, int8_t *out);
    const int8_t *(*sums)(const tk_int *patch, const int8_t *runs, tk_int *sums, const tk_int *end);
} tk_scalar_conv;

/* The scratch holds the outputs' offsets, the patch, any sums, and a pixel of padding. */
enum { TK_PATCH_AT = 2 * TK_MOST_WORDS };

#define TK_MIDDLES 0x80008000u /* where both halves start, so that neither borrows from the other */

/* Goes by threes, which keeps each load and product away from its use and needs no more registers. */
TK_KERNEL void tk_scalar_tap(uint32_t *sums, const tk_int *patch, int32_t weight, int32_t words)
{
    TK_WHOLLY_UNROLLED
    for (int32_t first = 0; first < words; first += 3) {
        TK_WHOLLY_UNROLLED
        for (int32_t i = first; i < first + tk_scalar_part(first, 3, words); i++)
            sums[i] += (uint32_t)patch[i] * (uint32_t)weight;
        TK_WHOLLY_UNROLLED
        for (int32_t i = first; i < first + tk_scalar_part(first, 3, words); i++)
            TK_KEEP(sums[i]);
    }
}

/* Adds one channel's sums to `low` and `high`, and 0x8000 more for each run. Gives the next channel's runs.
 */
TK_KERNEL const int8_t *tk_scalar_runs(const tk_int *patch, const int8_t *runs, uint32_t *low, uint32_t *high,
                                       int32_t words)
{
    uint32_t middles = TK_MIDDLES;
    TK_KEEP(middles);
    ptrdiff_t length = *runs;
    do {
        uint32_t sums[TK_MOST_WORDS];
        TK_WHOLLY_UNROLLED
        for (int32_t i = 0; i < words; i++)
            sums[i] = middles;
        tk_scalar_tap(sums, patch, runs[length], words);
        patch += length * words;
        /* clang-format off */
#define TK_TAP(k) case (k) + 1: tk_scalar_tap(sums, patch - (ptrdiff_t)(k) * words, runs[k], words); TK_FALL
        switch (length) {
        TK_TAP(11) TK_TAP(10) TK_TAP(9) TK_TAP(8) TK_TAP(7) TK_TAP(6) TK_TAP(5) TK_TAP(4) TK_TAP(3) TK_TAP(2) TK_TAP(1)
        case 1: case 0: break;
        default: TK_UNREACHABLE break;
        }
        /* clang-format on */
        runs += length + 1;
        length = *runs;
        TK_WHOLLY_UNROLLED
        for (int32_t i = 0; i < words; i++) {
            low[i] += sums[i];
            high[i] += sums[i] >> 16;
        }
    } while (length);
    TK_WHOLLY_UNROLLED
    for (int32_t i = 0; i < words; i++)
        low[i] -= high[i] << 16;
    return runs + 1;
}

/* The body of `outputs`, which layers share that agree in the last four arguments. */
TK_KERNEL void tk_scalar_outputs(const tk_scalar_conv *layer, const tk_int *scratch, int8_t *out,
                                 int32_t words, int32_t pool, int32_t method, int32_t has_table)
{
    const int32_t *channel = layer->common.channels;
    const int8_t *runs = layer->runs;
    for (const int8_t *end = out + layer->common.window.out_c; out != end;
         out++, channel += TK_CHANNEL_WORDS) {
        uint32_t low[TK_MOST_WORDS], high[TK_MOST_WORDS];
        TK_WHOLLY_UNROLLED
        for (int32_t i = 0; i < words; i++) {
            low[i] = (uint32_t)tk_scalar_channel_at(channel, 0).bias * 0x10001u;
            high[i] = (uint32_t)tk_scalar_channel_at(channel, 0).bias;
        }
        runs = tk_scalar_runs(scratch + TK_PATCH_AT, runs, low, high, words);

        tk_finish finish = layer->common.finish;
        finish.table = has_table ? finish.table : NULL;
        const tk_scalar_rescaling r =
            tk_scalar_prepare(&finish, method, tk_scalar_channel_at(channel, 0).factor);
        TK_WHOLLY_UNROLLED
        for (int32_t i = 0; i < 2 * words / (pool * pool); i++) {
            int32_t sum;
            if (pool > 1)
                sum = tk_scalar_pooled((int32_t)low[2 * i], (int32_t)low[2 * i + 1], (int32_t)high[2 * i],
                                       (int32_t)high[2 * i + 1]);
            else
                sum = (int32_t)(i < words ? low[i] : high[i - words]);
            tk_scalar_put(&finish, method, r, sum, out + scratch[i]);
        }
    }
}

/* The same by `sums`, for a few channels at a time. */
TK_KERNEL void tk_scalar_outputs_in_chunks(const tk_scalar_conv *layer, const tk_int *scratch, tk_int *sums,
                                           int8_t *out)
{
    const tk_window *w = &layer->common.window;
    const int32_t words = layer->words, outputs = 2 * words / (w->pool * w->pool);
    const int8_t *runs = layer->runs;
    for (int32_t c = 0; c < w->out_c; c += TK_CHUNK) {
        const int32_t count = tk_scalar_part(c, TK_CHUNK, w->out_c);
        const tk_int *const end = sums + 2 * words * count;
        runs = layer->sums(scratch + TK_PATCH_AT, runs, sums, end);
        for (tk_int *sum = sums; w->pool > 1 && sum != end; sum += 2 * words) {
            TK_WHOLLY_UNROLLED
            for (int32_t i = 0; i < outputs; i++)
                sum[i] =
                    tk_scalar_pooled(sum[2 * i], sum[2 * i + 1], sum[words + 2 * i], sum[words + 2 * i + 1]);
        }
        const tk_scalar_places places = {
            out + c, layer->common.channels + TK_CHANNEL_WORDS * c, scratch, count, outputs, 2 * words};
        tk_scalar_store(&layer->common, sums, places);
    }
}

TK_KERNEL void tk_scalar_pack(tk_int *to, int32_t words, const int8_t *low, const int8_t *high, int32_t count)
{
    TK_UNROLLED
    for (int32_t i = 0; i < count; i++)
        to[i * words] = low[i] + high[i] * 65536;
}

typedef struct {
    const int8_t *const *lines;
    int32_t x;
} tk_scalar_window;

TK_KERNEL const int8_t *tk_scalar_pixel(const tk_window *w, tk_scalar_window window, int32_t ky, int32_t kx,
                                        const int8_t *padding)
{
    const int32_t column = tk_window_column(w, window.x, kx);
    return column < 0 || !window.lines[ky] ? padding : window.lines[ky] + column * w->in_c;
}

/* Fills one word of each tap. */
TK_KERNEL void tk_scalar_gather(const tk_scalar_conv *layer, tk_scalar_window low, tk_scalar_window high,
                                const int8_t *padding, tk_int *to)
{
    const tk_window *w = &layer->common.window;
    const int32_t depth = w->in_c, words = layer->words, pads = layer->common.pads;
    const int32_t low_at = low.x * w->stride_w - w->pad_left, high_at = high.x * w->stride_w - w->pad_left;
    const int32_t is_inside = !pads || (low_at >= 0 && low_at <= w->in_w - w->kernel_w && high_at >= 0 &&
                                        high_at <= w->in_w - w->kernel_w);
    for (int32_t ky = 0; ky < w->kernel_h; ky++, to += w->kernel_w * depth * words) {
        if (w->dilation_w == 1 && is_inside && (!pads || (low.lines[ky] && high.lines[ky]))) {
            tk_scalar_pack(to, words, low.lines[ky] + low_at * depth, high.lines[ky] + high_at * depth,
                           w->kernel_w * depth);
            continue;
        }
        for (int32_t kx = 0; kx < w->kernel_w; kx++)
            tk_scalar_pack(to + kx * depth * words, words, tk_scalar_pixel(w, low, ky, kx, padding),
                           tk_scalar_pixel(w, high, ky, kx, padding), depth);
    }
}

/* The last pixel is repeated to fill the last patch. */
TK_KERNEL void tk_scalar_conv_s8(const tk_scalar_conv *layer, const tk_call *call)
{
    const tk_window *w = &layer->common.window;
    const int32_t words = layer->words;
    tk_int *const offsets = (tk_int *)(void *)call->scratch, *const patch = offsets + TK_PATCH_AT;
    tk_int *const sums = patch + w->kernel_h * w->kernel_w * w->in_c * words;
    int8_t *const padding = (int8_t *)(sums + (layer->sums ? 2 * words * TK_CHUNK : 0));
    if (layer->common.pads)
        memset(padding, layer->common.input_zero, (size_t)w->in_c);
    tk_cursor_lines room;
    tk_cursor at = tk_cursor_start(w, call);
    while (!tk_cursor_is_last(&at, w, call)) {
        for (int32_t i = 0; i < words; i++) {
            if (w->pool == 1 || !(i & 1))
                tk_cursor_next(&at, w, call, room);
            const tk_scalar_window low = {at.lines + (i & (w->pool - 1)) * w->kernel_h, at.x * w->pool};
            tk_scalar_window high = {low.lines, low.x + 1};
            offsets[i >> (w->pool - 1)] = at.offset;
            if (w->pool == 1) {
                tk_cursor_next(&at, w, call, room);
                high.lines = at.lines;
                high.x = at.x;
                offsets[words + i] = at.offset;
            }
            tk_scalar_gather(layer, low, high, padding, patch + i);
        }
        if (layer->sums)
            tk_scalar_outputs_in_chunks(layer, offsets, sums, call->out);
        else
            layer->outputs(layer, offsets, call->out);
    }
}
