/* Convolutions, band by band. See tiling.h.
 *
 * The same code serves int8 and float. conv_s8.h and conv_f32.h each define, before they include it
 * through winograd.h:
 *
 *   IS_FLOAT, STAGING_CONVERTS
 *   scalar, accumulator         a value of a tensor, and a vector of sums
 *   repeat_scalar(value)
 *   stage_row(), stage_rows()   inputs as dot products read them: one row, or a word's worth interleaved
 *   shuffle_operand(from, order)
 *   add_products(), add_sums(), larger_sums()
 *   channel_constants           the biases and more of a vector of channels: constants_of(step, channels)
 *   layer_ending, block_ending  what turns sums into outputs, as kept and in registers: block_ending_of()
 *   ends_as_usual(ending)       see `finishing` in vector.h
 *   results                     up to four vectors of outputs and their `doubt`: finish_sums()
 *   store_results(to, results, index, size, n)   the first n values of the index-th piece of that size */
#pragma once

#include "engine/simd/conv_tile.h"

/* Staging stores whole vectors, and leaves the excess for the next store to cover. */
enum { STAGING_SLACK = 8 * VECTOR_BYTES };

typedef struct {
    tk_tiling tiling;
    layer_ending ending;
    bool in_order;
    const channel_constants *constants; /* [block][vector] */
    const ints *weights;                /* [block][tap][vector] */
    const scalar *padding_row;
    bytes padding; /* staged */
    bytes shuffles[TK_MOST_SHUFFLED_VECTORS];
} packed_conv;

INLINE void stage_padding(int8_t *to, int32_t count, bytes padding)
{
    for (int32_t i = 0; i < count; i += VECTOR_BYTES)
        store_bytes(to + i, padding);
}

static void stage_band(const packed_conv *conv, const scalar *image, int32_t first, int32_t count,
                       int8_t *line)
{
    const tk_tiling t = conv->tiling;
    const tk_window *w = &t.layer.window;
    const bool depthwise = t.layer.depthwise;
    const bytes padding = conv->padding;
    const ptrdiff_t row_size = w->in_w * (depthwise ? w->out_c : w->in_c);
    int32_t top = first * w->pool * w->stride_h - w->pad_top;
    for (int32_t n = tk_tiling_lines(&t, count); n; n--, top += t.line_step, line += t.line_bytes) {
        const scalar *rows[GROUP];
        UNROLLED_FOR (int k = 0; k < GROUP; k++) {
            const int32_t y = top + k * w->dilation_h;
            rows[k] = y >= 0 && y < w->in_h ? image + y * row_size : conv->padding_row;
        }
        stage_padding(line, t.left_bytes, padding);
        if (depthwise)
            stage_rows(line + t.left_bytes, rows, t.row_values);
        else
            stage_row(line + t.left_bytes, rows[0], t.row_values);
        stage_padding(line + t.left_bytes + t.row_values * (depthwise ? WORD : (int32_t)sizeof(element)),
                      t.right_bytes, padding);
    }
}

static void run_band(const packed_conv *conv, const int8_t *band, int32_t rows, scalar *out)
{
    const tk_tiling *t = &conv->tiling;
    const ptrdiff_t row_size = t->layer.window.out_w * t->layer.window.out_c;
    block_job job = {t,
                     &conv->ending,
                     t->taps,
                     t->taps + t->tap_count,
                     conv->shuffles,
                     conv->in_order,
                     ends_as_usual(&conv->ending),
                     conv->constants,
                     conv->weights};
    for (const tk_channel_block *block = t->blocks; block < t->blocks + t->block_count; block++) {
        const int32_t site_rows = t->stack > 1 ? TK_CEIL_DIV(rows - block->row, t->stack) : rows;
        if (site_rows) {
            job.in = band + block->from;
            job.out = out + block->row * row_size + block->first;
            job.channels = block->count;
            job.adjoins =
                t->adjoins && block->count * tk_channel_lanes(t->operands) == block->vectors * LANES;
            run_block(&job, site_rows * t->row_sites, block->vectors);
        }
        job.constants += block->vectors;
        job.weights += block->vectors * t->tap_count;
    }
}

/* One block of a pixel whose window is clipped to `rows` and `columns`; the job's input is the first of
 * these. The block's weights have `width` vectors for each tap. */
INLINE void run_clipped_block(const block_job *job, tk_taps rows, tk_taps columns, ptrdiff_t width,
                              int vectors)
{
    const tk_window *w = &job->tiling->layer.window;
    const ptrdiff_t across = w->out_c * WORD, down = job->tiling->line_bytes;
    const tile_shape shape = {TK_LANE_WORD, false, false, vectors, 1},
                     ordered = {TK_LANE_WORD, false, true, vectors, 1};
    const int8_t *line = job->in;
    tile_sums sums;
    UNROLLED_FOR (int v = 0; v < vectors; v++)
        sums[0][v] = job->constants[v].biases;
    for (ptrdiff_t y = rows.first; y < rows.end; y++, line += down) {
        const ints *weights = job->weights + (y * w->kernel_w + columns.first) * width;
        for (ptrdiff_t at = 0; at < (columns.end - columns.first) * across; at += across, weights += width)
            if (job->in_order)
                add_tap(sums, job, &line, 1, at, weights, ordered);
            else
                add_tap(sums, job, &line, 1, at, weights, shape);
    }
    const block_ending ending = block_ending_of(job->ending, job->constants, vectors);
    store_tile(sums, job, &ending, &(tk_tile_place){0}, job->channels, shape, IN_FULL);
}

