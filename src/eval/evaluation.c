#include "eval/evaluation.h"

#include "base/numbers.h"
#include "base/progress.h"
#include "eval/sections.h"

#include <string.h>

enum { CHUNK = 512, MOST_PRINTED_CLASSES = 20, MISTAKES_SHOWN = 36 };

bool tk_evaluate(tk_pool *pool, const tk_classifier *classifier, const tk_dataset *dataset,
                 tk_evaluation *evaluation, tk_error *error)
{
    const tk_notes *notes = &classifier->notes;
    size_t classes = (size_t)notes->label_count;
    float *scores = TK_NEW(pool, float, dataset->count *classes);
    int *samples = TK_NEW(pool, int, dataset->count), count = 0;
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
                            problems);
        for (int i = first; i < end; i++) {
            if (problems[i - first]) {
                *TK_APPEND(pool, e->damaged, e->damaged_count) = problems[i - first];
            } else {
                memmove(scores + count * classes, scores + i * classes, classes * sizeof *scores);
                samples[count++] = i;
            }
        }
        tk_progress_update(&progress, end, "");
    }
    tk_progress_clear(&progress);
    if (count == 0)
        return tk_fail(error, "no image could be read: %s", e->damaged ? e->damaged[0] : "there is none");
    e->results = tk_results_of_samples(pool, dataset, samples, count, scores);
    e->metrics = tk_metrics_measure(pool, &e->results, notes);
    if (e->has_alert)
        e->votes = tk_results_vote(pool, &e->results);
    return true;
}

static tk_operating_point measure(const tk_evaluation *e, const tk_results *results)
{
    return tk_threshold_measure(results, e->classifier->notes.alert_class, e->threshold);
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
    tk_operating_point frame = measure(e, &e->results), vote = measure(e, &e->votes);
    print_rates("per frame", WIDTH, frame.found, frame.false_alarms, stream);
    print_rates("per vote of five", WIDTH, vote.found, vote.false_alarms, stream);
    const tk_operating_point *points =
        tk_threshold_by_recording(pool, &e->results, notes->alert_class, e->threshold);
    for (int i = 0; by_recording && i < e->results.recording_count; i++)
        print_rates(e->results.recordings[i], WIDTH, points[i].found, points[i].false_alarms, stream);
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
    return json_pack("{so sf so so so so}", "class", tk_name_json(notes->labels[notes->alert_class]),
                     "threshold", e->threshold, "per_frame", point_json(measure(e, &e->results)), "per_vote",
                     point_json(measure(e, &e->votes)), "recordings", recordings, "curve", curve);
}

json_t *tk_evaluation_json(const tk_evaluation *evaluation)
{
    tk_pool pool = {0};
    json_t *report = tk_metrics_json(&evaluation->metrics), *damaged = json_array();
    for (int i = 0; i < evaluation->damaged_count; i++)
        json_array_append_new(damaged, tk_name_json(evaluation->damaged[i]));
    json_object_set_new(report, "damaged", damaged);
    if (evaluation->has_alert)
        json_object_set_new(report, "alerts", alerts_json(&pool, evaluation));
    tk_pool_free(&pool);
    return report;
}

static void report_mistake(tk_report *report, const tk_evaluation *e, int result)
{
    tk_pool pool = {0};
    const tk_notes *notes = &e->classifier->notes;
    const tk_preparation *p = &e->classifier->preparation;
    const tk_sample *sample = &e->dataset->samples[e->samples[result]];
    tk_frame frame;
    tk_error ignored; /* it was read a moment ago */
    if (tk_sample_read(&pool, sample, &frame, &ignored)) {
        uint8_t *picture = tk_pool_alloc(&pool, tk_prepared_bytes(p), 1);
        tk_classifier_prepare(e->classifier, &frame, picture);
        const float *scores = tk_results_row(&e->results, result);
        int verdict = tk_verdict(scores, notes->label_count, notes);
        tk_report_picture(report, &(tk_frame){picture, p->width, p->height, p->channels, 255},
                          "%s, called %s (%.2f): %s", notes->labels[sample->label], notes->labels[verdict],
                          scores[verdict], basename(sample->path));
    }
    tk_pool_free(&pool);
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
    int worst[MISTAKES_SHOWN];
    int count = tk_worst_mistakes(&e->results, &e->classifier->notes, worst, MISTAKES_SHOWN);
    if (count)
        tk_report_heading(&report, "Worst mistakes");
    for (int i = 0; i < count; i++)
        report_mistake(&report, e, worst[i]);
    return tk_report_close(&report, error);
}
