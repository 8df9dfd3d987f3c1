/* What training lowers. Each of a graph's outputs has a loss, and a picture's is their sum. */
#pragma once

#include "scenes/loader.h"

/* Some pictures, and what should be answered for them. */
typedef struct {
    float *images;       /* count x height x width x channels, from 0 to 1 */
    float *targets;      /* count x classes */
    float *soft_targets; /* count x classes: a teacher's probabilities, if there is one */
    tk_truth *truths;    /* a detector's boxes; NULL for a classifier */
} tk_minibatch;

typedef struct tk_loss tk_loss;
struct tk_loss {
    /* One picture's loss. Its gradient goes into `dlogits`, which start as zeros. */
    float (*measure)(const tk_loss *loss, const tk_minibatch *minibatch, int picture, const float *logits,
                     float *dlogits);
};

/* With a `teacher_share` above 0, that much of it is the divergence from the soft targets. */
const tk_loss *tk_cross_entropy(tk_pool *pool, int classes, float label_smoothing, float teacher_share,
                                float temperature);

/* For a detector's centre heat map and the boxes in its cells. */
const tk_loss *tk_heat_map_loss(tk_pool *pool, tk_box_layout layout);

/* Returns the logarithm of the sum that it divided by. `probabilities` may be `logits`. */
float tk_softmax(const float *logits, int count, float temperature, float *probabilities);

/* Replaces the first class's target by what the heat map says of it, and shares the rest as the head does.
 * `logits` are one picture's: the frame's, then the map's. */
void tk_targets_from_map(const tk_box_layout *layout, const float *logits, float *targets);
