#pragma once

#include "compiler/profile/profile.h"
#include "train/layers.h"

/* The model that runs on a device: these weights, norms folded into kernels, no dropout, and probabilities as
 * its one output. `tensors`, unless NULL, gets the tensor of each layer's output. */
tk_graph *tk_trainable_deploy(tk_pool *pool, const tk_trainable *trainable, const float *weights,
                              const tk_notes *notes, int *tensors);

/* What its int8 form would take on the target. That follows mostly from the shapes, so it needs no pictures.
 * With no target, it only tells whether there is such a form. */
bool tk_trainable_cost(const tk_trainable *trainable, const float *weights, const char *target, tk_cost *cost,
                       tk_error *error);
