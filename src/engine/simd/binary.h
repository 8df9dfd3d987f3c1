/* Arithmetic on two tensors. */
#pragma once

#include <math.h>

/* The reference rescales three times for a sum. One product of each input, at `bits` fraction bits, gives the
 * same byte unless the sum lies very near a half, which shows as all ones in the bits that `certain` lacks.
 */
typedef struct {
    int32_t a_gain, b_gain, offset, bits, certain;
} sum_estimate;

typedef struct {
    rescaler a_factor, b_factor, factor;
    tk_binary layer;
    sum_estimate estimate;
    bool flat; /* nothing is broadcast */
} packed_binary;

INLINE ints combine_exactly(const packed_binary *binary, ints a, ints b, int32_t operation)
{
    if (operation == TK_MAXIMUM)
        return larger_ints(a, b);
    if (operation == TK_MINIMUM)
        return -larger_ints(-a, -b);
    a -= binary->layer.a_zero;
    b -= binary->layer.b_zero;
    if (operation == TK_MULTIPLY)
        return rescale(a * b, &binary->factor);
    a = rescale(a * (1 << TK_ADD_HEADROOM), &binary->a_factor);
    b = rescale(b * (1 << TK_ADD_HEADROOM), &binary->b_factor);
    return rescale(operation == TK_ADD ? a + b : a - b, &binary->factor);
}

INLINE ints widen_or_repeat(const int8_t *run, int32_t step, ptrdiff_t at)
{
    return step ? widen(run + at) : repeat_int(*run);
}

/* From `first` on, up to the first vector that is in doubt. Returns its place. */
INLINE ptrdiff_t estimate_sums(const packed_binary *binary, const int8_t *a, const int8_t *b, int8_t *out,
                               tk_binary_axis run, ptrdiff_t first)
{
    const finisher finish = finisher_of(&binary->layer.finish);
    const sum_estimate e = binary->estimate;
    ints bits = repeat_int(e.bits);
    KEEP_IN_REGISTER(bits);
    for (; first < run.size; first += VECTOR_BYTES) {
        ints sums[4], nearest = {0};
        UNROLLED_FOR (int k = 0; k < 4; k++) {
            const ints sum = widen_or_repeat(a, run.a_step, first + k * LANES) * e.a_gain +
                             widen_or_repeat(b, run.b_step, first + k * LANES) * e.b_gain + e.offset;
            nearest = k ? larger_ints(nearest, sum | e.certain) : sum | e.certain;
            sums[k] = sum >> bits;
        }
        if (any_lacks(~nearest, -1))
            break;
        store_within(out + first, finish_ints(&finish, sums), run.size - first);
    }
    return first;
}

static void combine_run(const packed_binary *binary, const int8_t *a, const int8_t *b, int8_t *out,
                        tk_binary_axis run)
{
    const finisher finish = finisher_of(&binary->layer.finish);
    const int32_t operation = binary->layer.operation;
    for (ptrdiff_t i = 0; i < run.size; i += VECTOR_BYTES) {
        if (binary->estimate.bits && run.a_step && run.b_step)
            i = estimate_sums(binary, a, b, out, (tk_binary_axis){run.size, 1, 1}, i);
        else if (binary->estimate.bits)
            i = estimate_sums(binary, a, b, out, run, i);
        if (i >= run.size)
            return;
        ints values[4];
        UNROLLED_FOR (int k = 0; k < 4; k++)
            values[k] = combine_exactly(binary, widen_or_repeat(a, run.a_step, i + k * LANES),
                                        widen_or_repeat(b, run.b_step, i + k * LANES), operation);
        store_within(out + i, finish_ints(&finish, values), run.size - i);
    }
}

static void run_binary(const void *packed, const tk_call *call)
{
    const packed_binary *binary = packed;
    const tk_binary *layer = &binary->layer;
    const int32_t total = call->end_row * layer->row_size;
    const tk_binary_axis last = layer->axes[layer->rank - 1];
    int8_t *out = call->out;
    if (binary->flat)
        combine_run(binary, call->a, call->b, out, (tk_binary_axis){total, 1, 1});
    for (int32_t row = 0; row < call->end_row && !binary->flat; row++)
        for (int32_t run = 0, runs = layer->row_size / last.size; run < runs; run++, out += last.size) {
            const int8_t *a, *b;
            tk_binary_run(layer, call, row, run, &a, &b);
            combine_run(binary, a, b, out, last);
        }
    apply_table(&layer->finish, call->out, total);
}

static double real_factor(tk_factor factor)
{
    return ldexp(factor.multiplier, factor.shift - 31);
}

static sum_estimate plan_estimate(const tk_binary *layer)
{
    enum { MOST_BITS = 24, FEWEST_BITS = 18 };
    const double factor = real_factor(layer->factor), raised = ldexp(factor, TK_ADD_HEADROOM);
    const double a_gain = raised * real_factor(layer->a_factor),
                 b_gain = raised * real_factor(layer->b_factor);
    int32_t bits = MOST_BITS;
    while (bits >= FEWEST_BITS && ldexp((a_gain + b_gain) * UINT8_MAX + 2, bits) > INT32_MAX)
        bits--;
    /* Rounding both gains is worth at most 255, and the reference's three inner roundings a factor each. */
    const double error = UINT8_MAX + 1 + ldexp(3 * factor, bits);
    if (bits < FEWEST_BITS || error > 1 << (bits - 8))
        return (sum_estimate){0};
    int32_t margin = 1;
    while (margin < error)
        margin *= 2;
    sum_estimate e = {.a_gain = (int32_t)lround(ldexp(a_gain, bits)),
                      .b_gain = (int32_t)lround(ldexp(layer->operation == TK_ADD ? b_gain : -b_gain, bits)),
                      .bits = bits,
                      .certain = ~((1 << bits) - 2 * margin)};
    e.offset = (1 << (bits - 1)) - margin - layer->a_zero * e.a_gain - layer->b_zero * e.b_gain;
    return e;
}

static tk_routine prepare_binary(tk_pool *pool, const tk_step *step)
{
    const tk_binary *layer = &step->layer.binary;
    const bool sums = layer->operation == TK_ADD || layer->operation == TK_SUBTRACT;
    const int64_t most = sums ? UINT8_MAX << TK_ADD_HEADROOM : UINT8_MAX * UINT8_MAX;
    const tk_int_range range = {-most, most};
    if (!can_rescale(range, layer->factor) || !can_rescale(range, layer->a_factor) ||
        !can_rescale(range, layer->b_factor))
        return (tk_routine){0};
    packed_binary *binary = TK_NEW(pool, packed_binary, 1);
    *binary = (packed_binary){rescaler_of(layer->a_factor),
                              rescaler_of(layer->b_factor),
                              rescaler_of(layer->factor),
                              *layer,
                              sums ? plan_estimate(layer) : (sum_estimate){0},
                              layer->rank == 2 && layer->axes[1].a_step && layer->axes[1].b_step};
    return (tk_routine){run_binary, binary};
}
