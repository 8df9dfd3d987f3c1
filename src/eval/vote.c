#include "eval/vote.h"

#include "base/rank.h"
#include "common/verdict.h"

static tk_verdict_result look(const tk_results *results, const double *series, const int *frames, int count,
                              int alert_class, float threshold)
{
    tk_verdict verdict = {TK_VOTE_FRAMES, threshold, alert_class};
    for (int i = 0; i < count && series[frames[i]] == series[frames[0]]; i++) {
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
    int looks[2] = {0}, alerts[2] = {0}, possible[2] = {0};
    double *series = TK_NEW(&pool, double, results->count); /* the frames of one class in one recording */
    for (int i = 0; i < results->count; i++)
        series[i] = (results->recording ? results->recording[i] : 0) * (double)results->class_count +
                    results->truth[i];
    const int *order = tk_rank(&pool, series, results->count);
    for (int i = 0; i + TK_VOTE_FRAMES <= results->count;) {
        if (series[order[i]] != series[order[i + TK_VOTE_FRAMES - 1]]) {
            i++;
            continue;
        }
        tk_verdict_result result =
            look(results, series, order + i, results->count - i, alert_class, threshold);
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
