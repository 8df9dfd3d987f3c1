/* Convolutions on floats: what conv.h and winograd.h need, and the choice between them. */
#pragma once

#include "engine/simd/no_doubt.h"
#include "engine/simd/whole_words.h"

enum { IS_FLOAT = true, STAGING_CONVERTS = false };

typedef float scalar, element;
typedef floats accumulator;

INLINE bytes repeat_scalar(scalar value)
{
    return (bytes)repeat(value);
}

INLINE bytes load_elements(const scalar *from)
{
    return load_bytes(from);
}

INLINE void stage_row(int8_t *to, const scalar *row, int32_t count)
{
    for (ptrdiff_t i = 0; i < count; i += LANES)
        store_bytes(to + i * WORD, load_bytes(row + i));
}

INLINE void stage_rows(int8_t *to, const scalar *const *rows, int32_t count)
{
    stage_row(to, rows[0], count);
}

/* No tiling of floats asks for it. */
INLINE operand shuffle_operand(const int8_t *from, const bytes *order)
{
    (void)order;
    return load_operand(from);
}

INLINE floats add_products(floats sums, operand in, operand weights, bool in_order)
{
    return multiply_add(!in_order, (floats)in, (floats)weights, sums);
}

INLINE floats add_sums(floats a, floats b)
{
    return a + b;
}

INLINE floats larger_sums(floats a, floats b)
{
    return larger(a, b);
}

typedef struct {
    floats biases;
} channel_constants;

static channel_constants constants_of(const tk_step *step, const int32_t *channels)
{
    channel_constants constants = {0};
    for (int lane = 0; lane < LANES; lane++)
        constants.biases[lane] = step->layer.window_f32.biases[channels[lane]];
    return constants;
}

typedef tk_limits layer_ending;
typedef bounds block_ending;

INLINE bool ends_as_usual(const tk_limits *limits)
{
    (void)limits;
    return true;
}

INLINE bounds block_ending_of(const tk_limits *limits, const channel_constants *constants, int vectors)
{
    (void)constants, (void)vectors;
    return bounds_of(limits);
}

typedef struct {
    floats vectors[4];
    doubt doubt;
} results;

INLINE results finish_sums(const bounds *ending, const floats sums[4], int count, int period, finishing how)
{
    (void)period, (void)how;
    results made = {0};
    UNROLLED_FOR (int i = 0; i < count; i++)
        made.vectors[i] = limit(sums[i], ending->low, ending->high);
    return made;
}

INLINE void store_results(scalar *to, const results *made, int index, int size, int32_t count)
{
    const int first = index * size / LANES, vectors = TK_CEIL_DIV(size, LANES);
    UNROLLED_FOR (int v = 0; v < vectors; v++) {
        const floats *from = &made->vectors[first + v];
        store(to + v * LANES,
              index * size % LANES ? (floats)middle_words((ints)from[0], (ints)from[v < vectors - 1]) : *from,
              v < vectors - 1 ? LANES : count - v * LANES);
    }
}

enum { WORD_TERMS = 1, TERM_DOT_COST = 1, LARGEST_WINOGRAD_KERNEL = 5 };

typedef floats terms, totals;

INLINE floats load_terms(const scalar *from)
{
    return load(from);
}

INLINE floats dot_terms(floats sums, term_operand in, term_operand weights)
{
    return add_products(sums, in, weights, false);
}

INLINE floats sums_of(floats total, floats biases)
{
    return multiply_add(true, total, repeat(1.0f / 576), biases);
}

#include "engine/simd/winograd.h"

static tk_routine prepare_conv(tk_pool *pool, const tk_step *step, bool fuses)
{
    const tk_convolution convolution = tk_convolution_of(step);
    const tk_limits limits = step->layer.window_f32.limits;
    tk_tiling tiling;
    packed_winograd winograd = {0};
    if (!tk_tiling_make(pool, &convolution, vector_unit(!fuses), &tiling))
        return (tk_routine){0};
    if (fuses && plan_winograd(&tiling, &winograd))
        return prepare_winograd(pool, step, &winograd, limits, 0);
    return prepare_direct(pool, step, &tiling, limits, 0, !fuses);
}
