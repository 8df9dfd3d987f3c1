#include "eval/evaluation.h"

#include "base/numbers.h"
#include "eval/sections.h"

#include <string.h>

enum { MOST_PRINTED_CLASSES = 20 };

bool tk_evaluate(tk_pool *pool, const tk_classifier *classifier, const tk_dataset *dataset,
                 tk_evaluation *evaluation, tk_error *error)
{
    const tk_notes *notes = &classifier->notes;
    size_t classes = (size_t)notes->label_count;
    const tk_classified all =
        tk_classify_samples(pool, classifier, dataset->samples, dataset->count, "classifying");
    int *samples = TK_NEW(pool, int, dataset->count), count = 0;
    tk_boxes *boxes = all.detections ? TK_NEW(pool, tk_boxes, dataset->count) : NULL;
    tk_boxes *true_boxes = all.detections ? TK_NEW(pool, tk_boxes, dataset->count) : NULL;
    tk_evaluation *e = evaluation;
    *e = (tk_evaluation){pool,
                         classifier,
                         dataset,
                         samples,
                         .has_alert = notes->alert_class >= 0,
                         .threshold = notes->has_threshold ? notes->threshold : 0.5f};
    for (int i = 0; i < dataset->count; i++) {
        if (all.problems[i]) {
            *TK_APPEND(pool, e->damaged, e->damaged_count) = all.problems[i];
            continue;
        }
        memmove(all.scores + count * classes, all.scores + i * classes, classes * sizeof *all.scores);
        if (all.detections) {
            const tk_detections *seen = &all.detections[i];
            boxes[count] = seen->boxes;
            tk_sample_boxes(&dataset->samples[i], seen->width, seen->height, &true_boxes[count]);
            tk_boxes_fit(&classifier->preparation, seen->width, seen->height, TK_TO_PICTURE,
                         &true_boxes[count]);
        }
        samples[count++] = i;
    }
    if (count == 0)
        return tk_fail(error, "no image could be read: %s", e->damaged ? e->damaged[0] : "there is none");
    e->results = tk_results_of_samples(pool, dataset, samples, count, all.scores);
    e->results.boxes = boxes, e->results.true_boxes = true_boxes;
    e->box_metrics = tk_box_metrics_measure(pool, &e->results);
    e->metrics = tk_metrics_measure(pool, &e->results, notes);
    if (e->has_alert)
        e->votes = tk_votes_measure(&e->results, notes->alert_class, e->threshold);
    return true;
}

static tk_operating_point per_frame(const tk_evaluation *e)
{
    return tk_threshold_measure(&e->results, e->classifier->notes.alert_class, e->threshold);
}

static void print_confusion(const tk_metrics *metrics, int width)
{
    printf("\n%-*s", width, "true \\ called");
    for (int c = 0; c < metrics->class_count; c++)
        printf("  %6s", metrics->classes[c]);
    for (int c = 0; c < metrics->class_count; c++) {
        printf("\n%-*s", width, metrics->classes[c]);
        for (int other = 0; other < metrics->class_count; other++)
            printf("  %*d", TK_MAX(6, (int)strlen(metrics->classes[other])),
                   metrics->confusion[c * metrics->class_count + other]);
    }
    putchar('\n');
}

static void print_rates(tk_pool *pool, const char *name, int width, tk_rate first, tk_rate second)
{
    printf("%-*s  %-38s  %s\n", width, name, tk_rate_format(pool, first), tk_rate_format(pool, second));
}

static void print_alerts(tk_pool *pool, const tk_evaluation *e, bool by_recording)
{
    enum { WIDTH = 20 };
    const tk_notes *notes = &e->classifier->notes;
    printf("\nAlerts for %s at a score of %.3f%s\n%-*s  %-38s  %s\n", notes->labels[notes->alert_class],
           e->threshold, notes->has_threshold ? "" : " (the model stores no threshold)", WIDTH, "", "found",
           "false alarms");
    tk_operating_point frame = per_frame(e), vote = e->votes.alerts;
    print_rates(pool, "per frame", WIDTH, frame.found, frame.false_alarms);
    print_rates(pool, "per vote of five", WIDTH, vote.found, vote.false_alarms);
    print_rates(pool, "  only possible", WIDTH, e->votes.possible.found, e->votes.possible.false_alarms);
    const tk_operating_point *points =
        tk_threshold_by_recording(pool, &e->results, notes->alert_class, e->threshold);
    for (int i = 0; by_recording && i < e->results.recording_count; i++)
        print_rates(pool, e->results.recordings[i], WIDTH, points[i].found, points[i].false_alarms);
}

static void print_boxes(tk_pool *pool, const tk_box_metrics *metrics, int width)
{
    printf("\nBoxes, in the %d pictures that have true ones\n%-*s  %-38s  %-38s  %s\n", metrics->pictures,
           width, "class", "recall", "precision", "average precision");
    for (int c = 0; c < metrics->class_count; c++) {
        const tk_box_class_metrics *own = &metrics->by_class[c];
        if (own->recall.of > 0)
            printf("%-*s  %-38s  %-38s  %.1f%%\n", width, metrics->classes[c],
                   tk_rate_format(pool, own->recall), tk_rate_format(pool, own->precision),
                   100 * own->average_precision);
    }
    printf("Counted to within one: %s\n", tk_rate_format(pool, metrics->counted));
}

