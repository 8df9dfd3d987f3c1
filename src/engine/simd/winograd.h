/* Convolutions by Winograd's minimal filtering, at the points 0, 1, -1, 2, -2 and infinity.
 *
 * A patch of 6x6 input pixels gives 7 - kernel_h by 7 - kernel_w output pixels from 36 products for each pair
 * of channels, where a 3x3 kernel would take 144. All factors are whole numbers, and make the sums 576 times
 * too large. That keeps int8 exact: its terms fit 16 bits, and its totals may wrap round (see conv_s8.h).
 *
 * Beside what conv.h needs, this takes:
 *
 *   terms, WORD_TERMS           a vector of transformed inputs or weights, and how many share a lane
 *   load_terms(from)            as many values of a tensor
 *   term_operand                load_term_operand(), repeat_term_operand()
 *   dot_terms()                 as add_products(), at TERM_DOT_COST times its cost
 *   totals                      its sums, in a type that may wrap round
 *   sums_of(totals, biases)     divides by 576
 *   LARGEST_WINOGRAD_KERNEL */
#pragma once

#include "engine/simd/conv_pack.h"

enum { SIDE = 6, POINTS = SIDE * SIDE, SMALLEST_WINOGRAD_KERNEL = 3, MOST_OUTPUT_SIDE = 4 };
enum { TERMS = LANES * WORD_TERMS, FEWEST_PATCHES = 4, MOST_PATCHES = 8 };
/* Transformed weights are four to eight times as large, and must come from a cache to be worth it. */
enum { MOST_WINOGRAD_BYTES = 4 << 20 };
/* In eighths of a cycle for a vector, as measured on Zen 5. */
enum { INPUT_TRANSFORM_COST = 900, OUTPUT_TRANSFORM_COST = 900, WEIGHT_FETCH_COST = 8 };

typedef struct {
    tk_convolution layer;                                  /* without a pool */
    int32_t patch_h, patch_w, patches_across, patch_count; /* of outputs */
    int32_t chunk;                                         /* patches that are multiplied together */
    int32_t words, in_vectors, out_vectors, block_vectors;
    layer_ending ending;
    const channel_constants *constants; /* [vector] */
    const terms *weights;               /* [block][point][word][vector] */
    const scalar *padding_pixel;
} packed_winograd;

/* The place of a patch's first output. */
typedef struct {
    int32_t y, x;
} patch_corner;

INLINE void transform_inputs(const terms *d, ptrdiff_t step, terms *t)
{
    const terms d0 = d[0], d1 = d[step], d2 = d[2 * step], d3 = d[3 * step], d4 = d[4 * step],
                d5 = d[5 * step];
    const terms even = d4 - 4 * d2, odd = d3 - 4 * d1, even_gap = d4 - d2, odd_gap = d3 - d1;
    t[0] = 4 * (d0 - d2) + even_gap;
    t[step] = even + odd;
    t[2 * step] = even - odd;
    t[3 * step] = even_gap + 2 * odd_gap;
    t[4 * step] = even_gap - 2 * odd_gap;
    t[5 * step] = d5 - d3 - 4 * odd_gap;
}

/* The last factor would be 24, which int8's terms have no room for; transform_totals() doubles it. */
INLINE void transform_weights(const terms *g, ptrdiff_t step, int32_t count, terms *t)
{
    const terms none = {0}, g3 = count > 3 ? g[3 * step] : none, g4 = count > 4 ? g[4 * step] : none;
    const terms even = g[0] + g[2 * step] + g4, odd = g[step] + g3, last = g[(count - 1) * step];
    const terms even_at_2 = g[0] + 4 * g[2 * step] + 16 * g4, odd_at_2 = 2 * g[step] + 8 * g3;
    t[0] = 6 * g[0];
    t[step] = -(4 * (even + odd));
    t[2 * step] = 4 * (odd - even);
    t[3 * step] = even_at_2 + odd_at_2;
    t[4 * step] = even_at_2 - odd_at_2;
    t[5 * step] = 12 * last;
}

INLINE void transform_totals(const totals *m, int count, totals *y, ptrdiff_t step)
{
    const totals even = m[1] + m[2], odd = m[1] - m[2], even_at_2 = m[3] + m[4], odd_at_2 = m[3] - m[4];
    const totals all[] = {m[0] + even + even_at_2, odd + 2 * odd_at_2, even + 4 * even_at_2,
                          odd + 8 * odd_at_2};
    UNROLLED_FOR (int i = 0; i < count; i++)
        y[i * step] = i == count - 1 ? all[i] + 2 * m[5] : all[i];
}

