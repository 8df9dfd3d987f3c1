/* What the kernels for Helium (the vector extension of the Cortex-M55 and M85) share. */
#pragma once

#include "compiler/kernels/helium_layout.h"

#if !defined(__ARM_FEATURE_MVE) || !defined(__GNUC__) || defined(__ARM_BIG_ENDIAN)
#error \
    "Build with GCC or Clang and -mcpu=cortex-m55 -mfloat-abi=hard, or compile the model again for another target"
#endif
#include <arm_mve.h>

/* tk_rescale() on four lanes. The rounding shift takes halves up, so a negative product first loses one. */
TK_KERNEL int32x4_t tk_helium_rescale(int32x4_t values, int32x4_t multipliers, int32x4_t shifts,
                                      int32_t needs)
{
    if (needs & TK_SHIFTS_LEFT) {
        values = vshlq_s32(values, vmaxq_s32(shifts, vdupq_n_s32(0)));
        shifts = vminq_s32(shifts, vdupq_n_s32(0));
    }
    values = vqrdmulhq_s32(values, multipliers);
    if (needs & TK_KEEPS_NEGATIVE)
        values = vaddq_s32(values, vshrq_n_s32(vandq_s32(values, shifts), 31));
    return vrshlq_s32(values, shifts);
}

TK_KERNEL int32x4_t tk_helium_rescale_all(int32x4_t values, tk_factor factor)
{
    if (factor.shift > 0)
        values = vshlq_r_s32(values, factor.shift);
    values = vqrdmulhq_n_s32(values, factor.multiplier);
    return factor.shift < 0 ? vrshlq_n_s32(vaddq_s32(values, vshrq_n_s32(values, 31)), factor.shift) : values;
}

/* tk_finish_value() on four lanes, of which only the low bytes count. */
TK_KERNEL int32x4_t tk_helium_finish(const tk_finish *finish, int32x4_t values)
{
    values = vmaxq_s32(values, vdupq_n_s32(finish->low - finish->zero));
    values = vaddq_n_s32(vminq_s32(values, vdupq_n_s32(finish->high - finish->zero)), finish->zero);
    if (!finish->table)
        return values;
    return vldrbq_gather_offset_s32(finish->table,
                                    vbicq_n_u32(vmovlbq_u16(vreinterpretq_u16_s32(values)), 0xff00));
}

/* Bytes `at` to `at + 3` of `count`, without touching any beyond. A constant count of whole vectors costs no
 * predicate. */
TK_KERNEL int32x4_t tk_helium_load4(const int8_t *bytes, int32_t at, int32_t count)
{
    return count % 4 ? vldrbq_z_s32(bytes + at, vctp32q((uint32_t)(count - at))) : vldrbq_s32(bytes + at);
}

TK_KERNEL void tk_helium_store4(int8_t *bytes, int32_t at, int32_t count, int32x4_t values)
{
    if (count % 4)
        vstrbq_p_s32(bytes + at, values, vctp32q((uint32_t)(count - at)));
    else
        vstrbq_s32(bytes + at, values);
}

/* The same for sixteen. */
TK_KERNEL int8x16_t tk_helium_load16(const int8_t *bytes, int32_t at, int32_t count)
{
    return count % 16 ? vldrbq_z_s8(bytes + at, vctp8q((uint32_t)(count - at))) : vldrbq_s8(bytes + at);
}

TK_KERNEL void tk_helium_store16(int8_t *bytes, int32_t at, int32_t count, int8x16_t values)
{
    if (count % 16)
        vstrbq_p_s8(bytes + at, values, vctp8q((uint32_t)(count - at)));
    else
        vstrbq_s8(bytes + at, values);
}
