/* Elements that are wider than a byte. Their buffers are aligned for them. */
#pragma once

#include "compiler/kernels/window.h"

#ifdef __GNUC__
#define TK_MAY_ALIAS __attribute__((may_alias))
#else
#define TK_MAY_ALIAS
#endif
typedef float TK_MAY_ALIAS tk_f32;
typedef int16_t TK_MAY_ALIAS tk_s16;
typedef int32_t TK_MAY_ALIAS tk_s32;

#define TK_READ(type, bytes) ((const type *)(const void *)(bytes))
#define TK_WRITE(type, bytes) ((type *)(void *)(bytes))

/* For kernels that take several types. Booleans are TK_U8. A TK_S64 is cut to its low half, and need not be
 * aligned. */
enum { TK_S8, TK_U8, TK_S16, TK_S32, TK_S64, TK_F32 };

TK_KERNEL int32_t tk_element_bytes(int32_t type)
{
    if (type <= TK_U8)
        return 1;
    return type == TK_F32 ? 4 : 2 << (type - TK_S16);
}

/* A float gives its bits. */
TK_KERNEL int32_t tk_load(int32_t type, const int8_t *at)
{
    int64_t wide;
    switch (type) {
    case TK_S8: return *at;
    case TK_U8: return (uint8_t)*at;
    case TK_S16: return *TK_READ(tk_s16, at);
    case TK_S64: memcpy(&wide, at, sizeof wide); return (int32_t)wide;
    default: return *TK_READ(tk_s32, at);
    }
}

TK_KERNEL void tk_store(int32_t type, int8_t *at, int32_t value)
{
    const int64_t wide = value;
    switch (type) {
    case TK_S8:
    case TK_U8: *at = (int8_t)value; break;
    case TK_S16: *TK_WRITE(tk_s16, at) = (int16_t)value; break;
    case TK_S64: memcpy(at, &wide, sizeof wide); break;
    default: *TK_WRITE(tk_s32, at) = value;
    }
}

/* Sums and products that wrap round, as the reference's do. */
TK_KERNEL int32_t tk_plus(int32_t a, int32_t b)
{
    return (int32_t)((uint32_t)a + (uint32_t)b);
}

TK_KERNEL int32_t tk_times(int32_t a, int32_t b)
{
    return (int32_t)((uint32_t)a * (uint32_t)b);
}

TK_KERNEL int32_t tk_saturate_16(int32_t value)
{
#ifdef TK_HAS_DSP
    __asm__("ssat %0, #16, %1" : "=r"(value) : "r"(value));
    return value;
#else
    return tk_clamp(value, INT16_MIN, INT16_MAX);
#endif
}

/* As tk_finish_value(), for any integer type and without a table. */
TK_KERNEL int32_t tk_finish_integer(const tk_finish *finish, int32_t value)
{
    value = tk_plus(value, finish->zero);
    if (finish->low == INT16_MIN && finish->high == INT16_MAX)
        return tk_saturate_16(value);
    return tk_clamp(value, finish->low, finish->high);
}

/* As tk_window_row() and tk_window_output(), for elements of this size. */
TK_KERNEL const int8_t *tk_window_wide_row(const tk_window *w, const tk_call *call, int32_t row, int32_t ky,
                                           int32_t bytes)
{
    tk_window wide = *w;
    wide.in_c *= bytes;
    return tk_window_row(&wide, call, row, 0, ky);
}

TK_KERNEL int8_t *tk_window_wide_output(const tk_window *w, const tk_call *call, int32_t row, int32_t bytes)
{
    return call->out + tk_row_offset(row, call->out_ring, w->out_w * w->out_c * bytes);
}

/* The Cortex-M4's fused multiply-add takes three cycles, and its two halves one each. */
TK_KERNEL float tk_product(float a, float b)
{
    float product = a * b;
#if defined(TK_HAS_DSP) && defined(__ARM_FP) && __ARM_FP < 8 && !defined(__ARM_FEATURE_MVE)
    __asm__("" : "+t"(product));
#endif
    return product;
}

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

/* For a step whose second input is its state, which it changes. */
TK_KERNEL int8_t *tk_call_state(const tk_call *call)
{
    return (int8_t *)(uintptr_t)call->b; /* NOLINT(performance-no-int-to-ptr) */
}
