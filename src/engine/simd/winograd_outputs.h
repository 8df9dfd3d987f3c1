/* A patch's totals become outputs. See winograd.h. */
#pragma once

INLINE void transform_totals(const totals *m, int count, totals *y, ptrdiff_t step)
{
    const totals even = m[1] + m[2], odd = m[1] - m[2], even_at_2 = m[3] + m[4], odd_at_2 = m[3] - m[4];
    const totals all[] = {m[0] + even + even_at_2, odd + 2 * odd_at_2, even + 4 * even_at_2,
                          odd + 8 * odd_at_2};
    UNROLLED_FOR (int i = 0; i < count; i++)
        y[i * step] = i == count - 1 ? all[i] + 2 * m[5] : all[i];
}

/* Constant in each use. A patch's outputs, and the sides of the pool that is taken of them at once. */
typedef struct {
    int height, width, pool_h, pool_w;
} patch_shape;

INLINE int pooled_side(int side, bool pools)
{
    return pools && side % 2 == 0 ? 2 : 1;
}

/* Where a vector of channels of a patch goes. */
typedef struct {
    scalar *out;
    ptrdiff_t across, down;
    int32_t rows, columns, channels;
} patch_place;

/* Returns whether any output is in doubt. */
INLINE bool store_patch(const totals *points, const block_ending *ending, accumulator biases,
                        const patch_place *to, patch_shape shape, finishing how)
{
    const int height = shape.height / shape.pool_h, count = height * (shape.width / shape.pool_w);
    totals columns[MOST_OUTPUT_SIDE * SIDE];
    accumulator sums[MOST_OUTPUT_SIDE * MOST_OUTPUT_SIDE] = {0}; /* [x][y] */
    UNROLLED_FOR (int y = 0; y < SIDE; y++)
        transform_totals(points + y * SIDE, shape.width, columns + y, SIDE);
    UNROLLED_FOR (int x = 0; x < shape.width; x++) {
        totals column[MOST_OUTPUT_SIDE];
        transform_totals(columns + x * SIDE, shape.height, column, 1);
        UNROLLED_FOR (int y = 0; y < shape.height; y++) {
            const accumulator sum = sums_of(column[y], biases);
            accumulator *pooled = &sums[x / shape.pool_w * height + y / shape.pool_h];
            *pooled = x % shape.pool_w || y % shape.pool_h ? larger_sums(*pooled, sum) : sum;
        }
    }
    doubt any = {0};
    UNROLLED_FOR (int first = 0; first < count; first += 4) {
        const results made = finish_sums(ending, sums + first, TK_MIN(count - first, 4), 1, how);
        any = first ? join_doubts(any, made.doubt) : made.doubt;
        UNROLLED_FOR (int i = first; i < TK_MIN(first + 4, count); i++)
            if (i % height < to->rows && i / height < to->columns)
                store_results(to->out + i % height * to->down + i / height * to->across, &made, i - first,
                              LANES, to->channels);
    }
    return how != IN_FULL && is_doubtful(any);
}

/* A chunk's products for one block of channels. */
typedef struct {
    const totals *products; /* [patch][vector][point] */
    patch_corner corners[MOST_PATCHES];
    int32_t count, first_vector, vectors;
    scalar *image;
} store_job;

INLINE void store_patches(const packed_winograd *conv, const store_job *job, patch_shape shape, finishing how)
{
    const tk_window *w = &conv->layer.window;
    const int32_t height = w->out_h / shape.pool_h, width = w->out_w / shape.pool_w;
    patch_place to = {.across = w->out_c, .down = width * w->out_c};
    for (int32_t v = 0, vector = job->first_vector; v < job->vectors; v++, vector++) {
        const block_ending ending = block_ending_of(&conv->ending, conv->constants + vector, 1);
        const accumulator biases = conv->constants[vector].biases;
        to.channels = TK_MIN(w->out_c - vector * LANES, LANES);
        for (int32_t p = 0; p < job->count; p++) {
            const int32_t y = job->corners[p].y / shape.pool_h, x = job->corners[p].x / shape.pool_w;
            const totals *points = job->products + (p * job->vectors + v) * POINTS;
            to.out = job->image + y * to.down + x * to.across + vector * LANES;
            to.rows = height - y;
            to.columns = width - x;
            if (__builtin_expect(store_patch(points, &ending, biases, &to, shape, how), false)) {
                __asm__("" : "+r"(points)); /* or all the sums would be kept for this */
                store_patch(points, &ending, biases, &to, shape, IN_FULL);
            }
        }
    }
}

INLINE void store_shape(const packed_winograd *conv, const store_job *job, int height, int width, bool pools)
{
    const patch_shape shape = {height, width, pooled_side(height, pools), pooled_side(width, pools)};
    if (ends_as_usual(&conv->ending))
        store_patches(conv, job, shape, AS_USUAL);
    else
        store_patches(conv, job, shape, IN_GENERAL);
}

__attribute__((noinline)) static void store_chunk(const packed_winograd *conv, const store_job *job)
{
    enum { LEAST = SIDE + 1 - LARGEST_WINOGRAD_KERNEL };
    UNROLLED_FOR (int height = LEAST; height <= MOST_OUTPUT_SIDE; height++)
        UNROLLED_FOR (int width = LEAST; width <= MOST_OUTPUT_SIDE; width++) {
            if (height != conv->patch_h || width != conv->patch_w)
                continue;
            if (!IS_FLOAT && height * width % 2 == 0 && conv->pools)
                store_shape(conv, job, height, width, true);
            else
                store_shape(conv, job, height, width, false);
        }
}
