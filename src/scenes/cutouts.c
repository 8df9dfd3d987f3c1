/* A recording's background is a low percentile of each pixel over time. A subject is the largest connected
 * patch that is much warmer than that, provided that its outline is also a sharp edge in the frame itself. */
#include "scenes/cutouts.h"

#include "base/numbers.h"
#include "base/rank.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FEWEST_FRAMES = 8,
    BACKGROUND_FRAMES = 48,
    MOST_FRAMES = 160,    /* that share a background: cameras get moved and weather changes */
    MOST_KEPT = 10000,    /* of each class */
    BACKGROUNDS_KEPT = 3, /* from those */
    LEAST_CONTRAST = 40,
    STEADY = 12, /* grey levels by which a still camera's frames usually differ from their background */
};

typedef struct {
    int number, area, left, top, right, bottom;
} patch;

typedef struct {
    int width, height, size;
    float *excess; /* the frame minus its background */
    int *patch;    /* each pixel's connected patch, from 1 */
    int *queue;
    uint8_t *background, *rows, *vacant;
    patch subject; /* the last cut-out: its place, its contrast and its planes */
    float contrast;
    uint8_t *cover, *heat;
} workshop;

static uint8_t percentile(const int counts[256], int total, float share)
{
    int level = 0;
    for (int seen = counts[0]; level < 255 && (float)seen <= share * (float)total;)
        seen += counts[++level];
    return (uint8_t)level;
}

/* Gain control rescales every frame. Two low percentiles, which subjects seldom reach, undo that. */
static void find_levels(const uint8_t *picture, int size, float *base, float *span)
{
    int counts[256] = {0};
    for (int i = 0; i < size; i++)
        counts[picture[i]]++;
    *base = percentile(counts, size, 0.1f);
    *span = fmaxf((float)percentile(counts, size, 0.6f) - *base, 3);
}

static void find_background(const tk_corpus *corpus, const int *samples, int count, uint8_t *background)
{
    int size = (int)tk_prepared_bytes(&corpus->preparation), used = TK_MIN(count, BACKGROUND_FRAMES);
    const uint8_t *pictures[BACKGROUND_FRAMES];
    float base[BACKGROUND_FRAMES], span[BACKGROUND_FRAMES], usual_base = 0, usual_span = 0;
    for (int i = 0; i < used; i++) {
        pictures[i] = tk_corpus_picture(corpus, samples[(int64_t)i * count / used]);
        find_levels(pictures[i], size, &base[i], &span[i]);
        usual_base += base[i] / (float)used, usual_span += span[i] / (float)used;
    }
    for (int pixel = 0; pixel < size; pixel++) {
        int counts[256] = {0};
        for (int i = 0; i < used; i++)
            counts[(int)TK_CLAMP(((float)pictures[i][pixel] - base[i]) * usual_span / span[i] + usual_base, 0,
                                 255)]++;
        background[pixel] = percentile(counts, used, 1.0f / 8);
    }
}

/* Returns the level of the warmest excess, or 0 if the camera seems to have moved. */
static float subtract(workshop *w, const uint8_t *picture, const uint8_t *background)
{
    float base, span, background_base, background_span;
    find_levels(picture, w->size, &base, &span);
    find_levels(background, w->size, &background_base, &background_span);
    int counts[256] = {0}, differences[256] = {0};
    for (int i = 0; i < w->size; i++) {
        w->excess[i] =
            (float)picture[i] - base - ((float)background[i] - background_base) * span / background_span;
        counts[(int)TK_CLAMP(w->excess[i], 0, 255)]++;
        differences[(int)TK_MIN(fabsf(w->excess[i]), 255)]++;
    }
    return percentile(differences, w->size, 0.5f) > STEADY ? 0 : percentile(counts, w->size, 0.996f);
}

static patch flood(workshop *w, int start, int number, float threshold)
{
    patch p = {number, 0, w->width, w->height, 0, 0};
    int end = 0;
    w->patch[w->queue[end++] = start] = number;
    for (; p.area < end; p.area++) {
        int x = w->queue[p.area] % w->width, y = w->queue[p.area] / w->width;
        p.left = TK_MIN(p.left, x), p.right = TK_MAX(p.right, x + 1);
        p.top = TK_MIN(p.top, y), p.bottom = TK_MAX(p.bottom, y + 1);
        for (int v = TK_MAX(y - 1, 0); v <= TK_MIN(y + 1, w->height - 1); v++)
            for (int u = TK_MAX(x - 1, 0); u <= TK_MIN(x + 1, w->width - 1); u++)
                if (!w->patch[v * w->width + u] && w->excess[v * w->width + u] > threshold)
                    w->patch[w->queue[end++] = v * w->width + u] = number;
    }
    return p;
}

static patch largest_patch(workshop *w, float threshold)
{
    patch best = {0};
    memset(w->patch, 0, w->size * sizeof *w->patch);
    for (int i = 0, number = 0; i < w->size; i++) {
        if (w->patch[i] || w->excess[i] <= threshold)
            continue;
        patch p = flood(w, i, ++number, threshold);
        best = p.area > best.area ? p : best;
    }
    return best;
}

