/* A classifier judged on a whole data set, and the three ways to show the result. */
#pragma once

#include "eval/classifier.h"
#include "eval/vote.h"

#include <stdio.h>

typedef struct {
    tk_pool *pool;
    const tk_classifier *classifier;
    const tk_dataset *dataset;
    const int *samples;   /* the one behind each result */
    const char **damaged; /* why each of the other samples is missing */
    int damaged_count;
    tk_results results;
    tk_metrics metrics;
    tk_box_metrics box_metrics;
    tk_votes votes;
    bool has_alert;  /* notes.alert_class names a class */
    float threshold; /* the classifier's, or one half */
} tk_evaluation;

/* The data set must have the classifier's classes. Holds one image in memory for each core. */
bool tk_evaluate(tk_pool *pool, const tk_classifier *classifier, const tk_dataset *dataset,
                 tk_evaluation *evaluation, tk_error *error);

void tk_evaluation_print(const tk_evaluation *evaluation, bool by_recording);
json_t *tk_evaluation_json(const tk_evaluation *evaluation);
bool tk_evaluation_report(const tk_evaluation *evaluation, const char *path, const char *title,
                          tk_error *error);
