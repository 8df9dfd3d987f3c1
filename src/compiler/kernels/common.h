/* What every kernel needs. The kernels are C99 that also builds as C++: the engine compiles them in, and the
 * compiler copies them beside each model, where constant layers specialise them. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define TK_KERNEL static inline __attribute__((always_inline))
#else
#define TK_KERNEL static inline
#endif

#if defined(__ARM_FEATURE_DSP) && defined(__thumb2__) && defined(__GNUC__) && !defined(__ARM_BIG_ENDIAN)
#define TK_HAS_DSP
#elif defined(__thumb__) && !defined(__thumb2__)
#define TK_THUMB1
#endif

#if defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 8)
#define TK_UNROLLED _Pragma("GCC unroll 4")
#define TK_UNROLLED_BY_8 _Pragma("GCC unroll 8")
#else
#define TK_UNROLLED
#define TK_UNROLLED_BY_8
#endif

/* One call of a kernel. Tensors are NHWC, and rows are counted on through the batch. A tensor with a ring of
 * n keeps only n rows, row y at place y % n; a ring of 0 is the whole tensor. */
typedef struct {
    const int8_t *a, *b;
    int8_t *out;
    int8_t *scratch;
    int32_t first_row, end_row; /* of the output */
    int32_t a_ring, b_ring, out_ring;
} tk_call;

TK_KERNEL size_t tk_row_offset(int32_t row, int32_t ring, int32_t row_bytes)
{
    return (size_t)(ring ? (uint32_t)row % (uint32_t)ring : (uint32_t)row) * (size_t)row_bytes;
}

TK_KERNEL int32_t tk_clamp(int32_t value, int32_t low, int32_t high)
{
    value = value < low ? low : value;
    return value > high ? high : value;
}

/* a * b / 2^31, halves rounded up. */
TK_KERNEL int32_t tk_multiply_q31(int32_t a, int32_t b)
{
    const int64_t half = 1 << 30;
#ifdef TK_HAS_DSP
    /* Doubled, a large b wraps round by 2^32, which adding or subtracting a makes up. */
    const uint32_t correction = (uint32_t)a * (uint32_t)((b + half) >> 31);
    __asm__("smmlar %0, %1, %2, %3" : "=r"(a) : "r"(a), "r"((uint32_t)b * 2), "r"(correction));
    return a;
#elif defined(TK_THUMB1) /* which has no long multiplication */
    const int32_t a_low = (uint16_t)a, b_low = (uint16_t)b, a_high = a >> 16, b_high = b >> 16;
    const int32_t first = a_high * b_low + (int32_t)((uint32_t)a_low * (uint32_t)b_low >> 16);
    const int32_t second = a_low * b_high + (uint16_t)first + (int32_t)(half >> 16);
    return (int32_t)(2 * (uint32_t)(a_high * b_high + (first >> 16)) + (uint32_t)(second >> 15));
#else
    return (int32_t)(((int64_t)a * b + half) >> 31);
#endif
}

/* value / 2^bits, halves rounded away from zero. */
TK_KERNEL int32_t tk_shift_rounding(int32_t value, int32_t bits)
{
    return bits ? (((value + (value >> 31)) >> (bits - 1)) + 1) >> 1 : value;
}

/* A real factor: multiplier * 2^(shift - 31). */
typedef struct {
    int32_t multiplier, shift;
} tk_factor;

/* Rounds twice, as TensorFlow Lite's reference kernels do. */
TK_KERNEL int32_t tk_rescale(int32_t value, tk_factor factor)
{
    if (factor.shift > 0)
        return tk_multiply_q31((int32_t)((uint32_t)value << factor.shift), factor.multiplier);
    return tk_shift_rounding(tk_multiply_q31(value, factor.multiplier), -factor.shift);
}

/* What turns a rescaled sum into an output byte. */
typedef struct {
    int32_t zero, low, high;
    const int8_t *table; /* applied last, indexed by the byte as unsigned; may be NULL */
} tk_finish;

/* For a value that has the zero point in it. */
TK_KERNEL int8_t tk_finish_byte(const tk_finish *finish, int32_t value)
{
#ifdef TK_HAS_DSP
    if (finish->low == INT8_MIN && finish->high == INT8_MAX)
        __asm__("ssat %0, #8, %1" : "=r"(value) : "r"(value));
    else
#endif
        value = tk_clamp(value, finish->low, finish->high);
    return finish->table ? finish->table[(uint8_t)value] : (int8_t)value;
}

TK_KERNEL int8_t tk_finish_value(const tk_finish *finish, int32_t value)
{
    return tk_finish_byte(finish, (int32_t)((uint32_t)value + (uint32_t)finish->zero));
}
