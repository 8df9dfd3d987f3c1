/* What the kernels for the Cortex-M4 and M7 share. Their inner loops are assembly made for each layer. */
#pragma once

#include "compiler/kernels/naked.h"
#include "compiler/kernels/window.h"

#ifndef TK_HAS_DSP
#error \
    "Build with GCC or Clang for a little-endian Cortex-M with DSP instructions, or compile the model again with --target portable"
#endif

#define TK_DSP_KERNEL(name)                                                                                 \
    TK_NAKED void name(const void *in TK_UNUSED, const int32_t *constants TK_UNUSED, int8_t *out TK_UNUSED, \
                       const void *more TK_UNUSED)

typedef void tk_dsp_kernel(const void *in, const int32_t *constants, int8_t *out, const void *more);

enum { TK_DSP_FIELD_BITS = 21 }; /* of each of three sums that share 64 bits */

typedef uint32_t __attribute__((may_alias)) tk_word;
typedef int16_t __attribute__((may_alias)) tk_halfword;

/* Bytes 0 and 2, or 1 and 3, as signed halfwords, plus `offsets`. */
TK_KERNEL uint32_t tk_dsp_widen(uint32_t bytes, uint32_t offsets, int32_t odd)
{
    uint32_t halfwords;
    if (odd)
        __asm__("sxtab16 %0, %1, %2, ror #8" : "=r"(halfwords) : "r"(offsets), "r"(bytes));
    else
        __asm__("sxtab16 %0, %1, %2" : "=r"(halfwords) : "r"(offsets), "r"(bytes));
    return halfwords;
}

/* The larger, or the smaller, of each of four signed bytes. */
TK_KERNEL uint32_t tk_dsp_extremes(uint32_t a, uint32_t b, int32_t larger)
{
    uint32_t result;
    if (larger)
        __asm__("ssub8 %0, %1, %2\n\tsel %0, %1, %2" : "=&r"(result) : "r"(a), "r"(b) : "cc");
    else
        __asm__("ssub8 %0, %1, %2\n\tsel %0, %2, %1" : "=&r"(result) : "r"(a), "r"(b) : "cc");
    return result;
}
