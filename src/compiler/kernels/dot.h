/* Products of 16-bit values with four rows of byte weights: the inner loop of 16-bit layers, LSTMs and SVDFs.
 *
 * A word holds the weights of two rows a and b for a pair of values, each as the halfword 256 * b + a.
 * Multiplying by it as it stands gives 256 times b's sum plus a's, and a's own sum then parts them, so only
 * half of the weights are ever widened. */
#pragma once

#include "compiler/kernels/elements.h"

enum {
    TK_DOT_BYTES, /* values are at most 255 in size */
    TK_DOT_HALFWORDS,
    TK_DOT_UNJOINED, /* 256 * b + a would overflow, so halfwords hold the two bytes as they are */
};
enum { TK_DOT_ROWS = 4, TK_DOT_CHUNK = 128 }; /* pairs whose sums fit 32 bits, or 24 for TK_DOT_BYTES */

#if defined(TK_HAS_DSP) && defined(__OPTIMIZE__)
/* clang-format off */
/* Values are loaded a pair ahead, into x and y by turns, so that the Cortex-M7 need not wait for them. */
#define TK_DOT_PAIR(x, multiply) \
    multiply(b, x, u) \
    "sxtb16 %[u], %[u]\n\t" \
    multiply(d, x, v) \
    "sxtb16 %[v], %[v]\n\t" \
    "smlad %[a], %[" #x "], %[u], %[a]\n\t" \
    "smlad %[c], %[" #x "], %[v], %[c]\n\t" \
    ".set .Ltk_pair, .Ltk_pair + 1\n\t" \
    ".if .Ltk_pair < .Ltk_pairs\n\t" \
    "ldr %[u], [%[weights], #8 * .Ltk_pair]\n\t" \
    "ldr %[v], [%[weights], #8 * .Ltk_pair + 4]\n\t" \
    ".endif\n\t" \
    ".if .Ltk_pair + 1 < .Ltk_pairs\n\t" \
    "ldr %[" #x "], [%[values], #4 * .Ltk_pair + 4]\n\t" \
    ".endif\n\t"
#define TK_DOT_PAIRS(count, multiply) \
    ".set .Ltk_pair, 0\n\t" \
    ".set .Ltk_pairs, " #count "\n\t" \
    "ldr %[x], [%[values]]\n\t" \
    "ldr %[u], [%[weights]]\n\t" \
    "ldr %[v], [%[weights], #4]\n\t" \
    ".if " #count " > 1\n\t" \
    "ldr %[y], [%[values], #4]\n\t" \
    ".endif\n\t" \
    TK_DOT_TIMES_##count(multiply)
/* Not with .rept, which would hide the code's length from the compiler. */
#define TK_DOT_TIMES_1(multiply) TK_DOT_PAIR(x, multiply)
#define TK_DOT_TIMES_2(multiply) TK_DOT_PAIR(x, multiply) TK_DOT_PAIR(y, multiply)
#define TK_DOT_TIMES_4(multiply) TK_DOT_TIMES_2(multiply) TK_DOT_TIMES_2(multiply)
#define TK_DOT_TIMES_8(multiply) TK_DOT_TIMES_4(multiply) TK_DOT_TIMES_4(multiply)
#define TK_DOT_TIMES_16(multiply) TK_DOT_TIMES_8(multiply) TK_DOT_TIMES_8(multiply)
#define TK_DOT_TIMES_32(multiply) TK_DOT_TIMES_16(multiply) TK_DOT_TIMES_16(multiply)
#define TK_DOT_SHORT(sum, x, w) "smlad %[" #sum "], %[" #x "], %[" #w "], %[" #sum "]\n\t"
#define TK_DOT_LONG(sum, x, w) "smlald %[" #sum "], %[" #sum "_high], %[" #x "], %[" #w "]\n\t"
#define TK_DOT_OUTPUTS \
    [a] "+&r"(a), [b] "+&r"(b), [c] "+&r"(c), [d] "+&r"(d), [x] "=&r"(x), [y] "=&r"(y), [u] "=&r"(u), [v] "=&r"(v)
#define TK_DOT_STEP(count) \
    if (method == TK_DOT_BYTES) \
        __asm__(TK_DOT_PAIRS(count, TK_DOT_SHORT) \
                : TK_DOT_OUTPUTS : [values] "r"(values), [weights] "r"(weights) : "memory"); \
    else \
        __asm__(TK_DOT_PAIRS(count, TK_DOT_LONG) \
                : TK_DOT_OUTPUTS, [b_high] "+&r"(b_high), [d_high] "+&r"(d_high) \
                : [values] "r"(values), [weights] "r"(weights) : "memory"); \
    values += 2 * (count); \
    weights += 2 * (count)
