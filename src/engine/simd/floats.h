/* The float layers that take nearly all the time, on vectors of any width. A file that includes this defines
 * VECTOR_BYTES, BLOCK_VECTORS (2 with 16 registers, 4 with 32), FUSED_MULTIPLY_ADD(a, b, c), STORE_FIRST(to,
 * values, count), and its name as PREPARE_FLOATS.
 *
 * Sums run in the plain kernels' order, so without fusing every width gives the same bits. Kernels read whole
 * vectors past the end of a tensor, but write none. */
#pragma once

#include "base/numbers.h"
#include "compiler/plan/step.h"
#include "engine/routine.h"

#include <math.h>

enum { LANES = VECTOR_BYTES / 4, BLOCK = BLOCK_VECTORS * LANES };
enum { WIDE_TILE = 6, NARROW_TILE = 8, DEPTHWISE_TILE = 4 }; /* pixels whose sums fill the registers */
/* Pixels that meet a block of weights while it is in the cache. */
enum { CHUNK = 2 * WIDE_TILE * NARROW_TILE };
enum { MOST_PADDING_BYTES = 1 << 20, MOST_REPEATS = 8 };

typedef float floats __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));
typedef int32_t masks __attribute__((vector_size(VECTOR_BYTES)));

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED_FOR _Pragma("GCC unroll 8") for

INLINE floats repeat(float value)
{
    return value - (floats){0};
}

INLINE floats choose(masks mask, floats a, floats b)
{
    return (floats)((mask & (masks)a) | (~mask & (masks)b));
}

/* NaN passes. */
INLINE floats limit(floats x, floats low, floats high)
{
#ifdef X86
    return X86(min_ps)(high, X86(max_ps)(low, x));
#else
    x = choose(x < low, low, x);
    return choose(x > high, high, x);
#endif
}

INLINE floats multiply_add(bool fuses, floats a, floats b, floats c)
{
    if (fuses)
        return FUSED_MULTIPLY_ADD(a, b, c);
    return a * b + c;
}

INLINE floats load(const float *from)
{
    return *(const floats *)from;
}

INLINE void store(float *to, floats values, ptrdiff_t count)
{
    if (count >= LANES)
        *(floats *)to = values;
    else
        STORE_FIRST(to, values, (int)count);
}

typedef struct {
    tk_window window;
    int32_t groups, images, averages;
    int32_t
        repeats; /* of each input channel, for a depth multiplier; `window` describes the repeated input */
    int32_t padded_h, padded_w; /* of the image that an ordinary convolution reads */
    bool stages;                /* which is then a copy in the scratch memory */
    float low, high;
    const float *packed; /* for each block of channels: the biases, then [tap][input channel][block] */
} filter;

static filter filter_of(tk_window window, int32_t rows, tk_limits limits)
{
    return (filter){window, 1, rows / window.out_h, .low = limits.has_low ? limits.low : -INFINITY,
                    .high = limits.has_high ? limits.high : INFINITY};
}

/* No block spans two runs of `run` channels, and the last of a run has only the vectors that it needs. */
static const float *pack(tk_pool *pool, const tk_step *step, int32_t run, int32_t block)
{
    const tk_window_f32 *layer = &step->layer.window_f32;
    const size_t channels = (size_t)layer->window.out_c, depth = tk_step_weight_count(step) / channels;
    const bool out_last = step->kind == TK_STEP_DEPTHWISE_F32;
    float *packed =
              TK_NEW(pool, float, channels / (size_t)run * TK_ROUND_UP((size_t)run, LANES) * (depth + 1)),
          *next = packed;
    for (size_t first = 0, count; first < channels; first += count) {
        count = TK_MIN((size_t)run - first % (size_t)run, (size_t)block);
        const size_t width = TK_ROUND_UP(count, LANES);
        memcpy(next, layer->biases + first, count * sizeof *next);
        next += width;
        for (size_t k = 0; k < depth; k++, next += width)
            for (size_t c = 0; c < count; c++)
                next[c] = layer->weights[out_last ? k * channels + first + c : (first + c) * depth + k];
    }
    return packed;
}

/* One block of `count` channels for `tile` pixels, whose windows start at `corners`; the first `pixels` are
 * stored. */
