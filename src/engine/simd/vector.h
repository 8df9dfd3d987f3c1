/* The kernels in this folder are written once, over a few operations that each processor's file defines.
 * For int8, that file sets VECTOR_BYTES, includes this header, defines what is listed here, and includes
 * set.h. For floats, see floats.h.
 *
 *   TILE_SUMS, BLOCK_VECTORS    the sums that fit in registers, and the most vectors of them for one site
 *   element, INPUT_OFFSET       what dot() multiplies, and what must be added to an input to make one
 *   operand                     a word of elements for each lane: load_operand(), repeat_operand()
 *   shuffle_bytes(from, order)  those of the 16 bytes at `from`
 *   dot(sums, in, weights)      adds each lane's products
 *   dot_is_exact(weights, n)    whether dot() can be trusted with these words
 *   load_elements(from)         a vector of elements from as many bytes
 *   term_operand, dot_terms()   the same for two 16-bit terms in a word; see winograd.h
 *   interleave(rows, words)     four vectors of words, each word from one column of a word's worth of rows
 *   widen(from)                 LANES bytes as ints; widen_to_shorts() takes twice as many
 *   narrow(values, zero)        four vectors plus a zero point as bytes, saturated
 *   larger_ints(), larger_bytes(), smaller_bytes(), any_lacks(ints, bits)
 *   store_some(to, bytes, n)    the first n bytes
 *   store_piece(to, bytes, index, size, n)   the first n bytes of the index-th piece of that size
 *   lookup_table                256 bytes: load_table(), look_up()
 *   rescaler                    a tk_factor for each lane: make_rescaler(), rescale()
 *   channel_factors             the same for a convolution: channel_factors_of(), rescaler_from()
 *   requantizer                 the part of it that stays in registers: load_requantizer()
 *   requantize(sums, n, requantizers, period, zero, rectified, &doubt)
 *                               narrow() of n rescaled vectors, unless is_doubtful(doubt); see join_doubts()
 *
 * rescale() is tk_rescale() wherever can_rescale() holds. If `rectified`, requantize() may give any value
 * up to the zero point for a negative sum, and needs factors below a half. */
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

/* With AVX-512, GCC 12 would copy or spill sums within their loops, and load weights again for each use. With
 * AVX2 it is the barrier that makes it spill them. */
#if VECTOR_BYTES == 64
#if defined(__OPTIMIZE__) && !defined(__clang__)
#pragma GCC optimize("ira-region=all", "fp-contract=off")
#endif
#define KEEP_IN_REGISTER(vector) __asm__("" : "+v"(vector))
#else
#define KEEP_IN_REGISTER(vector) (void)(vector)
#endif

enum { WORD = 4, LANES = VECTOR_BYTES / WORD };

typedef int8_t bytes __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t ints __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t unsigned_ints __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t shorts __attribute__((vector_size(VECTOR_BYTES)));
typedef int64_t longs __attribute__((vector_size(VECTOR_BYTES)));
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

/* A lane for every `step`-th word of two vectors, from `first` on. */
#define FOUR_LANES(first, step) first, (first) + (step), (first) + 2 * (step), (first) + 3 * (step)
#define EIGHT_LANES(first, step) FOUR_LANES(first, step), FOUR_LANES((first) + 4 * (step), step)
#if VECTOR_BYTES == 16
#define ALL_LANES FOUR_LANES
#elif VECTOR_BYTES == 32
#define ALL_LANES EIGHT_LANES
#else
#define ALL_LANES(first, step) EIGHT_LANES(first, step), EIGHT_LANES((first) + 8 * (step), step)
#endif
#ifdef __clang__
#define PICK_WORDS(a, b, first, step) __builtin_shufflevector(a, b, ALL_LANES(first, step))
#else
#define PICK_WORDS(a, b, first, step) __builtin_shuffle(a, b, (ints){ALL_LANES(first, step)})
#endif

/* The even or the odd words of a, then those of b. */
INLINE ints unzip_words(ints a, ints b, int odd)
{
    return odd ? PICK_WORDS(a, b, 1, 2) : PICK_WORDS(a, b, 0, 2);
}

/* The upper half of a, then the lower half of b. */
INLINE ints middle_words(ints a, ints b)
{
    return PICK_WORDS(a, b, LANES / 2, 1);
}

INLINE void transpose_words(ints words[LANES])
{
    UNROLLED_FOR (int round = 1; round < LANES; round *= 2) {
        ints unzipped[LANES];
        UNROLLED_FOR (int i = 0; i < LANES; i++)
            unzipped[i] = unzip_words(words[2 * i % LANES], words[2 * i % LANES + 1], 2 * i / LANES);
        UNROLLED_FOR (int i = 0; i < LANES; i++)
            words[i] = unzipped[i];
    }
}

/* The first and the last `size` of `count` bytes, if there are that many. */
INLINE bool copy_ends(int8_t *to, const int8_t *from, int32_t count, int32_t size)
{
    if (count < size)
        return false;
    memcpy(to, from, (size_t)size);
    memcpy(to + count - size, from + count - size, (size_t)size);
    return true;
}

/* memcpy() of at most 32 bytes, without a call. */
INLINE void copy_few(int8_t *to, const int8_t *from, int32_t count)
{
    if (!copy_ends(to, from, count, 16) && !copy_ends(to, from, count, 8) && !copy_ends(to, from, count, 4) &&
        !copy_ends(to, from, count, 2))
        copy_ends(to, from, count, 1);
}

/* How a convolution's sums become outputs. The first two ways may leave some in doubt. */
typedef enum { AS_USUAL, IN_GENERAL, IN_FULL } finishing;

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
