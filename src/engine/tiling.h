/* The geometry of a vectorised convolution, ordinary or depthwise, on bytes or floats, for any vector width.
 *
 * A few output rows at a time (a band), the input is staged as padded lines in the form that the processor's
 * dot product reads, unless it has that form already. That product adds a word of `group` inputs times
 * `group` weights to each 32-bit lane, and lanes are output channels. In an ordinary convolution a word is
 * neighbouring values of one input row. In a depthwise one it is one channel of `group` rows.
 *
 * A site is `spread` neighbouring output pixels, treated as one pixel of that many times the channels so that
 * narrow layers fill their vectors. Its sums are the products of the words at site + tap, for every tap. */
#pragma once

#include "compiler/plan/plan.h"

/* Which words the lanes get at a tap. */
typedef enum {
    TK_SAME_WORD,
    TK_WORD_PAIR,  /* by turns; a channel has two lanes, which are added at the end */
    TK_PIXEL_WORD, /* that of the lane's pixel, shuffled out of TK_SHUFFLED_BYTES; for int8 */
    TK_LANE_WORD,  /* in a depthwise convolution */
} tk_operand_kind;

enum { TK_SHUFFLED_BYTES = 16, TK_MOST_SHUFFLED_VECTORS = 2, TK_MOST_PAIRED_VECTORS = 3 };
/* In fewer lanes, half a vector is too few channels to matter. */
enum { TK_LEAST_PAIRED_LANES = 8 };

typedef struct {
    int32_t lanes, group;
    int32_t block_vectors; /* the most in a block */
    int32_t value_bytes;   /* in a tensor */
    bool converts;         /* whether staging changes the values */
    bool in_order;         /* whether a sum must have just its own products, in the filter's order */
} tk_vector_unit;

typedef struct {
    tk_window window;
    int32_t images, groups;
    bool depthwise;
    const void *weights;
} tk_convolution;

typedef struct {
    int32_t from, to; /* bytes into the staged band, and values into the band's output */
} tk_tile_place;

typedef struct {
    int32_t top, left, rows, columns;
} tk_region;

/* Channels of a site that are worked out together. */
typedef struct {
    int32_t first, count, vectors;
    int32_t from; /* where its input starts, from the site's */
    int32_t row;  /* of the stack */
} tk_channel_block;

typedef struct {
    tk_convolution layer; /* its rows joined, if it is pointwise */
    int32_t spread;
    /* Output rows of a site. A depthwise word with rows to spare serves several, through shifted weights. */
    int32_t stack;
    tk_operand_kind operands;
    int32_t pixel_step; /* staged bytes from one pixel of a site to the next */
    bool stages;
    /* Copying floats would cost a depthwise layer as much as its sums. So its sites may be only the `inner`
     * pixels, which need no padding, and the windows of the others are clipped. */
    bool clips;
    tk_region inner;
    double cost; /* of an image, in eighths of a cycle, roughly */

    int32_t band_rows;
    int32_t line_step;                           /* input rows from one line to the next */
    int32_t site_lines;                          /* from one row of windows to the next */
    int32_t extra_lines;                         /* that a band needs below its last window's first line */
    int32_t line_bytes, left_bytes, right_bytes; /* staged: all, and the padding on either side */
    int32_t row_values;                          /* that a line takes from an input row */
    size_t band_bytes;

    /* An ordinary filter is `runs` runs of `run_values` weights, each in `run_taps` taps. */
    int32_t runs, run_values, run_taps;
    int32_t tap_count, *taps;
    int32_t corners[4]; /* of a fused pool, from the site */

    int32_t row_sites;
    tk_tile_place *sites; /* of one band */
    bool adjoins;         /* whether each site's output follows that of the one before */
    int32_t block_count;
    tk_channel_block *blocks;
} tk_tiling;

/* Of a step that is one, on int8 or floats. */
tk_convolution tk_convolution_of(const tk_step *step);

/* False if padding would make the band unreasonably large. */
bool tk_tiling_make(tk_pool *pool, const tk_convolution *layer, tk_vector_unit unit, tk_tiling *tiling);

/* The size of the next block when this many vectors are left, so that all are about equal. */
int32_t tk_block_vectors(int32_t vectors, int32_t most);

/* What one tap of one window costs across this many vectors, in eighths of a cycle. */
double tk_tap_cost(int32_t vectors, int32_t most);

/* The lanes that a channel takes, and so the words in a tap. */
static inline int32_t tk_channel_lanes(tk_operand_kind operands)
{
    return operands == TK_WORD_PAIR ? 2 : 1;
}

/* The lines that `rows` output rows need. */
static inline int32_t tk_tiling_lines(const tk_tiling *t, int32_t rows)
{
    const int32_t site_rows = t->stack > 1 ? (rows + t->stack - 1) / t->stack : rows;
    return (site_rows * t->layer.window.pool - 1) * t->site_lines + 1 + t->extra_lines;
}

/* The weights of one channel of a block, in the order of the taps and readable for `room` bytes: the layer's
 * own where they will do, or else put together in `spare`. */
const void *tk_tiling_filter(const tk_tiling *t, tk_vector_unit unit, const tk_channel_block *block,
                             int32_t channel, void *spare, size_t room);