/* Fills [vector][patch of the chunk][point], from `out` on. */
static void transform_patch(const packed_winograd *conv, const scalar *image, patch_corner at, terms *out)
{
    const tk_window *w = &conv->layer.window;
    const scalar *pixels[POINTS], *padding = conv->padding_pixel;
    const ptrdiff_t top = at.y - w->pad_top, left = at.x - w->pad_left, depth = w->in_c;
    const size_t height = (size_t)w->in_h, width = (size_t)w->in_w;
    UNROLLED_FOR (int y = 0; y < SIDE; y++) {
        const size_t inside = (size_t)(top + y) < height ? width : 0;
        const ptrdiff_t start = ((top + y) * (ptrdiff_t)width + left) * depth;
        UNROLLED_FOR (int x = 0; x < SIDE; x++)
            pixels[y * SIDE + x] = (size_t)(left + x) < inside ? image + (start + x * depth) : padding;
    }
    for (ptrdiff_t c = 0, step = conv->chunk * POINTS; c < depth; c += TERMS, out += step) {
        terms rows[POINTS];
        UNROLLED_FOR (int y = 0; y < SIDE; y++) {
            terms row[SIDE];
            UNROLLED_FOR (int x = 0; x < SIDE; x++)
                row[x] = load_terms(pixels[y * SIDE + x] + c);
            transform_inputs(row, 1, rows + y * SIDE);
        }
        UNROLLED_FOR (int x = 0; x < SIDE; x++)
            transform_inputs(rows + x, SIDE, out + x);
        /* Padding is the zero point, and a constant patch has a term at the point (1, 1) alone. */
        if (!IS_FLOAT)
            out[SIDE + 1] -= POINTS * load_terms(padding);
    }
}

/* Fills [patch][vector][point]. */
INLINE void multiply_points(const terms *inputs, const terms *weights, size_t words, int patches, int vectors,
                            totals *out)
{
    for (int point = 0; point < POINTS; point++, inputs++, out++) {
        accumulator sums[MOST_PATCHES][BLOCK_VECTORS];
        UNROLLED_FOR (int p = 0; p < patches; p++)
            UNROLLED_FOR (int v = 0; v < vectors; v++)
                sums[p][v] = (accumulator){0};
        size_t word = 0;
        do {
            const int8_t *in =
                (const int8_t *)(inputs + word / LANES * patches * POINTS) + word % LANES * WORD;
            term_operand operands[BLOCK_VECTORS];
            UNROLLED_FOR (int v = 0; v < vectors; v++)
                operands[v] = load_term_operand(weights++);
            UNROLLED_FOR (int p = 0; p < patches; p++)
                UNROLLED_FOR (int v = 0; v < vectors; v++)
                    sums[p][v] = dot_terms(sums[p][v], repeat_term_operand(in + p * POINTS * VECTOR_BYTES),
                                           operands[v]);
        } while (++word < words);
        UNROLLED_FOR (int p = 0; p < patches; p++)
            UNROLLED_FOR (int v = 0; v < vectors; v++) {
                KEEP_IN_REGISTER(sums[p][v]);
                out[(p * vectors + v) * POINTS] = (totals)sums[p][v];
            }
    }
}

INLINE void multiply_patches(const terms *inputs, const terms *weights, size_t words, int patches,
                             int32_t vectors, totals *out)
{
    const int most = TK_MIN(BLOCK_VECTORS, TILE_SUMS / patches);
    if (most >= 4 && vectors == 4)
        multiply_points(inputs, weights, words, patches, 4, out);
    else if (most >= 3 && vectors == 3)
        multiply_points(inputs, weights, words, patches, 3, out);
    else if (most >= 2 && vectors == 2)
        multiply_points(inputs, weights, words, patches, 2, out);
    else
        multiply_points(inputs, weights, words, patches, 1, out);
}

__attribute__((noinline)) static void multiply_chunk(const packed_winograd *conv, const terms *inputs,
                                                     const terms *weights, int32_t vectors, totals *out)
{
    if (conv->chunk == 8)
        multiply_patches(inputs, weights, (size_t)conv->words, 8, vectors, out);
    else if (conv->chunk == 6)
        multiply_patches(inputs, weights, (size_t)conv->words, 6, vectors, out);
    else
        multiply_patches(inputs, weights, (size_t)conv->words, 4, vectors, out);
}

