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
 *   LARGEST_WINOGRAD_KERNEL
 *   CAN_CROSS, has_spare_adders()   see crossing.h */
#pragma once

#include "engine/simd/conv_pack.h"

#ifndef CAN_CROSS
#define CAN_CROSS false
#define has_spare_adders() false
#endif

enum { SIDE = 6, POINTS = SIDE * SIDE, SMALLEST_WINOGRAD_KERNEL = 3, MOST_OUTPUT_SIDE = 4 };
enum { TERMS = LANES * WORD_TERMS, TERM_BYTES = WORD / WORD_TERMS, FEWEST_PATCHES = 4, MOST_PATCHES = 8 };
#define ALL_POINTS ((1ULL << POINTS) - 1)
/* Transformed weights are four to eight times as large, and must come from a cache to be worth it. */
enum { MOST_WINOGRAD_BYTES = 4 << 20 };
/* In eighths of a cycle for a vector, as measured on Zen 5. */
enum { INPUT_TRANSFORM_COST = 850, OUTPUT_TRANSFORM_COST = 900, WEIGHT_FETCH_COST = 8 };
/* Each vector of weights is also loaded for each chunk, from the second cache if they all fit it. */
enum { NEAR_LOAD_COST = 3, FAR_LOAD_COST = 16, NEAR_BYTES = 768 << 10 };

typedef struct {
    tk_convolution layer;                                  /* without a pool */
    int32_t patch_h, patch_w, patches_across, patch_count; /* of outputs */
    int32_t chunk;                                         /* patches that are multiplied together */
    int32_t words, in_vectors, out_vectors, block_vectors;
    int32_t strip_row_bytes;
    bool pools;              /* along the sides of a patch that are even */
    uint64_t crossed_points; /* a bit for each; see crossing.h */
    layer_ending ending;
    const channel_constants *constants; /* [vector] */
    const terms *weights;               /* [block][point][word][vector] */
    const ints *weight_excess;          /* [block][point][vector], if it crosses */
    const scalar *padding_row;
} packed_winograd;

/* The place of a patch's first output. */
typedef struct {
    int32_t y, x;
} patch_corner;

#include "engine/simd/winograd_inputs.h"
#include "engine/simd/winograd_outputs.h"
#include "engine/simd/winograd_products.h"

static void run_chunk(const packed_winograd *conv, const scalar *image, int32_t first, void *scratch,
                      scalar *out)
{
    terms *inputs = scratch;
    totals *products = (totals *)(inputs + conv->in_vectors * conv->chunk * POINTS);
    int8_t *strip = (int8_t *)(products + conv->block_vectors * conv->chunk * POINTS);
    store_job store = {products, .count = TK_MIN(conv->chunk, conv->patch_count - first), .image = out};
    for (int32_t p = 0, count; p < store.count; p += count) {
        const int32_t row = (first + p) / conv->patches_across, column = (first + p) % conv->patches_across;
        count = TK_MIN(store.count - p, conv->patches_across - column);
        for (int32_t i = 0; i < count; i++)
            store.corners[p + i] = (patch_corner){row * conv->patch_h, (column + i) * conv->patch_w};
        transform_patches(conv, image, store.corners[p], count, strip, inputs + p * POINTS);
    }
    if (IS_FLOAT) /* leftovers in the scratch might be slow floats */
        for (int32_t p = store.count; p < conv->chunk; p++)
            transform_patches(conv, image, store.corners[0], 1, strip, inputs + p * POINTS);
    ints excess[TK_CEIL_DIV(MOST_PATCHES * POINTS, LANES)];
    if (CAN_CROSS && conv->crossed_points)
        find_input_excess(conv, inputs, excess);
    product_job job = {inputs, .input_excess = (const int32_t *)excess, .words = (size_t)conv->words,
                       products};
    for (; store.first_vector < conv->out_vectors; store.first_vector += store.vectors) {
        store.vectors = tk_block_vectors(conv->out_vectors - store.first_vector, conv->block_vectors);
        job.weights = conv->weights + store.first_vector * POINTS * conv->words;
        job.weight_excess = conv->weight_excess + store.first_vector * POINTS;
        multiply_chunk(conv, &job, store.vectors);
        store_chunk(conv, &store);
    }
}

/* The last chunk is no larger than it must be. */
static int32_t last_chunk(const packed_winograd *conv)
{
    return TK_MAX(TK_ROUND_UP((conv->patch_count - 1) % conv->chunk + 1, 2), FEWEST_PATCHES);
}

