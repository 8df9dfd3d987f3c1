#include "node/core/scenery.h"

#include <stdlib.h>

static const tk_ring_format formats[] = {{0x544b5602u /* "TKV", version 2 */, sizeof(tk_surroundings)},
                                         {0x544b5601u, TK_SCENERY_VIEWS * sizeof(tk_view)}};
_Static_assert(sizeof(tk_view) == 608 && sizeof(tk_surroundings) == 2768,
               "a new layout needs a new version, and may only add to the end of the old");

enum {
    LEAST_CHANGE = 50 /* hundredths of a kelvin */,
    UNIT_GAIN = 256,
    SUDDEN_S = 3 * TK_SCENERY_AGE_S,
    BACKGROUND_RENEWAL_S = 3600 /* spares the flash */
};

typedef struct {
    bool warm[TK_SKETCH_CELLS], changed[TK_SKETCH_CELLS];
    int warm_count, changed_count, changed_warm_count;
} difference;

/* A rock cools through the night, so the old view's contrast may be halved or doubled to fit. */
static int fit_gain(const tk_sketch *old, const tk_sketch *now, const bool *warm)
{
    uint16_t gains[TK_SKETCH_CELLS];
    int count = 0;
    for (int cell = 0; cell < TK_SKETCH_CELLS; cell++) {
        if (warm[cell]) {
            int gain = now->cells[cell] * UNIT_GAIN / old->cells[cell];
            gains[count++] = gain < UNIT_GAIN / 2   ? UNIT_GAIN / 2
                             : gain > 2 * UNIT_GAIN ? 2 * UNIT_GAIN
                                                    : gain;
        }
    }
    return count ? tk_median(gains, count) : UNIT_GAIN;
}

static void subtract(const tk_sketch *old, const tk_sketch *now, difference *d)
{
    int peak = 0;
    for (int cell = 0; cell < TK_SKETCH_CELLS; cell++)
        peak = old->cells[cell] > peak ? old->cells[cell] : peak;
    for (int cell = 0; cell < TK_SKETCH_CELLS; cell++)
        d->warm[cell] = old->cells[cell] > peak / 3;
    int gain = fit_gain(old, now, d->warm);
    d->warm_count = d->changed_count = d->changed_warm_count = 0;
    for (int cell = 0; cell < TK_SKETCH_CELLS; cell++) {
        int expected = old->cells[cell] * gain / UNIT_GAIN;
        d->changed[cell] = abs(now->cells[cell] - expected) > LEAST_CHANGE + abs(expected) / 5;
        d->warm_count += d->warm[cell];
        d->changed_count += d->changed[cell];
        d->changed_warm_count += d->warm[cell] && d->changed[cell];
    }
}

static bool any_near(const bool *cells, int cell)
{
    int column = cell % TK_SKETCH_WIDTH, row = cell / TK_SKETCH_WIDTH;
    for (int y = row - (row > 0); y <= row + 1 && y < TK_SKETCH_HEIGHT; y++)
        for (int x = column - (column > 0); x <= column + 1 && x < TK_SKETCH_WIDTH; x++)
            if (cells[y * TK_SKETCH_WIDTH + x])
                return true;
    return false;
}

tk_surroundings *tk_scenery_surroundings(tk_scenery *scenery)
{
    if (!scenery->mounted)
        tk_ring_load(&scenery->ring, scenery->board, TK_AREA_SCENERY, formats, 2, &scenery->kept);
    scenery->mounted = true;
    return &scenery->kept;
}

static bool is_background(const tk_view *view)
{
    return view->scenery_minutes >= TK_BACKGROUND_MINUTES;
}

/* An unchanged view that is old enough becomes scenery, or follows the slow drift of the night. */
static void see_again(tk_scenery *scenery, tk_view *view, const tk_sketch *sketch, uint32_t now_s)
{
    uint32_t age_s = now_s - view->seen_s, minutes = view->scenery_minutes + age_s / 60;
    /* The first chip's clock has started anew, or what was there long ago has not been there since. */
    if (now_s < view->seen_s || (!view->scenery_minutes && age_s > SUDDEN_S))
        view->seen_s = now_s;
    else if (age_s >= (is_background(view) ? BACKGROUND_RENEWAL_S : TK_SCENERY_AGE_S))
        *view = (tk_view){now_s, minutes < TK_BACKGROUND_MINUTES ? minutes : TK_BACKGROUND_MINUTES, *sketch};
    else
        return;
    scenery->changed = true;
}

