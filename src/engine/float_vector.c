#include "engine/float_vector.h"

#include "base/numbers.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

/* Packed weights come in blocks of BLOCK output channels: the biases, then [tap][input channel][BLOCK]. */
enum { LANES = 8, BLOCK = 2 * LANES, TILE = 6 };

typedef float floats __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t masks __attribute__((vector_size(4 * LANES)));

#define INLINE static inline __attribute__((always_inline))
#define SPLAT(value) ((floats){0} + (value))
#define SELECT(mask, a, b) ((floats)(((mask) & (masks)(a)) | (~(mask) & (masks)(b))))
#define AT_LEAST(x, low) SELECT((x) < (low), SPLAT(low), x)
#define AT_MOST(x, high) SELECT((x) > (high), SPLAT(high), x)

static bool is_depthwise(const tk_float_filter *filter)
{
    return filter->groups > 1 && filter->groups == filter->window.out_c &&
           filter->groups == filter->window.in_c;
}

tk_float_filter tk_float_pack(tk_pool *pool, const tk_float_window *window, int groups, const float *weights,
                              bool out_last, const float *bias)
{
    tk_float_filter filter = {*window, groups, NULL, TK_NEW(pool, float, window->in_c + TK_FLOAT_SLACK)};
    size_t depth = (size_t)window->filter_h * window->filter_w * (window->in_c / groups);
    int run = is_depthwise(&filter) ? window->out_c : window->out_c / groups; /* no block spans two runs */
    size_t blocks_per_run = TK_CEIL_DIV(run, BLOCK);
    float *packed = TK_NEW(pool, float, window->out_c / run * blocks_per_run * (depth + 1) * BLOCK);
    for (int channel = 0; channel < window->out_c; channel++) {
        size_t block = channel / run * blocks_per_run + channel % run / BLOCK;
        float *lane = packed + block * (depth + 1) * BLOCK + channel % run % BLOCK;
        lane[0] = bias ? bias[channel] : 0;
        for (size_t k = 0; k < depth; k++)
            lane[(k + 1) * BLOCK] = weights[out_last ? k * window->out_c + channel : channel * depth + k];
    }
    filter.packed = packed;
    return filter;
}

/* The top left corner of one output pixel's window. */
typedef struct {
    const float *image;
    int y, x;
} corner;

INLINE corner corner_of(const tk_float_window *w, const float *input, int pixel)
{
    int row = pixel / w->out_w;
    return (corner){input + (size_t)(row / w->out_h) * w->in_h * w->in_w * w->in_c,
                    row % w->out_h * w->stride_h - w->pad_top, pixel % w->out_w * w->stride_w - w->pad_left};
}

INLINE const float *tap_of(const tk_float_filter *filter, corner at, int tap_y, int tap_x)
{
    const tk_float_window *w = &filter->window;
    int y = at.y + tap_y * w->dilation_h, x = at.x + tap_x * w->dilation_w;
    bool inside = (unsigned)y < (unsigned)w->in_h && (unsigned)x < (unsigned)w->in_w;
    return inside ? at.image + ((size_t)y * w->in_w + x) * w->in_c : filter->zeros;
}

INLINE void store_block(const tk_float_window *w, const floats *left, const floats *right, float *output,
                        int count)
{
    floats a = AT_LEAST(*left, w->low), b = AT_LEAST(*right, w->low);
    floats block[2] = {AT_MOST(a, w->high), AT_MOST(b, w->high)};
    if (count >= BLOCK)
        memcpy(output, block, sizeof block);
    else
        memcpy(output, block, count * sizeof *output);
}

/* One block of channels for TILE pixels, of which `pixels` are stored. */
INLINE void convolve_tile(const tk_float_filter *filter, const corner *corners, int first_input,
                          const floats *weights, float *output, int pixels, int channels)
{
    const tk_float_window *w = &filter->window;
    int depth = w->in_c / filter->groups;
    floats left[TILE], right[TILE];
#pragma GCC unroll 6
    for (int p = 0; p < TILE; p++) {
        left[p] = weights[0];
        right[p] = weights[1];
    }
    for (int y = 0; y < w->filter_h; y++)
        for (int x = 0; x < w->filter_w; x++) {
            const float *taps[TILE];
#pragma GCC unroll 6
            for (int p = 0; p < TILE; p++)
                taps[p] = tap_of(filter, corners[p], y, x) + first_input;
            for (int c = 0; c < depth; c++) {
                weights += 2;
#pragma GCC unroll 6
                for (int p = 0; p < TILE; p++) {
                    left[p] += taps[p][c] * weights[0];
                    right[p] += taps[p][c] * weights[1];
                }
            }
        }
#pragma GCC unroll 6
    for (int p = 0; p < TILE; p++)
        if (p < pixels)
            store_block(w, &left[p], &right[p], output + (size_t)p * w->out_c, channels);
}