void tk_evaluation_print(const tk_evaluation *evaluation, bool by_recording)
{
    tk_pool *pool = evaluation->pool;
    const tk_metrics *metrics = &evaluation->metrics;
    int width = (int)strlen("true \\ called");
    for (int c = 0; c < metrics->class_count; c++)
        width = TK_MAX(width, (int)strlen(metrics->classes[c]));
    printf("Accuracy           %s\nBalanced accuracy  %.1f%%\n\n%-*s  %-38s  %s\n",
           tk_rate_format(pool, metrics->accuracy), 100 * metrics->balanced_accuracy, width, "class",
           "recall (count; 95% interval)", "precision");
    for (int c = 0; c < metrics->class_count; c++)
        if (metrics->recall[c].of + metrics->precision[c].of)
            print_rates(pool, metrics->classes[c], width, metrics->recall[c], metrics->precision[c]);
    if (metrics->class_count <= MOST_PRINTED_CLASSES)
        print_confusion(metrics, width);
    if (evaluation->box_metrics.pictures)
        print_boxes(pool, &evaluation->box_metrics, width);
    if (evaluation->has_alert)
        print_alerts(pool, evaluation, by_recording);
}

static json_t *point_json(tk_operating_point point)
{
    return json_pack("{so so}", "found", tk_rate_json(point.found), "false_alarms",
                     tk_rate_json(point.false_alarms));
}

static json_t *alerts_json(tk_pool *pool, const tk_evaluation *e)
{
    const tk_notes *notes = &e->classifier->notes;
    json_t *recordings = json_array(), *curve = json_array();
    const tk_operating_point *points =
        tk_threshold_by_recording(pool, &e->results, notes->alert_class, e->threshold);
    for (int i = 0; i < e->results.recording_count; i++) {
        json_t *point = point_json(points[i]);
        json_object_set_new(point, "name", tk_name_json(e->results.recordings[i]));
        json_array_append_new(recordings, point);
    }
    int count;
    points = tk_threshold_curve(pool, &e->results, notes->alert_class, &count);
    for (int i = 0; i < count; i++)
        json_array_append_new(curve,
                              json_pack("{sf sf sf}", "threshold", points[i].threshold, "found",
                                        points[i].found.value, "false_alarms", points[i].false_alarms.value));
    return json_pack("{so sf so so so so so}", "class", tk_name_json(notes->labels[notes->alert_class]),
                     "threshold", e->threshold, "per_frame", point_json(per_frame(e)), "per_vote",
                     point_json(e->votes.alerts), "possible_per_vote", point_json(e->votes.possible),
                     "recordings", recordings, "curve", curve);
}

json_t *tk_evaluation_json(const tk_evaluation *evaluation)
{
    tk_pool *pool = evaluation->pool;
    json_t *report = tk_metrics_json(&evaluation->metrics);
    json_object_set_new(report, "damaged", tk_names_json(evaluation->damaged, evaluation->damaged_count));
    if (evaluation->results.boxes)
        json_object_set_new(report, "boxes", tk_box_metrics_json(&evaluation->box_metrics));
    if (evaluation->has_alert)
        json_object_set_new(report, "alerts", alerts_json(pool, evaluation));
    return report;
}

static tk_frame picture_of(tk_pool *pool, const void *context, int result, const char **path)
{
    const tk_evaluation *e = context;
    const tk_preparation *p = &e->classifier->preparation;
    const tk_sample *sample = &e->dataset->samples[e->samples[result]];
    uint8_t *picture = tk_pool_alloc(pool, tk_prepared_bytes(p), 1);
    tk_frame frame;
    if (tk_sample_read(pool, sample, &frame, &(tk_error){""})) /* it was read a moment ago */
        tk_classifier_prepare(e->classifier, &frame, picture);
    *path = sample->path;
    return (tk_frame){picture, p->width, p->height, p->channels, 255};
}

bool tk_evaluation_report(const tk_evaluation *evaluation, const char *path, const char *title,
                          tk_error *error)
{
    const tk_evaluation *e = evaluation;
    tk_report report;
    if (!tk_report_open(&report, path, title, error))
        return false;
    tk_report_figure(&report, "images", "%d", e->results.count);
    tk_report_figure(&report, "accuracy", "%.1f%%", 100 * e->metrics.accuracy.value);
    tk_report_figure(&report, "balanced accuracy", "%.1f%%", 100 * e->metrics.balanced_accuracy);
    for (int i = 0; i < e->damaged_count; i++)
        tk_report_text(&report, "Left out: %s", e->damaged[i]);
    tk_report_heading(&report, "Classes");
    tk_report_metrics(&report, &e->metrics);
    if (e->has_alert) {
        tk_report_heading(&report, "Alerts");
        tk_report_threshold(&report, &e->results, e->classifier->notes.alert_class, e->threshold);
    }
    tk_report_mistakes(&report, &e->results, &e->classifier->notes, &(tk_pictures){picture_of, e});
    tk_report_boxes(&report, &e->results, &(tk_pictures){picture_of, e});
    return tk_report_close(&report, error);
}