INLINE void convolve_tile(const filter *f, bool fuses, int tile, int vectors, const float *const *corners,
                          int32_t first_input, const floats *weights, float *out, int pixels, int32_t count)
{
    const tk_window *w = &f->window;
    const int32_t joined = f->groups == 1 && w->dilation_w == 1 ? w->kernel_w : 1;
    const ptrdiff_t length = (ptrdiff_t)joined * (w->in_c / f->groups);
    floats sums[NARROW_TILE][BLOCK_VECTORS];
    const float *in[NARROW_TILE];
    UNROLLED_FOR (int p = 0; p < tile; p++) {
        in[p] = corners[p] + first_input;
        UNROLLED_FOR (int v = 0; v < vectors; v++)
            sums[p][v] = weights[v];
    }
    for (int32_t ky = 0; ky < w->kernel_h; ky++)
        for (int32_t kx = 0; kx < w->kernel_w; kx += joined) {
            const ptrdiff_t start =
                ((ptrdiff_t)ky * w->dilation_h * f->padded_w + kx * w->dilation_w) * w->in_c;
            for (ptrdiff_t i = start; i < start + length; i++) {
                weights += vectors;
                UNROLLED_FOR (int p = 0; p < tile; p++)
                    UNROLLED_FOR (int v = 0; v < vectors; v++)
                        sums[p][v] = multiply_add(fuses, repeat(in[p][i]), weights[v], sums[p][v]);
            }
        }
    const floats low = repeat(f->low), high = repeat(f->high);
    const ptrdiff_t step = w->out_c;
    UNROLLED_FOR (int p = 0; p < tile; p++)
        UNROLLED_FOR (int v = 0; v < vectors; v++)
            if (p < pixels)
                store(out + p * step + v * LANES, limit(sums[p][v], low, high),
                      v < vectors - 1 ? LANES : count - v * LANES);
}

INLINE void convolve_block(const filter *f, bool fuses, int vectors, const float *const *corners,
                           int32_t first_input, const floats *weights, float *out, int pixels, int32_t count)
{
    const int tile = 2 * vectors > BLOCK_VECTORS ? WIDE_TILE : NARROW_TILE;
    int p = 0;
    for (; pixels - p > 1; p += tile)
        convolve_tile(f, fuses, tile, vectors, corners + p, first_input, weights,
                      out + (ptrdiff_t)p * f->window.out_c, pixels - p, count);
    if (p < pixels)
        convolve_tile(f, fuses, 1, vectors, corners + p, first_input, weights,
                      out + (ptrdiff_t)p * f->window.out_c, 1, count);
}

static const float *stage(const filter *f, const float *image, float *padded)
{
    const tk_window *w = &f->window;
    const size_t line = (size_t)w->in_w * (size_t)w->in_c,
                 padded_line = (size_t)f->padded_w * (size_t)w->in_c;
    float *done = padded;
    for (size_t y = 0; y < (size_t)w->in_h; y++) {
        float *start =
            padded + (y + (size_t)w->pad_top) * padded_line + (size_t)w->pad_left * (size_t)w->in_c;
        memset(done, 0, (size_t)(start - done) * sizeof *done);
        done = mempcpy(start, image + y * line, line * sizeof *image);
    }
    memset(done, 0, (size_t)(padded + (size_t)f->padded_h * padded_line - done) * sizeof *done);
    return padded;
}

/* Some pixels of one image, through all the blocks of channels. */
INLINE void convolve_chunk(const filter *f, bool fuses, const float *const *corners, int pixels, float *out)
{
    const tk_window *w = &f->window;
    const int32_t depth = w->in_c / f->groups, each = w->out_c / f->groups;
    const floats *weights = (const floats *)f->packed;
    for (int32_t group = 0; group < f->groups; group++)
        for (int32_t first = 0; first < each; first += BLOCK) {
            const int32_t count = TK_MIN(each - first, BLOCK), vectors = TK_CEIL_DIV(count, LANES);
            UNROLLED_FOR (int v = 1; v <= BLOCK_VECTORS; v++)
                if (v == vectors)
                    convolve_block(f, fuses, v, corners, group * depth, weights, out + group * each + first,
                                   pixels, count);
            weights += (ptrdiff_t)vectors * (w->kernel_h * w->kernel_w * depth + 1);
        }
}

INLINE void convolve(const filter *f, bool fuses, const tk_call *call)
{
    const tk_window *w = &f->window;
    float *out = TK_WRITE(float, call->out);
    for (ptrdiff_t n = 0; n < f->images; n++) {
        const float *image = TK_READ(float, call->a) + n * w->in_h * w->in_w * w->in_c,
                    *corners[CHUNK + NARROW_TILE];
        image = f->stages ? stage(f, image, TK_WRITE(float, call->scratch)) : image;
        for (ptrdiff_t y = 0, x = 0; y < w->out_h;) {
            int pixels = 0;
            for (; pixels < CHUNK && y < w->out_h; pixels++) {
                corners[pixels] = image + (y * w->stride_h * f->padded_w + x * w->stride_w) * w->in_c;
                if (++x == w->out_w)
                    x = 0, y++;
            }
            for (int spare = pixels; spare < pixels + NARROW_TILE; spare++)
                corners[spare] = image;
            convolve_chunk(f, fuses, corners, pixels, out);
            out += (ptrdiff_t)pixels * w->out_c;
        }
    }
}