static void run_winograd(const void *layer, const tk_call *call)
{
    const packed_winograd *conv = layer;
    const tk_window *w = &conv->layer.window;
    const int pool = pooled_side(conv->patch_h, conv->pools) * pooled_side(conv->patch_w, conv->pools);
    packed_winograd last = *conv;
    last.chunk = last_chunk(conv);
    for (ptrdiff_t n = 0; n < conv->layer.images; n++)
        for (int32_t first = 0; first < conv->patch_count; first += conv->chunk)
            run_chunk(first + conv->chunk < conv->patch_count ? conv : &last,
                      TK_READ(scalar, call->a) + n * w->in_h * w->in_w * w->in_c, first, call->scratch,
                      TK_WRITE(scalar, call->out) + n * (w->out_h * w->out_w / pool) * w->out_c);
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
    const double taps = (double)POINTS * conv->words,
                 patches = (chunks - 1.0) * conv->chunk + last_chunk(conv);
    const double tap_cost = conv->crossed_points
                                ? crossed_tap_cost(conv->out_vectors, conv->block_vectors)
                                : TERM_DOT_COST * tk_tap_cost(conv->out_vectors, conv->block_vectors);
    const double weights = taps * conv->out_vectors,
                 load_cost = weights * VECTOR_BYTES > NEAR_BYTES ? FAR_LOAD_COST : NEAR_LOAD_COST;
    return patches * taps * tap_cost + weights * (WEIGHT_FETCH_COST + load_cost * chunks) +
           (double)conv->patch_count *
               (INPUT_TRANSFORM_COST * conv->in_vectors + OUTPUT_TRANSFORM_COST * conv->out_vectors);
}

/* False unless it suits the layer and beats the direct way. */
static bool plan_winograd(const tk_tiling *direct, packed_winograd *best)
{
    const bool crosses = has_spare_adders();
    packed_winograd conv = {direct->layer, .crossed_points = crosses ? ALL_POINTS : 0};
    tk_window *w = &conv.layer.window;
    if (conv.layer.depthwise || conv.layer.groups > 1 || w->stride_h > 1 || w->stride_w > 1 ||
        w->dilation_h > 1 || w->dilation_w > 1 ||
        TK_MIN(w->kernel_h, w->kernel_w) < SMALLEST_WINOGRAD_KERNEL ||
        TK_MAX(w->kernel_h, w->kernel_w) > LARGEST_WINOGRAD_KERNEL)
        return false;
    conv.pools = w->pool > 1;
    w->out_h *= w->pool;
    w->out_w *= w->pool;
    w->pool = 1;
    conv.patch_h = SIDE + 1 - w->kernel_h;
    conv.patch_w = SIDE + 1 - w->kernel_w;
    conv.patches_across = TK_CEIL_DIV(w->out_w, conv.patch_w);
    conv.patch_count = TK_CEIL_DIV(w->out_h, conv.patch_h) * conv.patches_across;
    conv.words = TK_ROUND_UP(TK_CEIL_DIV(w->in_c, WORD_TERMS), crosses ? 2 : 1);
    conv.in_vectors = TK_CEIL_DIV(w->in_c, TERMS);
    conv.out_vectors = TK_CEIL_DIV(w->out_c, LANES);
    if ((double)POINTS * VECTOR_BYTES * conv.words * conv.out_vectors > MOST_WINOGRAD_BYTES)
        return false;
    double least = direct->cost;
    for (conv.chunk = FEWEST_PATCHES; conv.chunk <= MOST_PATCHES; conv.chunk += 2) {
        conv.block_vectors = most_vectors(conv.chunk, crosses);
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
    ints *excess = TK_NEW(pool, ints, POINTS * conv->out_vectors);
    for (int32_t done = 0, vectors; done < conv->out_vectors; done += vectors) {
        vectors = tk_block_vectors(conv->out_vectors - done, conv->block_vectors);
        for (int32_t v = 0; v < vectors; v++) {
            int32_t channels[LANES];
            list_channels(done + v, w->out_c, channels);
            constants[done + v] = constants_of(step, channels);
            pack_points(conv, channels, weights + done * POINTS * conv->words + v, vectors);
        }
        if (CAN_CROSS && conv->crossed_points)
            find_weight_excess(conv, weights + done * POINTS * conv->words, vectors, excess + done * POINTS);
    }
    conv->weight_excess = excess;
    conv->ending = ending;
    conv->constants = constants;
    conv->weights = weights;
    conv->padding_row = make_padding_row(pool, w->in_w * w->in_c, padding);
    conv->strip_row_bytes =
        (TK_CEIL_DIV((conv->chunk * conv->patch_w + SIDE) * w->in_c, TERMS) + 2) * VECTOR_BYTES;
    const int32_t scratch_vectors = (conv->in_vectors + conv->block_vectors) * conv->chunk * POINTS;
    return (tk_routine){run_winograd, conv,
                        (size_t)scratch_vectors * VECTOR_BYTES + SIDE * (size_t)conv->strip_row_bytes};
}
