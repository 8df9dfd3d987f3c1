/* The sums of a convolution, a tile of sites by a block of channels at a time. See tiling.h and conv.h. */
#pragma once

#include "engine/tiling.h"

enum { GROUP = WORD / sizeof(element), TILE_SITES = 8, SMALL_TILE_SITES = 4 };

/* One block of one band. Tiles read it afresh, since they have no registers to keep it in. */
typedef struct {
    const tk_tiling *tiling;
    const layer_ending *ending;
    const int32_t *taps, *taps_end;
    const bytes *shuffles; /* [vector] */
    bool in_order, is_usual;

    const channel_constants *constants; /* [vector] */
    const ints *weights;                /* [tap][vector] */
    const int8_t *in;
    scalar *out;
    int32_t channels;
    bool adjoins; /* as in the tiling, with no lanes unused */
} block_job;

/* Constant in each use, so that every loop over them unrolls and the sums stay in registers. */
typedef struct {
    tk_operand_kind operands;
    bool pools, in_order;
    int vectors, sites;
} tile_shape;

typedef accumulator tile_sums[TILE_SITES][BLOCK_VECTORS];

INLINE int corners_of(tile_shape shape)
{
    return shape.pools ? 4 : 1;
}

INLINE operand operand_at(const int8_t *in, const bytes *shuffles, int vector, tile_shape shape)
{
    if (shape.operands == TK_SAME_WORD)
        return repeat_operand(in);
    if (shape.operands == TK_LANE_WORD)
        return load_operand(in + vector * VECTOR_BYTES);
    if (shape.operands == TK_PIXEL_WORD)
        return shuffle_operand(in, shuffles + vector);
    int64_t words;
    memcpy(&words, in, sizeof words);
    const longs repeated = (longs){0} + words;
    return load_operand(&repeated);
}

/* The next tap of some windows. */
INLINE void add_tap(accumulator (*sums)[BLOCK_VECTORS], const block_job *job, const int8_t *const *starts,
                    int windows, ptrdiff_t tap, const ints *packed, tile_shape shape)
{
    operand weights[BLOCK_VECTORS];
    UNROLLED_FOR (int v = 0; v < shape.vectors; v++) {
        weights[v] = load_operand(packed + v);
        if (windows > 1)
            KEEP_IN_REGISTER(weights[v]);
    }
    UNROLLED_FOR (int i = 0; i < windows; i++)
        UNROLLED_FOR (int v = 0; v < shape.vectors; v++)
            sums[i][v] = add_products(sums[i][v], operand_at(starts[i] + tap, job->shuffles, v, shape),
                                      weights[v], shape.in_order);
}

/* A lone site deals its taps among several sums, since each product waits for the one before. Returns the
 * taps done. */
INLINE ptrdiff_t sum_lone_site(accumulator *sums, const block_job *job, const int8_t *in, tile_shape shape)
{
    enum { CHAINS = 4 };
    const int count = shape.vectors > 2 ? CHAINS / 2 : CHAINS;
    accumulator chains[CHAINS][BLOCK_VECTORS] = {0};
    ptrdiff_t tap = 0;
    for (; tap + count <= job->taps_end - job->taps; tap += count)
        UNROLLED_FOR (int i = 0; i < count; i++)
            add_tap(chains + i, job, &in, 1, job->taps[tap + i], job->weights + (tap + i) * shape.vectors,
                    shape);
    UNROLLED_FOR (int i = 0; i < count; i++)
        UNROLLED_FOR (int v = 0; v < shape.vectors; v++)
            sums[v] = add_sums(sums[v], chains[i][v]);
    return tap;
}

INLINE void sum_tile(tile_sums sums, const block_job *job, const tk_tile_place *sites, tile_shape shape)
{
    const int corners = corners_of(shape), windows = shape.sites * corners;
    const int8_t *starts[TILE_SITES];
    UNROLLED_FOR (int i = 0; i < windows; i++) {
        starts[i] = i % corners ? starts[i - i % corners] + job->tiling->corners[i % corners]
                                : job->in + sites[i / corners].from;
        __asm__("" : "+r"(starts[i])); /* keeps the compiler from adding the parts again for every tap */
        UNROLLED_FOR (int v = 0; v < shape.vectors; v++)
            sums[i][v] = job->constants[v].biases;
    }
    const int32_t *tap = job->taps;
    const ints *weights = job->weights;
    if (windows == 1 && shape.operands != TK_LANE_WORD && !shape.in_order) {
        const ptrdiff_t done = sum_lone_site(sums[0], job, starts[0], shape);
        tap += done;
        weights += done * shape.vectors;
        if (tap == job->taps_end)
            return;
    }
    do {
        add_tap(sums, job, starts, windows, *tap, weights, shape);
        weights += shape.vectors;
    } while (++tap < job->taps_end);
    UNROLLED_FOR (int i = 0; i < windows; i++)
        UNROLLED_FOR (int v = 0; v < shape.vectors; v++)
            KEEP_IN_REGISTER(sums[i][v]);
}