INLINE void convolve_dense(const tk_float_filter *filter, const float *input, float *output)
{
    const tk_float_window *w = &filter->window;
    int pixels = w->batch * w->out_h * w->out_w;
    int group_in = w->in_c / filter->groups, group_out = w->out_c / filter->groups;
    size_t block_size = ((size_t)w->filter_h * w->filter_w * group_in + 1) * BLOCK;
    for (int first = 0; first < pixels; first += TILE) {
        corner corners[TILE];
        for (int p = 0; p < TILE; p++)
            corners[p] = corner_of(w, input, TK_MIN(first + p, pixels - 1));
        const float *block = filter->packed;
        for (int group = 0; group < filter->groups; group++)
            for (int c = 0; c < group_out; c += BLOCK, block += block_size)
                convolve_tile(filter, corners, group * group_in, (const floats *)block,
                              output + (size_t)first * w->out_c + group * group_out + c, pixels - first,
                              group_out - c);
    }
}

INLINE void convolve_depthwise(const tk_float_filter *filter, const float *input, float *output)
{
    const tk_float_window *w = &filter->window;
    for (int pixel = 0; pixel < w->batch * w->out_h * w->out_w; pixel++, output += w->out_c) {
        corner at = corner_of(w, input, pixel);
        const floats *weights = (const floats *)filter->packed;
        for (int c = 0; c < w->out_c; c += BLOCK) {
            floats left = *weights++, right = *weights++;
            for (int y = 0; y < w->filter_h; y++)
                for (int x = 0; x < w->filter_w; x++) {
                    const floats *tap = (const floats *)(tap_of(filter, at, y, x) + c);
                    left += tap[0] * *weights++;
                    right += tap[1] * *weights++;
                }
            store_block(w, &left, &right, output + c, w->out_c - c);
        }
    }
}

INLINE void convolve(const tk_float_filter *filter, const float *input, float *output)
{
    if (is_depthwise(filter))
        convolve_depthwise(filter, input, output);
    else
        convolve_dense(filter, input, output);
}

/* A pixel's last vector spills into the next pixel, which is written after it. */
INLINE void pool(const tk_float_window *w, bool largest, const float *input, float *output)
{
    float start = largest ? -INFINITY : 0;
    for (int pixel = 0; pixel < w->batch * w->out_h * w->out_w; pixel++, output += w->out_c) {
        corner at = corner_of(w, input, pixel);
        int top = TK_MAX(at.y, 0), bottom = TK_MIN(at.y + w->filter_h, w->in_h);
        int left = TK_MAX(at.x, 0), right = TK_MIN(at.x + w->filter_w, w->in_w);
        for (int c = 0; c < w->out_c; c += LANES) {
            floats result = SPLAT(start);
            for (int y = top; y < bottom; y++)
                for (int x = left; x < right; x++) {
                    floats value = *(const floats *)(at.image + ((size_t)y * w->in_w + x) * w->in_c + c);
                    if (largest)
                        result = SELECT(value > result, value, result);
                    else
                        result += value;
                }
            if (!largest)
                result /= (float)((bottom - top) * (right - left));
            result = AT_LEAST(result, w->low);
            *(floats *)(output + c) = AT_MOST(result, w->high);
        }
    }
}

/* tanh(ln(1 + e)) = n / (n + 2), where n = e (e + 2) and e = exp(x) = 2^k exp(r), |r| <= ln(2) / 2. */
INLINE void mish(const float *input, float *output, size_t count)
{
    const float rounder = 0x1.8p23f;
    for (size_t i = 0; i < count; i += LANES) {
        floats x = *(const floats *)(input + i), raised = AT_LEAST(x, -60.f), bounded = AT_MOST(raised, 20.f);
        floats shifted = bounded * 1.44269504f + rounder, k = shifted - rounder;
        floats r = bounded - k * 0.693359375f + k * 2.12194440e-4f;
        floats series = 1.f / 24 + r * (1.f / 120 + r * (1.f / 720));
        series = 1 + r * (1 + r * (0.5f + r * (1.f / 6 + r * series)));
        floats e = series * (floats)((((masks)shifted + 127) & 255) << 23), n = e * (e + 2);
        *(floats *)(output + i) = x * (n / (n + 2));
    }
}

#ifdef __x86_64__
#define WIDE __attribute__((target("avx2")))
#define HAS_WIDE __builtin_cpu_supports("avx2")
#else
#define WIDE
#define HAS_WIDE false
#endif

WIDE static void convolve_wide(const tk_float_filter *filter, const float *input, float *output)
{
    convolve(filter, input, output);
}

WIDE static void pool_wide(const tk_float_window *window, bool largest, const float *input, float *output)
{
    pool(window, largest, input, output);
}

WIDE static void mish_wide(const float *input, float *output, size_t count)
{
    mish(input, output, count);
}

void tk_float_convolve(const tk_float_filter *filter, const float *input, float *output)
{
    if (HAS_WIDE)
        convolve_wide(filter, input, output);
    else
        convolve(filter, input, output);
}

void tk_float_pool(const tk_float_window *window, bool largest, const float *input, float *output)
{
    if (HAS_WIDE)
        pool_wide(window, largest, input, output);
    else
        pool(window, largest, input, output);
}

void tk_float_mish(const float *input, float *output, size_t count)
{
    if (HAS_WIDE)
        mish_wide(input, output, count);
    else
        mish(input, output, count);
}
