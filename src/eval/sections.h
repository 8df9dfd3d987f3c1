/* Results as parts of an HTML report. */
#pragma once

#include "base/report/report.h"
#include "eval/threshold.h"

/* The confusion matrix, and precision and recall for each class. */
void tk_report_metrics(tk_report *report, const tk_metrics *metrics);

/* Found against false alarms, per frame and per vote, with the threshold marked. */
void tk_report_threshold(tk_report *report, const tk_results *results, int alert_class, float threshold);

/* As in "92.1% (754 of 819; 90.0 to 93.7)". */
const char *tk_rate_format(tk_pool *pool, tk_rate rate);
