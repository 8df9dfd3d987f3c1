/* Convolutions on int8: what conv.h and winograd.h need, and the choice between them. */
#pragma once

enum { IS_FLOAT = false, STAGING_CONVERTS = INPUT_OFFSET != 0 || sizeof(element) > 1 };

typedef int8_t scalar;
typedef ints accumulator;

INLINE bytes repeat_scalar(scalar value)
{
    return repeat_byte(value);
}

INLINE bytes offset_inputs(bytes values)
{
    return values ^ (int8_t)INPUT_OFFSET;
}

INLINE void stage_row(int8_t *to, const scalar *row, int32_t count)
{
    for (ptrdiff_t i = 0; i < count; i += VECTOR_BYTES / sizeof(element))
        store_bytes((element *)to + i, offset_inputs(load_elements(row + i)));
}

INLINE void stage_rows(int8_t *to, const scalar *const *rows, int32_t count)
{
    enum { ROWS = WORD / sizeof(element) };
    for (ptrdiff_t i = 0; i < count; i += VECTOR_BYTES) {
        bytes values[ROWS];
        ints words[4];
        UNROLLED_FOR (int k = 0; k < ROWS; k++)
            values[k] = offset_inputs(load_bytes(rows[k] + i));
        interleave(values, words);
        UNROLLED_FOR (int k = 0; k < 4; k++)
            store_bytes(to + i * WORD + k * VECTOR_BYTES, (bytes)words[k]);
    }
}

INLINE operand shuffle_operand(const int8_t *from, const bytes *order)
{
    const bytes shuffled = shuffle_bytes(from, *order);
    return load_operand(&shuffled);
}

INLINE ints add_products(ints sums, operand in, operand weights, bool in_order)
{
    (void)in_order;
    return dot(sums, in, weights);
}

INLINE ints add_sums(ints a, ints b)
{
    return (ints)((unsigned_ints)a + (unsigned_ints)b);
}

INLINE ints larger_sums(ints a, ints b)
{
    return larger_ints(a, b);
}

typedef struct {
    ints biases;
    channel_factors factors;
} channel_constants;

static channel_constants constants_of(const tk_step *step, const int32_t *channels)
{
    const tk_conv *layer = &step->layer.conv;
    ints biases = {0}, multipliers = {0}, shifts = {0};
    for (int lane = 0; lane < LANES; lane++) {
        const tk_factor factor = layer->factors[channels[lane]];
        biases[lane] = layer->biases[channels[lane]];
        multipliers[lane] = factor.multiplier;
        shifts[lane] = factor.multiplier ? factor.shift : -1;
    }
    return (channel_constants){biases, channel_factors_of(multipliers, shifts, layer->finish.zero)};
}

typedef struct {
    tk_finish finish;
    bool is_usual; /* rectified (see vector.h), and clamped only by saturating */
} layer_ending;

INLINE bool ends_as_usual(const layer_ending *layer)
{
    return layer->is_usual;
}

typedef struct {
    requantizer factors[BLOCK_VECTORS];
    const channel_constants *constants;
    finisher finish;
} block_ending;

INLINE block_ending block_ending_of(const layer_ending *layer, const channel_constants *constants,
                                    int vectors)
{
    block_ending ending = {.constants = constants, finisher_of(&layer->finish)};
    UNROLLED_FOR (int v = 0; v < vectors; v++)
        ending.factors[v] = load_requantizer(&constants[v].factors);
    return ending;
}

typedef struct {
    bytes values;
    doubt doubt;
} results;

INLINE results finish_sums(const block_ending *ending, const ints sums[4], int count, int period,
                           finishing how)
{
    results made = {0};
    if (how == IN_FULL) {
        ints values[4] = {0};
        UNROLLED_FOR (int k = 0; k < count; k++) {
            const rescaler factor = rescaler_from(&ending->constants[k % period].factors);
            values[k] = rescale(sums[k], &factor);
        }
        return (results){finish_ints(&ending->finish, values)};
    }
    made.values =
        requantize(sums, count, ending->factors, period, ending->finish.zero, how == AS_USUAL, &made.doubt);
    if (how != AS_USUAL)
        made.values = clamp_bytes(&ending->finish, made.values);
    return made;
}

INLINE void store_results(scalar *to, const results *made, int index, int size, int32_t count)
{
    store_piece(to, made->values, index, size, count);
}

/* Winograd's input transform multiplies 255 by at most 100, and that of a 4x4 kernel -128 by at most 256. */
enum { WORD_TERMS = 2, LARGEST_WINOGRAD_KERNEL = 4 };
/* A total is 9 * 64 times a sum, modulo 2^32. The inverse of 9 removes that factor, and leaves 26 bits. */
enum { INVERSE_OF_9 = 954437177, LOST_BITS = 6, LARGEST_WINOGRAD_SUM = INT32_MAX >> LOST_BITS };

