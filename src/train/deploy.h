#pragma once

#include "train/layers.h"

/* Fills an empty graph with the model that runs on a device: these weights, norms folded into kernels, no
 * dropout, and probabilities as its one output. Returns, in its pool, the tensor of each layer's output. */
const int *tk_trainable_deploy(const tk_trainable *trainable, const float *weights, const tk_notes *notes,
                               tk_graph *graph);
