#include "engine/float_vector.h"

#include "base/numbers.h"

#include <math.h>

/* Packed weights come in blocks of BLOCK output channels: the biases, then [tap][input channel][BLOCK]. */
enum { LANES = 8, BLOCK = 2 * LANES, TILE = 6 };

typedef float floats __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t masks __attribute__((vector_size(4 * LANES)));

#define INLINE static inline __attribute__((always_inline))
#define SPLAT(value) ((floats){0} + (value))
#define SELECT(mask, a, b) ((floats)(((mask) & (masks)(a)) | (~(mask) & (masks)(b))))
#define AT_LEAST(x, low) SELECT((x) < (low), SPLAT(low), x)
#define AT_MOST(x, high) SELECT((x) > (high), SPLAT(high), x)

typedef struct {
    tk_window window;
    int groups, averages, pixels;
    float low, high;
    const float *packed, *zeros;
} packed_filter;

static bool is_depthwise(const packed_filter *filter)
{
    return filter->groups > 1 && filter->groups == filter->window.out_c &&
           filter->groups == filter->window.in_c;
}

static const packed_filter *pack(tk_pool *pool, const tk_step *step)
{
    const tk_window_f32 *layer = &step->layer.window_f32;
    const tk_window *window = &layer->window;
    const int groups = layer->groups, out_last = step->kind == TK_STEP_DEPTHWISE_F32;
    packed_filter filter = {*window,
                            groups,
                            layer->averages,
                            step->rows * window->out_w,
                            layer->limits.has_low ? layer->limits.low : -INFINITY,
                            layer->limits.has_high ? layer->limits.high : INFINITY,
                            .zeros = TK_NEW(pool, float, window->in_c + BLOCK)};
    if (!layer->weights)
        return tk_pool_copy(pool, &filter, sizeof filter);
    size_t depth = (size_t)window->kernel_h * window->kernel_w * (window->in_c / groups);
    int run = is_depthwise(&filter) ? window->out_c : window->out_c / groups; /* no block spans two runs */
    size_t blocks_per_run = TK_CEIL_DIV(run, BLOCK);
    float *packed = TK_NEW(pool, float, window->out_c / run * blocks_per_run * (depth + 1) * BLOCK);
    for (int channel = 0; channel < window->out_c; channel++) {
        size_t block = channel / run * blocks_per_run + channel % run / BLOCK;
        float *lane = packed + block * (depth + 1) * BLOCK + channel % run % BLOCK;
        lane[0] = layer->biases[channel];
        for (size_t k = 0; k < depth; k++)
            lane[(k + 1) * BLOCK] =
                layer->weights[out_last ? k * window->out_c + channel : channel * depth + k];
    }
    filter.packed = packed;
    return tk_pool_copy(pool, &filter, sizeof filter);
}

/* The top left corner of one output pixel's window. */
typedef struct {
    const float *image;
    int y, x;
} corner;

INLINE corner corner_of(const tk_window *w, const float *input, int pixel)
{
    int row = pixel / w->out_w;
    return (corner){input + (size_t)(row / w->out_h) * w->in_h * w->in_w * w->in_c,
                    row % w->out_h * w->stride_h - w->pad_top, pixel % w->out_w * w->stride_w - w->pad_left};
}

INLINE const float *tap_of(const packed_filter *filter, corner at, int tap_y, int tap_x)
{
    const tk_window *w = &filter->window;
    int y = at.y + tap_y * w->dilation_h, x = at.x + tap_x * w->dilation_w;
    bool inside = (unsigned)y < (unsigned)w->in_h && (unsigned)x < (unsigned)w->in_w;
    return inside ? at.image + ((size_t)y * w->in_w + x) * w->in_c : filter->zeros;
}

INLINE void store_block(const packed_filter *filter, const floats *left, const floats *right, float *output,
                        int count)
{
    floats a = AT_LEAST(*left, filter->low), b = AT_LEAST(*right, filter->low);
    floats block[2] = {AT_MOST(a, filter->high), AT_MOST(b, filter->high)};
    if (count >= BLOCK)
        memcpy(output, block, sizeof block);
    else
        memcpy(output, block, count * sizeof *output);
}

