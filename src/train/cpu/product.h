/* Convolutions as matrix products whose operands are found through tables, so nothing is unrolled in memory:
 *     out[row][pixel] = sum over k of weight[row][k] * in[tap_at[k] + in_at[pixel]] */
#pragma once

#include "train/cpu/step.h"

#define tk_product_make ISA(tk_product_make)
#define tk_product_of_matrices ISA(tk_product_of_matrices)
#define tk_product_pack ISA(tk_product_pack)
#define tk_product_run ISA(tk_product_run)
#define tk_product_learn ISA(tk_product_learn)
#define tk_matrix_multiply ISA(tk_matrix_multiply)

typedef struct {
    int rows, depth, pixels;
    ptrdiff_t *tap_at, *in_at; /* in bytes, which spares the inner loops a shift */
    int *out_at, out_stride;   /* in vectors */
    int *weight_at, row_step;  /* weight[row][k] is kernel[row * row_step + weight_at[k]] */
    float *packed;             /* the weights in the order that they are read */
} tk_product;

/* What happens to the sums. */
typedef struct {
    bool add;          /* to what is there */
    bool pool;         /* each four pixels in a row are a window, and only the largest is kept */
    const float *bias; /* unless NULL, it is added and the result is kept between low and high */
    float low, high;
} tk_ending;

enum { LEARN_PIXELS = 64 }; /* a tile's output gradients for this many stay in the first-level cache */

/* With room for that many taps and pixels, and none yet. */
tk_product tk_product_make(tk_pool *pool, int rows, int most_depth, int most_pixels);

/* out[rows][pixels] = weight in[depth][pixels], where weight[row][k] is kernel[row * row_step + k * k_step].
 */
tk_product tk_product_of_matrices(tk_pool *pool, int rows, int depth, int pixels, int row_step, int k_step);

void tk_product_pack(tk_product *product, const float *kernel);

/* Does the pass's part of the work, as does the next. */
void tk_product_run(const tk_pass *pass, const tk_product *product, const vec *in, vec *out,
                    const tk_ending *ending);

/* Adds to gradient[row][k] what `count` pixels from `first` on contribute. Their output gradients are
 * douts[row * stride + 0..count). */
void tk_product_learn(const tk_pass *pass, const tk_product *product, const vec *in, int first, int count,
                      const vec *douts, int stride, float *gradient);

void tk_matrix_multiply(int rows, int depth, int columns, const float *a, const float *b, float *c);
