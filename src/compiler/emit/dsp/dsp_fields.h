/* Three sums in the fields of one 64-bit register pair, as the Kronecker and Toeplitz kernels keep them. A
 * field has no sign, so each sum starts high enough never to end below zero. */
#pragma once

#include "compiler/emit/dsp/dsp.h"

enum { TK_FIELD_BITS = 21 }; /* TK_DSP_FIELD_BITS in kernels/dsp.h */
/* The top field starts at this bit of the high register. */
enum { TK_TOP_FIELD_AT = 2 * TK_FIELD_BITS - 32 };

static inline uint32_t tk_fields_of_two(int32_t low, int32_t high)
{
    return (uint32_t)low + ((uint32_t)high << TK_FIELD_BITS);
}

static inline void tk_fields_add_start(tk_stream *stream, int64_t low, int64_t middle, int64_t top)
{
    const uint64_t all =
        (uint64_t)low + ((uint64_t)middle << TK_FIELD_BITS) + ((uint64_t)top << 2 * TK_FIELD_BITS);
    tk_stream_add(stream, (uint32_t)all);
    tk_stream_add(stream, (uint32_t)(all >> 32));
}

/* Takes a free register for the low field, and returns it. */
static inline int tk_fields_take_low(tk_thumb *t, tk_thumb_long sum)
{
    const int reg = tk_thumb_take(t);
    tk_thumb_extract(t, reg, sum.low, TK_FIELD_BITS);
    return reg;
}

/* Leaves the middle field in the low register. */
static inline void tk_fields_lower_middle(tk_thumb *t, tk_thumb_long sum)
{
    tk_thumb_shift(t, "lsr", sum.low, sum.low, TK_FIELD_BITS);
    tk_thumb_insert(t, sum.low, sum.high, 32 - TK_FIELD_BITS, TK_TOP_FIELD_AT);
}
