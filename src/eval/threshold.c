#include "eval/threshold.h"

#include "base/numbers.h"
#include "base/rank.h"

#include <math.h>

#define HIGHEST_SCORE (255.0f / 256) /* of an int8 softmax */

static void tally(tk_operating_point *point, const tk_results *results, int i, int alert_class)
{
    tk_rate *rate = results->truth[i] == alert_class ? &point->found : &point->false_alarms;
    rate->count += tk_results_row(results, i)[alert_class] >= point->threshold;
    rate->of++;
}

static tk_operating_point with_intervals(tk_operating_point point)
{
    return (tk_operating_point){point.threshold, tk_rate_make(point.found.count, point.found.of),
                                tk_rate_make(point.false_alarms.count, point.false_alarms.of)};
}

tk_operating_point tk_threshold_measure(const tk_results *results, int alert_class, float threshold)
{
    tk_operating_point point = {threshold};
    for (int i = 0; i < results->count; i++)
        tally(&point, results, i, alert_class);
    return with_intervals(point);
}

tk_operating_point *tk_threshold_by_recording(tk_pool *pool, const tk_results *results, int alert_class,
                                              float threshold)
{
    tk_operating_point *points = TK_NEW(pool, tk_operating_point, results->recording_count);
    for (int i = 0; i < results->recording_count; i++)
        points[i].threshold = threshold;
    for (int i = 0; results->recording && i < results->count; i++)
        if (results->recording[i] >= 0)
            tally(&points[results->recording[i]], results, i, alert_class);
    for (int i = 0; i < results->recording_count; i++)
        points[i] = with_intervals(points[i]);
    return points;
}

tk_operating_point *tk_threshold_curve(tk_pool *pool, const tk_results *results, int alert_class, int *count)
{
    double *scores = TK_NEW(pool, double, results->count);
    tk_operating_point point = {0}, *curve = NULL;
    for (int i = 0; i < results->count; i++) {
        scores[i] = tk_results_row(results, i)[alert_class];
        (results->truth[i] == alert_class ? &point.found : &point.false_alarms)->of++;
    }
    const int *order = tk_rank(pool, scores, results->count);
    *count = 0;
    for (int i = 0; i < results->count; i++) {
        (results->truth[order[i]] == alert_class ? &point.found : &point.false_alarms)->count++;
        point.threshold = (float)scores[order[i]];
        if (i + 1 == results->count || scores[order[i + 1]] != point.threshold)
            *TK_APPEND(pool, curve, *count) = with_intervals(point);
    }
    return curve;
}

float tk_threshold_choose(const tk_results *results, int alert_class, double false_alarm_rate)
{
    tk_pool pool = {0};
    int count, i = 0;
    const tk_operating_point *curve = tk_threshold_curve(&pool, results, alert_class, &count);
    while (i < count && curve[i].false_alarms.value <= false_alarm_rate)
        i++;
    /* The next 256th above the first score that must not pass, so that an int8 output meets it exactly. */
    float threshold = i < count ? (floorf(curve[i].threshold * 256) + 1) / 256 : 0;
    tk_pool_free(&pool);
    return TK_CLAMP(threshold, ceilf(256.0f / (float)results->class_count) / 256, HIGHEST_SCORE);
}
