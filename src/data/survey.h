/* What is in a data set, and what is wrong with it. */
#pragma once

#include "data/dataset.h"

typedef struct {
    int width, height, channels, bits;
    int count;
} tk_format_count;

typedef struct {
    const tk_dataset *dataset;
    const char **problems; /* for each sample: why it is unusable, or NULL */
    int *original;         /* for each sample: the first one with the very same pixels, which may be itself */
    int *class_sizes, *class_recordings;
    tk_format_count *formats; /* the commonest first */
    int format_count;
    int damaged, duplicates, conflicts; /* a conflict is a duplicate whose label is not its original's */
    int distinct;                       /* groups of near-duplicates */
} tk_survey;

/* Reads every image, on all cores. */
tk_survey tk_survey_make(tk_pool *pool, const tk_dataset *dataset);
