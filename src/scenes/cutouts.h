/* Subjects lifted from the training frames of cameras that stood still, and the backgrounds behind them. */
#pragma once

#include "data/corpus.h"

typedef struct {
    int width, height;
    const uint8_t *cover;              /* 0 to 255 */
    const uint8_t *heat;               /* 0 is the background, TK_CUTOUT_WARM the subject's mean */
    bool at_left, at_right, at_bottom; /* the frame's edge cut it off there */
} tk_cutout;

enum { TK_CUTOUT_WARM = 128 };

typedef struct {
    tk_cutout *items;
    int count;
} tk_cutout_list;

typedef struct {
    tk_cutout_list *by_class;
    const uint8_t **backgrounds; /* pictures in the corpus's shape */
    int background_count;
} tk_cutouts;

/* Needs grey pictures. Keeps only the subjects that come away cleanly. `empty_class` may be -1. */
tk_cutouts tk_cutouts_collect(tk_pool *pool, const tk_corpus *corpus, int empty_class);

/* The grey level that `share` of a row's pixels lie below. */
uint8_t tk_row_level(const uint8_t *row, int width, float share);
