/* What AVX2 and AVX-512 share. X86(name) is the intrinsic of that name, and `native` its type. */
#pragma once

#include "engine/simd/whole_words.h"

enum { TERM_DOT_COST = 1 };

INLINE ints larger_ints(ints a, ints b)
{
    return (ints)X86(max_epi32)((native)a, (native)b);
}

INLINE bytes larger_bytes(bytes a, bytes b)
{
    return (bytes)X86(max_epi8)((native)a, (native)b);
}

INLINE bytes smaller_bytes(bytes a, bytes b)
{
    return (bytes)X86(min_epi8)((native)a, (native)b);
}

INLINE bytes narrow(const ints values[4], int32_t zero)
{
    const native zeros = X86(set1_epi16)((int16_t)zero);
    const native low = X86(adds_epi16)(X86(packs_epi32)((native)values[0], (native)values[1]), zeros);
    const native high = X86(adds_epi16)(X86(packs_epi32)((native)values[2], (native)values[3]), zeros);
    return (bytes)order_packed_words(X86(packs_epi16)(low, high));
}

/* The reference's two roundings are one shift of a 64-bit product:
 *     (value * multiplier + 2^30 + 2^(30 + bits) - (value < 0 ? 2^31 : 0)) >> (31 + bits).
 * Products are made for the even lanes, then the odd. A factor of a half or more rounds only once. */
typedef struct {
    longs multipliers[2], addends[2];
    ints right;
    ints left;
    longs signs[2];
} rescaler;

INLINE rescaler make_rescaler(ints multipliers, ints shifts)
{
    const ints bits = larger_ints(-shifts, (ints){0}), twice = shifts >> 31;
    rescaler r = {.right = bits + twice, .left = larger_ints(shifts + 1, (ints){0})};
    UNROLLED_FOR (int i = 0; i < 2; i++) {
        const longs own_bits = (longs)X86(srli_epi64)((native)bits, 32 * i) & UINT32_MAX;
        r.multipliers[i] = (longs)X86(srli_epi64)((native)multipliers, 32 * i);
        r.addends[i] = (longs)X86(sllv_epi64)((native)((longs){0} + (1 << 30)), (native)own_bits) + (1 << 30);
        r.signs[i] = (longs)X86(srli_epi64)((native)twice, 32 * i) & 1LL << 31;
    }
    return r;
}

INLINE ints rescale(ints value, const rescaler *r)
{
    const native raised = X86(sllv_epi32)((native)value, (native)r->left);
    native halves[2] = {raised, X86(shuffle_epi32)(raised, 0xf5)};
    UNROLLED_FOR (int i = 0; i < 2; i++)
        halves[i] = (native)((longs)X86(mul_epi32)(halves[i], (native)r->multipliers[i]) + r->addends[i] -
                             ((longs)halves[i] & r->signs[i]));
    return (ints)X86(srav_epi32)(high_words(halves[0], halves[1]), (native)r->right);
}

/* A convolution's outputs are first estimated in float, at half the cost. By the formula above, an output is
 *     floor(sum * factor + zero + 1/2 + step / 2 - (sum < 0 ? step : 0)), where step is 2^-bits, or 0.
 * Estimates have 16 fraction bits. Where the output does not saturate, rounding the sum and the factor to
 * floats costs up to a unit each, and the other roundings at most 1.5 together. So with a margin added, an
 * estimate gives the right byte unless its fraction is below twice the margin, as that of one in 8192 is, and
 * that of any which overflows. */
enum { ESTIMATE_BITS = 16, ESTIMATE_MARGIN = 4 };

typedef struct {
    floats scales, offsets;
    ints flips; /* the bits in which a negative sum's offset differs */
    ints multipliers, shifts;
} channel_factors;

INLINE floats two_to_the(ints exponents)
{
    return (floats)((exponents + 127) << 23);
}

INLINE channel_factors channel_factors_of(ints multipliers, ints shifts, int32_t zero)
{
    const floats steps = (floats)((ints)two_to_the(shifts + ESTIMATE_BITS) & (shifts < 0));
    const int32_t offset = (2 * zero + 1) * (1 << (ESTIMATE_BITS - 1)) + ESTIMATE_MARGIN;
    const floats offsets = (float)offset + steps * 0.5f, below = (float)offset - steps * 0.5f;
    return (channel_factors){__builtin_convertvector(multipliers, floats) *
                                 two_to_the(shifts - 31 + ESTIMATE_BITS),
                             offsets, (ints)offsets ^ (ints)below, multipliers, shifts};
}

typedef struct {
    floats scales, offsets;
    ints flips;
} requantizer;

INLINE requantizer load_requantizer(const channel_factors *factors)
{
    return (requantizer){factors->scales, factors->offsets, factors->flips};
}

INLINE rescaler rescaler_from(const channel_factors *factors)
{
    return make_rescaler(factors->multipliers, factors->shifts);
}

/* The least fraction in each lane. */
typedef ints doubt;

INLINE doubt join_doubts(doubt a, doubt b)
{
    return (doubt)X86(min_epu16)((native)a, (native)b);
}

INLINE bool is_doubtful(doubt found)
{
    return any_lacks(found, (1 << ESTIMATE_BITS) - 2 * ESTIMATE_MARGIN);
}

INLINE bytes requantize(const ints sums[4], int count, const requantizer *r, int period, int32_t zero,
                        bool rectified, doubt *found)
{
    (void)zero; /* it is in the offsets */
    ints estimates[4] = {0};
    UNROLLED_FOR (int k = 0; k < count; k++) {
        const requantizer *own = &r[k % period];
        const ints offsets = (ints)own->offsets ^ (rectified ? (ints){0} : sums[k] >> 31 & own->flips);
        const floats estimate =
            X86(fmadd_ps)(__builtin_convertvector(sums[k], floats), own->scales, (floats)offsets);
        estimates[k] = (ints)X86(cvtps_epi32)(estimate);
        *found = k ? join_doubts(*found, estimates[k]) : estimates[k];
    }
    return narrow_upper_halves(estimates);
}
