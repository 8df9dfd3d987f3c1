/* Dense layers, and convolutions with too few windows to pair. Here channels share multiplications: two give
 * the products of an input with all four weights in a word, which are stored 128 higher. One takes the whole
 * word, and the other its odd bytes, whose products lie in the halves of a sum; the even bytes' are the
 * difference. The inputs are cut into runs so short that no half can overflow. Those at the zero point, as
 * about half are after a ReLU, are left out, so the time depends on the input. */
#pragma once

#include "compiler/kernels/scalar.h"

typedef struct {
    const int32_t *weights;
    int32_t block_words; /* from one block's weights to the next's */
    tk_int *totals;
    const tk_int *end;
} tk_scalar_blocks;

typedef struct {
    tk_scalar_layer common;
    int32_t words;          /* of weights for each tap, in a block of channels */
    int32_t group;          /* channels whose totals are kept at once; whole blocks */
    const int32_t *weights; /* [block][tap][word] */
    const int8_t *largest;  /* by tap: the largest magnitude of any weight, less one */
    /* A list is pairs of words. Each run has a head, (0, what its sums start from), and entries, (input, byte
     * offset of its weights); an empty run ends it. Each run adds 0x8000 too much to the totals. */
    void (*products)(const tk_int *list, const tk_scalar_blocks *blocks);
} tk_scalar_dense;

/* The body of `products`. */
TK_KERNEL void tk_scalar_dense_products(const tk_int *list, const tk_scalar_blocks *blocks, int32_t words)
{
    const int32_t *weights = blocks->weights;
    for (tk_int *totals = blocks->totals; totals != blocks->end;
         totals += 4 * words, weights += blocks->block_words)
        for (const tk_int *entry = list; entry[2];) {
            uint32_t odd[TK_MOST_BLOCK], all[TK_MOST_BLOCK];
            TK_WHOLLY_UNROLLED
            for (int32_t i = 0; i < words; i++) {
                odd[i] = (uint32_t)entry[1];
                all[i] = odd[i] * 0x101;
            }
            for (entry += 2; entry[0]; entry += 2) {
                const uint32_t *row = (const uint32_t *)(const void *)((const char *)weights + entry[1]);
                const uint32_t value = (uint32_t)entry[0];
                uint32_t next = row[0];
                TK_WHOLLY_UNROLLED
                for (int32_t i = 0; i < words; i++) {
                    const uint32_t word = next;
                    next = i + 1 < words ? row[i + 1] : 0;
                    odd[i] += (word >> 8 & 0xff00ff) * value;
                    all[i] += word * value;
                    TK_KEEP(odd[i]);
                    TK_KEEP(all[i]);
                }
            }
            TK_WHOLLY_UNROLLED
            for (int32_t i = 0; i < words; i++) {
                const uint32_t even = all[i] - (odd[i] << 8);
                totals[4 * i] += (int32_t)(even & 0xffff);
                totals[4 * i + 1] += (int32_t)(odd[i] & 0xffff);
                totals[4 * i + 2] += (int32_t)(even >> 16);
                totals[4 * i + 3] += (int32_t)(odd[i] >> 16);
                TK_KEEP(totals);
            }
        }
}

/* Adds the products of `count` inputs, from tap `first` on, to the totals. Gives the number of runs. */
TK_KERNEL int32_t tk_scalar_dense_add(const tk_scalar_dense *layer, const int8_t *in, int32_t first,
                                      int32_t count, tk_int *list, const tk_scalar_blocks *blocks)
{
    const tk_int *const full = list + TK_LIST_WORDS - 6;
    const int8_t *const largest = layer->largest + first;
    int32_t runs = 0;
    for (int32_t k = 0; k < count;) {
        tk_int *entry = list;
        while (k < count && entry < full) {
            tk_int *const head = entry;
            int32_t room = INT16_MAX, total = 0;
            for (; k < count; k++) {
                const int32_t value = in[k] - layer->common.input_zero;
                if (!value)
                    continue;
                room -= (value < 0 ? -value : value) * (largest[k] + 1);
                if (room < 0 || entry >= full)
                    break;
                entry += 2;
                entry[0] = value;
                entry[1] = (first + k) * 4 * layer->words;
                total += value;
            }
            runs += entry != head;
            head[0] = 0;
            head[1] = (int32_t)((uint32_t)(0x8000 - 128 * total) * 0x10001u);
            entry += 2;
        }
        entry[0] = entry[2] = 0;
        layer->products(list, blocks);
    }
    return runs;
}

/* The scratch holds the list, and a group's totals. */
TK_KERNEL void tk_scalar_dense_group(const tk_scalar_dense *layer, const tk_call *call, int32_t row,
                                     int32_t x, int32_t channel)
{
    const tk_window *w = &layer->common.window;
    const int32_t depth = w->kernel_h * w->kernel_w * w->in_c, block = 4 * layer->words;
    const int32_t count = tk_scalar_part(channel, layer->group, w->out_c);
    tk_int *const list = (tk_int *)(void *)call->scratch, *const totals = list + TK_LIST_WORDS;
    const tk_scalar_blocks blocks = {
        layer->weights + channel / 4 * depth, depth * layer->words, totals,
        totals + tk_scalar_part(channel, layer->group, (w->out_c + block - 1) / block * block)};
    for (tk_int *total = totals; total != blocks.end; total += 4) {
        total[0] = total[1] = total[2] = total[3] = 0;
        TK_KEEP(total); /* a small C library's memset goes byte by byte */
    }
    const tk_taps taps = tk_window_taps(w, x);
    const int32_t joined = w->dilation_w == 1 ? taps.end - taps.first : 1;
    int32_t runs = 0;
    for (int32_t ky = 0; ky < w->kernel_h; ky++) {
        const int8_t *line = tk_window_row(w, call, row, 0, ky);
        for (int32_t kx = taps.first; line && kx < taps.end; kx += joined)
            runs += tk_scalar_dense_add(layer, line + (taps.column + kx * w->dilation_w) * w->in_c,
                                        (ky * w->kernel_w + kx) * w->in_c, joined * w->in_c, list, &blocks);
    }
    TK_UNROLLED
    for (int32_t c = 0; c < count; c++)
        totals[c] -= runs * 0x8000;
    const tk_int offset = x * w->out_c + channel;
    const tk_scalar_places places = {tk_window_output(w, call, row),
                                     layer->common.channels + TK_CHANNEL_WORDS * channel,
                                     &offset,
                                     count,
                                     1,
                                     1};
    tk_scalar_store(&layer->common, totals, places);
}

TK_KERNEL void tk_scalar_dense_s8(const tk_scalar_dense *layer, const tk_call *call)
{
    const tk_window *w = &layer->common.window;
    for (int32_t row = call->first_row; row < call->end_row; row++)
        for (int32_t x = 0; x < w->out_w; x++)
            for (int32_t channel = 0; channel < w->out_c; channel += layer->group)
                tk_scalar_dense_group(layer, call, row, x, channel);
}
