/* A data set made ready for a model: every picture prepared, and the samples split into training and
 * validation. Pictures that outgrow memory are kept in a temporary file and paged in as they are used. */
#pragma once

#include "data/dataset.h"

typedef enum {
    TK_SPLIT_RECORDING, /* whole recordings are held out; without them, groups of near-duplicates */
    TK_SPLIT_RANDOM,
} tk_split;

typedef struct {
    tk_preparation preparation;
    tk_split split;
    float validation_share; /* 0 keeps everything for training */
    uint64_t seed;
    bool skip_damaged; /* leave damaged files out, with a warning, instead of failing */
    bool one_class;    /* is enough, as when a trained model is adapted */
} tk_corpus_options;

typedef struct {
    const tk_dataset *dataset;
    tk_preparation preparation;
    uint8_t *pictures;       /* one for each sample of the data set */
    int (*sizes)[2];         /* each sample's own width and height */
    int *train, *validation; /* sample numbers, in ascending order */
    int train_count, validation_count;
    int *groups;          /* for each sample, the recording or group of near-duplicates that it is in */
    uint64_t fingerprint; /* of pictures, labels and split: tells whether a checkpoint saw this data */
} tk_corpus;

/* Decodes on all cores. Refuses fewer than two classes. The corpus lives in the data set's pool. */
tk_corpus *tk_corpus_open(const tk_dataset *dataset, const tk_corpus_options *options, tk_error *error);

static inline const uint8_t *tk_corpus_picture(const tk_corpus *corpus, int sample)
{
    return corpus->pictures + (size_t)sample * tk_prepared_bytes(&corpus->preparation);
}

static inline tk_frame tk_corpus_frame(const tk_corpus *corpus, int sample)
{
    const tk_preparation *p = &corpus->preparation;
    return (tk_frame){tk_corpus_picture(corpus, sample), p->width, p->height, p->channels, 255};
}

/* As shares of the prepared picture. */
void tk_corpus_boxes(const tk_corpus *corpus, int sample, tk_boxes *boxes);

/* Unaugmented pictures as count x height x width x channels floats, black 0 and white 1. */
void tk_corpus_batch(const tk_corpus *corpus, const int *samples, int count, float *images);
