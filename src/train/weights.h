/* A trainable graph's weights as one array, laid out by its slots. */
#pragma once

#include "train/layers.h"

void tk_weights_randomise(const tk_trainable *trainable, uint64_t seed, float *weights);

/* Those that the graph's constants hold. */
float *tk_weights_read(tk_pool *pool, const tk_trainable *trainable);

/* Where the graph's constant holds the slot's weight `index`. Slots have PyTorch's order, as checkpoints do.
 */
size_t tk_slot_place(const tk_trainable *trainable, const tk_slot *slot, size_t index);
