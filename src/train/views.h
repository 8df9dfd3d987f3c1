/* A site's empty views, found among frames that have no label.
 *
 * A fixed camera's frames fall into groups of near-duplicates, and the median of frames spread through a
 * group shows what stays: the view without whatever passed. But an animal that stands still through a burst
 * stays too. So a median that the model does not call empty is believed only of a view that fills most of its
 * camera's frames, many of them, and hardly changes. */
#pragma once

#include "eval/classifier.h"

typedef struct {
    int frames;            /* that had no label */
    int views, pictures;   /* found, and the empty pictures made of them */
    const char **doubted;  /* a frame of each view that was left out, as it may show an animal */
    const char **mistaken; /* a frame of each view that was taken for empty against the model's word */
    int doubted_count, mistaken_count;
} tk_views;

/* Of the training samples with the label `unlabelled`, some get a view as their picture and the label
 * `empty`, and the rest leave the training list. Each folder counts as one camera. */
tk_views tk_views_find(tk_pool *pool, const tk_classifier *classifier, tk_corpus *corpus, int unlabelled,
                       int empty);
