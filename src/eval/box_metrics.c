#include "eval/box_metrics.h"

#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>

#define RIGHT_OVERLAP 0.5f

typedef struct {
    float score;
    bool right;
} claim;

typedef struct {
    claim *claims;
    int claim_count, subjects, given, right;
} class_tally;

/* Marks the true box that `box` takes, if there is one. */
static bool take_match(const tk_box *box, const tk_boxes *truth, bool *taken)
{
    int best = -1;
    float most = RIGHT_OVERLAP;
    for (int i = 0; i < truth->count; i++) {
        float overlap = tk_box_overlap(box, &truth->items[i]);
        if (!taken[i] && truth->items[i].label == box->label && overlap >= most)
            best = i, most = overlap;
    }
    if (best >= 0)
        taken[best] = true;
    return best >= 0;
}

/* Returns by how many the subjects of the picture's own class were miscounted. */
static int tally_picture(tk_pool *pool, const tk_results *results, int i, class_tally *tallies,
                         double *faults)
{
    const tk_boxes *truth = &results->true_boxes[i], *found = &results->boxes[i];
    bool taken[TK_MOST_BOXES] = {0};
    int surplus = 0;
    *faults = truth->count;
    for (const tk_box *box = truth->items; box < truth->items + truth->count; box++) {
        tallies[box->label].subjects++;
        surplus -= box->label == results->truth[i];
    }
    for (const tk_box *box = found->items; box < found->items + found->count; box++) {
        class_tally *tally = &tallies[box->label];
        bool right = take_match(box, truth, taken);
        *TK_APPEND(pool, tally->claims, tally->claim_count) = (claim){box->score, right};
        if (box->score < TK_BOX_LEAST_SCORE)
            continue;
        tally->given++, tally->right += right;
        *faults += right ? -1 : 1;
        surplus += box->label == results->truth[i];
    }
    return abs(surplus);
}

/* Of equal scores the wrong ones come first, so that ties flatter nothing. */
static int by_falling_score(const void *left, const void *right)
{
    const claim *a = left, *b = right;
    return a->score != b->score ? TK_ORDER(b->score, a->score) : a->right - b->right;
}

static double average_precision(class_tally *tally)
{
    if (tally->claim_count == 0 || tally->subjects == 0)
        return 0;
    qsort(tally->claims, (size_t)tally->claim_count, sizeof(claim), by_falling_score);
    int right = 0;
    for (int i = 0; i < tally->claim_count; i++)
        right += tally->claims[i].right;
    double area = 0, best = 0;
    for (int i = tally->claim_count - 1; i >= 0; right -= tally->claims[i--].right) {
        best = fmax(best, (double)right / (i + 1));
        area += tally->claims[i].right * best;
    }
    return area / tally->subjects;
}

tk_box_metrics tk_box_metrics_measure(tk_pool *pool, const tk_results *results)
{
    tk_box_metrics metrics = {0, results->class_count, results->classes,
                              TK_NEW(pool, tk_box_class_metrics, results->class_count),
                              .faults = TK_NEW(pool, double, results->count)};
    class_tally *tallies = TK_NEW(pool, class_tally, results->class_count);
    int counted = 0, present = 0;
    for (int i = 0; results->true_boxes && i < results->count; i++)
        if (results->true_boxes[i].count > 0) {
            metrics.pictures++;
            counted += tally_picture(pool, results, i, tallies, &metrics.faults[i]) <= 1;
        }
    for (int c = 0; c < results->class_count; c++) {
        class_tally *tally = &tallies[c];
        metrics.by_class[c] =
            (tk_box_class_metrics){tk_rate_make(tally->right, tally->subjects),
                                   tk_rate_make(tally->right, tally->given), average_precision(tally)};
        metrics.mean_average_precision += metrics.by_class[c].average_precision;
        present += tally->subjects > 0;
    }
    metrics.mean_average_precision /= present ? present : 1;
    metrics.counted = tk_rate_make(counted, metrics.pictures);
    return metrics;
}

json_t *tk_box_metrics_json(const tk_box_metrics *metrics)
{
    if (metrics->pictures == 0)
        return json_null();
    json_t *classes = json_array();
    for (int c = 0; c < metrics->class_count; c++) {
        const tk_box_class_metrics *own = &metrics->by_class[c];
        json_array_append_new(classes, json_pack("{so so so so?}", "name", tk_name_json(metrics->classes[c]),
                                                 "recall", tk_rate_json(own->recall), "precision",
                                                 tk_rate_json(own->precision), "average_precision",
                                                 own->recall.of ? json_real(own->average_precision) : NULL));
    }
    return json_pack("{si sf so so}", "pictures", metrics->pictures, "mean_average_precision",
                     metrics->mean_average_precision, "counted_within_one", tk_rate_json(metrics->counted),
                     "classes", classes);
}