/* `columns` is [x][point down]. */
INLINE void store_columns(const packed_winograd *conv, const totals *columns, patch_corner at, int32_t vector,
                          int height, scalar *image)
{
    const tk_window *w = &conv->layer.window;
    const block_ending ending = block_ending_of(&conv->ending, conv->constants + vector, 1);
    const accumulator biases = conv->constants[vector].biases;
    const ptrdiff_t across = w->out_c, down = w->out_w * across;
    const int32_t rows = w->out_h - at.y, channels = TK_MIN(w->out_c - vector * LANES, LANES);
    scalar *out = image + at.y * down + at.x * across + vector * LANES;
    for (int32_t left = TK_MIN(conv->patch_w, w->out_w - at.x); left;
         left--, out += across, columns += SIDE) {
        totals column[MOST_OUTPUT_SIDE];
        accumulator sums[4] = {0};
        transform_totals(columns, height, column, 1);
        UNROLLED_FOR (int y = 0; y < height; y++)
            sums[y] = sums_of(column[y], biases);
        results made = ends_as_usual(&conv->ending) ? finish_sums(&ending, sums, height, 1, AS_USUAL)
                                                    : finish_sums(&ending, sums, height, 1, IN_GENERAL);
        if (__builtin_expect(is_doubtful(made.doubt), false))
            made = finish_sums(&ending, sums, height, 1, IN_FULL);
        UNROLLED_FOR (int y = 0; y < height; y++)
            if (y < rows)
                store_results(out + y * down, &made, y, LANES, channels);
    }
}

INLINE void store_patch(const packed_winograd *conv, const totals *points, patch_corner at, int32_t vector,
                        scalar *image)
{
    enum { LEAST = SIDE + 1 - LARGEST_WINOGRAD_KERNEL };
    totals columns[MOST_OUTPUT_SIDE * SIDE];
    UNROLLED_FOR (int width = LEAST; width <= MOST_OUTPUT_SIDE; width++)
        if (width == conv->patch_w)
            UNROLLED_FOR (int y = 0; y < SIDE; y++)
                transform_totals(points + y * SIDE, width, columns + y, SIDE);
    UNROLLED_FOR (int height = LEAST; height <= MOST_OUTPUT_SIDE; height++)
        if (height == conv->patch_h)
            store_columns(conv, columns, at, vector, height, image);
}

static void run_chunk(const packed_winograd *conv, const scalar *image, int32_t first, void *scratch,
                      scalar *out)
{
    const int32_t count = TK_MIN(conv->chunk, conv->patch_count - first);
    terms *inputs = scratch;
    totals *products = (totals *)(inputs + conv->in_vectors * conv->chunk * POINTS);
    patch_corner corners[MOST_PATCHES];
    for (int32_t p = 0; p < conv->chunk; p++) {
        const int32_t index =
            first + TK_MIN(p, count - 1); /* leftovers in the scratch might be slow floats */
        corners[p] = (patch_corner){index / conv->patches_across * conv->patch_h,
                                    index % conv->patches_across * conv->patch_w};
        if (p < count || (IS_FLOAT && !first))
            transform_patch(conv, image, corners[p], inputs + p * POINTS);
    }
    for (int32_t done = 0, vectors; done < conv->out_vectors; done += vectors) {
        vectors = tk_block_vectors(conv->out_vectors - done, conv->block_vectors);
        multiply_chunk(conv, inputs, conv->weights + done * POINTS * conv->words, vectors, products);
        for (int32_t p = 0; p < count; p++)
            for (int32_t v = 0; v < vectors; v++)
                store_patch(conv, products + (p * vectors + v) * POINTS, corners[p], done + v, out);
    }
}

static void run_winograd(const void *layer, const tk_call *call)
{
    const packed_winograd *conv = layer;
    const tk_window *w = &conv->layer.window;
    for (ptrdiff_t n = 0; n < conv->layer.images; n++)
        for (int32_t first = 0; first < conv->patch_count; first += conv->chunk)
            run_chunk(conv, TK_READ(scalar, call->a) + n * w->in_h * w->in_w * w->in_c, first, call->scratch,
                      TK_WRITE(scalar, call->out) + n * w->out_h * w->out_w * w->out_c);
}

/* A vector of terms from each of these channels' filters, `offset` in, as a lane of each of `words`. */
static void gather_weights(const packed_winograd *conv, const int32_t *channels, ptrdiff_t offset,
                           int32_t count, ints words[LANES])
{
    const tk_window *w = &conv->layer.window;
    const ptrdiff_t filter_size = w->kernel_h * w->kernel_w * w->in_c;
    for (int lane = 0; lane < LANES; lane++) {
        const scalar *from = (const scalar *)conv->layer.weights + channels[lane] * filter_size + offset;
        scalar last[TERMS] = {0};
        if (count < TERMS)
            from = memcpy(last, from, (size_t)count * sizeof *from);
        words[lane] = (ints)load_terms(from);
    }
    transpose_words(words);
}

