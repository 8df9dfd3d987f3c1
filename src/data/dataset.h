/* A list of labelled images. It holds no pixels. */
#pragma once

#include "common/boxes.h"
#include "data/image.h"

typedef struct {
    const char *path;
    const uint8_t *record; /* the mapped record of a CIFAR-10 file, else NULL */
    int label;
    int recording; /* -1 if not given */
    tk_box *boxes; /* in the file's pixels; a subject may lack one */
    int box_count;
    bool boxes_are_shares; /* of the picture's sides, as YOLO has them */
} tk_sample;

typedef struct {
    tk_pool *pool;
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
 *   a YOLO, Pascal VOC or COCO export;
 *   a ZIP file of such a folder's contents;
 *   several of these, with commas between them.
 * A boxes.csv in the folder gives boxes. Classes are sorted by name, except CIFAR-10's. */
bool tk_dataset_open(tk_pool *pool, tk_dataset *dataset, const char *path, tk_error *error);
/* The same, but pictures that lie in no class folder get `loose_label`. */
bool tk_dataset_open_with(tk_pool *pool, tk_dataset *dataset, const char *path, const char *loose_label,
                          tk_error *error);

/* Renumbers the labels to follow a model's classes, matching names in any letter case. Fails, naming it,
 * if the data has a class that the model lacks. */
bool tk_dataset_use_classes(tk_dataset *dataset, const char *const *classes, int count, tk_error *error);

/* Safe from any thread that brings its own pool. */
bool tk_sample_read(tk_pool *pool, const tk_sample *sample, tk_frame *frame, tk_error *error);

/* The sample's first TK_MOST_BOXES boxes, as shares of its frame, which has that size. */
void tk_sample_boxes(const tk_sample *sample, int width, int height, tk_boxes *boxes);

typedef enum { TK_TO_PICTURE, TK_TO_FRAME } tk_fit_direction;

/* Moves boxes between a frame of that size and the picture prepared from it. Those outside are dropped. */
void tk_boxes_fit(const tk_preparation *preparation, int width, int height, tk_fit_direction direction,
                  tk_boxes *boxes);

/* Whether the pictures have colour and not just three equal channels, judged by a few of them. A colour set
 * suits 3 channels without stretching; a grey one is taken to be thermal, and stretched. */
bool tk_dataset_is_colour(const tk_dataset *dataset);
