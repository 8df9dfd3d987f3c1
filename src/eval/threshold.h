/* The trade between alerts that are wanted and false alarms. */
#pragma once

#include "eval/metrics.h"

typedef struct {
    float threshold;
    tk_rate found, false_alarms;
} tk_operating_point;

tk_operating_point tk_threshold_measure(const tk_results *results, int alert_class, float threshold);

/* One point for each of the results' recordings. */
tk_operating_point *tk_threshold_by_recording(tk_pool *pool, const tk_results *results, int alert_class,
                                              float threshold);

/* Every distinct operating point, from the highest threshold down. */
tk_operating_point *tk_threshold_curve(tk_pool *pool, const tk_results *results, int alert_class, int *count);

/* The lowest threshold that calls at most `false_alarm_rate` of the other frames alert_class. It is never
 * so low that a class less likely than chance raises an alert, nor so high that none can. */
float tk_threshold_choose(const tk_results *results, int alert_class, double false_alarm_rate);
