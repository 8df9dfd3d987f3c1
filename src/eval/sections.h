/* Results as parts of an HTML report. */
#pragma once

#include "base/report/report.h"
#include "eval/threshold.h"

/* The confusion matrix, and precision and recall for each class. */
void tk_report_metrics(tk_report *report, const tk_metrics *metrics);

/* Found against false alarms, per frame and per vote, with the threshold marked. */
void tk_report_threshold(tk_report *report, const tk_results *results, int alert_class, float threshold);

/* Where a gallery gets the prepared picture behind a result, and its file. */
typedef struct {
    tk_frame (*fetch)(tk_pool *pool, const void *context, int result, const char **path);
    const void *context;
} tk_pictures;

/* The results that were most confidently wrong. `notes` may be NULL. */
void tk_report_mistakes(tk_report *report, const tk_results *results, const tk_notes *notes,
                        const tk_pictures *pictures);

/* A detector's figures and its worst pictures, if any picture has true boxes. */
void tk_report_boxes(tk_report *report, const tk_results *results, const tk_pictures *pictures);

/* As in "92.1% (754 of 819; 90.0 to 93.7)". */
const char *tk_rate_format(tk_pool *pool, tk_rate rate);