/* The index-th vector of one corner's sums, counting through the tile site by site. */
INLINE accumulator corner_sums(tile_sums sums, int index, int corner, tile_shape shape)
{
    index = TK_MIN(index, shape.sites * shape.vectors - 1);
    return sums[index / shape.vectors * corners_of(shape) + corner][index % shape.vectors];
}

/* The same with a lane for each channel, and pooled. */
INLINE accumulator gather_sums(tile_sums sums, int index, tile_shape shape)
{
    accumulator largest = {0};
    UNROLLED_FOR (int corner = 0; corner < corners_of(shape); corner++) {
        accumulator sum = corner_sums(sums, index, corner, shape);
        if (shape.operands == TK_WORD_PAIR) {
            const ints a = (ints)corner_sums(sums, 2 * index, corner, shape),
                       b = (ints)corner_sums(sums, 2 * index + 1, corner, shape);
            sum = add_sums((accumulator)unzip_words(a, b, 0), (accumulator)unzip_words(a, b, 1));
        }
        largest = corner ? larger_sums(largest, sum) : sum;
    }
    return largest;
}

/* Sites are finished together, as many as fill four vectors. Returns a bit for each whose outputs are in
 * doubt. */
INLINE unsigned store_tile(tile_sums sums, const block_job *job, const block_ending *ending,
                           const tk_tile_place *sites, int32_t channels, tile_shape shape, finishing how)
{
    const int size = shape.vectors * LANES / (shape.operands == TK_WORD_PAIR ? 2 : 1),
              together = 4 * LANES / size;
    const int count = TK_CEIL_DIV(shape.sites, together);
    doubt doubts[TILE_SITES], any = {0};
    UNROLLED_FOR (int n = 0; n < count; n++) {
        const int first = n * together, pieces = TK_MIN(together, shape.sites - first),
                  vectors = TK_CEIL_DIV(pieces * size, LANES);
        accumulator four[4] = {0};
        UNROLLED_FOR (int i = 0; i < vectors; i++)
            four[i] = gather_sums(sums, first * size / LANES + i, shape);
        const results made = finish_sums(ending, four, vectors, shape.vectors, how);
        if (pieces > 1 && job->adjoins)
            store_results(job->out + sites[first].to, &made, 0, pieces * size, pieces * size);
        else
            UNROLLED_FOR (int i = 0; i < pieces; i++)
                store_results(job->out + sites[first + i].to, &made, i, size, channels);
        doubts[n] = made.doubt;
        any = n ? join_doubts(any, made.doubt) : made.doubt;
    }
    unsigned doubtful = 0;
    if (how != IN_FULL && __builtin_expect(is_doubtful(any), false))
        UNROLLED_FOR (int n = 0; n < count; n++)
            if (is_doubtful(doubts[n]))
                doubtful |= ((1U << together) - 1) << n * together;
    return doubtful & ((1U << shape.sites) - 1);
}

/* Leaves nothing in doubt. */
INLINE void run_lone_sites(const block_job *job, const tk_tile_place *site, int32_t count, tile_shape shape)
{
    shape.sites = 1;
    for (; count; count--, site++) {
        tile_sums sums;
        sum_tile(sums, job, site, shape);
        const block_ending ending = block_ending_of(job->ending, job->constants, shape.vectors);
        if (store_tile(sums, job, &ending, site, job->channels, shape, IN_GENERAL))
            store_tile(sums, job, &ending, site, job->channels, shape, IN_FULL);
    }
}

typedef void block_runner(const block_job *job, const tk_tile_place *sites, int32_t count);

/* As many as the sites fill; the last may go back over some that are done. A call among them would cost the
 * sums their registers, so they stop for sites in doubt, which `lone` does again. */
INLINE void run_tiles_finished(const block_job *job, const tk_tile_place *sites, const tk_tile_place *last,
                               tile_shape shape, finishing how, block_runner *lone)
{
    for (bool done = false; !done;) {
        const block_ending ending = block_ending_of(job->ending, job->constants, shape.vectors);
        const int32_t channels = job->channels;
        const tk_tile_place *tile;
        unsigned doubtful;
        do {
            tile_sums sums;
            tile = sites;
            sum_tile(sums, job, tile, shape);
            doubtful = store_tile(sums, job, &ending, tile, channels, shape, how);
            sites = last - tile < shape.sites ? last : tile + shape.sites;
        } while (!doubtful && tile != last);
        for (; doubtful; doubtful &= doubtful - 1)
            lone(job, tile + __builtin_ctz(doubtful), 1);
        done = tile == last;
    }
}

