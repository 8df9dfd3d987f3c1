/* Views that the model calls an elephant, but that are still there long afterwards: a warm rock, a hut.
 *
 * A view is remembered when it is first called an elephant, and counts as scenery once it is seen again,
 * unchanged, at least twenty minutes later. Until then it alerts, and from then on it is a doubt. What
 * vanishes within the hour has walked away, and is forgotten. What stands for eight hours is no animal, and
 * becomes background. Nothing else is ever held back, so at a site that does not fool the model this memory
 * changes no verdict. */
#pragma once

#include "node/core/aim.h"
#include "node/core/ring.h"

enum { TK_SCENERY_VIEWS = 4, TK_SCENERY_AGE_S = 20 * 60, TK_BACKGROUND_MINUTES = 8 * 60 };

typedef struct {
    uint32_t seen_s;          /* 0: unused */
    uint16_t scenery_minutes; /* for which it has stood; 0 until it is scenery, and at most 1 in version 1 */
    tk_sketch sketch;
} tk_view;

/* All that the vision part keeps in flash about its place. */
typedef struct {
    tk_view views[TK_SCENERY_VIEWS];
    /* Since version 2: */
    tk_aim aim;
} tk_surroundings;

typedef struct {
    const tk_board *board;
    bool mounted, changed;
    tk_ring ring;
    tk_surroundings kept;
} tk_scenery;

typedef enum {
    TK_VIEW_NEW,
    TK_VIEW_SCENERY,
    TK_VIEW_SCENERY_AND_MORE, /* the scenery's warm parts are there, and something else has changed */
} tk_view_match;

typedef struct {
    tk_view_match match;
    bool is_background;                 /* the scenery that it matches */
    bool warm_scenery[TK_SKETCH_CELLS]; /* what to paint out */
} tk_comparison;

/* Reads them on the first call. Whoever changes them sets `changed`. */
tk_surroundings *tk_scenery_surroundings(tk_scenery *scenery);

/* For a frame that the model has called an elephant. */
void tk_scenery_compare(tk_scenery *scenery, const tk_sketch *sketch, uint32_t now_s,
                        tk_comparison *comparison);
void tk_scenery_remember(tk_scenery *scenery, const tk_sketch *sketch, uint32_t now_s);
/* For one in which it has found none. */
bool tk_scenery_may_be_animal(tk_scenery *scenery, const tk_sketch *sketch);
void tk_scenery_forget_departed(tk_scenery *scenery, const tk_sketch *sketch, uint32_t now_s);

/* Somebody stands there, so what the model has taken for an elephant in this very view is background. */
void tk_scenery_accept(tk_scenery *scenery, const tk_sketch *sketch);

/* Cools the scenery's warm parts to the frame's median, so that the model can judge the rest. */
void tk_scenery_paint_out(const tk_comparison *comparison, const tk_sketch *sketch, uint16_t *pixels,
                          int width);

/* Writes what has changed to flash. */
bool tk_scenery_save(tk_scenery *scenery);