/* The kernel rows of an output row that lie on the input, and the input row under the first. */
typedef struct {
    int32_t first, end;
    const float *line;
} rows;

INLINE rows rows_of(const tk_window *w, const tk_call *call, int32_t row)
{
    const tk_taps taps = tk_window_taps(&(tk_window){.in_w = w->in_h,
                                                     .kernel_w = w->kernel_h,
                                                     .stride_w = w->stride_h,
                                                     .dilation_w = w->dilation_h,
                                                     .pad_left = w->pad_top},
                                        row % w->out_h);
    const ptrdiff_t y = row / w->out_h * w->in_h + taps.column + taps.first * w->dilation_h;
    return (rows){taps.first, taps.end, TK_READ(float, call->a) + y * w->in_w * w->in_c};
}

/* `stride` is 0, or else that of an undilated 3x3 kernel that lies wholly on the input: as a constant, it
 * lets neighbours share their loads. */
INLINE void depthwise_tile(const filter *f, bool fuses, int stride, rows r, tk_taps taps, int tile,
                           float *out)
{
    const tk_window w = f->window;
    const int side = stride ? 3 : 0;
    const floats low = repeat(f->low), high = repeat(f->high), *weights = (const floats *)f->packed;
    const ptrdiff_t across = (ptrdiff_t)w.dilation_w * w.in_c,
                    down = (ptrdiff_t)w.dilation_h * w.in_w * w.in_c, next = (ptrdiff_t)w.stride_w * w.in_c;
    const float *corner = r.line + (ptrdiff_t)taps.column * w.in_c + taps.first * across;
    const int32_t height = side ? side : r.end - r.first, width = side ? side : taps.end - taps.first,
                  line = side ? side : w.kernel_w;
    for (ptrdiff_t c = 0; c < w.out_c; c += LANES, weights += 1 + w.kernel_h * w.kernel_w) {
        const floats *used = weights + 1 + (side ? 0 : r.first * line + taps.first);
        floats sums[DEPTHWISE_TILE];
        UNROLLED_FOR (int p = 0; p < tile; p++)
            sums[p] = *weights;
#pragma GCC unroll 3
        for (int32_t y = 0; y < height; y++) {
#pragma GCC unroll 3
            for (int32_t x = 0; x < width; x++)
                UNROLLED_FOR (int p = 0; p < tile; p++) {
                    const ptrdiff_t along = stride ? (x + p * stride) * across : x * across + p * next;
                    sums[p] =
                        multiply_add(fuses, load(corner + c + y * down + along), used[y * line + x], sums[p]);
                }
        }
        UNROLLED_FOR (int p = 0; p < tile; p++)
            store(out + p * w.out_c + c, limit(sums[p], low, high), w.out_c - c);
    }
}

static size_t input_elements(const filter *f)
{
    return (size_t)f->images * (size_t)f->window.in_h * (size_t)f->window.in_w * (size_t)f->window.in_c;
}

/* Leaves up to a vector of junk past the end. */
static void repeat_channels(const filter *f, const float *in, float *out)
{
    const int32_t repeats = f->repeats;
    for (const float *end = out + input_elements(f); out < end; out += repeats, in++)
        for (int32_t done = 0; done < repeats; done += LANES)
            *(floats *)(out + done) = repeat(*in);
}

