/* The geometry of a vectorised convolution, ordinary or depthwise, for any vector width.
 *
 * A few output rows at a time (a band), the input is staged as padded lines in the form that the processor's
 * dot product reads. That product adds a word of `group` inputs times `group` weights to each 32-bit lane,
 * and lanes are output channels. In an ordinary convolution a word is neighbouring bytes of one input row,
 * and all lanes get the same word. In a depthwise one it is one channel of `group` rows, and each lane gets
 * its own.
 *
 * A site is `spread` neighbouring output pixels, treated as one pixel of that many times the channels so that
 * narrow layers fill their vectors. Its sums are the products of the words at site + tap, for every tap. */
#pragma once

#include "compiler/plan/plan.h"

typedef struct {
    int32_t lanes, group;
    int32_t block_vectors; /* the most in a block; a power of two */
} tk_vector_unit;

typedef struct {
    int32_t from, to; /* bytes into the staged band, and into the band's output */
} tk_site;

/* Channels of a site that are worked out together. */
typedef struct {
    int32_t first, count, vectors;
    int32_t from; /* where its input starts, from the site's */
} tk_channel_block;

typedef struct {
    tk_window window;
    bool depthwise;
    int32_t spread;

    int32_t band_rows;
    int32_t line_step;                           /* input rows from one line to the next */
    int32_t extra_lines;                         /* that a band needs below its last window's first line */
    int32_t line_bytes, left_bytes, right_bytes; /* staged: all, and the padding on either side */
    int32_t row_values;                          /* that a line takes from an input row */
    size_t band_bytes;

    /* An ordinary filter is `runs` runs of `run_values` weights, each in `run_taps` taps. */
    int32_t runs, run_values, run_taps;
    int32_t tap_count, *taps;
    int32_t corners[4]; /* of a fused pool, from the site */

    int32_t row_sites;
    tk_site *sites; /* of one band */
    int32_t block_count;
    tk_channel_block *blocks;
} tk_tiling;

/* False if padding would make the band unreasonably large. */
bool tk_tiling_make(tk_pool *pool, const tk_step *step, tk_vector_unit unit, tk_tiling *tiling);

/* The lines that `rows` output rows need. */
static inline int32_t tk_tiling_lines(const tk_tiling *t, int32_t rows)
{
    return (rows * t->window.pool - 1) * (t->window.stride_h / t->line_step) + 1 + t->extra_lines;
}

/* The weights of one channel of a site, in the order of the taps and readable for `room` bytes: the layer's
 * own where they will do, or else put together in `spare`. */
const int8_t *tk_tiling_filter(const tk_tiling *t, const tk_conv *conv, int32_t group, int32_t channel,
                               int8_t *spare, size_t room);
