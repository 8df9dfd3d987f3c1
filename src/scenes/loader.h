/* Training pictures as an endless numbered series. Picture n depends only on the corpus, the settings, the
 * seed and n, so threads may fill parts of a batch at once and a resumed run needs no state but n.
 * An epoch is corpus->train_count pictures. */
#pragma once

#include "data/augment.h"
#include "data/corpus.h"

typedef struct tk_loader tk_loader;

/* The corpus must outlive the loader, which lives in the pool. */
tk_loader *tk_loader_open(tk_pool *pool, const tk_corpus *corpus, const tk_augment *augment, uint64_t seed,
                          tk_error *error);

/* What is known of the subjects in a picture. A box with a score of 0 is too small or too hidden to teach. */
typedef struct {
    tk_boxes boxes;
    int unboxed; /* the class that may have subjects without a box, or -1 if every subject has one */
} tk_truth;

/* Pictures first to first + count - 1, on the calling thread. images: count x height x width x channels,
 * black 0 and white 1. targets: count x classes, rows sum to 1. `truths` may be NULL. */
void tk_loader_batch(const tk_loader *loader, int64_t first, int count, float *images, float *targets,
                     tk_truth *truths);

/* One picture, rounded to 0..255. */
void tk_loader_picture(const tk_loader *loader, int64_t number, uint8_t *picture, float *target);
