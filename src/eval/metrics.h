/* How well a classifier did. */
#pragma once

#include "common/boxes.h"
#include "graph/notes.h"

#include <jansson.h>

typedef struct {
    int count, class_count;
    const char *const *classes;
    const int *truth;              /* count */
    const float *scores;           /* count x class_count probabilities */
    const int *recording;          /* count, or NULL; a recording's frames are in the order they were taken */
    const char *const *recordings; /* their names, or NULL */
    int recording_count;
    const tk_boxes *boxes, *true_boxes; /* count of each from a detector, best first; else NULL */
} tk_results;

static inline const float *tk_results_row(const tk_results *results, int i)
{
    return results->scores + (size_t)i * results->class_count;
}

/* A share, with its 95% confidence interval (Wilson's). All are 0 when `of` is. */
typedef struct {
    int count, of;
    double value, low, high;
} tk_rate;

tk_rate tk_rate_make(int count, int of);

/* The likeliest class. If the notes hold a threshold: the alert class when it reaches that, and otherwise
 * the likeliest of the rest. `notes` may be NULL. */
int tk_called_class(const float *scores, int class_count, const tk_notes *notes);

typedef struct {
    int class_count;
    const char *const *classes;
    int *confusion; /* [truth * class_count + verdict] */
    tk_rate accuracy, *precision, *recall;
    double balanced_accuracy; /* the mean recall of the classes that occur */
} tk_metrics;

tk_metrics tk_metrics_measure(tk_pool *pool, const tk_results *results, const tk_notes *notes);

/* Keys accuracy, balanced_accuracy, classes, confusion and more, as `tusker eval --json` prints them. */
json_t *tk_metrics_json(const tk_metrics *metrics);
json_t *tk_rate_json(tk_rate rate);
/* A file's or folder's name, which need not be UTF-8. */
json_t *tk_name_json(const char *name);
json_t *tk_names_json(const char *const *names, int count);
/* Each label's score. */
json_t *tk_scores_json(const float *scores, const tk_notes *notes);

/* The results that were most confidently wrong, worst first. */
const int *tk_worst_mistakes(tk_pool *pool, const tk_results *results, const tk_notes *notes, int *count);
