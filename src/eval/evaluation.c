#include "eval/evaluation.h"

#include "base/numbers.h"
#include "base/progress.h"
#include "eval/sections.h"

#include <string.h>

enum { CHUNK = 512, MOST_PRINTED_CLASSES = 20 };

bool tk_evaluate(tk_pool *pool, const tk_classifier *classifier, const tk_dataset *dataset,
                 tk_evaluation *evaluation, tk_error *error)
{
    const tk_notes *notes = &classifier->notes;
    size_t classes = (size_t)notes->label_count;
    float *scores = TK_NEW(pool, float, dataset->count *classes);
    int *samples = TK_NEW(pool, int, dataset->count), count = 0;
    bool detects = classifier->layout.rows > 0;
    tk_detections *detections = detects ? TK_NEW(pool, tk_detections, CHUNK) : NULL;
    tk_boxes *boxes = detects ? TK_NEW(pool, tk_boxes, dataset->count) : NULL;
    tk_boxes *true_boxes = detects ? TK_NEW(pool, tk_boxes, dataset->count) : NULL;
    tk_evaluation *e = evaluation;
    *e = (tk_evaluation){.classifier = classifier,
                         .dataset = dataset,
                         .samples = samples,
                         .has_alert = notes->alert_class >= 0,
                         .threshold = notes->has_threshold ? notes->threshold : 0.5f};
    tk_progress progress = tk_progress_start("classifying", 0, dataset->count);
    for (int first = 0; first < dataset->count; first += CHUNK) {
        const char *problems[CHUNK];
        int end = TK_MIN(first + CHUNK, dataset->count);
        tk_classify_samples(pool, classifier, dataset->samples + first, end - first, scores + first * classes,
                            problems, detections);
        for (int i = first; i < end; i++) {
            if (problems[i - first]) {
                *TK_APPEND(pool, e->damaged, e->damaged_count) = problems[i - first];
                continue;
            }
            memmove(scores + count * classes, scores + i * classes, classes * sizeof *scores);
            if (detects) {
                const tk_detections *seen = &detections[i - first];
                boxes[count] = seen->boxes;
                tk_sample_boxes(&dataset->samples[i], seen->width, seen->height, &true_boxes[count]);
                tk_boxes_fit(&classifier->preparation, seen->width, seen->height, TK_TO_PICTURE,
                             &true_boxes[count]);
            }
            samples[count++] = i;
        }
        tk_progress_update(&progress, end, "");
    }
    tk_progress_clear(&progress);
    if (count == 0)
        return tk_fail(error, "no image could be read: %s", e->damaged ? e->damaged[0] : "there is none");
    e->results = tk_results_of_samples(pool, dataset, samples, count, scores);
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

static void print_confusion(const tk_metrics *metrics, int width, FILE *stream)
{
    fprintf(stream, "\n%-*s", width, "true \\ called");
    for (int c = 0; c < metrics->class_count; c++)
        fprintf(stream, "  %6s", metrics->classes[c]);
    for (int c = 0; c < metrics->class_count; c++) {
        fprintf(stream, "\n%-*s", width, metrics->classes[c]);
        for (int other = 0; other < metrics->class_count; other++)
            fprintf(stream, "  %*d", TK_MAX(6, (int)strlen(metrics->classes[other])),
                    metrics->confusion[c * metrics->class_count + other]);
    }
    fputc('\n', stream);
}

static void print_rates(const char *name, int width, tk_rate first, tk_rate second, FILE *stream)
{
    tk_pool pool = {0};
    fprintf(stream, "%-*s  %-38s  %s\n", width, name, tk_rate_format(&pool, first),
            tk_rate_format(&pool, second));
    tk_pool_free(&pool);
}

static void print_alerts(tk_pool *pool, const tk_evaluation *e, bool by_recording, FILE *stream)
{
    enum { WIDTH = 20 };
    const tk_notes *notes = &e->classifier->notes;
    fprintf(stream, "\nAlerts for %s at a score of %.3f%s\n%-*s  %-38s  %s\n",
            notes->labels[notes->alert_class], e->threshold,
            notes->has_threshold ? "" : " (the model stores no threshold)", WIDTH, "", "found",
            "false alarms");
    tk_operating_point frame = per_frame(e), vote = e->votes.alerts;
    print_rates("per frame", WIDTH, frame.found, frame.false_alarms, stream);
    print_rates("per vote of five", WIDTH, vote.found, vote.false_alarms, stream);
    print_rates("  only possible", WIDTH, e->votes.possible.found, e->votes.possible.false_alarms, stream);
    const tk_operating_point *points =
        tk_threshold_by_recording(pool, &e->results, notes->alert_class, e->threshold);
    for (int i = 0; by_recording && i < e->results.recording_count; i++)
        print_rates(e->results.recordings[i], WIDTH, points[i].found, points[i].false_alarms, stream);
}

static void print_boxes(tk_pool *pool, const tk_box_metrics *metrics, int width, FILE *stream)
{
    fprintf(stream, "\nBoxes, in the %d pictures that have true ones\n%-*s  %-38s  %-38s  %s\n",
            metrics->pictures, width, "class", "recall", "precision", "average precision");
    for (int c = 0; c < metrics->class_count; c++) {
        const tk_box_class_metrics *own = &metrics->by_class[c];
        if (own->recall.of > 0)
            fprintf(stream, "%-*s  %-38s  %-38s  %.1f%%\n", width, metrics->classes[c],
                    tk_rate_format(pool, own->recall), tk_rate_format(pool, own->precision),
                    100 * own->average_precision);
    }
    fprintf(stream, "Counted to within one: %s\n", tk_rate_format(pool, metrics->counted));
}

void tk_evaluation_print(const tk_evaluation *evaluation, bool by_recording, FILE *stream)
{
    tk_pool pool = {0};
    const tk_metrics *metrics = &evaluation->metrics;
    int width = (int)strlen("true \\ called");
    for (int c = 0; c < metrics->class_count; c++)
        width = TK_MAX(width, (int)strlen(metrics->classes[c]));
    fprintf(stream, "Accuracy           %s\nBalanced accuracy  %.1f%%\n\n%-*s  %-38s  %s\n",
            tk_rate_format(&pool, metrics->accuracy), 100 * metrics->balanced_accuracy, width, "class",
            "recall (count; 95% interval)", "precision");
    for (int c = 0; c < metrics->class_count; c++)
        if (metrics->recall[c].of + metrics->precision[c].of)
            print_rates(metrics->classes[c], width, metrics->recall[c], metrics->precision[c], stream);
    if (metrics->class_count <= MOST_PRINTED_CLASSES)
        print_confusion(metrics, width, stream);
    if (evaluation->box_metrics.pictures)
        print_boxes(&pool, &evaluation->box_metrics, width, stream);
    if (evaluation->has_alert)
        print_alerts(&pool, evaluation, by_recording, stream);
    tk_pool_free(&pool);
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
    tk_pool pool = {0};
    json_t *report = tk_metrics_json(&evaluation->metrics);
    json_object_set_new(report, "damaged", tk_names_json(evaluation->damaged, evaluation->damaged_count));
    if (evaluation->results.boxes)
        json_object_set_new(report, "boxes", tk_box_metrics_json(&evaluation->box_metrics));
    if (evaluation->has_alert)
        json_object_set_new(report, "alerts", alerts_json(&pool, evaluation));
    tk_pool_free(&pool);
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
