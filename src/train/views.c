#include "train/views.h"

#include "base/numbers.h"
#include "base/rank.h"
#include "data/near_duplicates.h"

#include <stdlib.h>
#include <string.h>

enum {
    MEDIAN_FRAMES = 5,
    MOST_PICTURES = 40,  /* of one view */
    LASTING_FRAMES = 20, /* twice the longest look */
    STILL_LEVELS = 32,   /* by which no part of a still frame's thumbnail differs from the view's */
    STILL_PERCENT = 80,
};

typedef struct {
    tk_corpus *corpus;
    const int *samples; /* in the order they were taken */
    int count;
} frames;

static void take_median(frames view, int offset, uint8_t *picture)
{
    for (size_t i = 0; i < tk_prepared_bytes(&view.corpus->preparation); i++) {
        uint8_t sorted[MEDIAN_FRAMES];
        for (int n = 0; n < MEDIAN_FRAMES; n++) {
            uint8_t value =
                tk_corpus_picture(view.corpus, view.samples[offset + n * (view.count / MEDIAN_FRAMES)])[i];
            int at = n;
            for (; at > 0 && sorted[at - 1] > value; at--)
                sorted[at] = sorted[at - 1];
            sorted[at] = value;
        }
        picture[i] = sorted[MEDIAN_FRAMES / 2];
    }
}

static bool is_still(frames view, const uint8_t *median)
{
    tk_frame frame = tk_corpus_frame(view.corpus, 0);
    frame.pixels = median;
    tk_fingerprint usual = tk_fingerprint_make(&frame);
    int still = 0;
    for (int n = 0; n < view.count; n++) {
        frame = tk_corpus_frame(view.corpus, view.samples[n]);
        tk_fingerprint own = tk_fingerprint_make(&frame);
        int largest = 0;
        for (size_t i = 0; i < sizeof own.pixels; i++)
            largest = TK_MAX(largest, abs(own.pixels[i] - usual.pixels[i]));
        still += largest <= STILL_LEVELS;
    }
    return 100 * still >= STILL_PERCENT * view.count;
}

static void add_view(tk_pool *pool, const tk_classifier *classifier, frames view, int camera_frames,
                     int empty, tk_views *views)
{
    tk_pool scratch = {0};
    const tk_dataset *dataset = view.corpus->dataset;
    size_t size = tk_prepared_bytes(&view.corpus->preparation);
    int stride = view.count / MEDIAN_FRAMES, count = TK_MIN(stride, MOST_PICTURES), kept = 0, disputed = 0;
    uint8_t *pictures = TK_NEW(&scratch, uint8_t, count * size);
    float *scores = TK_NEW(&scratch, float, classifier->notes.label_count);
    tk_classifier_memory memory = tk_classifier_memory_make(&scratch, classifier);
    bool lasts = view.count >= LASTING_FRAMES && 2 * view.count > camera_frames;
    for (int i = 0; i < count; i++) {
        uint8_t *picture = pictures + kept * size;
        take_median(view, (int)((int64_t)i * stride / count), picture);
        tk_classify_picture(classifier, &memory, picture, scores);
        bool agreed = tk_called_class(scores, classifier->notes.label_count, &classifier->notes) == empty;
        if (agreed || (lasts && is_still(view, picture)))
            kept++, disputed += !agreed;
    }
    for (int i = 0; i < kept; i++) {
        memcpy(view.corpus->pictures + view.samples[i] * size, pictures + i * size, size);
        dataset->samples[view.samples[i]].label = empty;
    }
    views->views += kept > 0, views->pictures += kept;
    if (disputed > 0)
        *TK_APPEND(pool, views->mistaken, views->mistaken_count) = dataset->samples[view.samples[0]].path;
    else if (kept == 0)
        *TK_APPEND(pool, views->doubted, views->doubted_count) = dataset->samples[view.samples[0]].path;
    tk_pool_free(&scratch);
}

static void add_camera(tk_pool *pool, const tk_classifier *classifier, frames camera, int empty,
                       tk_views *views)
{
    tk_pool scratch = {0};
    tk_fingerprint *fingerprints = TK_NEW(&scratch, tk_fingerprint, camera.count);
    int *groups = TK_NEW(&scratch, int, camera.count), *order = TK_NEW(&scratch, int, camera.count);
    int *samples = TK_NEW(&scratch, int, camera.count);
    for (int i = 0; i < camera.count; i++) {
        tk_frame frame = tk_corpus_frame(camera.corpus, camera.samples[i]);
        fingerprints[order[i] = i] = tk_fingerprint_make(&frame);
    }
    tk_group_alike(fingerprints, camera.count, groups);
    tk_sort_by_key(order, camera.count, groups);
    for (int first = 0, end = 0; first < camera.count; first = end) {
        for (; end < camera.count && groups[order[end]] == groups[order[first]]; end++)
            samples[end] = camera.samples[order[end]];
        if (end - first >= MEDIAN_FRAMES)
            add_view(pool, classifier, (frames){camera.corpus, samples + first, end - first}, camera.count,
                     empty, views);
    }
    tk_pool_free(&scratch);
}

static bool share_folder(const char *a, const char *b)
{
    size_t length = (size_t)(basename(a) - a);
    return (size_t)(basename(b) - b) == length && strncmp(a, b, length) == 0;
}

tk_views tk_views_find(tk_pool *pool, const tk_classifier *classifier, tk_corpus *corpus, int unlabelled,
                       int empty)
{
    const tk_sample *samples = corpus->dataset->samples;
    tk_views views = {0};
    int *listed = TK_NEW(pool, int, corpus->train_count), kept = 0;
    for (int i = 0; i < corpus->train_count; i++)
        if (samples[corpus->train[i]].label == unlabelled)
            listed[views.frames++] = corpus->train[i];
    for (int first = 0, end = 0; first < views.frames; first = end) {
        while (end < views.frames && share_folder(samples[listed[first]].path, samples[listed[end]].path))
            end++;
        add_camera(pool, classifier, (frames){corpus, listed + first, end - first}, empty, &views);
    }
    for (int i = 0; i < corpus->train_count; i++)
        if (samples[corpus->train[i]].label != unlabelled)
            corpus->train[kept++] = corpus->train[i];
    corpus->train_count = kept;
    return views;
}
