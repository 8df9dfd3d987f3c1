/* Operations on vectors of floats. See floats.h. */
#pragma once

#include "engine/simd/vector.h"

#include <math.h>

INLINE floats repeat(float value)
{
    return value - (floats){0};
}

INLINE floats choose(ints mask, floats a, floats b)
{
    return (floats)((mask & (ints)a) | (~mask & (ints)b));
}

/* Both give b if either is NaN. */
INLINE floats larger(floats a, floats b)
{
#ifdef X86
    return X86(max_ps)(a, b);
#else
    return choose(a > b, a, b);
#endif
}

INLINE floats smaller(floats a, floats b)
{
#ifdef X86
    return X86(min_ps)(a, b);
#else
    return choose(a < b, a, b);
#endif
}

/* NaN passes. */
INLINE floats limit(floats x, floats low, floats high)
{
    return smaller(high, larger(low, x));
}

typedef struct {
    floats low, high;
} bounds;

INLINE bounds bounds_of(const tk_limits *limits)
{
    return (bounds){repeat(limits->has_low ? limits->low : -INFINITY),
                    repeat(limits->has_high ? limits->high : INFINITY)};
}

INLINE floats multiply_add(bool fuses, floats a, floats b, floats c)
{
    if (fuses)
        return FUSED_MULTIPLY_ADD(a, b, c);
    return a * b + c;
}

INLINE floats load(const float *from)
{
    return (floats)load_bytes(from);
}

INLINE void store(float *to, floats values, ptrdiff_t count)
{
    if (count >= LANES)
        store_bytes(to, (bytes)values);
    else
        STORE_FIRST(to, values, (int)count);
}
