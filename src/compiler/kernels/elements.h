/* Elements that are wider than a byte. Their buffers are aligned for them. */
#pragma once

#include "compiler/kernels/common.h"

#ifdef __GNUC__
#define TK_MAY_ALIAS __attribute__((may_alias))
#else
#define TK_MAY_ALIAS
#endif
typedef float TK_MAY_ALIAS tk_f32;

#define TK_READ(type, bytes) ((const type *)(const void *)(bytes))
#define TK_WRITE(type, bytes) ((type *)(void *)(bytes))

/* Where a fused activation clamps floats. Without one, infinities pass. */
typedef struct {
    int32_t has_low, has_high;
    float low, high;
} tk_limits;

TK_KERNEL float tk_limited(const tk_limits *limits, float value)
{
    value = limits->has_low && value < limits->low ? limits->low : value;
    return limits->has_high && value > limits->high ? limits->high : value;
}
