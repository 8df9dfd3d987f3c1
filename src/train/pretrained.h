/* A trained graph that another starts from. */
#pragma once

#include "train/layers.h"
#include "train/options.h"

/* The notes of the trainable's graph are the model's. */
typedef struct {
    tk_trainable *trainable;
    float *weights;
} tk_pretrained;

/* Makes the trainable's graph, a float or int8 model as it was loaded, one that can be trained further. */
bool tk_pretrained_prepare(tk_pretrained *pretrained, tk_error *error);

/* The graph that the options describe. If they have `init` (a run's folder, a checkpoint or a model file),
 * *pretrained gets that. Both live in the pool. */
tk_trainable *tk_train_graph(tk_pool *pool, const tk_train_options *options, int class_count,
                             tk_pretrained *pretrained, tk_error *error);

/* Copies the weights of the filters that the two graphs have in common from the start, and returns the first
 * layer that is new. Classes that both know keep their outputs. */
int tk_pretrained_transfer(const tk_pretrained *pretrained, const tk_trainable *trainable,
                           const tk_notes *notes, float *weights);
