#include "eval/sections.h"

#include "base/numbers.h"
#include "base/rank.h"
#include "eval/box_metrics.h"
#include "eval/vote.h"

#include <math.h>
#include <string.h>

enum { MOST_CLASSES_IN_MATRIX = 30, PICTURES_SHOWN = 24, VOTE_THRESHOLDS = 64, LEAST_DRAWN_WIDTH = 160 };

const char *tk_rate_format(tk_pool *pool, tk_rate rate)
{
    if (rate.of == 0)
        return "-";
    return tk_pool_printf(pool, "%.1f%% (%d of %d; %.1f to %.1f)", 100 * rate.value, rate.count, rate.of,
                          100 * rate.low, 100 * rate.high);
}

static void put_rates(tk_report *report, const char *name, tk_rate recall, tk_rate precision)
{
    tk_report_cell(report, "%s", name);
    tk_report_cell(report, "%s", tk_rate_format(&report->pool, recall));
    tk_report_cell(report, "%s", tk_rate_format(&report->pool, precision));
}

static void put_confusion(tk_report *report, const tk_metrics *metrics)
{
    int classes = metrics->class_count;
    const char **headings = TK_NEW(&report->pool, const char *, classes + 1);
    headings[0] = "true class, called:";
    for (int c = 0; c < classes; c++)
        headings[c + 1] = metrics->classes[c];
    tk_report_table(report, headings, classes + 1);
    for (int c = 0; c < classes; c++) {
        tk_report_cell(report, "%s", metrics->classes[c]);
        for (int other = 0; other < classes; other++) {
            int count = metrics->confusion[c * classes + other];
            double shade = sqrt((double)count / TK_MAX(metrics->recall[c].of, 1));
            tk_report_shaded_cell(report, other == c ? shade : -shade, "%d", count);
        }
    }
}

void tk_report_metrics(tk_report *report, const tk_metrics *metrics)
{
    if (metrics->class_count <= MOST_CLASSES_IN_MATRIX)
        put_confusion(report, metrics);
    tk_report_table(report, (const char *[]){"class", "recall (95% interval)", "precision (95% interval)"},
                    3);
    for (int c = 0; c < metrics->class_count; c++)
        if (metrics->recall[c].of + metrics->precision[c].of)
            put_rates(report, metrics->classes[c], metrics->recall[c], metrics->precision[c]);
}

static tk_series curve_series(tk_pool *pool, const char *name, const tk_results *results, int alert_class,
                              double reach)
{
    int count;
    const tk_operating_point *curve = tk_threshold_curve(pool, results, alert_class, &count);
    double *x = TK_NEW(pool, double, count + 1), *y = TK_NEW(pool, double, count + 1);
    int shown = 0;
    for (; shown < count && 100 * curve[shown].false_alarms.value <= reach; shown++) {
        x[shown + 1] = 100 * curve[shown].false_alarms.value;
        y[shown + 1] = 100 * curve[shown].found.value;
    }
    return (tk_series){name, TK_CHART_LINE, shown + 1, x, y};
}

static tk_series vote_series(tk_pool *pool, const tk_results *results, int alert_class, double reach)
{
    double *x = TK_NEW(pool, double, VOTE_THRESHOLDS), *y = TK_NEW(pool, double, VOTE_THRESHOLDS);
    int shown = 1;
    for (; shown < VOTE_THRESHOLDS; shown++) {
        tk_operating_point point =
            tk_votes_measure(results, alert_class, 1 - (float)shown / VOTE_THRESHOLDS).alerts;
        x[shown] = 100 * point.false_alarms.value, y[shown] = 100 * point.found.value;
        if (x[shown] > reach)
            break;
    }
    return (tk_series){"per vote of five", TK_CHART_LINE, shown, x, y};
}

static void put_point(tk_report *report, const char *name, const tk_operating_point *point)
{
    const tk_rate *found = &point->found, *alarms = &point->false_alarms;
    tk_report_cell(report, "%s", name);
    tk_report_shaded_cell(report, found->of ? found->value - 1 : 0, "%s",
                          tk_rate_format(&report->pool, *found));
    tk_report_shaded_cell(report, -alarms->value, "%s", tk_rate_format(&report->pool, *alarms));
}

void tk_report_threshold(tk_report *report, const tk_results *results, int alert_class, float threshold)
{
    tk_pool *pool = &report->pool;
    tk_votes votes = tk_votes_measure(results, alert_class, threshold);
    tk_operating_point frame = tk_threshold_measure(results, alert_class, threshold);
    tk_operating_point vote = votes.alerts;
    double reach = fmax(frame.false_alarms.value, vote.false_alarms.value) < 0.15 ? 25 : 100;
    const tk_series series[] = {
        curve_series(pool, "per frame", results, alert_class, reach),
        vote_series(pool, results, alert_class, reach),
        {tk_pool_printf(pool, "threshold %.3f", threshold), TK_CHART_POINTS,
         vote.found.of + vote.false_alarms.of ? 2 : 1,
         (double[]){100 * frame.false_alarms.value, 100 * vote.false_alarms.value},
         (double[]){100 * frame.found.value, 100 * vote.found.value},
         (const char *[]){"per frame", "per vote"}},
    };
    const char *found = tk_pool_printf(pool, "%s found, %%", results->classes[alert_class]);
    tk_report_chart(report, &(tk_chart){"Found against false alarms",
                                        {"false alarms, % of the others", 0, reach},
                                        {found, 0, 100},
                                        series,
                                        TK_COUNT(series)});

    tk_report_table(report, (const char *[]){"", "found (95% interval)", "false alarms (95% interval)"}, 3);
    put_point(report, "per frame", &frame);
    put_point(report, "per vote of five", &vote);
    put_point(report, "only possible, for a ranger to judge", &votes.possible);
    tk_report_text(report,
                   "The intervals treat frames as independent. Frames of one recording are alike, so the "
                   "real uncertainty is larger; the spread between recordings shows by how much.");
    if (results->recordings && results->recording_count) {
        const tk_operating_point *points = tk_threshold_by_recording(pool, results, alert_class, threshold);
        tk_report_table(report, (const char *[]){"recording", "found", "false alarms"}, 3);
        for (int i = 0; i < results->recording_count; i++)
            if (points[i].found.of + points[i].false_alarms.of)
                put_point(report, results->recordings[i], &points[i]);
    }
}

