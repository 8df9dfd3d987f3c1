#include "eval/sections.h"

#include "base/numbers.h"

#include <math.h>

enum { MOST_CLASSES_IN_MATRIX = 30 };

const char *tk_rate_format(tk_pool *pool, tk_rate rate)
{
    if (rate.of == 0)
        return "-";
    return tk_pool_printf(pool, "%.1f%% (%d of %d; %.1f to %.1f)", 100 * rate.value, rate.count, rate.of,
                          100 * rate.low, 100 * rate.high);
}

static void put_confusion(tk_pool *pool, tk_report *report, const tk_metrics *metrics)
{
    int classes = metrics->class_count;
    const char **headings = TK_NEW(pool, const char *, classes + 1);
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
    tk_pool pool = {0};
    if (metrics->class_count <= MOST_CLASSES_IN_MATRIX)
        put_confusion(&pool, report, metrics);
    tk_report_table(report, (const char *[]){"class", "recall (95% interval)", "precision (95% interval)"},
                    3);
    for (int c = 0; c < metrics->class_count; c++) {
        if (metrics->recall[c].of + metrics->precision[c].of == 0)
            continue;
        tk_report_cell(report, "%s", metrics->classes[c]);
        tk_report_cell(report, "%s", tk_rate_format(&pool, metrics->recall[c]));
        tk_report_cell(report, "%s", tk_rate_format(&pool, metrics->precision[c]));
    }
    tk_pool_free(&pool);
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

static void put_point(tk_pool *pool, tk_report *report, const char *name, const tk_operating_point *point)
{
    const tk_rate *found = &point->found, *alarms = &point->false_alarms;
    tk_report_cell(report, "%s", name);
    tk_report_shaded_cell(report, found->of ? found->value - 1 : 0, "%s", tk_rate_format(pool, *found));
    tk_report_shaded_cell(report, -alarms->value, "%s", tk_rate_format(pool, *alarms));
}

void tk_report_threshold(tk_report *report, const tk_results *results, int alert_class, float threshold)
{
    tk_pool pool = {0};
    tk_results votes = tk_results_vote(&pool, results);
    tk_operating_point frame = tk_threshold_measure(results, alert_class, threshold);
    tk_operating_point vote = tk_threshold_measure(&votes, alert_class, threshold);
    double reach = fmax(frame.false_alarms.value, vote.false_alarms.value) < 0.15 ? 25 : 100;
    const tk_series series[] = {
        curve_series(&pool, "per frame", results, alert_class, reach),
        curve_series(&pool, "per vote of five", &votes, alert_class, reach),
        {tk_pool_printf(&pool, "threshold %.3f", threshold), TK_CHART_POINTS, votes.count ? 2 : 1,
         (double[]){100 * frame.false_alarms.value, 100 * vote.false_alarms.value},
         (double[]){100 * frame.found.value, 100 * vote.found.value},
         (const char *[]){"per frame", "per vote"}},
    };
    const char *found = tk_pool_printf(&pool, "%s found, %%", results->classes[alert_class]);
    tk_report_chart(report, &(tk_chart){"Found against false alarms",
                                        {"false alarms, % of the others", 0, reach},
                                        {found, 0, 100},
                                        series,
                                        TK_COUNT(series)});

    tk_report_table(report, (const char *[]){"", "found (95% interval)", "false alarms (95% interval)"}, 3);
    put_point(&pool, report, "per frame", &frame);
    put_point(&pool, report, "per vote of five", &vote);
    tk_report_text(report,
                   "The intervals treat frames as independent. Frames of one recording are alike, so the "
                   "real uncertainty is larger; the spread between recordings shows by how much.");
    if (results->recordings && results->recording_count) {
        const tk_operating_point *points = tk_threshold_by_recording(&pool, results, alert_class, threshold);
        tk_report_table(report, (const char *[]){"recording", "found", "false alarms"}, 3);
        for (int i = 0; i < results->recording_count; i++)
            if (points[i].found.of + points[i].false_alarms.of)
                put_point(&pool, report, results->recordings[i], &points[i]);
    }
    tk_pool_free(&pool);
}
