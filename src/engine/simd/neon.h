/* What both NEON sets share: all but the dot product. */
#pragma once

#include <arm_neon.h>

#define VECTOR_BYTES 16
#include "engine/simd/vector.h"

#include "engine/simd/no_doubt.h"
#include "engine/simd/unmasked.h"

typedef int8_t element;
enum { TILE_SUMS = 16, BLOCK_VECTORS = 4, INPUT_OFFSET = 0 };

INLINE bytes load_elements(const int8_t *from)
{
    return load_bytes(from);
}

/* The first half of each lane's word, then the second. */
#define HAS_TERM_OPERANDS
typedef int16x4x2_t term_operand;

INLINE term_operand load_term_operand(const void *from)
{
    return vld2_s16(from);
}

INLINE term_operand repeat_term_operand(const void *from)
{
    return vld2_dup_s16(from);
}

INLINE ints dot_terms(ints sums, term_operand in, term_operand weights)
{
    return vmlal_s16(vmlal_s16(sums, in.val[0], weights.val[0]), in.val[1], weights.val[1]);
}

INLINE shorts widen_to_shorts(const int8_t *from)
{
    return (shorts)vmovl_s8(vld1_s8(from));
}

INLINE bytes shuffle_bytes(const int8_t *from, bytes order)
{
    return vqtbl1q_s8(vld1q_s8(from), (uint8x16_t)order);
}

INLINE void interleave(const bytes *rows, ints words[4])
{
    const int8x16x2_t upper = vzipq_s8(rows[0], rows[1]), lower = vzipq_s8(rows[2], rows[3]);
    UNROLLED_FOR (int i = 0; i < 2; i++) {
        words[2 * i] = (ints)vzip1q_s16((int16x8_t)upper.val[i], (int16x8_t)lower.val[i]);
        words[2 * i + 1] = (ints)vzip2q_s16((int16x8_t)upper.val[i], (int16x8_t)lower.val[i]);
    }
}

INLINE ints widen(const int8_t *from)
{
    return vmovl_s16(vget_low_s16(vmovl_s8(vld1_s8(from))));
}

INLINE bytes narrow(const ints values[4], int32_t zero)
{
    const int16x8_t zeros = vdupq_n_s16((int16_t)zero);
    const int16x8_t low = vqaddq_s16(vqmovn_high_s32(vqmovn_s32(values[0]), values[1]), zeros);
    const int16x8_t high = vqaddq_s16(vqmovn_high_s32(vqmovn_s32(values[2]), values[3]), zeros);
    return vqmovn_high_s16(vqmovn_s16(low), high);
}

INLINE ints larger_ints(ints a, ints b)
{
    return vmaxq_s32(a, b);
}

INLINE bytes larger_bytes(bytes a, bytes b)
{
    return vmaxq_s8(a, b);
}

INLINE bytes smaller_bytes(bytes a, bytes b)
{
    return vminq_s8(a, b);
}

INLINE bool any_lacks(ints values, int32_t bits)
{
    return !vminvq_u32((uint32x4_t)(values & bits));
}

typedef struct {
    int8x16x4_t quarters[4];
} lookup_table;

INLINE lookup_table load_table(const int8_t *entries)
{
    return (lookup_table){{vld1q_s8_x4(entries), vld1q_s8_x4(entries + 64), vld1q_s8_x4(entries + 128),
                           vld1q_s8_x4(entries + 192)}};
}

INLINE bytes look_up(const lookup_table *table, bytes indices)
{
    bytes found = vqtbl4q_s8(table->quarters[0], (uint8x16_t)indices);
    UNROLLED_FOR (int i = 1; i < 4; i++)
        found = vqtbx4q_s8(found, table->quarters[i], (uint8x16_t)(indices ^ (int8_t)(64 * i)));
    return found;
}

typedef struct {
    ints multiplier, right; /* the shift is zero or negative */
    ints left;
} rescaler;

INLINE rescaler make_rescaler(ints multipliers, ints shifts)
{
    return (rescaler){multipliers, vminq_s32(shifts, (ints){0}), vmaxq_s32(shifts, (ints){0})};
}

INLINE ints rescale_rectified(ints value, const rescaler *r)
{
    return vrshlq_s32(vqrdmulhq_s32(value, r->multiplier), r->right);
}

/* The rounding shift takes halves up, so a negative product first loses one. */
INLINE ints rescale(ints value, const rescaler *r)
{
    const ints product = vqrdmulhq_s32(vshlq_s32(value, r->left), r->multiplier);
    return vrshlq_s32(vsraq_n_s32(product, product & r->right, 31), r->right);
}

typedef rescaler channel_factors, requantizer;

INLINE channel_factors channel_factors_of(ints multipliers, ints shifts, int32_t zero)
{
    (void)zero;
    return make_rescaler(multipliers, shifts);
}

INLINE requantizer load_requantizer(const channel_factors *factors)
{
    return *factors;
}

INLINE rescaler rescaler_from(const channel_factors *factors)
{
    return *factors;
}

INLINE bytes requantize(const ints sums[4], int count, const requantizer *r, int period, int32_t zero,
                        bool rectified, doubt *found)
{
    ints values[4] = {0};
    UNROLLED_FOR (int k = 0; k < count; k++)
        values[k] = rectified ? rescale_rectified(sums[k], &r[k % period]) : rescale(sums[k], &r[k % period]);
    *found = false;
    return narrow(values, zero);
}