INLINE void depthwise(const filter *f, bool fuses, const tk_call *given)
{
    const tk_window *w = &f->window;
    tk_call call = *given;
    if (f->repeats > 1) {
        repeat_channels(f, TK_READ(float, call.a), TK_WRITE(float, call.scratch));
        call.a = call.scratch;
    }
    const int32_t inner_end =
        w->in_w - ((DEPTHWISE_TILE - 1) * w->stride_w + (w->kernel_w - 1) * w->dilation_w);
    for (int32_t row = 0; row < call.end_row; row++) {
        const rows r = rows_of(w, &call, row);
        const bool usual = w->kernel_w == 3 && w->kernel_h == 3 && w->dilation_w == 1 && r.end - r.first == 3;
        for (int32_t x = 0, column, done; x < w->out_w; x += done) {
            float *out = TK_WRITE(float, call.out) + ((ptrdiff_t)row * w->out_w + x) * w->out_c;
            column = x * w->stride_w - w->pad_left;
            done = x + DEPTHWISE_TILE <= w->out_w && column >= 0 && column < inner_end ? DEPTHWISE_TILE : 1;
            if (done == 1)
                depthwise_tile(f, fuses, 0, r, tk_window_taps(w, x), 1, out);
            else if (usual && w->stride_w == 1)
                depthwise_tile(f, fuses, 1, r, (tk_taps){0, 3, column}, DEPTHWISE_TILE, out);
            else if (usual && w->stride_w == 2)
                depthwise_tile(f, fuses, 2, r, (tk_taps){0, 3, column}, DEPTHWISE_TILE, out);
            else
                depthwise_tile(f, fuses, 0, r, (tk_taps){0, w->kernel_w, column}, DEPTHWISE_TILE, out);
        }
    }
}

#define BOTH_WAYS(kernel)                                                \
    static void fused_##kernel(const void *layer, const tk_call *call)   \
    {                                                                    \
        kernel(layer, true, call);                                       \
    }                                                                    \
    static void unfused_##kernel(const void *layer, const tk_call *call) \
    {                                                                    \
        kernel(layer, false, call);                                      \
    }
BOTH_WAYS(convolve)
BOTH_WAYS(depthwise)

static tk_routine prepare_convolution(tk_pool *pool, const tk_step *step, bool fuses)
{
    const tk_window_f32 *layer = &step->layer.window_f32;
    const tk_window *w = &layer->window;
    filter *f = TK_NEW(pool, filter, 1);
    *f = filter_of(*w, step->rows, layer->limits);
    f->groups = layer->groups;
    if (f->groups > 1 && f->groups == w->in_c && w->out_c / w->in_c <= MOST_REPEATS) {
        f->repeats = w->out_c / w->in_c;
        f->window.in_c = w->out_c;
        const size_t repeated_bytes = f->repeats > 1 ? input_elements(f) * sizeof(float) + VECTOR_BYTES : 0;
        f->packed = pack(pool, step, w->out_c, LANES);
        return (tk_routine){fuses ? fused_depthwise : unfused_depthwise, f, repeated_bytes};
    }
    f->stages = tk_window_pads(w);
    f->padded_h =
        TK_MAX(w->pad_top + w->in_h, (w->out_h - 1) * w->stride_h + (w->kernel_h - 1) * w->dilation_h + 1);
    f->padded_w =
        TK_MAX(w->pad_left + w->in_w, (w->out_w - 1) * w->stride_w + (w->kernel_w - 1) * w->dilation_w + 1);
    const double pixel_bytes = (double)w->in_c * sizeof(float),
                 bytes = f->stages ? pixel_bytes * f->padded_h * f->padded_w : 0;
    if (bytes > 4 * pixel_bytes * w->in_h * w->in_w + MOST_PADDING_BYTES)
        return (tk_routine){0};
    f->packed = pack(pool, step, w->out_c / f->groups, BLOCK);
    return (tk_routine){fuses ? fused_convolve : unfused_convolve, f, (size_t)bytes};
}

static void run_pool(const void *layer, const tk_call *call)
{
    const filter f = *(const filter *)layer;
    tk_window w = f.window;
    w.dilation_h = w.dilation_w = 1; /* as they are; constants spare the divisions */
    float *out = TK_WRITE(float, call->out);
    for (int32_t row = 0; row < call->end_row; row++) {
        const rows r = rows_of(&w, call, row);
        for (int32_t x = 0; x < w.out_w; x++, out += w.out_c) {
            const tk_taps taps = tk_window_taps(&w, x);
            for (ptrdiff_t c = 0; c < w.out_c; c += LANES) {
                floats result = repeat(f.averages ? 0 : -INFINITY);
                for (ptrdiff_t y = 0; y < r.end - r.first; y++)
                    for (ptrdiff_t kx = taps.first; kx < taps.end; kx++) {
                        const floats value = load(r.line + (y * w.in_w + taps.column + kx) * w.in_c + c);
                        if (f.averages)
                            result += value;
                        else
                            result = choose(value > result, value, result);
                    }
                if (f.averages)
                    result /= (float)((r.end - r.first) * (taps.end - taps.first));
                store(out + c, limit(result, repeat(f.low), repeat(f.high)), w.out_c - c);
            }
        }
    }
}

static tk_routine prepare_pool(tk_pool *pool, filter f, bool averages)
{
    f.averages = averages;
    return (tk_routine){run_pool, tk_pool_copy(pool, &f, sizeof f)};
}

