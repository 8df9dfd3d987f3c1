/* Turning gradients into new weights. SGD, Adam and AdamW follow PyTorch's formulas. */
#pragma once

#include "train/backend.h"
#include "train/options.h"

typedef struct {
    tk_optimiser_kind kind;
    float momentum, weight_decay;
    float *first, *second; /* the moments, laid out as the weights */
    /* The steps that each layer has taken: one that was frozen starts its bias correction late. */
    int32_t *steps;
} tk_optimiser;

typedef struct {
    float rate;
    int frozen;            /* the layers before this one stay as they are */
    int statistics_passes; /* how many passes added to the norms' statistics; 0 leaves those alone */
    int threads;
} tk_update;

tk_optimiser tk_optimiser_make(tk_pool *pool, const tk_trainable *trainable, const tk_train_options *options);

/* May overwrite the gradients. */
void tk_optimiser_step(tk_optimiser *optimiser, const tk_backend *backend, const tk_trainable *trainable,
                       const tk_update *update, float *gradients, float *weights);

float tk_optimiser_usual_rate(tk_optimiser_kind kind);
