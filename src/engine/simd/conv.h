/* Convolutions, band by band: staging the input, and packing the weights beforehand. See tiling.h. */
#pragma once

#include "engine/simd/conv_tile.h"

/* Staging stores whole vectors, and leaves the excess for the next store to cover. */
enum { STAGING_SLACK = 8 * VECTOR_BYTES };

INLINE bytes offset_inputs(bytes values)
{
    return values ^ (int8_t)INPUT_OFFSET;
}

INLINE void stage_padding(int8_t *to, int32_t count, bytes padding)
{
    for (int32_t i = 0; i < count; i += VECTOR_BYTES)
        store_bytes(to + i, padding);
}

INLINE void stage_row(int8_t *to, const int8_t *row, int32_t count)
{
    for (int32_t i = 0; i < count; i += LANES * GROUP)
        store_bytes((element *)to + i, offset_inputs(load_elements(row + i)));
}

INLINE void stage_interleaved(int8_t *to, const int8_t *const *rows, int32_t count)
{
    for (ptrdiff_t i = 0; i < count; i += VECTOR_BYTES) {
        bytes values[GROUP];
        ints words[4];
        UNROLLED_FOR (int k = 0; k < GROUP; k++)
            values[k] = offset_inputs(load_bytes(rows[k] + i));
        interleave(values, words);
        UNROLLED_FOR (int k = 0; k < 4; k++)
            store_bytes(to + i * WORD + k * VECTOR_BYTES, (bytes)words[k]);
    }
}

static void stage_band(const packed_conv *conv, const int8_t *image, int32_t first, int32_t count,
                       int8_t *line)
{
    const tk_tiling t = conv->tiling;
    const tk_window *w = &t.window;
    const bytes padding = offset_inputs(load_elements(conv->padding_row));
    const ptrdiff_t row_bytes = w->in_w * (t.depthwise ? w->out_c : w->in_c);
    int32_t top = first * w->pool * w->stride_h - w->pad_top;
    for (int32_t n = tk_tiling_lines(&t, count); n; n--, top += t.line_step, line += t.line_bytes) {
        const int8_t *rows[GROUP];
        UNROLLED_FOR (int k = 0; k < GROUP; k++) {
            const int32_t y = top + k * w->dilation_h;
            rows[k] = y >= 0 && y < w->in_h ? image + y * row_bytes : conv->padding_row;
        }
        stage_padding(line, t.left_bytes, padding);
        if (t.depthwise)
            stage_interleaved(line + t.left_bytes, rows, t.row_values);
        else
            stage_row(line + t.left_bytes, rows[0], t.row_values);
        stage_padding(line + t.left_bytes + t.row_values * (t.depthwise ? WORD : (int32_t)sizeof(element)),
                      t.right_bytes, padding);
    }
}

static void run_band(const packed_conv *conv, const int8_t *band, int32_t rows, int8_t *out)
{
    const tk_tiling *t = &conv->tiling;
    block_job job = {conv, conv->constants, conv->weights};
    for (const tk_channel_block *block = t->blocks; block < t->blocks + t->block_count; block++) {
        job.in = band + block->from;
        job.out = out + block->first;
        job.channels = block->count;
        run_block(&job, rows * t->row_sites, block->vectors);
        job.constants += block->vectors;
        job.weights += block->vectors * t->tap_count;
    }
    apply_table(&conv->finish, out, rows * t->window.out_w * t->window.out_c);
}

static bool multiplies_depth(const tk_tiling *t)
{
    return t->depthwise && t->window.out_c > t->window.in_c;
}

/* Gives each output channel of a depthwise convolution its own copy of its input. */
static const int8_t *repeat_channels(const tk_window *w, const int8_t *image, int8_t *repeated)
{
    const int32_t times = w->out_c / w->in_c;
    int8_t *to = repeated;
    for (const int8_t *end = image + w->in_h * w->in_w * w->in_c; image < end; image++, to += times)
        for (int32_t i = 0; i < times; i += 8)
            memset(to + i, *image, 8);
    return repeated;
}

static void run_conv(const void *layer, const tk_call *call)
{
    const packed_conv *conv = layer;
    const tk_tiling *t = &conv->tiling;
    const tk_window *w = &t->window;
    const int8_t *in = call->a;
    int8_t *out = call->out;
    for (int32_t done = 0; done < call->end_row; done += w->out_h, in += w->in_h * w->in_w * w->in_c) {
        const int8_t *image =
            multiplies_depth(t) ? repeat_channels(w, in, call->scratch + t->band_bytes + STAGING_SLACK) : in;
        for (int32_t first = 0; first < w->out_h; first += t->band_rows) {
            const int32_t rows = TK_MIN(t->band_rows, w->out_h - first);
            stage_band(conv, image, first, rows, call->scratch);
            run_band(conv, call->scratch, rows, out);
            out += rows * w->out_w * w->out_c;
        }
    }
}

