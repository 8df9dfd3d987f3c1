/* The products of a chunk's terms with the weights', point by point. See winograd.h. */
#pragma once

/* One block of output channels for one chunk. */
typedef struct {
    const terms *inputs, *weights;
    const int32_t *input_excess; /* [patch][point] */
    const ints *weight_excess;
    size_t words;
    totals *out; /* [patch][vector][point] */
} product_job;

/* Constant in each use, as a tile_shape is. */
typedef struct {
    int patches, crossed, vectors;
} chunk_shape;

typedef accumulator chunk_sums[MOST_PATCHES][BLOCK_VECTORS];

INLINE void add_word(chunk_sums sums, const int8_t *in, const terms *weights, chunk_shape shape)
{
    term_operand operands[BLOCK_VECTORS];
    UNROLLED_FOR (int v = 0; v < shape.vectors; v++)
        operands[v] = load_term_operand(weights + v);
    UNROLLED_FOR (int p = 0; p < shape.patches; p++)
        UNROLLED_FOR (int v = 0; v < shape.vectors; v++)
            sums[p][v] =
                dot_terms(sums[p][v], repeat_term_operand(in + p * POINTS * VECTOR_BYTES), operands[v]);
}

#include "engine/simd/crossing.h"

INLINE void multiply_points(product_job job, uint64_t points, chunk_shape shape)
{
    const size_t step = shape.crossed ? 2 : 1;
    for (; points; points &= points - 1) {
        const ptrdiff_t point = __builtin_ctzll(points);
        const terms *weights = job.weights + point * job.words * shape.vectors;
        chunk_sums sums;
        UNROLLED_FOR (int p = 0; p < shape.patches; p++)
            UNROLLED_FOR (int v = 0; v < shape.vectors; v++)
                sums[p][v] =
                    p < shape.crossed ? (accumulator)undo_excess(&job, point, p, v, shape) : (accumulator){0};
        const int8_t *in = (const int8_t *)(job.inputs + point);
        size_t word = 0;
        do {
            if (shape.crossed)
                add_crossed_words(sums, in, weights, shape);
            else
                add_word(sums, in, weights, shape);
            weights += step * shape.vectors;
            word += step;
            in += step * WORD + (word % LANES ? 0 : (shape.patches * POINTS - 1) * VECTOR_BYTES);
        } while (word < job.words);
        UNROLLED_FOR (int p = 0; p < shape.patches; p++)
            UNROLLED_FOR (int v = 0; v < shape.vectors; v++) {
                KEEP_IN_REGISTER(sums[p][v]);
                job.out[(p * shape.vectors + v) * POINTS + point] = (totals)sums[p][v];
            }
    }
}

INLINE int most_vectors(int patches, bool crosses)
{
    return TK_MIN(BLOCK_VECTORS, (crosses ? CROSSED_TILE_SUMS : TILE_SUMS) / patches);
}

INLINE void multiply_patches(const product_job *job, uint64_t points, int patches, bool crosses,
                             int32_t vectors)
{
    const int most = most_vectors(patches, crosses), crossed = crosses ? crossed_patches(patches) : 0;
    if (most >= 4 && vectors == 4)
        multiply_points(*job, points, (chunk_shape){patches, crossed, 4});
    else if (most >= 3 && vectors == 3)
        multiply_points(*job, points, (chunk_shape){patches, crossed, 3});
    else if (most >= 2 && vectors == 2)
        multiply_points(*job, points, (chunk_shape){patches, crossed, 2});
    else
        multiply_points(*job, points, (chunk_shape){patches, crossed, 1});
}

__attribute__((noinline)) static void multiply_chunk(const packed_winograd *conv, const product_job *job,
                                                     int32_t vectors)
{
    UNROLLED_FOR (int patches = FEWEST_PATCHES; patches <= MOST_PATCHES; patches += 2)
        if (patches == conv->chunk) {
            if (CAN_CROSS && conv->crossed_points)
                multiply_patches(job, conv->crossed_points, patches, true, vectors);
            multiply_patches(job, ALL_POINTS & ~conv->crossed_points, patches, false, vectors);
        }
}