/* One block of channels for TILE pixels, of which `pixels` are stored. */
INLINE void convolve_tile(const packed_filter *filter, const corner *corners, int first_input,
                          const floats *weights, float *output, int pixels, int channels)
{
    const tk_window *w = &filter->window;
    int depth = w->in_c / filter->groups;
    floats left[TILE], right[TILE];
#pragma GCC unroll 6
    for (int p = 0; p < TILE; p++) {
        left[p] = weights[0];
        right[p] = weights[1];
    }
    for (int y = 0; y < w->kernel_h; y++)
        for (int x = 0; x < w->kernel_w; x++) {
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
            store_block(filter, &left[p], &right[p], output + (size_t)p * w->out_c, channels);
}

INLINE void convolve_dense(const packed_filter *filter, const float *input, float *output)
{
    const tk_window *w = &filter->window;
    int pixels = filter->pixels;
    int group_in = w->in_c / filter->groups, group_out = w->out_c / filter->groups;
    size_t block_size = ((size_t)w->kernel_h * w->kernel_w * group_in + 1) * BLOCK;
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

INLINE void convolve_depthwise(const packed_filter *filter, const float *input, float *output)
{
    const tk_window *w = &filter->window;
    for (int pixel = 0; pixel < filter->pixels; pixel++, output += w->out_c) {
        corner at = corner_of(w, input, pixel);
        const floats *weights = (const floats *)filter->packed;
        for (int c = 0; c < w->out_c; c += BLOCK) {
            floats left = *weights++, right = *weights++;
            for (int y = 0; y < w->kernel_h; y++)
                for (int x = 0; x < w->kernel_w; x++) {
                    const floats *tap = (const floats *)(tap_of(filter, at, y, x) + c);
                    left += tap[0] * *weights++;
                    right += tap[1] * *weights++;
                }
            store_block(filter, &left, &right, output + c, w->out_c - c);
        }
    }
}

INLINE void convolve(const packed_filter *filter, const float *input, float *output)
{
    if (is_depthwise(filter))
        convolve_depthwise(filter, input, output);
    else
        convolve_dense(filter, input, output);
}

INLINE void pool(const packed_filter *filter, const float *input, float *output)
{
    const tk_window *w = &filter->window;
    for (int pixel = 0; pixel < filter->pixels; pixel++, output += w->out_c) {
        const corner at = corner_of(w, input, pixel);
        const tk_taps taps = tk_window_taps(w, pixel % w->out_w);
        const int top = TK_MAX(at.y, 0), bottom = TK_MIN(at.y + w->kernel_h, w->in_h);
        for (int c = 0; c < w->out_c; c += BLOCK) {
            floats results[2];
            for (int half = 0; half < 2; half++) {
                floats result = SPLAT(filter->averages ? 0 : -INFINITY);
                for (int y = top; y < bottom; y++)
                    for (int x = at.x + taps.first; x < at.x + taps.end; x++) {
                        floats value =
                            ((const floats *)(at.image + ((size_t)y * w->in_w + x) * w->in_c + c))[half];
                        if (filter->averages)
                            result += value;
                        else
                            result = SELECT(value > result, value, result);
                    }
                results[half] =
                    result / (float)(filter->averages ? (bottom - top) * (taps.end - taps.first) : 1);
            }
            store_block(filter, &results[0], &results[1], output + c, w->out_c - c);
        }
    }
}

/* tanh(ln(1 + e)) = n / (n + 2), where n = e (e + 2) and e = exp(x) = 2^k exp(r), |r| <= ln(2) / 2.
 * The last vector may reach past the end, into the alignment of the buffer. */
INLINE void mish(const size_t *count, const float *input, float *output)
{
    const float rounder = 0x1.8p23f;
    for (size_t i = 0; i < *count; i += LANES) {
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

#define RUNS(kernel)                                                        \
    WIDE static void wide_##kernel(const void *layer, const tk_call *call)  \
    {                                                                       \
        kernel(layer, TK_READ(float, call->a), TK_WRITE(float, call->out)); \
    }                                                                       \
    static void narrow_##kernel(const void *layer, const tk_call *call)     \
    {                                                                       \
        kernel(layer, TK_READ(float, call->a), TK_WRITE(float, call->out)); \
    }
RUNS(convolve)
RUNS(pool)
RUNS(mish)

tk_routine tk_float_routine(tk_pool *pool, const tk_step *step)
{
    if (step->kind == TK_STEP_CONV_F32 || step->kind == TK_STEP_DEPTHWISE_F32)
        return (tk_routine){HAS_WIDE ? wide_convolve : narrow_convolve, pack(pool, step)};
    if (step->kind == TK_STEP_POOL_F32)
        return (tk_routine){HAS_WIDE ? wide_pool : narrow_pool, pack(pool, step)};
    if (step->kind != TK_STEP_MAP_F32 || step->layer.map.binary.operation != TK_OP_MISH)
        return (tk_routine){0};
    const size_t count = tk_shape_elements(&step->shape);
    return (tk_routine){HAS_WIDE ? wide_mish : narrow_mish, tk_pool_copy(pool, &count, sizeof count)};
}