INLINE void transpose_words(ints words[LANES])
{
    UNROLLED_FOR (int round = 1; round < LANES; round *= 2) {
        ints zipped[LANES];
        UNROLLED_FOR (int i = 0; i < LANES; i++)
            zipped[i] = zip_words(words[i / 2], words[i / 2 + LANES / 2], i % 2);
        UNROLLED_FOR (int i = 0; i < LANES; i++)
            words[i] = zipped[i];
    }
}

/* Puts a filter in each lane of every `step`-th vector. Returns what the filters make of padding. */
static ints pack_filters(const packed_conv *conv, const int8_t *const *filters, ints *packed, ptrdiff_t step)
{
    const bytes padding = offset_inputs(load_elements(conv->padding_row));
    const int32_t taps = conv->tiling.tap_count;
    ints sums = {0};
    for (int32_t first = 0; first < taps; first += LANES) {
        ints words[LANES];
        UNROLLED_FOR (int lane = 0; lane < LANES; lane++)
            words[lane] = (ints)load_elements(filters[lane] + first * GROUP);
        transpose_words(words);
        UNROLLED_FOR (int i = 0; i < LANES; i++)
            if (first + i < taps) {
                *packed = words[i];
                sums = dot(sums, load_operand(&padding), load_operand(packed));
                packed += step;
            }
    }
    return sums;
}

static bool pack_conv(tk_pool *pool, const tk_conv *layer, packed_conv *conv)
{
    const tk_tiling *t = &conv->tiling;
    const size_t room = (size_t)TK_ROUND_UP(t->tap_count, LANES) * GROUP;
    size_t total = 0;
    for (int32_t b = 0; b < t->block_count; b++)
        total += (size_t)t->blocks[b].vectors;
    channel_constants *constants = TK_NEW(pool, channel_constants, total);
    ints *weights = TK_NEW(pool, ints, total * (size_t)t->tap_count);
    int8_t *spare = tk_pool_alloc(pool, LANES, room);
    conv->constants = constants;
    conv->weights = weights;
    for (const tk_channel_block *block = t->blocks; block < t->blocks + t->block_count; block++) {
        for (int32_t v = 0; v < block->vectors; v++, constants++) {
            const int8_t *filters[LANES];
            unsigned_ints biases = {0};
            for (int32_t lane = 0; lane < LANES; lane++) {
                const int32_t channel = block->first + v * LANES + lane;
                if (lane && channel >= block->first + block->count) {
                    filters[lane] = filters[0]; /* its sums are not stored */
                    continue;
                }
                filters[lane] = tk_tiling_filter(t, layer, GROUP, channel, spare + lane * room, room);
                biases[lane] = (uint32_t)layer->biases[channel % t->window.out_c];
                const tk_factor factor = layer->factors[channel % t->window.out_c];
                constants->multipliers[lane] = factor.multiplier;
                constants->shifts[lane] = factor.multiplier ? factor.shift : -1;
            }
            /* Padding must add nothing to a sum. */
            biases -= (unsigned_ints)pack_filters(conv, filters, weights + v, block->vectors);
            constants->biases = (ints)biases;
        }
        weights += block->vectors * t->tap_count;
    }
    return dot_is_exact(conv->weights, total * (size_t)t->tap_count * LANES);
}

static tk_routine prepare_conv(tk_pool *pool, const tk_step *step)
{
    const tk_conv *layer = &step->layer.conv;
    const tk_window *w = &layer->window;
    packed_conv *conv = TK_NEW(pool, packed_conv, 1);
    conv->finish = layer->finish;
    conv->rectified = layer->finish.low >= layer->finish.zero;
    for (int32_t channel = 0; channel < w->out_c; channel++) {
        const tk_factor factor = layer->factors[channel];
        if (!needs_spare_bit(factor))
            continue;
        conv->rectified = false;
        if (!tk_step_is_monotone(step, channel, with_spare_bit(factor)))
            return (tk_routine){0};
    }
    tk_tiling *t = &conv->tiling;
    if (!tk_tiling_make(pool, step, (tk_vector_unit){LANES, GROUP, BLOCK_VECTORS}, t))
        return (tk_routine){0};
    const size_t row_bytes = (size_t)t->row_values + VECTOR_BYTES;
    const size_t repeated = multiplies_depth(t) ? (size_t)(w->in_h * w->in_w) * (size_t)w->out_c : 0;
    conv->padding_row = memset(tk_pool_alloc(pool, row_bytes, 1), layer->input_zero, row_bytes);
    if (repeated > TK_MOST_ELEMENTS || !pack_conv(pool, layer, conv))
        return (tk_routine){0};
    return (tk_routine){run_conv, conv, t->band_bytes + 2 * STAGING_SLACK + repeated};
}
