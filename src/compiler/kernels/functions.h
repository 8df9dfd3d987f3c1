/* Reciprocals, roots, logarithms and sigmoids, in the fixed-point arithmetic of the reference. Qm.n has m
 * whole and n fraction bits. */
#pragma once

#include "compiler/kernels/common.h"

TK_KERNEL int32_t tk_shift_saturating(int32_t value, int32_t bits)
{
    if (value > INT32_MAX >> bits)
        return INT32_MAX;
    return value < INT32_MIN >> bits ? INT32_MIN : value * (1 << bits);
}

/* 2 / (1 + x) in Q2.29 for x in Q0.31, by three steps of Newton's method from 48/17 - 32/17 d. */
TK_KERNEL int32_t tk_two_over_one_plus(int32_t x)
{
    const int32_t half = (int32_t)(((uint32_t)x + 0x80000000u) >> 1);
    int32_t guess = 1515870810 + tk_multiply_q31(half, -1010580540);
    for (int32_t step = 0; step < 3; step++)
        guess += tk_shift_saturating(tk_multiply_q31(guess, (1 << 29) - tk_multiply_q31(half, guess)), 2);
    return guess;
}

/* 1 / (1 + x) in Q0.31. */
TK_KERNEL int32_t tk_one_over_one_plus(int32_t x)
{
    return tk_shift_saturating(tk_two_over_one_plus(x), 1);
}

/* 31 for 0. */
TK_KERNEL int32_t tk_leading_zeros(uint32_t value)
{
#ifdef __GNUC__
    return __builtin_clz(value | 1);
#else
    int32_t count = 31;
    while (value >>= 1)
        count--;
    return count;
#endif
}

/* 1 / sqrt(value), by five steps of Newton's method in Q3.28. */
TK_KERNEL tk_factor tk_inverse_root(int32_t value)
{
    tk_factor root = {INT32_MAX, 0};
    if (value <= 1)
        return root;
    int32_t bits = 11, guess = 1 << 28;
    for (; value >= 1 << 29; value /= 4)
        bits++;
    for (; value < 1 << 27; value *= 4)
        bits--;
    const int32_t half = tk_shift_rounding(value >> 1, 1);
    for (int32_t step = 0; step < 5; step++) {
        const int32_t cube = tk_shift_saturating(tk_multiply_q31(tk_multiply_q31(guess, guess), guess), 6);
        guess = tk_shift_saturating(tk_multiply_q31(3 << 27, guess) - tk_multiply_q31(half, cube), 3);
    }
    root.multiplier = tk_multiply_q31(guess, 1518500250); /* the root of a half */
    if (bits < 0)
        root.multiplier = (int32_t)((uint32_t)root.multiplier << -bits);
    else
        root.shift = -bits;
    return root;
}

/* ln(x) in Q5.26 for x >= 1 in Q12.19: a whole or half power of two, and a ratio of cubics for the rest. */
TK_KERNEL int32_t tk_logarithm(int32_t x)
{
    const int32_t ln_2 = 1488522236, root_half = 1518500250, fourth_root_half = 1805811301, quarter = 1 << 23;
    const int32_t spare = tk_leading_zeros((uint32_t)x) - 1;
    const int32_t lower_spare = tk_leading_zeros((uint32_t)tk_multiply_q31(x, root_half)) - 1;
    const int32_t rest_a = tk_shift_saturating(tk_multiply_q31(tk_shift_saturating(x, spare), root_half), 1);
    const int32_t rest_b = tk_shift_saturating(x, lower_spare), rest = rest_a < rest_b ? rest_a : rest_b;
    const int32_t power_a = (4 * (11 - spare) + 1) * quarter,
                  power_b = (4 * (12 - lower_spare) - 1) * quarter;
    const int32_t middle = (int32_t)(((int64_t)rest + fourth_root_half + 1) / 2),
                  q = 2 * (rest - fourth_root_half);
    const int32_t square = tk_multiply_q31(q, q);
    const int32_t above = tk_multiply_q31(q, rest) + tk_multiply_q31(tk_multiply_q31(q, square), 117049297);
    const int32_t below = tk_multiply_q31(middle, 1057819769 + q + tk_multiply_q31(127690142, square)) +
                          tk_multiply_q31(638450708, q);
    return tk_shift_saturating(tk_multiply_q31(power_a > power_b ? power_a : power_b, ln_2) +
                                   tk_multiply_q31(tk_shift_rounding(above, 6), tk_one_over_one_plus(below)),
                               1);
}

enum { TK_SIGMOID_KNOTS = 256, TK_CURVE_KNOTS = 513 };

/* The logistic function or tanh in Q0.15, of x in steps of 1 / 12288. Knot i is 65536 / (1 + e^(-i / 24)) -
 * 32768. */
TK_KERNEL int32_t tk_sigmoid_q15(const int16_t *knots, int32_t is_tanh, int32_t x)
{
    const int32_t bits = is_tanh ? 8 : 9, size = x < 0 ? -x : x, i = size >> bits;
    int32_t above_half = (is_tanh ? 32767 : 32766) * (1 << bits);
    if (i < TK_SIGMOID_KNOTS - 1)
        above_half = knots[i] * (1 << bits) + (size & ((1 << bits) - 1)) * (knots[i + 1] - knots[i]);
    const int32_t signed_part = x < 0 ? ~above_half : above_half;
    return is_tanh ? (signed_part + (1 << 7)) >> 8 : (signed_part + (1 << 24) + (1 << 9)) >> 10;
}

/* A function of 16 bits, along straight lines between knots that are 128 apart. */
TK_KERNEL int32_t tk_interpolate(const int16_t *knots, int32_t x)
{
    const int16_t *at = knots + TK_CURVE_KNOTS / 2 + (x >> 7);
    return (int16_t)(at[0] + (((int16_t)(at[1] - at[0]) * (x & 127) + 64) >> 7));
}
