/* The sums of a convolution, a tile of sites by a block of channels at a time. See tiling.h. */
#pragma once

#include "engine/tiling.h"

enum { GROUP = WORD / sizeof(element) };

/* For one vector of channels. */
typedef struct {
    ints biases; /* less the input's zero point times the weights */
    ints multipliers, shifts;
} channel_constants;

typedef struct {
    tk_tiling tiling;
    tk_finish finish;
    bool rectified;
    const channel_constants *constants; /* [block][vector] */
    const ints *weights;                /* [block][tap][vector] */
    const int8_t *padding_row;
} packed_conv;

/* One block of one band. */
typedef struct {
    const packed_conv *conv;
    const channel_constants *constants;
    const ints *weights;
    const int8_t *in;
    int8_t *out;
    int32_t channels;
} block_job;

/* Constant in each use, so that every loop over them unrolls and the sums stay in registers. */
typedef struct {
    bool depthwise;
    int corners, sites, vectors;
} tile_shape;

typedef ints tile_sums[TILE_SITES][BLOCK_VECTORS];

INLINE void add_tap(ints *sums, const int8_t *in, const operand *weights, tile_shape shape)
{
    UNROLLED_FOR (int v = 0; v < shape.vectors; v++)
        sums[v] = dot(sums[v], shape.depthwise ? load_operand(in + v * VECTOR_BYTES) : repeat_operand(in),
                      weights[v]);
}

INLINE void load_weights(operand *weights, const block_job *job, ptrdiff_t tap, tile_shape shape)
{
    UNROLLED_FOR (int v = 0; v < shape.vectors; v++)
        weights[v] = load_operand(job->weights + tap * shape.vectors + v);
}

/* A lone site deals its taps among several sums, since each product waits for the one before. Returns the
 * taps done. */
INLINE ptrdiff_t sum_lone_site(ints *sums, const block_job *job, const int8_t *in, tile_shape shape)
{
    enum { CHAINS = 4 };
    const tk_tiling *t = &job->conv->tiling;
    ints chains[CHAINS][BLOCK_VECTORS] = {0};
    ptrdiff_t tap = 0;
    for (; tap + CHAINS <= t->tap_count; tap += CHAINS)
        UNROLLED_FOR (int i = 0; i < CHAINS; i++) {
            operand weights[BLOCK_VECTORS];
            load_weights(weights, job, tap + i, shape);
            add_tap(chains[i], in + t->taps[tap + i], weights, shape);
        }
    UNROLLED_FOR (int i = 0; i < CHAINS; i++)
        UNROLLED_FOR (int v = 0; v < shape.vectors; v++)
            sums[v] = (ints)((unsigned_ints)sums[v] + (unsigned_ints)chains[i][v]);
    return tap;
}

INLINE void sum_tile(tile_sums sums, const block_job *job, const tk_site *sites, tile_shape shape)
{
    const tk_tiling *t = &job->conv->tiling;
    const int windows = shape.sites * shape.corners;
    const int8_t *starts[TILE_SITES];
    UNROLLED_FOR (int i = 0; i < windows; i++) {
        starts[i] = job->in + sites[i / shape.corners].from + (i % shape.corners ? t->corners[i % 4] : 0);
        __asm__("" : "+r"(starts[i])); /* keeps the compiler from adding the parts again for every tap */
        UNROLLED_FOR (int v = 0; v < shape.vectors; v++)
            sums[i][v] = job->constants[v].biases;
    }
    ptrdiff_t tap = windows == 1 && !shape.depthwise ? sum_lone_site(sums[0], job, starts[0], shape) : 0;
    if (windows == 1 && tap == t->tap_count)
        return;
    do {
        operand weights[BLOCK_VECTORS];
        load_weights(weights, job, tap, shape);
        UNROLLED_FOR (int i = 0; i < windows; i++)
            add_tap(sums[i], starts[i] + t->taps[tap], weights, shape);
    } while (++tap < t->tap_count);
}

typedef struct {
    rescaler factors[BLOCK_VECTORS];
    finisher finish;
} block_ending;

INLINE void store_tile(tile_sums sums, const block_job *job, const block_ending *ending, const tk_site *sites,
                       tile_shape shape, bool rectified)
{
    const int together = 4 / shape.vectors; /* sites whose bytes fill a vector */
    UNROLLED_FOR (int first = 0; first < shape.sites; first += together) {
        ints values[4] = {0};
        UNROLLED_FOR (int i = 0; i < TK_MIN(4, shape.sites * shape.vectors); i++) {
            const int window = (first + i / shape.vectors) * shape.corners, v = i % shape.vectors;
            ints sum = sums[window][v];
            UNROLLED_FOR (int corner = 1; corner < shape.corners; corner++)
                sum = larger_ints(sum, sums[window + corner][v]);
            const rescaler *factors = &ending->factors[v];
            values[i] = rectified ? rescale_rectified(sum, factors) : rescale(sum, factors);
        }
        const bytes result = finish_ints(&ending->finish, values);
        UNROLLED_FOR (int i = 0; i < TK_MIN(together, shape.sites); i++)
            store_piece(job->out + sites[first + i].to, result, i, shape.vectors * LANES, job->channels);
    }
}

/* Runs tiles while more than `fewest` sites are left. The last may go back over sites that are done. */
INLINE int32_t run_tiles(const block_job *job, const block_ending *ending, int32_t done, int32_t count,
                         int fewest, tile_shape shape)
{
    for (; count >= shape.sites && count - done > fewest; done += shape.sites) {
        const tk_site *sites = job->conv->tiling.sites + TK_MIN(done, count - shape.sites);
        tile_sums sums;
        sum_tile(sums, job, sites, shape);
        if (job->conv->rectified)
            store_tile(sums, job, ending, sites, shape, true);
        else
            store_tile(sums, job, ending, sites, shape, false);
    }
    return done;
}

INLINE void run_sites(const block_job *job, int32_t count, bool depthwise, int corners, int vectors)
{
    const int most = TILE_SITES / corners;
    block_ending ending;
    ending.finish = finisher_of(&job->conv->finish);
    UNROLLED_FOR (int v = 0; v < vectors; v++)
        ending.factors[v] = make_rescaler(job->constants[v].multipliers, job->constants[v].shifts);
    int32_t done = 0;
    if (most > 4)
        done = run_tiles(job, &ending, done, count, 5, (tile_shape){depthwise, corners, most, vectors});
    if (most > 1)
        done = run_tiles(job, &ending, done, count, 1,
                         (tile_shape){depthwise, corners, TK_MIN(most, 4), vectors});
    run_tiles(job, &ending, done, count, 0, (tile_shape){depthwise, corners, 1, vectors});
}

INLINE void run_block_of(const block_job *job, int32_t count, int vectors)
{
    if (job->conv->tiling.depthwise)
        run_sites(job, count, true, 1, vectors);
    else if (job->conv->tiling.window.pool > 1)
        run_sites(job, count, false, 4, vectors);
    else
        run_sites(job, count, false, 1, vectors);
}

__attribute__((noinline)) static void run_block(const block_job *given, int32_t sites, int32_t vectors)
{
    const block_job job = *given; /* which stores of bytes then cannot change */
    if (vectors == 1)
        run_block_of(&job, sites, 1);
    else if (vectors == BLOCK_VECTORS)
        run_block_of(&job, sites, BLOCK_VECTORS);
    else if (BLOCK_VECTORS > 2)
        run_block_of(&job, sites, 2);
}