typedef shorts terms;
typedef unsigned_ints totals;

INLINE terms load_terms(const scalar *from)
{
    return widen_to_shorts(from);
}

INLINE ints sums_of(totals total, ints biases)
{
    return add_sums((ints)(total * INVERSE_OF_9) >> LOST_BITS, biases);
}

#include "engine/simd/winograd.h"
#ifdef HAS_SPARSE_DENSE
#include "engine/simd/sparse_dense.h"
#endif

static bool winograd_is_exact(const tk_step *step)
{
    for (int channel = 0; channel < step->layer.conv.window.out_c; channel++) {
        const tk_int_range sums = tk_step_sum_range(step, channel);
        const int64_t bias = step->layer.conv.biases[channel];
        if (TK_MAX(sums.high - bias, bias - sums.low) > LARGEST_WINOGRAD_SUM)
            return false;
    }
    return true;
}

/* A convolution, then what it leaves undone: a fused pool, or else a table. */
typedef struct {
    tk_routine conv;
    bool pools;
    tk_pooling pool;
} conv_and_rest;

static void run_conv_and_rest(const void *layer, const tk_call *call)
{
    const conv_and_rest *both = layer;
    const tk_window *w = &both->pool.window;
    tk_call first = *call;
    if (both->pools)
        first.out = call->scratch + both->conv.scratch_bytes;
    both->conv.run(both->conv.layer, &first);
    if (both->pools)
        run_pool(&both->pool, &(tk_call){first.out, .out = call->out, .end_row = call->end_row});
    else
        apply_table(&both->pool.finish, call->out, (ptrdiff_t)call->end_row * w->out_w * w->out_c);
}

/* What is left of the pool is `height` by `width`. */
static tk_routine append_rest(tk_pool *pool, const tk_step *step, tk_routine conv, int32_t height,
                              int32_t width)
{
    const bool pools = height * width > 1;
    const tk_conv *layer = &step->layer.conv;
    const tk_window *w = &layer->window;
    if (!conv.run || (!pools && !layer->finish.table))
        return conv;
    tk_window pairs = {.out_h = w->out_h, .out_w = w->out_w, .dilation_h = 1, .dilation_w = 1, .pool = 1};
    pairs.in_c = pairs.out_c = w->out_c;
    pairs.kernel_h = pairs.stride_h = height, pairs.in_h = height * w->out_h;
    pairs.kernel_w = pairs.stride_w = width, pairs.in_w = width * w->out_w;
    conv_and_rest *both = TK_NEW(pool, conv_and_rest, 1);
    *both = (conv_and_rest){conv, pools, {.window = pairs, .finish = layer->finish}};
    const size_t unpooled =
        pools ? (size_t)(height * width) * (size_t)step->rows * (size_t)(w->out_w * w->out_c) + VECTOR_BYTES
              : 0;
    return (tk_routine){run_conv_and_rest, both, conv.scratch_bytes + unpooled};
}

static tk_routine prepare_conv(tk_pool *pool, const tk_step *step)
{
    const tk_conv *layer = &step->layer.conv;
    const tk_finish *finish = &layer->finish;
    layer_ending ending = {*finish,
                           finish->zero == INT8_MIN && finish->low == INT8_MIN && finish->high == INT8_MAX};
    for (int32_t channel = 0; channel < layer->window.out_c; channel++) {
        const tk_factor factor = layer->factors[channel];
        if (!needs_spare_bit(factor))
            continue;
        ending.is_usual = false;
        if (!tk_step_is_monotone(step, channel, with_spare_bit(factor)))
            return (tk_routine){0};
    }
#ifdef HAS_SPARSE_DENSE
    const tk_routine sparse = prepare_sparse_dense(pool, step, ending);
    if (sparse.run)
        return append_rest(pool, step, sparse, 1, 1);
#endif
    const tk_convolution convolution = tk_convolution_of(step);
    const scalar padding = (scalar)layer->input_zero;
    tk_tiling tiling;
    packed_winograd winograd = {0};
    if (!tk_tiling_make(pool, &convolution, vector_unit(false), &tiling))
        return (tk_routine){0};
    if (plan_winograd(&tiling, &winograd) && winograd_is_exact(step))
        return append_rest(pool, step, prepare_winograd(pool, step, &winograd, ending, padding),
                           layer->window.pool / pooled_side(winograd.patch_h, winograd.pools),
                           layer->window.pool / pooled_side(winograd.patch_w, winograd.pools));
    return append_rest(pool, step, prepare_direct(pool, step, &tiling, ending, padding, false), 1, 1);
}