/* clang-format on */

TK_KERNEL int32_t tk_dot_part(int32_t method, uint32_t both, uint32_t high, int32_t low_row)
{
    if (method == TK_DOT_BYTES)
        return (int32_t)(both - (uint32_t)low_row) >> 8;
    return (int32_t)((((uint64_t)high << 32 | both) - (uint64_t)(int64_t)low_row) >> 8);
}

TK_KERNEL void tk_dot_chunk_dsp(int32_t method, const tk_s16 *values, const int32_t *weights, int32_t pairs,
                                int32_t *sums)
{
    int32_t a = 0, c = 0;
    uint32_t b = 0, d = 0, b_high = 0, d_high = 0, x, y, u, v;
#pragma GCC unroll 2
    for (int32_t left = pairs / 32; left; left--) {
        TK_DOT_STEP(32);
    }
    if (pairs & 16) {
        TK_DOT_STEP(16);
    }
    if (pairs & 8) {
        TK_DOT_STEP(8);
    }
    if (pairs & 4) {
        TK_DOT_STEP(4);
    }
    if (pairs & 2) {
        TK_DOT_STEP(2);
    }
    if (pairs & 1) {
        TK_DOT_STEP(1);
    }
    sums[0] = a;
    sums[1] = tk_dot_part(method, b, b_high, a);
    sums[2] = c;
    sums[3] = tk_dot_part(method, d, d_high, c);
}
#endif

TK_KERNEL void tk_dot_chunk(int32_t method, const tk_s16 *values, const int32_t *weights, int32_t pairs,
                            int32_t *sums)
{
#ifdef TK_DOT_STEP
    if (method != TK_DOT_UNJOINED) {
        tk_dot_chunk_dsp(method, values, weights, pairs, sums);
        return;
    }
#endif
    sums[0] = sums[1] = sums[2] = sums[3] = 0;
    for (const tk_s16 *end = values + 2 * pairs; values != end; values += 2, weights += 2)
        TK_UNROLLED
    for (int32_t i = 0; i < 4; i++) {
        const int32_t both = (int16_t)(weights[i / 2] >> i % 2 * 16), low = (int8_t)both;
        sums[i / 2 * 2] += values[i % 2] * low;
        sums[i / 2 * 2 + 1] += values[i % 2] * ((method == TK_DOT_UNJOINED ? both : both - low) >> 8);
    }
}

/* Adds to the four sums. `values` is aligned to 4 bytes, and `weights` has two words for each pair of them.
 */
TK_KERNEL void tk_dot(int32_t method, const tk_s16 *values, const int32_t *weights, int32_t pairs,
                      int64_t *sums)
{
    int32_t parts[TK_DOT_ROWS];
    for (; pairs > TK_DOT_CHUNK;
         pairs -= TK_DOT_CHUNK, values += 2 * TK_DOT_CHUNK, weights += 2 * TK_DOT_CHUNK) {
        tk_dot_chunk(method, values, weights, TK_DOT_CHUNK, parts);
        TK_UNROLLED
        for (int32_t i = 0; i < TK_DOT_ROWS; i++)
            sums[i] += parts[i];
    }
    tk_dot_chunk(method, values, weights, pairs, parts);
    TK_UNROLLED
    for (int32_t i = 0; i < TK_DOT_ROWS; i++)
        sums[i] += parts[i];
}

/* Integers of 1 or 2 bytes as values for tk_dot(). Those of 2 have no zero point. */
TK_KERNEL void tk_dot_values(tk_s16 *values, const int8_t *in, int32_t count, int32_t bytes, int32_t zero)
{
    if (bytes == 2) {
        memcpy(values, in, 2 * (size_t)count);
        return;
    }
    TK_UNROLLED
    for (int32_t i = 0; i < count; i++)
        values[i] = (int16_t)(in[i] - zero);
}

/* The reference rescales a sum of 32 bits as tk_rescale() does. For one of 64 it rounds once, and a factor is
 * multiplier / 2^shift. */
TK_KERNEL int32_t tk_rescale_sum(int32_t is_long, int64_t sum, tk_factor factor)
{
    if (!is_long)
        return tk_rescale((int32_t)sum, factor);
    const int64_t halves = (int64_t)((uint64_t)sum * (uint32_t)factor.multiplier) >> (factor.shift - 1);
    return (int32_t)(((uint64_t)halves + 1) >> 1);
}

/* A bias as two words, the low one first. */
TK_KERNEL int64_t tk_long_bias(const int32_t *words)
{
    return (int64_t)((uint64_t)words[1] << 32 | (uint32_t)words[0]);
}
