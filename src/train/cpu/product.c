#include "train/cpu/product.h"

#include <string.h>

enum { TILE_COLUMNS = 4 };

/* Rows are cut into tiles as evenly as they go, since a thin tile runs slowly. */
static inline int tile_height(int rows_left)
{
    return TK_CEIL_DIV(rows_left, TK_CEIL_DIV(rows_left, TILE_ROWS));
}

/* Calls the inlined function with its first argument a constant. */
#define FOR_HEIGHT(height, call, ...)                       \
    switch (height) {                                       \
    case 1: call(1, __VA_ARGS__); break;                    \
    case 2: call(2, __VA_ARGS__); break;                    \
    case 3: call(3, __VA_ARGS__); break;                    \
    case 4: call(TK_MIN(4, TILE_ROWS), __VA_ARGS__); break; \
    case 5: call(TK_MIN(5, TILE_ROWS), __VA_ARGS__); break; \
    default: call(TILE_ROWS, __VA_ARGS__); break;           \
    }

INLINE const vec *at(const void *base, ptrdiff_t bytes)
{
    return (const vec *)((const char *)base + bytes);
}

tk_product tk_product_make(tk_pool *pool, int rows, int most_depth, int most_pixels)
{
    return (tk_product){.rows = rows,
                        .tap_at = TK_NEW(pool, ptrdiff_t, most_depth),
                        .weight_at = TK_NEW(pool, int, most_depth),
                        .in_at = TK_NEW(pool, ptrdiff_t, most_pixels),
                        .out_at = TK_NEW(pool, int, most_pixels),
                        .packed = TK_NEW(pool, float, (size_t)rows *most_depth)};
}

tk_product tk_product_of_matrices(tk_pool *pool, int rows, int depth, int pixels, int row_step, int k_step)
{
    tk_product product = tk_product_make(pool, rows, depth, pixels);
    product.depth = depth, product.pixels = product.out_stride = pixels, product.row_step = row_step;
    for (int k = 0; k < depth; k++) {
        product.tap_at[k] = (ptrdiff_t)sizeof(vec) * pixels * k;
        product.weight_at[k] = k * k_step;
    }
    for (int p = 0; p < pixels; p++) {
        product.in_at[p] = (ptrdiff_t)sizeof(vec) * p;
        product.out_at[p] = p;
    }
    return product;
}

void tk_product_pack(tk_product *product, const float *kernel)
{
    float *to = product->packed;
    for (int row = 0, height; row < product->rows; row += height) {
        height = tile_height(product->rows - row);
        for (int k = 0; k < product->depth; k++)
            for (int r = row; r < row + height; r++)
                *to++ = kernel[(size_t)r * product->row_step + product->weight_at[k]];
    }
}

INLINE void end_row(int width, const vec *sums, const int *out_at, vec *out, const tk_ending *ending)
{
    if (width == TILE_COLUMNS && ending->pool) {
        vec best = with_corner(sums[0], (ivec){0});
        UNROLLED
        for (int j = 1; j < width; j++)
            best = larger(best, with_corner(sums[j], (ivec){0} + j));
        out[out_at[0]] = smaller(splat(ending->high), larger(splat(ending->low), best));
        return;
    }
    UNROLLED
    for (int j = 0; j < width; j++) {
        vec *to = out + out_at[j];
        __builtin_prefetch(to + TILE_COLUMNS, 1);
        if (ending->bias)
            *to = smaller(splat(ending->high), larger(splat(ending->low), sums[j]));
        else
            *to = ending->add ? *to + sums[j] : sums[j];
    }
}

INLINE void run_tile(int height, int width, const tk_product *product, int row, int pixel, const vec *in,
                     vec *out, tk_ending ending)
{
    vec sums[TILE_ROWS][TILE_COLUMNS];
    const vec *from[TILE_COLUMNS];
    int out_at[TILE_COLUMNS];
    UNROLLED
    for (int j = 0; j < width; j++) {
        from[j] = at(in, product->in_at[pixel + j]);
        UNROLLED
        for (int r = 0; r < height; r++)
            sums[r][j] = splat(ending.bias ? ending.bias[row + r] : 0);
    }
    const float *weights = product->packed + (size_t)row * product->depth;
    for (const ptrdiff_t *tap = product->tap_at; tap < product->tap_at + product->depth; tap++) {
        UNROLLED
        for (int j = 0; j < width; j++) {
            vec x = *at(from[j], *tap);
            UNROLLED
            for (int r = 0; r < height; r++)
                sums[r][j] += x * weights[r];
        }
        weights += height;
    }
    memcpy(out_at, product->out_at + pixel, width * sizeof *out_at);
    ptrdiff_t stride = product->out_stride;
    UNROLLED
    for (int r = 0; r < height; r++)
        end_row(width, sums[r], out_at, out + (row + r) * stride, &ending);
}

