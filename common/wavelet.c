#include "common/wavelet.h"

/* The lifting steps and the two gains, in 4096ths. With 16-bit inputs no product passes 31 bits. */
enum { FRACTION_BITS = 12, LOW_GAIN = 4709, HIGH_GAIN = 3563 };
static const int32_t lifts[4] = {-6497, -217, 3616, 1817};

static int32_t times(int32_t factor, int32_t value)
{
    return (factor * value + (1 << (FRACTION_BITS - 1))) >> FRACTION_BITS;
}

static int16_t saturate(int32_t value)
{
    value = value > INT16_MAX ? INT16_MAX : value;
    return (int16_t)(value < INT16_MIN ? INT16_MIN : value);
}

/* Adds to every second sample a share of its two neighbours. `line` has room to mirror one at each end. */
static void lift(int32_t *line, int count, int first, int32_t factor)
{
    line[-1] = line[1];
    line[count] = line[count - 2];
    int32_t before = line[first - 1];
    for (int32_t *at = line + first; at < line + count; at += 2) {
        int32_t after = at[1];
        *at += times(factor, before + after);
        before = after;
    }
}

static void analyse(int32_t *line, int16_t *values, int count, int stride)
{
    for (int i = 0; i < count; i++)
        line[i] = values[i * stride];
    for (int step = 0; step < 4; step++)
        lift(line, count, 1 - step % 2, lifts[step]);
    for (int i = 0; i < count; i += 2, values += stride)
        *values = saturate(times(LOW_GAIN, line[i]));
    for (int i = 1; i < count; i += 2, values += stride)
        *values = saturate(times(HIGH_GAIN, line[i]));
}

static void synthesise(int32_t *line, int16_t *values, int count, int stride)
{
    const int16_t *next = values;
    for (int i = 0; i < count; i += 2, next += stride)
        line[i] = times(HIGH_GAIN, *next); /* each gain is the other's inverse */
    for (int i = 1; i < count; i += 2, next += stride)
        line[i] = times(LOW_GAIN, *next);
    for (int step = 3; step >= 0; step--)
        lift(line, count, 1 - step % 2, -lifts[step]);
    for (int i = 0; i < count; i++)
        values[i * stride] = saturate(line[i]);
}

void tk_wavelet_forward(int16_t *values, int width, int height, int levels)
{
    int32_t padded[TK_WAVELET_LONGEST_SIDE + 2] = {0};
    for (int level = 0; level < levels; level++) {
        int columns = tk_wavelet_side(width, level), rows = tk_wavelet_side(height, level);
        for (int y = 0; y < rows; y++)
            analyse(padded + 1, values + y * width, columns, 1);
        for (int x = 0; x < columns; x++)
            analyse(padded + 1, values + x, rows, width);
    }
}

void tk_wavelet_inverse(int16_t *values, int width, int height, int levels)
{
    int32_t padded[TK_WAVELET_LONGEST_SIDE + 2] = {0};
    for (int level = levels - 1; level >= 0; level--) {
        int columns = tk_wavelet_side(width, level), rows = tk_wavelet_side(height, level);
        for (int x = 0; x < columns; x++)
            synthesise(padded + 1, values + x, rows, width);
        for (int y = 0; y < rows; y++)
            synthesise(padded + 1, values + y * width, columns, 1);
    }
}
