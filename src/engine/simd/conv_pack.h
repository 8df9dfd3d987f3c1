/* Packs a convolution's weights and constants in the order in which conv.h reads them. */
#pragma once

#include "engine/simd/conv.h"

/* Puts a filter in each lane of every `step`-th vector, or in each pair of lanes. Returns what the filters
 * make of padding. */
static accumulator pack_filters(const packed_conv *conv, const scalar *const *filters, ints *packed,
                                ptrdiff_t step)
{
    const ptrdiff_t taps = conv->tiling.tap_count;
    accumulator sums = {0};
    for (ptrdiff_t first = 0; first < taps; first += LANES) {
        ints words[LANES];
        if (conv->tiling.operands == TK_WORD_PAIR)
            UNROLLED_FOR (int lane = 0; lane < LANES; lane++) {
                const scalar *from = filters[lane / 2] + 2 * first * GROUP;
                words[lane] = unzip_words((ints)load_elements(from),
                                          (ints)load_elements(from + LANES * GROUP), lane % 2);
            }
        else
            UNROLLED_FOR (int lane = 0; lane < LANES; lane++)
                words[lane] = (ints)load_elements(filters[lane] + first * GROUP);
        transpose_words(words);
        UNROLLED_FOR (int i = 0; i < LANES; i++)
            if (first + i < taps) {
                *packed = words[i];
                sums = add_products(sums, load_operand(&conv->padding), load_operand(packed), false);
                packed += step;
            }
    }
    return sums;
}

/* Lanes past the block's end repeat its first channel, and are not stored. */
static int32_t channel_at(const tk_channel_block *block, int32_t place)
{
    return block->first + (place < block->count ? place : 0);
}

/* Those of one vector, the last of `count` repeated as often as it takes. */
static inline void list_channels(int32_t vector, int32_t count, int32_t channels[LANES])
{
    for (int32_t lane = 0; lane < LANES; lane++)
        channels[lane] = TK_MIN(vector * LANES + lane, count - 1);
}

/* For a vector of results, which in a block of pairs may run on into the next site. */
static channel_constants constants_for(const tk_step *step, const tk_tiling *t, const tk_channel_block *block,
                                       int32_t vector)
{
    const int32_t size = block->vectors * LANES / tk_channel_lanes(t->operands);
    int32_t channels[LANES];
    for (int32_t lane = 0; lane < LANES; lane++)
        channels[lane] = channel_at(block, (vector * LANES + lane) % size) % t->layer.window.out_c;
    return constants_of(step, channels);
}

/* One vector of a block. `spare` has `room` bytes for each lane. */
static channel_constants pack_vector(const tk_step *step, const packed_conv *conv, tk_vector_unit unit,
                                     const tk_channel_block *block, int32_t vector, ints *weights,
                                     int8_t *spare, size_t room)
{
    const tk_tiling *t = &conv->tiling;
    const int32_t count = LANES / tk_channel_lanes(t->operands);
    const scalar *filters[LANES] = {0};
    for (int32_t i = 0, place = vector * count; i < count; i++, place++)
        filters[i] = i && place >= block->count
                         ? filters[0]
                         : tk_tiling_filter(t, unit, block, block->first + place, spare + i * room, room);
    const accumulator padding = pack_filters(conv, filters, weights + vector, block->vectors);
    channel_constants constants = constants_for(step, t, block, vector);
    if (t->operands == TK_WORD_PAIR) {
        const accumulator biases = constants_for(step, t, block, vector / 2).biases;
        for (int32_t lane = 0; lane < LANES; lane++)
            constants.biases[lane] = lane % 2 ? 0 : biases[vector % 2 * count + lane / 2];
    }
    /* Padding must add nothing to a sum. A float's is zero already. */
    const unsigned_ints excess = (unsigned_ints)padding * !IS_FLOAT;
    constants.biases = (accumulator)((unsigned_ints)constants.biases - excess);
    return constants;
}

static void list_shuffles(packed_conv *conv)
{
    const tk_tiling *t = &conv->tiling;
    for (int32_t i = 0; i < t->blocks->vectors * VECTOR_BYTES; i++) {
        const int32_t pixel = channel_at(t->blocks, i / WORD) / t->layer.window.out_c;
        conv->shuffles[i / VECTOR_BYTES][i % VECTOR_BYTES] = (int8_t)(pixel * t->pixel_step + i % WORD);
    }
}

static bool pack_conv(tk_pool *pool, const tk_step *step, tk_vector_unit unit, packed_conv *conv)
{
    const tk_tiling *t = &conv->tiling;
    const size_t room =
        (size_t)(TK_ROUND_UP(t->tap_count, LANES) * tk_channel_lanes(t->operands)) * GROUP * sizeof(scalar);
    size_t total = 0;
    for (int32_t b = 0; b < t->block_count; b++)
        total += (size_t)t->blocks[b].vectors;
    channel_constants *constants = TK_NEW(pool, channel_constants, total);
    ints *weights = TK_NEW(pool, ints, total * (size_t)t->tap_count);
    int8_t *spare = tk_pool_alloc(pool, LANES, room);
    conv->constants = constants;
    conv->weights = weights;
    for (const tk_channel_block *block = t->blocks; block < t->blocks + t->block_count; block++) {
        for (int32_t v = 0; v < block->vectors; v++)
            *constants++ = pack_vector(step, conv, unit, block, v, weights, spare, room);
        weights += block->vectors * t->tap_count;
    }
    return dot_is_exact(conv->weights, total * (size_t)t->tap_count * LANES);
}

static const scalar *make_padding_row(tk_pool *pool, int32_t count, scalar padding)
{
    const size_t vectors = (size_t)count * sizeof(scalar) / VECTOR_BYTES + 2;
    bytes *row = TK_NEW(pool, bytes, vectors);
    for (size_t i = 0; i < vectors; i++)
        row[i] = repeat_scalar(padding);
    return (const scalar *)row;
}

static tk_vector_unit vector_unit(bool in_order)
{
    return (tk_vector_unit){LANES, GROUP, BLOCK_VECTORS, sizeof(scalar), STAGING_CONVERTS, in_order};
}

static tk_routine prepare_direct(tk_pool *pool, const tk_step *step, const tk_tiling *t, layer_ending ending,
                                 scalar padding, bool in_order)
{
    const tk_window *w = &t->layer.window;
    packed_conv *conv = TK_NEW(pool, packed_conv, 1);
    *conv =
        (packed_conv){*t, ending, in_order, .padding_row = make_padding_row(pool, t->row_values, padding)};
    stage_row((int8_t *)&conv->padding, conv->padding_row, 1);
    if (t->operands == TK_PIXEL_WORD)
        list_shuffles(conv);
    const size_t repeated = multiplies_depth(&t->layer) ? (size_t)(w->in_h * w->in_w) * (size_t)w->out_c : 0;
    if (repeated > TK_MOST_ELEMENTS || !pack_conv(pool, step, vector_unit(in_order), conv))
        return (tk_routine){0};
    return (tk_routine){run_conv, conv, t->band_bytes + 2 * STAGING_SLACK + repeated * sizeof(scalar)};
}