static void draw_boxes(uint8_t *pixels, int width, int height, const tk_boxes *boxes, const uint8_t colour[3])
{
    for (const tk_box *box = boxes->items;
         box < boxes->items + boxes->count && box->score >= TK_BOX_LEAST_SCORE; box++) {
        int left = (int)(box->x0 * (float)(width - 1)), right = (int)(box->x1 * (float)(width - 1));
        int top = (int)(box->y0 * (float)(height - 1)), bottom = (int)(box->y1 * (float)(height - 1));
        for (int y = top; y <= bottom; y++)
            for (int x = left; x <= right; x++)
                if (y == top || y == bottom || x == left || x == right)
                    memcpy(pixels + 3 * ((size_t)y * width + x), colour, 3);
    }
}

/* Enlarged and in colour, with true boxes in green and the model's in orange. */
static tk_frame with_boxes(tk_pool *pool, tk_frame frame, const tk_results *results, int result)
{
    if (!results->boxes)
        return frame;
    int zoom = TK_CEIL_DIV(LEAST_DRAWN_WIDTH, frame.width), width = zoom * frame.width,
        height = zoom * frame.height;
    uint8_t *pixels = TK_NEW(pool, uint8_t, (size_t)3 * width * height), *to = pixels;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < 3 * width; x++)
            *to++ = ((const uint8_t *)
                         frame.pixels)[((size_t)(y / zoom) * frame.width + x / 3 / zoom) * frame.channels +
                                       x % frame.channels];
    draw_boxes(pixels, width, height, &results->true_boxes[result], (uint8_t[]){0, 220, 90});
    draw_boxes(pixels, width, height, &results->boxes[result], (uint8_t[]){255, 130, 0});
    return (tk_frame){pixels, width, height, 3, 255};
}

static void put_picture(tk_report *report, const tk_results *results, int result, const tk_pictures *pictures,
                        const char *caption)
{
    tk_pool pool = {0};
    const char *path;
    tk_frame frame =
        with_boxes(&pool, pictures->fetch(&pool, pictures->context, result, &path), results, result);
    tk_report_picture(report, &frame, "%s: %s", caption, basename(path));
    tk_pool_free(&pool);
}

void tk_report_mistakes(tk_report *report, const tk_results *results, const tk_notes *notes,
                        const tk_pictures *pictures)
{
    int count;
    const int *worst = tk_worst_mistakes(&report->pool, results, notes, &count);
    tk_report_heading(report, "The worst mistakes");
    if (count == 0)
        tk_report_text(report, "There were none.");
    for (int i = 0; i < TK_MIN(count, PICTURES_SHOWN); i++) {
        const float *scores = tk_results_row(results, worst[i]);
        int called = tk_called_class(scores, results->class_count, notes);
        put_picture(report, results, worst[i], pictures,
                    tk_pool_printf(&report->pool, "%s, called %s (%.2f)",
                                   results->classes[results->truth[worst[i]]], results->classes[called],
                                   scores[called]));
    }
}

void tk_report_boxes(tk_report *report, const tk_results *results, const tk_pictures *pictures)
{
    tk_box_metrics metrics = tk_box_metrics_measure(&report->pool, results);
    if (metrics.pictures == 0)
        return;
    tk_report_heading(report, "Boxes");
    tk_report_table(
        report,
        (const char *[]){"class", "recall (95% interval)", "precision (95% interval)", "average precision"},
        4);
    for (int c = 0; c < metrics.class_count; c++) {
        const tk_box_class_metrics *own = &metrics.by_class[c];
        if (own->recall.of == 0)
            continue;
        put_rates(report, metrics.classes[c], own->recall, own->precision);
        tk_report_cell(report, "%.1f%%", 100 * own->average_precision);
    }
    tk_report_text(
        report,
        "These are from the %d pictures that have true boxes. A box is right if it overlaps a true one "
        "of its class by half. The subjects were counted to within one in %s. Below are the worst "
        "pictures, with true boxes in green and the model's in orange.",
        metrics.pictures, tk_rate_format(&report->pool, metrics.counted));
    const int *worst = tk_rank(&report->pool, metrics.faults, results->count);
    for (int i = 0; i < TK_MIN(results->count, PICTURES_SHOWN) && metrics.faults[worst[i]] > 0; i++)
        put_picture(report, results, worst[i], pictures,
                    tk_pool_printf(&report->pool, "%g missed or wrong", metrics.faults[worst[i]]));
}