/* One vector of output channels, into every `step`-th vector. */
static void pack_points(const packed_winograd *conv, const int32_t *channels, terms *packed, ptrdiff_t step)
{
    const tk_window *w = &conv->layer.window;
    ints gathered[LARGEST_WINOGRAD_KERNEL * LARGEST_WINOGRAD_KERNEL][LANES];
    for (int32_t word = 0; word < conv->words; word++, packed += step) {
        for (int32_t tap = 0, c = word * WORD_TERMS; word % LANES == 0 && tap < w->kernel_h * w->kernel_w;
             tap++)
            gather_weights(conv, channels, tap * w->in_c + c, w->in_c - c, gathered[tap]);
        terms points[POINTS];
        for (int32_t y = 0; y < w->kernel_h; y++) {
            for (int32_t x = 0; x < w->kernel_w; x++)
                points[y * SIDE + x] = (terms)gathered[y * w->kernel_w + x][word % LANES];
            transform_weights(points + y * SIDE, 1, w->kernel_w, points + y * SIDE);
        }
        for (int x = 0; x < SIDE; x++)
            transform_weights(points + x, SIDE, w->kernel_h, points + x);
        for (ptrdiff_t point = 0; point < POINTS; point++)
            packed[point * conv->words * step] = points[point];
    }
}

static double winograd_cost(const packed_winograd *conv)
{
    const int32_t chunks = TK_CEIL_DIV(conv->patch_count, conv->chunk);
    const double taps = (double)POINTS * conv->words, patches = (double)chunks * conv->chunk;
    /* Each vector of weights is loaded once for a chunk. */
    return patches * taps * TERM_DOT_COST * tk_tap_cost(conv->out_vectors, conv->block_vectors) +
           taps * conv->out_vectors * (WEIGHT_FETCH_COST + chunks) +
           (double)conv->patch_count *
               (INPUT_TRANSFORM_COST * conv->in_vectors + OUTPUT_TRANSFORM_COST * conv->out_vectors);
}

/* False unless it suits the layer and beats the direct way. It makes the outputs before any fused pool. */
static bool plan_winograd(const tk_tiling *direct, packed_winograd *best)
{
    packed_winograd conv = {direct->layer};
    tk_window *w = &conv.layer.window;
    if (conv.layer.depthwise || conv.layer.groups > 1 || w->stride_h > 1 || w->stride_w > 1 ||
        w->dilation_h > 1 || w->dilation_w > 1 ||
        TK_MIN(w->kernel_h, w->kernel_w) < SMALLEST_WINOGRAD_KERNEL ||
        TK_MAX(w->kernel_h, w->kernel_w) > LARGEST_WINOGRAD_KERNEL)
        return false;
    w->out_h *= w->pool;
    w->out_w *= w->pool;
    w->pool = 1;
    conv.patch_h = SIDE + 1 - w->kernel_h;
    conv.patch_w = SIDE + 1 - w->kernel_w;
    conv.patches_across = TK_CEIL_DIV(w->out_w, conv.patch_w);
    conv.patch_count = TK_CEIL_DIV(w->out_h, conv.patch_h) * conv.patches_across;
    conv.words = TK_CEIL_DIV(w->in_c, WORD_TERMS);
    conv.in_vectors = TK_CEIL_DIV(w->in_c, TERMS);
    conv.out_vectors = TK_CEIL_DIV(w->out_c, LANES);
    if ((double)POINTS * VECTOR_BYTES * conv.words * conv.out_vectors > MOST_WINOGRAD_BYTES)
        return false;
    double least = direct->cost;
    for (conv.chunk = FEWEST_PATCHES; conv.chunk <= MOST_PATCHES; conv.chunk += 2) {
        conv.block_vectors = TK_MIN(BLOCK_VECTORS, TILE_SUMS / conv.chunk);
        const double cost = winograd_cost(&conv);
        if (cost < least) {
            least = cost;
            *best = conv;
        }
    }
    return best->chunk;
}

static tk_routine prepare_winograd(tk_pool *pool, const tk_step *step, const packed_winograd *planned,
                                   layer_ending ending, scalar padding)
{
    packed_winograd *conv = tk_pool_copy(pool, planned, sizeof *planned);
    const tk_window *w = &conv->layer.window;
    channel_constants *constants = TK_NEW(pool, channel_constants, conv->out_vectors);
    terms *weights = TK_NEW(pool, terms, POINTS * conv->words * conv->out_vectors);
    for (int32_t done = 0, vectors; done < conv->out_vectors; done += vectors) {
        vectors = tk_block_vectors(conv->out_vectors - done, conv->block_vectors);
        for (int32_t v = 0; v < vectors; v++) {
            int32_t channels[LANES];
            for (int32_t lane = 0; lane < LANES; lane++)
                channels[lane] = TK_MIN((done + v) * LANES + lane, w->out_c - 1);
            constants[done + v] = constants_of(step, channels);
            pack_points(conv, channels, weights + done * POINTS * conv->words + v, vectors);
        }
    }
    conv->ending = ending;
    conv->constants = constants;
    conv->weights = weights;
    conv->padding_pixel = make_padding_row(pool, w->in_c, padding);
    const int32_t scratch_vectors = (conv->in_vectors + conv->block_vectors) * conv->chunk * POINTS;
    return (tk_routine){run_winograd, conv, (size_t)scratch_vectors * VECTOR_BYTES};
}