INLINE void run_tiles(const block_job *job, const tk_tile_place *sites, int32_t count, tile_shape shape,
                      block_runner *lone)
{
    if (IS_FLOAT || job->is_usual)
        run_tiles_finished(job, sites, sites + count - shape.sites, shape, AS_USUAL, lone);
    else
        run_tiles_finished(job, sites, sites + count - shape.sites, shape, IN_GENERAL, lone);
}

/* Large tiles, then small ones, then lone sites. */
INLINE void run_sites(const block_job *job, const tk_tile_place *sites, int32_t count, tile_shape shape,
                      block_runner *lone)
{
    const int most = TK_MIN(TILE_SITES, TILE_SUMS / shape.vectors) / corners_of(shape);
    int32_t done = 0;
    if (most > SMALL_TILE_SITES && !(shape.operands == TK_LANE_WORD && shape.vectors > 2) && count >= most) {
        shape.sites = most;
        done = count % most > SMALL_TILE_SITES + 1 ? count : count / most * most;
        run_tiles(job, sites, done, shape, lone);
    }
    shape.sites = TK_MIN(most, SMALL_TILE_SITES);
    const int32_t end = count - ((count - done) % shape.sites == 1);
    if (end > done && end >= shape.sites) {
        done = TK_MIN(done, end - shape.sites);
        run_tiles(job, sites + done, end - done, shape, lone);
        done = end;
    }
    if (done < count)
        lone(job, sites + done, count - done);
}

/* `lone` is NULL for that function itself. */
INLINE void run_shape(const block_job *job, const tk_tile_place *sites, int32_t count, tile_shape shape,
                      block_runner *lone)
{
    if (lone)
        run_sites(job, sites, count, shape, lone);
    else
        run_lone_sites(job, sites, count, shape);
}

INLINE void run_ordinary(const block_job *job, const tk_tile_place *sites, int32_t count,
                         tk_operand_kind operands, int vectors, block_runner *lone)
{
    if (!IS_FLOAT && job->tiling->layer.window.pool > 1)
        run_shape(job, sites, count, (tile_shape){operands, true, false, vectors}, lone);
    else
        run_shape(job, sites, count, (tile_shape){operands, false, false, vectors}, lone);
}

/* The constant conditions keep out code that no tiling asks for. */
INLINE void run_vectors(const block_job *job, const tk_tile_place *sites, int32_t count, int vectors,
                        block_runner *lone)
{
    const tk_operand_kind operands = job->tiling->operands;
    if (vectors > BLOCK_VECTORS)
        return;
    if (IS_FLOAT && job->in_order && operands == TK_LANE_WORD)
        run_shape(job, sites, count, (tile_shape){TK_LANE_WORD, false, true, vectors}, lone);
    else if (IS_FLOAT && job->in_order)
        run_shape(job, sites, count, (tile_shape){TK_SAME_WORD, false, true, vectors}, lone);
    else if (operands == TK_LANE_WORD)
        run_shape(job, sites, count, (tile_shape){TK_LANE_WORD, false, false, vectors}, lone);
    else if (LANES >= (int)TK_LEAST_PAIRED_LANES && vectors <= TK_MOST_PAIRED_VECTORS &&
             operands == TK_WORD_PAIR)
        run_ordinary(job, sites, count, TK_WORD_PAIR, vectors, lone);
    else if (!IS_FLOAT && vectors <= TK_MOST_SHUFFLED_VECTORS && operands == TK_PIXEL_WORD)
        run_ordinary(job, sites, count, TK_PIXEL_WORD, vectors, lone);
    else
        run_ordinary(job, sites, count, TK_SAME_WORD, vectors, lone);
}

#define BLOCK_RUNNERS(vectors)                                                                          \
    __attribute__((noinline)) static void run_lone_##vectors(const block_job *job,                      \
                                                             const tk_tile_place *sites, int32_t count) \
    {                                                                                                   \
        run_vectors(job, sites, count, vectors, NULL);                                                  \
    }                                                                                                   \
    static void run_many_##vectors(const block_job *job, const tk_tile_place *sites, int32_t count)     \
    {                                                                                                   \
        run_vectors(job, sites, count, vectors, run_lone_##vectors);                                    \
    }
BLOCK_RUNNERS(1)
BLOCK_RUNNERS(2)
BLOCK_RUNNERS(3)
BLOCK_RUNNERS(4)

INLINE void run_block(const block_job *job, int32_t count, int32_t vectors)
{
    static block_runner *const lone[] = {run_lone_1, run_lone_2, run_lone_3, run_lone_4};
    static block_runner *const many[] = {run_many_1, run_many_2, run_many_3, run_many_4};
    if (count == 1)
        lone[vectors - 1](job, job->tiling->sites, count);
    else
        many[vectors - 1](job, job->tiling->sites, count);
}
