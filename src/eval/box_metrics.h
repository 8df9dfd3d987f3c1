/* How well a detector placed its boxes, on the pictures that have true ones. A box is right if it has the
 * class of a true one that no better box has taken, and overlaps it by half (intersection over union). */
#pragma once

#include "eval/metrics.h"

/* Average precision needs the doubtful boxes too. */
#define TK_BOX_MEASURED_SCORE 0.05f

typedef struct {
    tk_rate recall, precision; /* of boxes from TK_BOX_LEAST_SCORE */
    double average_precision;  /* the area under precision against recall, as Pascal VOC 2010 takes it */
} tk_box_class_metrics;

typedef struct {
    int pictures; /* 0: there is nothing to measure */
    int class_count;
    const char *const *classes;
    tk_box_class_metrics *by_class;
    double mean_average_precision; /* over the classes that have true boxes */
    tk_rate counted; /* pictures in which the subjects of their own class are counted to within one */
    double *faults;  /* for each result: true boxes missed, and wrong ones given */
} tk_box_metrics;

tk_box_metrics tk_box_metrics_measure(tk_pool *pool, const tk_results *results);

/* JSON's null if there was nothing to measure. */
json_t *tk_box_metrics_json(const tk_box_metrics *metrics);
