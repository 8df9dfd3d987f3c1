#include "eval/metrics.h"

#include "base/numbers.h"
#include "base/rank.h"

#include <math.h>

tk_rate tk_rate_make(int count, int of)
{
    if (of == 0)
        return (tk_rate){0};
    const double z = 1.959964;
    double share = (double)count / of, z2_over_n = z * z / of;
    double middle = (share + z2_over_n / 2) / (1 + z2_over_n);
    double reach = z * sqrt((share * (1 - share) + z2_over_n / 4) / of) / (1 + z2_over_n);
    return (tk_rate){count, of, share, count ? middle - reach : 0, count < of ? middle + reach : 1};
}

int tk_called_class(const float *scores, int class_count, const tk_notes *notes)
{
    int alert = notes && notes->has_threshold && class_count > 1 ? notes->alert_class : -1;
    if (alert >= 0 && scores[alert] >= notes->threshold)
        return alert;
    int best = alert == 0 ? 1 : 0;
    for (int i = best + 1; i < class_count; i++)
        if (i != alert && scores[i] > scores[best])
            best = i;
    return best;
}

tk_metrics tk_metrics_measure(tk_pool *pool, const tk_results *results, const tk_notes *notes)
{
    int classes = results->class_count, right = 0, present = 0;
    tk_metrics metrics = {.class_count = classes,
                          .classes = results->classes,
                          .confusion = TK_NEW(pool, int, (size_t)classes *classes),
                          .precision = TK_NEW(pool, tk_rate, classes),
                          .recall = TK_NEW(pool, tk_rate, classes)};
    for (int i = 0; i < results->count; i++)
        metrics.confusion[results->truth[i] * classes +
                          tk_called_class(tk_results_row(results, i), classes, notes)]++;
    for (int c = 0; c < classes; c++) {
        int hits = metrics.confusion[c * classes + c], true_count = 0, called_count = 0;
        for (int other = 0; other < classes; other++) {
            true_count += metrics.confusion[c * classes + other];
            called_count += metrics.confusion[other * classes + c];
        }
        metrics.recall[c] = tk_rate_make(hits, true_count);
        metrics.precision[c] = tk_rate_make(hits, called_count);
        metrics.balanced_accuracy += metrics.recall[c].value;
        present += true_count > 0;
        right += hits;
    }
    metrics.balanced_accuracy /= TK_MAX(present, 1);
    metrics.accuracy = tk_rate_make(right, results->count);
    return metrics;
}

static json_t *share_json(tk_rate rate)
{
    return rate.of ? json_real(rate.value) : json_null();
}

static json_t *interval_json(tk_rate rate)
{
    return rate.of ? json_pack("[ff]", rate.low, rate.high) : json_null();
}

json_t *tk_rate_json(tk_rate rate)
{
    return json_pack("{so si si so}", "rate", share_json(rate), "count", rate.count, "of", rate.of,
                     "interval", interval_json(rate));
}

json_t *tk_name_json(const char *name)
{
    json_t *text = json_string(name);
    if (text)
        return text;
    tk_pool pool = {0};
    char *plain = tk_pool_printf(&pool, "%s", name);
    for (char *c = plain; *c; c++)
        *c = (unsigned char)*c < 128 ? *c : '?';
    text = json_string(plain);
    tk_pool_free(&pool);
    return text;
}

json_t *tk_names_json(const char *const *names, int count)
{
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, tk_name_json(names[i]));
    return list;
}

json_t *tk_scores_json(const float *scores, const tk_notes *notes)
{
    json_t *all = json_object();
    for (int c = 0; c < notes->label_count; c++) {
        json_t *label = tk_name_json(notes->labels[c]);
        json_object_set_new(all, json_string_value(label), json_real(scores[c]));
        json_decref(label);
    }
    return all;
}

json_t *tk_metrics_json(const tk_metrics *metrics)
{
    json_t *classes = json_array(), *confusion = json_array();
    for (int c = 0; c < metrics->class_count; c++) {
        tk_rate precision = metrics->precision[c], recall = metrics->recall[c];
        json_array_append_new(classes,
                              json_pack("{so si so so so so}", "name", tk_name_json(metrics->classes[c]),
                                        "count", recall.of, "precision", share_json(precision), "recall",
                                        share_json(recall), "precision_interval", interval_json(precision),
                                        "recall_interval", interval_json(recall)));
        json_t *row = json_array();
        for (int other = 0; other < metrics->class_count; other++)
            json_array_append_new(row, json_integer(metrics->confusion[c * metrics->class_count + other]));
        json_array_append_new(confusion, row);
    }
    return json_pack("{si sf so sf so so}", "count", metrics->accuracy.of, "accuracy",
                     metrics->accuracy.value, "accuracy_interval", interval_json(metrics->accuracy),
                     "balanced_accuracy", metrics->balanced_accuracy, "classes", classes, "confusion",
                     confusion);
}

const int *tk_worst_mistakes(tk_pool *pool, const tk_results *results, const tk_notes *notes, int *count)
{
    double *margins = TK_NEW(pool, double, results->count);
    *count = 0;
    for (int i = 0; i < results->count; i++) {
        const float *scores = tk_results_row(results, i);
        int verdict = tk_called_class(scores, results->class_count, notes);
        margins[i] = verdict == results->truth[i] ? -INFINITY : scores[verdict] - scores[results->truth[i]];
        *count += verdict != results->truth[i];
    }
    return tk_rank(pool, margins, results->count);
}