/* How many steps from the patch a pixel is, up to 3. */
static int steps_from(const workshop *w, const patch *p, int x, int y)
{
    int steps = 3;
    for (int v = TK_MAX(y - 2, 0); v <= TK_MIN(y + 2, w->height - 1); v++)
        for (int u = TK_MAX(x - 2, 0); u <= TK_MIN(x + 2, w->width - 1); u++)
            if (w->patch[v * w->width + u] == p->number)
                steps = TK_MIN(steps, TK_MAX(abs(u - x), abs(v - y)));
    return steps;
}

/* A piece of a subject is ringed by the rest of it; a whole one, by cold background. */
static bool stands_clear(const workshop *w, const patch *p, const uint8_t *picture, float *inside,
                         float *outside)
{
    int ring[256] = {0}, ring_size = 0;
    *inside = 0;
    for (int y = TK_MAX(p->top - 2, 0); y < TK_MIN(p->bottom + 2, w->height); y++) {
        for (int x = TK_MAX(p->left - 2, 0); x < TK_MIN(p->right + 2, w->width); x++) {
            int steps = steps_from(w, p, x, y);
            if (steps == 0)
                *inside += (float)picture[y * w->width + x] / (float)p->area;
            if (steps == 2)
                ring[picture[y * w->width + x]]++, ring_size++;
        }
    }
    *outside = percentile(ring, ring_size, 0.5f);
    float contrast = *inside - *outside;
    return contrast > LEAST_CONTRAST &&
           (float)percentile(ring, ring_size, 0.95f) < *outside + 0.55f * contrast;
}

static bool has_useful_shape(const workshop *w, const patch *p)
{
    int width = p->right - p->left, height = p->bottom - p->top;
    bool at_side = p->left == 0 || p->right == w->width;
    return p->top > 0 && width < w->width && 6 * height >= w->height && 3 * p->area > width * height &&
           width < 2 * height && (!at_side || 5 * width > w->width);
}

/* The cut-out lives in the workshop until the next call. */
static bool cut_out(workshop *w, const uint8_t *picture, const uint8_t *background, tk_cutout *cutout)
{
    float peak = subtract(w, picture, background), threshold = 0.3f * peak, inside, outside;
    if (peak < LEAST_CONTRAST)
        return false;
    patch p = largest_patch(w, threshold);
    if (!has_useful_shape(w, &p) || !stands_clear(w, &p, picture, &inside, &outside))
        return false;
    w->subject = p, w->contrast = inside - outside;
    int left = TK_MAX(p.left - 1, 0), top = p.top - 1;
    int width = TK_MIN(p.right + 1, w->width) - left, height = TK_MIN(p.bottom + 1, w->height) - top;
    uint8_t *cover = w->cover, *heat = w->heat;
    for (int i = 0; i < width * height; i++) {
        int x = left + i % width, y = top + i / width, at = y * w->width + x;
        float share =
            steps_from(w, &p, x, y) > 1 ? 0 : TK_CLAMP(w->excess[at] / threshold * 0.75f - 0.25f, 0, 1);
        /* An edge pixel is part background; this is the warmth of the rest. */
        float warmth = ((float)picture[at] - outside) / (inside - outside) / fmaxf(share, 0.3f);
        cover[i] = (uint8_t)(255 * share);
        heat[i] = (uint8_t)TK_CLAMP(TK_CUTOUT_WARM * warmth, 0, 255);
    }
    *cutout =
        (tk_cutout){width, height, cover, heat, p.left == 0, p.right == w->width, p.bottom == w->height};
    return true;
}

uint8_t tk_row_level(const uint8_t *row, int width, float share)
{
    int counts[256] = {0};
    for (int x = 0; x < width; x++)
        counts[row[x]]++;
    return percentile(counts, width, share);
}

/* For a camera that moved: outdoors, the cooler part of each row is ground or sky. */
static void guess_background(const workshop *w, const uint8_t *picture, uint8_t *background)
{
    for (int row = 0; row < w->size; row += w->width)
        memset(background + row, tk_row_level(picture + row, w->width, 0.25f), w->width);
}

/* Another subject, or one that never moved, shows as a patch that is warmer than its rows. */
static bool looks_vacant(const workshop *w, const uint8_t *background, float contrast)
{
    guess_background(w, background, w->rows);
    int warm = 0;
    for (int i = 0; i < w->size; i++)
        warm += (float)(background[i] - w->rows[i]) > contrast;
    return 400 * warm < w->size;
}

/* Covers the subject with a mirror image of what is beside it. False if there is not enough of that. */
static bool paint_out(const workshop *w, const uint8_t *picture, uint8_t *vacant)
{
    const patch *p = &w->subject;
    int margin = 3 + (p->right - p->left) / 4; /* for a cold trunk or cold legs */
    int left = TK_MAX(p->left - margin, 0), right = TK_MIN(p->right + margin, w->width);
    bool from_left = left > w->width - right;
    if (TK_MAX(left, w->width - right) < right - left)
        return false;
    memcpy(vacant, picture, w->size);
    for (int y = TK_MAX(p->top - margin, 0); y < TK_MIN(p->bottom + margin, w->height); y++)
        for (int x = left; x < right; x++)
            vacant[y * w->width + x] = picture[y * w->width + (from_left ? 2 * left : 2 * right) - 1 - x];
    return true;
}

