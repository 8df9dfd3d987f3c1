/* A list of labelled images. It holds no pixels. */
#pragma once

#include "data/image.h"

typedef struct {
    const char *path;
    const uint8_t *record; /* the mapped record of a CIFAR-10 file, else NULL */
    int label;
    int recording; /* -1 if not given */
} tk_sample;

typedef struct {
    tk_pool pool;
    const char *path;
    tk_sample *samples;
    const char **classes, **recordings;
    int count, class_count, recording_count;
    struct tk_mapping *mappings;
} tk_dataset;

/* `path` is one of:
 *   a folder with an index.csv (file, label, optional recording), or that file itself;
 *   a folder with a folder for each class;
 *   a folder with CIFAR-10's data_batch_*.bin, or one such file, such as test_batch.bin.
 * Classes are sorted by name, except CIFAR-10's. Close the data set whatever the result. */
bool tk_dataset_open(tk_dataset *dataset, const char *path, tk_error *error);
void tk_dataset_close(tk_dataset *dataset);

/* Renumbers the labels to follow a model's classes, matching names in any letter case. Fails, naming it,
 * if the data has a class that the model lacks. */
bool tk_dataset_use_classes(tk_dataset *dataset, const char *const *classes, int count, tk_error *error);

/* Safe from any thread that brings its own pool. */
bool tk_sample_read(tk_pool *pool, const tk_sample *sample, tk_frame *frame, tk_error *error);

/* Whether the pictures have colour and not just three equal channels, judged by a few of them. A colour set
 * suits 3 channels without stretching; a grey one is taken to be thermal, and stretched. */
bool tk_dataset_is_colour(const tk_dataset *dataset);
