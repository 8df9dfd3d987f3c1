/* What the scalar kernels and their generator agree on. */
#pragma once

#include "compiler/kernels/common.h"

#if defined(__thumb__) && !defined(__thumb2__)
#define TK_THUMB1
#endif

enum {
    TK_LANES = 8, /* windows in a patch, two to a word */
    TK_LONGEST_RUN = 8,
    TK_MOST_LINES = 12,  /* input rows under an output row, those of a pool counted apart */
    TK_MOST_TAPS = 25,   /* of a depthwise window */
    TK_SCALAR_BLOCK = 4, /* channels that the other kernels sum at once */
};

/* tk_rescale(), for a factor whose shift is negative. */
TK_KERNEL int32_t tk_scalar_rescale(int32_t value, tk_factor factor)
{
#ifdef TK_THUMB1 /* it has no long multiplication */
    const uint32_t low = (uint16_t)value, factor_low = (uint16_t)factor.multiplier;
    const int32_t high = value >> 16, factor_high = factor.multiplier >> 16,
                  cross = high * (int32_t)factor_low;
    const uint32_t rest =
        low * (uint32_t)factor_high + (low * factor_low >> 16) + ((uint32_t)cross & 0x7fff) + 0x4000;
    value = (int32_t)(2 * (uint32_t)(high * factor_high) + (uint32_t)(cross >> 15) + (rest >> 15));
#else
    const int64_t product = (int64_t)value * (int64_t)(2 * (uint32_t)factor.multiplier);
    value = (int32_t)(product >> 32) + (int32_t)((uint32_t)product >> 31);
#endif
    return (((value + (value >> 31)) >> ~factor.shift) + 1) >> 1;
}
