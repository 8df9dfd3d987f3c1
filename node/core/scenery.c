#include "node/core/scenery.h"

#include <stdlib.h>
#include <string.h>

#define FORMAT 0x544b5601u /* "TKV", version 1 */
_Static_assert(sizeof(tk_view) == 608, "a new layout needs a new version, and code to read the old");

enum { LEAST_CHANGE = 50 /* hundredths of a kelvin */, UNIT_GAIN = 256 };

static uint16_t median_of(const uint16_t *values, int count)
{
    uint16_t median = 0;
    for (uint16_t bit = 0x8000; bit; bit >>= 1) {
        int below = 0;
        for (int i = 0; i < count; i++)
            below += values[i] < (median | bit);
        median |= below <= count / 2 ? bit : 0;
    }
    return median;
}

void tk_sketch_make(tk_sketch *sketch, const uint16_t *pixels, int width)
{
    int side = width / TK_SKETCH_WIDTH;
    uint16_t means[TK_SKETCH_CELLS];
    for (int cell = 0; cell < TK_SKETCH_CELLS; cell++) {
        const uint16_t *corner = pixels + (cell / TK_SKETCH_WIDTH * width + cell % TK_SKETCH_WIDTH) * side;
        uint32_t sum = 0;
        for (int y = 0; y < side; y++)
            for (int x = 0; x < side; x++)
                sum += corner[y * width + x];
        means[cell] = (uint16_t)(sum / (uint32_t)(side * side));
    }
    sketch->median = median_of(means, TK_SKETCH_CELLS);
    for (int cell = 0; cell < TK_SKETCH_CELLS; cell++) {
        int warmth = means[cell] - sketch->median;
        sketch->cells[cell] = (int16_t)(warmth > INT16_MAX   ? INT16_MAX
                                        : warmth < INT16_MIN ? INT16_MIN
                                                             : warmth);
    }
}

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
    return count ? median_of(gains, count) : UNIT_GAIN;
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

static void mount(tk_scenery *scenery)
{
    if (scenery->mounted)
        return;
    tk_ring_mount(&scenery->ring, scenery->board, TK_AREA_SCENERY, FORMAT, sizeof scenery->views);
    const void *stored = tk_ring_newest(&scenery->ring);
    if (stored)
        memcpy(scenery->views, stored, sizeof scenery->views);
    scenery->mounted = true;
}

/* An unchanged view that is old enough becomes scenery, or follows the slow drift of the night. */
static void see_again(tk_scenery *scenery, tk_view *view, const tk_sketch *sketch, uint32_t now_s)
{
    if (now_s < view->seen_s) /* the first chip's clock has started anew */
        view->seen_s = now_s;
    else if (now_s - view->seen_s >= TK_SCENERY_AGE_S)
        *view = (tk_view){now_s, true, *sketch};
    else
        return;
    scenery->changed = true;
}

void tk_scenery_compare(tk_scenery *scenery, const tk_sketch *sketch, uint32_t now_s,
                        tk_comparison *comparison)
{
    mount(scenery);
    comparison->match = TK_VIEW_NEW;
    int fewest_changes = TK_SKETCH_CELLS;
    for (tk_view *view = scenery->views; view < scenery->views + TK_SCENERY_VIEWS; view++) {
        if (!view->seen_s)
            continue;
        difference d;
        subtract(&view->sketch, sketch, &d);
        if (d.changed_count == 0)
            see_again(scenery, view, sketch, now_s);
        if (!view->is_scenery || d.changed_count >= fewest_changes || 4 * d.changed_warm_count > d.warm_count)
            continue;
        fewest_changes = d.changed_count;
        comparison->match = d.changed_count ? TK_VIEW_SCENERY_AND_MORE : TK_VIEW_SCENERY;
        for (int cell = 0; cell < TK_SKETCH_CELLS; cell++)
            comparison->warm_scenery[cell] = any_near(d.warm, cell) && !any_near(d.changed, cell);
    }
}

/* Passing animals take turns in the places that scenery does not hold; scenery may hold all but one. */
static tk_view *least_needed(tk_scenery *scenery)
{
    tk_view *oldest[2] = {NULL, NULL};
    for (tk_view *view = scenery->views; view < scenery->views + TK_SCENERY_VIEWS; view++) {
        tk_view **rival = &oldest[view->is_scenery != 0];
        if (!*rival || view->seen_s < (*rival)->seen_s)
            *rival = view;
    }
    return oldest[0] ? oldest[0] : oldest[1];
}

void tk_scenery_remember(tk_scenery *scenery, const tk_sketch *sketch, uint32_t now_s)
{
    mount(scenery);
    for (const tk_view *view = scenery->views; view < scenery->views + TK_SCENERY_VIEWS; view++) {
        difference d;
        subtract(&view->sketch, sketch, &d);
        if (view->seen_s && d.changed_count == 0)
            return;
    }
    *least_needed(scenery) = (tk_view){now_s, false, *sketch};
    scenery->changed = true;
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
    bool saved = !scenery->changed || tk_ring_append(&scenery->ring, scenery->views);
    scenery->changed = false;
    return saved;
}