/* As tk_exp(). */
INLINE floats exponential(floats x)
{
    const float rounder = 0x1.8p23f;
    x = limit(x, repeat(-87), repeat(87));
    const floats shifted = x * 1.44269504f + rounder, k = shifted - rounder,
                 r = x - k * 0.693359375f + k * 2.12194440e-4f;
    const floats tail = 1.f / 24 + r * (1.f / 120 + r * (1.f / 720));
    return (1 + r * (1 + r * (0.5f + r * (1.f / 6 + r * tail)))) *
           (floats)((((masks)shifted + 127) & 255) << 23);
}

/* tanh(ln(1 + e)) = n / (n + 2), where n = e (e + 2). */
INLINE floats mish(floats x)
{
    const floats e = exponential(limit(x, repeat(-60), repeat(20))), n = e * (e + 2);
    return x * (n / (n + 2));
}

/* The table's formulas, for the operators that are common enough. */
#define VECTOR_FORMULAS(X)                                      \
    X(ADD, a + b)                                               \
    X(SUB, a - b)                                               \
    X(MUL, (a * b))                                             \
    X(DIV, a / b)                                               \
    X(MAXIMUM, choose(a > b, a, b))                             \
    X(MINIMUM, choose(a < b, a, b))                             \
    X(RELU, limit(a, repeat(0), repeat(INFINITY)))              \
    X(RELU6, limit(a, repeat(0), repeat(6)))                    \
    X(LEAKY_RELU, choose(a > 0, a, (a * alpha)))                \
    X(PRELU, choose(a < 0, (a * b), a))                         \
    X(ELU, choose(a < 0, exponential(a) - 1, a))                \
    X(HARD_SWISH, (a * limit(a + 3, repeat(0), repeat(6))) / 6) \
    X(LOGISTIC, 1 / (1 + exponential(-a)))                      \
    X(MISH, mish(a))

#define VECTOR_MAP(name, formula)                                                                    \
    static void map_##name(const tk_map *layer, const int8_t *a_at, const int8_t *b_at, tk_f32 *out) \
    {                                                                                                \
        const tk_binary_axis last = layer->binary.axes[layer->binary.rank - 1];                      \
        const filter f = filter_of((tk_window){.out_h = 1}, 1, layer->limits);                       \
        const float *as = TK_READ(float, a_at), *bs = TK_READ(float, b_at), alpha = layer->alpha;    \
        for (ptrdiff_t i = 0; i < last.size; i += LANES) {                                           \
            const floats a = last.a_step ? load(as + i) : repeat(*as),                               \
                         b = last.b_step ? load(bs + i) : repeat(*bs);                               \
            (void)b, (void)alpha;                                                                    \
            store(out + i, limit(formula, repeat(f.low), repeat(f.high)), last.size - i);            \
        }                                                                                            \
    }
VECTOR_FORMULAS(VECTOR_MAP)

static void run_map(const void *layer, const tk_call *call)
{
    tk_map_f32(layer, call);
}

static tk_routine prepare_map(tk_pool *pool, tk_map map)
{
    switch (map.binary.operation) {
#define VECTOR_CASE(name, formula) \
    case TK_OP_##name: map.run = map_##name; break;
        VECTOR_FORMULAS(VECTOR_CASE)
    default: break;
    }
    return (tk_routine){run_map, tk_pool_copy(pool, &map, sizeof map)};
}

tk_routine PREPARE_FLOATS(tk_pool *pool, const tk_step *step, bool fuses)
{
    const tk_window_f32 *layer = &step->layer.window_f32;
    const tk_any_reduction *r = &step->layer.any_reduction;
    switch (step->kind) {
    case TK_STEP_CONV_F32:
    case TK_STEP_DEPTHWISE_F32: return prepare_convolution(pool, step, fuses);
    case TK_STEP_POOL_F32:
        return prepare_pool(pool, filter_of(layer->window, step->rows, layer->limits), layer->averages);
    case TK_STEP_MAP_F32: return prepare_map(pool, step->layer.map);
    case TK_STEP_REDUCE_ANY:
        if (r->in_type != TK_F32 || r->row_size == 1 ||
            (r->operation != TK_MEAN && r->operation != TK_LARGEST))
            return (tk_routine){0};
        const tk_window whole = {1, r->count, r->row_size, 1, 1, r->row_size, 1, r->count, 1, 1, 1, 1};
        return prepare_pool(pool, filter_of(whole, step->rows, (tk_limits){0}), r->operation == TK_MEAN);
    default: return (tk_routine){0};
    }
}
