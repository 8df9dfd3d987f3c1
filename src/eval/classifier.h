/* A model used as an image classifier: pictures in, class probabilities out. */
#pragma once

#include "engine/runner.h"
#include "eval/box_metrics.h"
#include "scenes/loader.h"

typedef struct {
    const tk_model *runner;
    tk_notes notes; /* complete: what the model left out is filled in by the rules in docs/data.md */
    tk_preparation preparation;
    tk_box_layout layout; /* it has rows if the model is a detector */
    tk_port scores;       /* the start of the output: the frame's scores */
    bool stretch_deep;    /* 16-bit grey frames are stretched even though the preparation does not say so */
    bool gives_logits;    /* the model ends without a softmax */
} tk_classifier;

/* Fails unless the model takes one image and gives one list of scores, which a detector follows with its heat
 * map. Holds nothing that needs closing. */
bool tk_classifier_init(tk_pool *pool, tk_classifier *classifier, const tk_model *runner, tk_error *error);
/* The first half of that: enough to prepare pictures, whatever the model gives. */
bool tk_classifier_init_input(tk_classifier *classifier, const tk_model *runner, tk_error *error);

/* One thread's memory. */
typedef struct {
    uint8_t *picture;
    void *input, *output, *workspace;
} tk_classifier_memory;

tk_classifier_memory tk_classifier_memory_make(tk_pool *pool, const tk_classifier *classifier);

void tk_classifier_prepare(const tk_classifier *classifier, const tk_frame *frame, uint8_t *picture);

/* Fills notes.label_count scores. A model with state starts afresh for each picture. */
void tk_classify_picture(const tk_classifier *classifier, const tk_classifier_memory *memory,
                         const uint8_t *picture, float *scores);

/* The subjects in the picture that was last classified with this memory, as shares of it. A classifier gives
 * none. */
void tk_classifier_boxes(const tk_classifier *classifier, const tk_classifier_memory *memory,
                         float least_score, tk_boxes *boxes);

/* What a detector saw in a frame of that size, as shares of the prepared picture. */
typedef struct {
    tk_boxes boxes;
    int width, height;
} tk_detections;

/* One of each for each sample. */
typedef struct {
    float *scores;             /* a row */
    const char **problems;     /* why it was unusable, or NULL */
    tk_detections *detections; /* from TK_BOX_MEASURED_SCORE; NULL unless the model is a detector */
} tk_classified;

/* Reads and classifies on all cores. With a title it shows its progress. */
tk_classified tk_classify_samples(tk_pool *pool, const tk_classifier *classifier, const tk_sample *samples,
                                  int count, const char *title);

/* Some samples of a corpus that has the classifier's preparation and classes, on all cores. */
tk_results tk_classify_corpus(tk_pool *pool, const tk_classifier *classifier, const tk_corpus *corpus,
                              const int *samples, int count);

/* Pictures first to first + count - 1 of a loader over such a corpus, on all cores. */
tk_results tk_classify_draws(tk_pool *pool, const tk_classifier *classifier, const tk_loader *loader,
                             int64_t first, int count);

/* The results for some samples of a data set, given one row of scores for each. */
tk_results tk_results_of_samples(tk_pool *pool, const tk_dataset *dataset, const int *samples, int count,
                                 const float *scores);
