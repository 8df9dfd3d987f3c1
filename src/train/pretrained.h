/* A trained graph that another starts from. */
#pragma once

#include "train/layers.h"
#include "train/options.h"

/* Starts zeroed. Everything lives in the trainable's graph, whose notes are the model's. */
typedef struct {
    tk_trainable trainable;
    float *weights;
} tk_pretrained;

/* Makes pretrained->trainable.graph, a float or int8 model as it was loaded, one that can be trained further.
 */
bool tk_pretrained_prepare(tk_pretrained *pretrained, tk_error *error);

/* The graph that the options describe. If they have `init` (a run's folder, a checkpoint or a model file),
 * *pretrained gets that. The caller frees both trainables whatever the result. */
bool tk_train_graph(const tk_train_options *options, int class_count, tk_trainable *trainable,
                    tk_pretrained *pretrained, tk_error *error);

/* Copies the weights of the filters that the two graphs have in common from the start, and returns the first
 * layer that is new. Classes that both know keep their outputs. */
int tk_pretrained_transfer(const tk_pretrained *pretrained, const tk_trainable *trainable,
                           const tk_notes *notes, float *weights);

/* The index of the label, in any letter case, or -1. */
int tk_notes_find_label(const tk_notes *notes, const char *label);