static void keep_if_vacant(tk_pool *pool, const workshop *w, const uint8_t *background, float contrast,
                           tk_cutouts *found)
{
    if (looks_vacant(w, background, contrast))
        *TK_APPEND(pool, found->backgrounds, found->background_count) =
            tk_pool_copy(pool, background, w->size);
}

static bool repeats_recent(const tk_cutout_list *list, const tk_cutout *cutout)
{
    for (int recent = TK_MAX(list->count - 30, 0); recent < list->count; recent++) {
        const tk_cutout *old = &list->items[recent];
        int size = cutout->width * cutout->height, difference = 0;
        if (abs(old->width - cutout->width) > 1 || abs(old->height - cutout->height) > 1)
            continue;
        for (int i = 0; i < size; i++) {
            int x = TK_MIN(i % cutout->width, old->width - 1), y = TK_MIN(i / cutout->width, old->height - 1);
            difference += abs(cutout->cover[i] - old->cover[y * old->width + x]);
        }
        if (difference < 20 * size)
            return true;
    }
    return false;
}

static void harvest(tk_pool *pool, workshop *w, const tk_corpus *corpus, const int *samples, int count,
                    int empty_class, tk_cutouts *found)
{
    uint8_t *background = w->background;
    find_background(corpus, samples, count, background);
    int clean = 0, most_backgrounds = found->background_count + BACKGROUNDS_KEPT;
    for (int i = 0; i < count; i++) {
        int label = corpus->dataset->samples[samples[i]].label;
        const uint8_t *picture = tk_corpus_picture(corpus, samples[i]);
        tk_cutout cutout;
        if (label == empty_class)
            continue;
        if (cut_out(w, picture, background, &cutout)) {
            clean++;
        } else { /* this may find a lamp or a barrow, so only large subjects are trusted */
            guess_background(w, picture, w->rows);
            if (!cut_out(w, picture, w->rows, &cutout) || 3 * cutout.height < w->height)
                continue;
        }
        if (found->background_count < most_backgrounds && paint_out(w, picture, w->vacant))
            keep_if_vacant(pool, w, w->vacant, 0.55f * w->contrast, found);
        tk_cutout_list *list = &found->by_class[label];
        if (list->count == MOST_KEPT || repeats_recent(list, &cutout))
            continue;
        cutout.cover = tk_pool_copy(pool, cutout.cover, (size_t)cutout.width * cutout.height);
        cutout.heat = tk_pool_copy(pool, cutout.heat, (size_t)cutout.width * cutout.height);
        *TK_APPEND(pool, list->items, list->count) = cutout;
    }
    if (4 * clean > count)
        keep_if_vacant(pool, w, background, LEAST_CONTRAST, found);
}

/* A recording is known by its own name, even when a random split makes each frame a group. */
static int *recordings_of(tk_pool *pool, const tk_corpus *corpus)
{
    int *keys = TK_NEW(pool, int, corpus->dataset->count);
    for (int i = 0; i < corpus->dataset->count; i++) {
        int recording = corpus->dataset->samples[i].recording;
        keys[i] = recording >= 0 ? -1 - recording : corpus->groups[i];
    }
    return keys;
}

tk_cutouts tk_cutouts_collect(tk_pool *pool, const tk_corpus *corpus, int empty_class)
{
    tk_pool scratch = {0};
    int size = (int)tk_prepared_bytes(&corpus->preparation);
    workshop w = {.width = corpus->preparation.width,
                  .height = corpus->preparation.height,
                  .size = size,
                  .excess = TK_NEW(&scratch, float, size),
                  .patch = TK_NEW(&scratch, int, size),
                  .queue = TK_NEW(&scratch, int, size),
                  .background = TK_NEW(&scratch, uint8_t, size),
                  .rows = TK_NEW(&scratch, uint8_t, size),
                  .vacant = TK_NEW(&scratch, uint8_t, size),
                  .cover = TK_NEW(&scratch, uint8_t, size),
                  .heat = TK_NEW(&scratch, uint8_t, size)};
    tk_cutouts found = {TK_NEW(pool, tk_cutout_list, corpus->dataset->class_count)};
    int *keys = recordings_of(&scratch, corpus);
    int *order = tk_pool_copy(&scratch, corpus->train, corpus->train_count * sizeof(int));
    tk_sort_by_key(order, corpus->train_count, keys);
    for (int first = 0, end = 0; first < corpus->train_count; first = end) {
        while (end < corpus->train_count && end - first < MOST_FRAMES &&
               keys[order[end]] == keys[order[first]])
            end++;
        if (end - first >= FEWEST_FRAMES)
            harvest(pool, &w, corpus, order + first, end - first, empty_class, &found);
    }
    tk_pool_free(&scratch);
    return found;
}