/* A part of the work: some tiles of columns, and of the tiles of rows one in every `row_parts`. */
typedef struct {
    int first, end, row_part, row_parts;
} portion;

static portion portion_of(const tk_pass *pass, int rows, int columns)
{
    int tiles = TK_CEIL_DIV(columns, TILE_COLUMNS);
    if (tiles < 4 * pass->parts && tiles < TK_CEIL_DIV(rows, TILE_ROWS))
        return (portion){0, columns, pass->part, pass->parts};
    return (portion){part_start(pass, 0, tiles) * TILE_COLUMNS,
                     TK_MIN(part_start(pass, 1, tiles) * TILE_COLUMNS, columns), 0, 1};
}

INLINE bool is_turn(portion *own)
{
    bool turn = own->row_part == 0;
    own->row_part = (turn ? own->row_parts : own->row_part) - 1;
    return turn;
}

INLINE void run_pixels(int width, const tk_product *product, portion own, const vec *in, vec *out,
                       const tk_ending *ending)
{
    for (int row = 0, height; row < product->rows; row += height) {
        height = tile_height(product->rows - row);
        if (is_turn(&own))
            FOR_HEIGHT(height, run_tile, width, product, row, own.first, in, out, *ending)
    }
}

void tk_product_run(const tk_pass *pass, const tk_product *product, const vec *in, vec *out,
                    const tk_ending *ending)
{
    portion own = portion_of(pass, product->rows, product->pixels);
    for (; own.first + TILE_COLUMNS <= own.end; own.first += TILE_COLUMNS)
        run_pixels(TILE_COLUMNS, product, own, in, out, ending);
    if (own.first + 2 <= own.end) {
        run_pixels(2, product, own, in, out, ending);
        own.first += 2;
    }
    if (own.first < own.end)
        run_pixels(1, product, own, in, out, ending);
}

INLINE void learn_rows(int height, const tk_product *product, portion own, const vec *in,
                       const ptrdiff_t *in_at, int count, const vec *douts, ptrdiff_t stride, float *gradient)
{
    int depth = product->depth;
    for (int k = own.first; k < own.end; k += TILE_COLUMNS) {
        vec sums[TILE_ROWS][TILE_COLUMNS] = {0};
        const vec *from[TILE_COLUMNS];
        UNROLLED
        for (int j = 0; j < TILE_COLUMNS; j++)
            from[j] = at(in, product->tap_at[TK_MIN(k + j, depth - 1)]);
        for (int p = 0; p < count; p++) {
            UNROLLED
            for (int j = 0; j < TILE_COLUMNS; j++) {
                vec x = *at(from[j], in_at[p]);
                UNROLLED
                for (int r = 0; r < height; r++)
                    sums[r][j] += x * douts[r * stride + p];
            }
        }
        UNROLLED
        for (int r = 0; r < height; r++) {
            quad total = sum_each(sums[r][0], sums[r][1], sums[r][2], sums[r][3]), old;
            float *to = gradient + (size_t)r * depth + k;
            if (k + TILE_COLUMNS <= depth) {
                memcpy(&old, to, sizeof old);
                total += old;
                memcpy(to, &total, sizeof total);
            } else {
                for (int j = 0; j < depth - k; j++)
                    to[j] += total[j];
            }
        }
    }
}

void tk_product_learn(const tk_pass *pass, const tk_product *product, const vec *in, int first, int count,
                      const vec *douts, int stride, float *gradient)
{
    portion own = portion_of(pass, product->rows, product->depth);
    for (int row = 0, height; row < product->rows; row += height) {
        height = tile_height(product->rows - row);
        if (is_turn(&own))
            FOR_HEIGHT(height, learn_rows, product, own, in, product->in_at + first, count,
                       douts + (size_t)row * stride, stride, gradient + (size_t)row * product->depth)
    }
}

void tk_matrix_multiply(int rows, int depth, int columns, const float *a, const float *b, float *c)
{
    tk_pool pool = {0};
    tk_product product = tk_product_of_matrices(&pool, rows, depth, columns / LANES, depth, 1);
    tk_product_pack(&product, a);
    tk_product_run(&(tk_pass){.parts = 1}, &product, (const vec *)b, (vec *)c, &(tk_ending){0});
    tk_pool_free(&pool);
}
