/* What AVX2 and AVX-512 share. X86(name) is the intrinsic of that name, and `native` its type. */
#pragma once

#include "engine/simd/whole_words.h"

typedef int64_t longs __attribute__((vector_size(VECTOR_BYTES)));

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

INLINE ints rescale_either(ints value, const rescaler *r, bool rectified)
{
    native halves[2] = {(native)value, X86(shuffle_epi32)((native)value, 0xf5)};
    UNROLLED_FOR (int i = 0; i < 2; i++) {
        longs sum = (longs)X86(mul_epi32)(halves[i], (native)r->multipliers[i]) + r->addends[i];
        halves[i] = (native)(rectified ? sum : sum - ((longs)halves[i] & r->signs[i]));
    }
    return (ints)X86(srav_epi32)(high_words(halves[0], halves[1]), (native)r->right);
}

INLINE ints rescale_rectified(ints value, const rescaler *r)
{
    return rescale_either(value, r, true);
}

INLINE ints rescale(ints value, const rescaler *r)
{
    return rescale_either((ints)X86(sllv_epi32)((native)value, (native)r->left), r, false);
}
