#include "eval/vote.h"

#include "common/verdict.h"

#include <stdlib.h>

static int recording_of(const tk_results *results, int i)
{
    return results->recording ? results->recording[i] : -1;
}

static int compare_series(const tk_results *results, int a, int b)
{
    if (recording_of(results, a) != recording_of(results, b))
        return recording_of(results, a) - recording_of(results, b);
    return results->truth[a] - results->truth[b];
}

static int by_series(const void *left, const void *right, void *context)
{
    int a = *(const int *)left, b = *(const int *)right, order = compare_series(context, a, b);
    return order ? order : a - b;
}

static tk_verdict_result look(const tk_results *results, const int *frames, int count, int alert_class,
                              float threshold)
{
    tk_verdict verdict = {TK_VOTE_FRAMES, threshold, alert_class};
    for (int i = 0; i < count && compare_series(results, frames[0], frames[i]) == 0; i++) {
        float score = tk_results_row(results, frames[i])[alert_class];
        tk_verdict_result result = tk_verdict_add(&verdict, score >= threshold, score,
                                                  results->boxes ? &results->boxes[frames[i]] : NULL);
        if (result != TK_VERDICT_OPEN)
            return result;
    }
    return tk_verdict_close(&verdict);
}

tk_votes tk_votes_measure(const tk_results *results, int alert_class, float threshold)
{
    tk_pool pool = {0};
    int *order = TK_NEW(&pool, int, results->count), looks[2] = {0}, alerts[2] = {0}, possible[2] = {0};
    for (int i = 0; i < results->count; i++)
        order[i] = i;
    qsort_r(order, (size_t)results->count, sizeof *order, by_series, (void *)results);
    for (int i = 0; i + TK_VOTE_FRAMES <= results->count;) {
        if (compare_series(results, order[i], order[i + TK_VOTE_FRAMES - 1]) != 0) {
            i++;
            continue;
        }
        tk_verdict_result result = look(results, order + i, results->count - i, alert_class, threshold);
        bool wanted = results->truth[order[i]] == alert_class;
        looks[wanted]++;
        alerts[wanted] += result == TK_VERDICT_ELEPHANT;
        possible[wanted] += result == TK_VERDICT_POSSIBLE;
        i += TK_VOTE_FRAMES;
    }
    tk_pool_free(&pool);
    return (tk_votes){{threshold, tk_rate_make(alerts[1], looks[1]), tk_rate_make(alerts[0], looks[0])},
                      {threshold, tk_rate_make(possible[1], looks[1]), tk_rate_make(possible[0], looks[0])}};
}
