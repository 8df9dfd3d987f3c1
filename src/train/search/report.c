#include "base/report/report.h"
#include "base/numbers.h"
#include "train/search/search.h"

static tk_series series_of(tk_pool *pool, const char *name, const tk_trial *trials, int count,
                           tk_trial_state state)
{
    double *x = TK_NEW(pool, double, count), *y = TK_NEW(pool, double, count);
    const char **tips = TK_NEW(pool, const char *, count);
    int n = 0;
    for (const tk_trial *t = trials; t < trials + count; t++)
        if (t->state == state) {
            x[n] = (double)t->cost.cycles / 1e6;
            y[n] = 100 * t->accuracy;
            tips[n++] = tk_pool_printf(pool, "Trial %d, score %.1f: %s", t->number, t->score, t->settings);
        }
    return (tk_series){name, TK_CHART_POINTS, n, x, y, tips};
}

static void draw_chart(tk_report *report, const tk_search_result *r)
{
    tk_pool *pool = &report->pool;
    tk_series series[] = {
        series_of(pool, "complete", r->trials + 1, r->ranked - 1, TK_TRIAL_COMPLETE),
        series_of(pool, "best score", r->trials, 1, r->trials->state),
        series_of(pool, "stopped early", r->trials + 1, r->ranked - 1, TK_TRIAL_STOPPED),
    };
    tk_report_chart(report, &(tk_chart){"Accuracy against cycles",
                                        {tk_pool_printf(pool, "million modelled %s cycles", r->target),
                                         .logarithmic = true},
                                        {"int8 accuracy on validation, %"},
                                        series,
                                        TK_COUNT(series) - !series[2].count});
}

static void list_trials(tk_report *report, const tk_search_result *r)
{
    static const char *const headings[] = {"Trial",   "Score",     "Accuracy", "Balanced", "M cycles",
                                           "RAM KiB", "Flash KiB", "Epochs",   "State",    "Settings"};
    tk_report_table(report, headings, TK_COUNT(headings));
    for (const tk_trial *t = r->trials; t < r->trials + r->count; t++) {
        tk_report_cell(report, "%d", t->number);
        double figures[] = {t->score,
                            100 * t->accuracy,
                            100 * t->balanced_accuracy,
                            (double)t->cost.cycles / 1e6,
                            (double)t->cost.ram_bytes / 1024,
                            (double)t->cost.flash_bytes / 1024};
        for (int i = 0; i < TK_COUNT(figures); i++)
            if (i < 3 ? t->quality != NULL : t->cost.cycles > 0)
                tk_report_cell(report, "%.1f", figures[i]);
            else
                tk_report_cell(report, "-");
        tk_report_cell(report, "%d", t->epochs);
        tk_report_cell(report, "%s%s%s", tk_trial_state_name(t->state), *t->problem ? ": " : "", t->problem);
        tk_report_cell(report, "%s", t->settings);
    }
}

static void list_weights(tk_report *report, const tk_search_result *r)
{
    tk_report_text(report,
                   "Each measure is scaled from 0 for the worst of the %d models to 1 for the best. Cycles "
                   "weigh %.3g, RAM %.3g and flash %.3g.",
                   r->ranked, r->weights.time, r->weights.ram, r->weights.flash);
    static const char *const headings[] = {"Class", "Weight of each measure", "Best trial's precision",
                                           "Best trial's recall"};
    tk_report_table(report, headings, TK_COUNT(headings));
    for (int c = 0; c < r->weights.class_count; c++) {
        tk_report_cell(report, "%s", r->classes[c]);
        tk_report_cell(report, "%.3g", r->weights.classes[c]);
        tk_report_cell(report, "%.1f%%", 100 * r->trials->quality[2 * c]);
        tk_report_cell(report, "%.1f%%", 100 * r->trials->quality[2 * c + 1]);
    }
}

bool tk_search_report(const tk_search_result *r, const char *path, tk_error *error)
{
    tk_report report;
    if (!tk_report_open(&report, path, "Search", error))
        return false;
    const tk_trial *best = r->trials;
    tk_report_text(&report,
                   "Of %d trials, number %d scores best: %s. Its costs are modelled for the %s, not "
                   "measured on a board.",
                   r->count, best->number, best->settings, r->target);
    tk_report_figure(&report, "Score", "%.1f", best->score);
    tk_report_figure(&report, "Accuracy in int8", "%.1f%%", 100 * best->accuracy);
    tk_report_figure(&report, "Cycles", "%.2f M", (double)best->cost.cycles / 1e6);
    tk_report_figure(&report, "RAM", "%.1f KiB", (double)best->cost.ram_bytes / 1024);
    tk_report_figure(&report, "Flash", "%.1f KiB", (double)best->cost.flash_bytes / 1024);
    draw_chart(&report, r);
    tk_report_heading(&report, "Score");
    list_weights(&report, r);
    tk_report_heading(&report, "Trials");
    list_trials(&report, r);
    return tk_report_close(&report, error);
}
