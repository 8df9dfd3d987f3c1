/* The kernels in this folder are written once, over a few operations that each processor's file defines.
 * That file sets VECTOR_BYTES, includes this header, defines what is listed here, and includes set.h.
 *
 *   TILE_SITES, BLOCK_VECTORS   the sums that fit in registers: 4 or 8 sites, by 2 or 4 vectors
 *   element, INPUT_OFFSET       what dot() multiplies, and what must be added to an input to make one
 *   operand                     a word of elements for each lane: load_operand(), repeat_operand()
 *   dot(sums, in, weights)      adds each lane's products
 *   dot_is_exact(weights, n)    whether dot() can be trusted with these words
 *   load_elements(from)         a vector of elements from as many bytes
 *   zip_words(a, b, half)       the words of that half of a and of b, by turns
 *   interleave(rows, words)     four vectors of words, each word from one column of a word's worth of rows
 *   widen(from)                 LANES bytes as ints
 *   narrow(values, zero)        four vectors plus a zero point as bytes, saturated
 *   larger_ints(), larger_bytes(), smaller_bytes(), any_zero(ints)
 *   store_some(to, bytes, n)    the first n bytes
 *   store_piece(to, bytes, index, size, n)   the first n bytes of the index-th piece of that size
 *   lookup_table                256 bytes: load_table(), look_up()
 *   rescaler                    a tk_factor for each lane: make_rescaler(), rescale(), rescale_rectified()
 *
 * rescale() is tk_rescale() wherever can_rescale() holds. rescale_rectified() may give any value up to zero
 * for a negative one, and needs factors below a half. */
#pragma once

#include "base/numbers.h"
#include "compiler/plan/step.h"
#include "engine/routine.h"

/* With a sanitizer's checks in every copy, the unrolled kernels would take minutes to build. */
#if defined(__OPTIMIZE__) && !defined(TK_SANITIZED)
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED_FOR _Pragma("GCC unroll 16") for
#else
#define INLINE static inline
#define UNROLLED_FOR for
#endif

enum { WORD = 4, LANES = VECTOR_BYTES / WORD };

typedef int8_t bytes __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t ints __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t unsigned_ints __attribute__((vector_size(VECTOR_BYTES)));
typedef float floats __attribute__((vector_size(VECTOR_BYTES)));

INLINE bytes load_bytes(const void *from)
{
    bytes value;
    memcpy(&value, from, sizeof value);
    return value;
}

INLINE void store_bytes(void *to, bytes value)
{
    memcpy(to, &value, sizeof value);
}

INLINE bytes repeat_byte(int32_t value)
{
    return (bytes){0} + (int8_t)value;
}

INLINE ints repeat_int(int32_t value)
{
    return (ints){0} + value;
}

INLINE int32_t load_word(const void *from)
{
    int32_t word;
    memcpy(&word, from, sizeof word);
    return word;
}

/* memcpy() of at most 32 bytes, without a call. */
INLINE void copy_few(int8_t *to, const int8_t *from, int32_t count)
{
    UNROLLED_FOR (int32_t size = 16; size; size /= 2)
        if (count >= size) {
            memcpy(to, from, (size_t)size);
            memcpy(to + count - size, from + count - size, (size_t)size);
            return;
        }
}

/* A factor of a half or more needs a spare bit above the shifted sum: see x86.h. */
static inline bool needs_spare_bit(tk_factor factor)
{
    return factor.shift >= 0 && factor.multiplier;
}

static inline tk_factor with_spare_bit(tk_factor factor)
{
    return (tk_factor){factor.multiplier, TK_MIN(factor.shift + 1, 31)};
}

static inline bool can_rescale(tk_int_range sums, tk_factor factor)
{
    return !needs_spare_bit(factor) || tk_range_is_monotone(sums, with_spare_bit(factor));
}