void tk_scenery_compare(tk_scenery *scenery, const tk_sketch *sketch, uint32_t now_s,
                        tk_comparison *comparison)
{
    tk_scenery_surroundings(scenery);
    comparison->match = TK_VIEW_NEW;
    comparison->is_background = false;
    int fewest_changes = TK_SKETCH_CELLS;
    for (tk_view *view = scenery->kept.views; view < scenery->kept.views + TK_SCENERY_VIEWS; view++) {
        if (!view->seen_s)
            continue;
        difference d;
        subtract(&view->sketch, sketch, &d);
        if (d.changed_count == 0)
            see_again(scenery, view, sketch, now_s);
        if (!view->scenery_minutes || d.changed_count >= fewest_changes ||
            4 * d.changed_warm_count > d.warm_count)
            continue;
        fewest_changes = d.changed_count;
        comparison->is_background = is_background(view);
        comparison->match = d.changed_count ? TK_VIEW_SCENERY_AND_MORE : TK_VIEW_SCENERY;
        for (int cell = 0; cell < TK_SKETCH_CELLS; cell++)
            comparison->warm_scenery[cell] = any_near(d.warm, cell) && !any_near(d.changed, cell);
    }
}

/* Passing animals take turns in the places that scenery does not hold; scenery may hold all but one. */
static tk_view *least_needed(tk_scenery *scenery)
{
    tk_view *oldest[2] = {NULL, NULL};
    for (tk_view *view = scenery->kept.views; view < scenery->kept.views + TK_SCENERY_VIEWS; view++) {
        tk_view **rival = &oldest[view->scenery_minutes != 0];
        if (!*rival || view->seen_s < (*rival)->seen_s)
            *rival = view;
    }
    return oldest[0] ? oldest[0] : oldest[1];
}

static tk_view *find_unchanged(tk_scenery *scenery, const tk_sketch *sketch)
{
    tk_view *views = tk_scenery_surroundings(scenery)->views;
    for (tk_view *view = views; view < views + TK_SCENERY_VIEWS; view++) {
        difference d;
        subtract(&view->sketch, sketch, &d);
        if (view->seen_s && d.changed_count == 0)
            return view;
    }
    return NULL;
}

bool tk_scenery_may_be_animal(tk_scenery *scenery, const tk_sketch *sketch)
{
    const tk_view *view = find_unchanged(scenery, sketch);
    return view && !is_background(view);
}

void tk_scenery_accept(tk_scenery *scenery, const tk_sketch *sketch)
{
    tk_view *view = find_unchanged(scenery, sketch);
    if (view) {
        view->scenery_minutes = TK_BACKGROUND_MINUTES;
        scenery->changed = true;
    }
}

void tk_scenery_remember(tk_scenery *scenery, const tk_sketch *sketch, uint32_t now_s)
{
    if (find_unchanged(scenery, sketch))
        return;
    *least_needed(scenery) = (tk_view){now_s, 0, *sketch};
    scenery->changed = true;
}

void tk_scenery_forget_departed(tk_scenery *scenery, const tk_sketch *sketch, uint32_t now_s)
{
    tk_view *views = tk_scenery_surroundings(scenery)->views;
    for (tk_view *view = views; view < views + TK_SCENERY_VIEWS; view++) {
        if (!view->seen_s || is_background(view) || now_s - view->seen_s > SUDDEN_S)
            continue;
        difference d;
        subtract(&view->sketch, sketch, &d);
        int cooled = 0;
        for (int cell = 0; cell < TK_SKETCH_CELLS; cell++)
            cooled += d.warm[cell] && sketch->cells[cell] < view->sketch.cells[cell] / 3;
        if (4 * cooled > d.warm_count) {
            scenery->changed |=
                view->scenery_minutes > 0; /* a passing animal is not worth the flash's wear */
            view->seen_s = view->scenery_minutes = 0;
        }
    }
}

void tk_scenery_paint_out(const tk_comparison *comparison, const tk_sketch *sketch, uint16_t *pixels,
                          int width)
{
    int side = width / TK_SKETCH_WIDTH;
    for (int y = 0; y < TK_SKETCH_HEIGHT * side; y++)
        for (int x = 0; x < width; x++, pixels++)
            if (*pixels > sketch->median && comparison->warm_scenery[y / side * TK_SKETCH_WIDTH + x / side])
                *pixels = sketch->median;
}

bool tk_scenery_save(tk_scenery *scenery)
{
    bool saved = !scenery->changed || tk_ring_append(&scenery->ring, &scenery->kept);
    scenery->changed = false;
    return saved;
}
