/* All that is needed to continue a run, or to start another from it. */
#pragma once

#include "train/optimiser.h"
#include "train/train.h"

#define TK_CHECKPOINT_NAME "checkpoint.safetensors"

typedef struct {
    const char *recipe;
    uint64_t data; /* the corpus's fingerprint */
    tk_notes notes;
    tk_trainable *trainable; /* the weights below stand in for those of its graph */
    int inherited;           /* the layers before this one came from --init */
    float *weights, *kept;   /* the latest, and those that would become the model */
    tk_optimiser optimiser;
    tk_epoch *history;
    int epochs;
    int version; /* of the file that it was read from */
} tk_checkpoint;

bool tk_checkpoint_write(const char *path, const tk_checkpoint *checkpoint, tk_error *error);

/* Of the optimiser, only the moments and steps are filled in. */
bool tk_checkpoint_read(tk_pool *pool, const char *path, tk_checkpoint *checkpoint, tk_error *error);

/* Fills an empty graph from the tensor "layers" of a version 1 checkpoint. */
bool tk_checkpoint_v1_graph(const void *records, size_t size, tk_graph *graph, tk_error *error);