INLINE void run_clipped_pixel(const packed_conv *conv, const scalar *in, tk_taps rows, tk_taps columns,
                              scalar *out)
{
    const tk_tiling *t = &conv->tiling;
    block_job job = {t, &conv->ending, .in_order = conv->in_order, .constants = conv->constants,
                     conv->weights};
    for (const tk_channel_block *block = t->blocks;
         block < t->blocks + t->block_count && block->first < t->layer.window.out_c; block++) {
        job.in = (const int8_t *)(in + block->first);
        job.out = out + block->first;
        job.channels = TK_MIN(block->count, t->layer.window.out_c - block->first);
        if (BLOCK_VECTORS > 3 && job.channels > 3 * LANES)
            run_clipped_block(&job, rows, columns, block->vectors, 4);
        else if (BLOCK_VECTORS > 2 && job.channels > 2 * LANES)
            run_clipped_block(&job, rows, columns, block->vectors, 3);
        else if (job.channels > LANES)
            run_clipped_block(&job, rows, columns, block->vectors, 2);
        else
            run_clipped_block(&job, rows, columns, block->vectors, 1);
        job.constants += block->vectors;
        job.weights += block->vectors * t->tap_count;
    }
}

/* The pixels of these rows that no site covers. */
static void run_border(const packed_conv *conv, const scalar *image, int32_t first, int32_t end, scalar *out)
{
    const tk_region inner = conv->tiling.inner;
    tk_window w = conv->tiling.layer.window;
    w.dilation_w = 1; /* as it is; a constant spares the divisions */
    const tk_window turned = {.in_w = w.in_h,
                              .kernel_w = w.kernel_h,
                              .stride_w = w.stride_h,
                              .dilation_w = 1,
                              .pad_left = w.pad_top};
    for (int32_t y = first; y < end; y++) {
        const tk_taps rows = tk_window_taps(&turned, y);
        const bool has_sites = y >= inner.top && y < inner.top + inner.rows;
        for (int32_t x = 0; x < w.out_w; x++) {
            if (has_sites && x == inner.left) {
                x += inner.columns - 1;
                continue;
            }
            const tk_taps columns = tk_window_taps(&w, x);
            const ptrdiff_t top = TK_CLAMP(rows.column, 0, w.in_h - 1),
                            left = TK_CLAMP(columns.column, 0, w.in_w - 1);
            run_clipped_pixel(conv, image + (top * w.in_w + left) * w.out_c, rows, columns,
                              out + (y * w.out_w + x) * w.out_c);
        }
    }
}

static bool multiplies_depth(const tk_convolution *layer)
{
    return layer->depthwise && layer->window.out_c > layer->window.in_c;
}

/* Gives each output channel of a depthwise convolution its own copy of its input. */
static const scalar *repeat_channels(const tk_window *w, const scalar *image, void *repeated)
{
    const ptrdiff_t times = w->out_c / w->in_c;
    scalar *to = repeated;
    for (const scalar *end = image + w->in_h * w->in_w * w->in_c; image < end; image++, to += times)
        for (ptrdiff_t i = 0; i < times; i += VECTOR_BYTES / sizeof(scalar))
            store_bytes(to + i, repeat_scalar(*image));
    return repeated;
}

INLINE void run_image(const packed_conv *conv, const scalar *image, int8_t *scratch, scalar *out)
{
    const tk_tiling *t = &conv->tiling;
    const tk_window *w = &t->layer.window;
    const int32_t end = t->inner.top + t->inner.rows;
    for (int32_t first = t->inner.top; first < end; first += t->band_rows) {
        const int32_t rows = TK_MIN(t->band_rows, end - first);
        const int8_t *band = scratch;
        if (t->stages)
            stage_band(conv, image, first, rows, scratch);
        else
            band = (const int8_t *)image +
                   (ptrdiff_t)(first * w->pool * w->stride_h - w->pad_top) * t->line_bytes;
        run_band(conv, band, rows, out + first * w->out_w * w->out_c);
        if (IS_FLOAT && t->clips) /* while the band is in the cache */
            run_border(conv, image, first == t->inner.top ? 0 : first, first + rows, out);
    }
    if (IS_FLOAT && t->clips)
        run_border(conv, image, end, w->out_h, out);
}

static void run_conv(const void *layer, const tk_call *call)
{
    const packed_conv *conv = layer;
    const tk_tiling *t = &conv->tiling;
    const tk_window *w = &t->layer.window;
    for (ptrdiff_t n = 0; n < t->layer.images; n++) {
        const scalar *image = TK_READ(scalar, call->a) + n * w->in_h * w->in_w * w->in_c;
        if (multiplies_depth(&t->layer))
            image = repeat_channels(w, image, call->scratch + t->band_bytes + STAGING_SLACK);
        run_image(conv, image, call->scratch,
                  TK_WRITE(scalar, call->out) + n * w->out_h * w->out_w * w->out_c);
    }
}
