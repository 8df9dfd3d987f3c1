#include "eval/threshold.h"

#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>

#define HIGHEST_SCORE (255.0f / 256) /* of an int8 softmax */

typedef struct {
    float score;
    bool wanted;
} scored;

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

static int by_falling_score(const void *left, const void *right)
{
    const scored *a = left, *b = right;
    return (a->score < b->score) - (a->score > b->score);
}

tk_operating_point *tk_threshold_curve(tk_pool *pool, const tk_results *results, int alert_class, int *count)
{
    scored *frames = TK_NEW(pool, scored, results->count);
    tk_operating_point point = {0}, *curve = NULL;
    for (int i = 0; i < results->count; i++) {
        frames[i] = (scored){tk_results_row(results, i)[alert_class], results->truth[i] == alert_class};
        (frames[i].wanted ? &point.found : &point.false_alarms)->of++;
    }
    qsort(frames, results->count, sizeof *frames, by_falling_score);
    *count = 0;
    for (int i = 0; i < results->count; i++) {
        (frames[i].wanted ? &point.found : &point.false_alarms)->count++;
        point.threshold = frames[i].score;
        if (i + 1 == results->count || frames[i + 1].score != point.threshold)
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

static float median_score(const tk_results *results, const int *frames, int class)
{
    scored votes[TK_VOTE_FRAMES];
    for (int i = 0; i < TK_VOTE_FRAMES; i++)
        votes[i] = (scored){tk_results_row(results, frames[i])[class]};
    qsort(votes, TK_VOTE_FRAMES, sizeof *votes, by_falling_score);
    return votes[TK_VOTE_FRAMES / 2].score;
}

static int recording_of(const tk_results *results, int i)
{
    return results->recording ? results->recording[i] : -1;
}

static int by_recording_and_class(const void *left, const void *right, void *context)
{
    const tk_results *results = context;
    int a = *(const int *)left, b = *(const int *)right;
    if (recording_of(results, a) != recording_of(results, b))
        return recording_of(results, a) - recording_of(results, b);
    return results->truth[a] != results->truth[b] ? results->truth[a] - results->truth[b] : a - b;
}

tk_results tk_results_vote(tk_pool *pool, const tk_results *results)
{
    int *order = TK_NEW(pool, int, results->count), most = results->count / TK_VOTE_FRAMES;
    for (int i = 0; i < results->count; i++)
        order[i] = i;
    qsort_r(order, results->count, sizeof *order, by_recording_and_class, (void *)results);

    int *truth = TK_NEW(pool, int, most), *recording = TK_NEW(pool, int, most);
    float *scores = TK_NEW(pool, float, (size_t)most * results->class_count);
    tk_results votes = *results;
    votes.count = 0, votes.truth = truth, votes.recording = recording, votes.scores = scores;
    for (int i = 0; i + TK_VOTE_FRAMES <= results->count;) {
        int first = order[i], last = order[i + TK_VOTE_FRAMES - 1];
        if (results->truth[first] != results->truth[last] ||
            recording_of(results, first) != recording_of(results, last)) {
            i++;
            continue;
        }
        for (int c = 0; c < results->class_count; c++)
            *scores++ = median_score(results, order + i, c);
        truth[votes.count] = results->truth[first];
        recording[votes.count++] = recording_of(results, first);
        i += TK_VOTE_FRAMES;
    }
    return votes;
}
