/* The page that a run leaves. */
#include "eval/sections.h"
#include "train/lines.h"
#include "train/run.h"

#include <string.h>

static void write_summary(tk_report *report, const tk_run *run, const tk_run_outcome *outcome)
{
    const tk_corpus *corpus = run->corpus;
    tk_report_figure(report, "int8 accuracy", "%.2f%%", 100 * outcome->int8_metrics.accuracy.value);
    tk_report_figure(report, "int8 balanced accuracy", "%.2f%%",
                     100 * outcome->int8_metrics.balanced_accuracy);
    tk_report_figure(report, "parameters", "%zu", outcome->parameters);
    tk_report_figure(report, "multiply-adds", "%.2f M", (double)outcome->multiply_adds / 1e6);
    tk_report_text(report, "Trained on %d pictures for %d epochs; the model is that of epoch %d.",
                   corpus->train_count, run->state.epochs, outcome->kept_epoch);
    if (corpus->validation_count == 0)
        tk_report_text(
            report,
            "Nothing was held out, so these results are on training pictures and say little about new ones.");
    else if (run->options.split == TK_SPLIT_RANDOM)
        tk_report_text(report,
                       "Results are on %d pictures held out at random. Where frames come from recordings, "
                       "that overstates how the model will do in another place.",
                       corpus->validation_count);
    else
        tk_report_text(
            report, "Results are on %d pictures held out as whole recordings or groups of near-duplicates.",
            corpus->validation_count);
}

static tk_series history_series(tk_run *run, const char *name, size_t offset, double factor)
{
    double *values = TK_NEW(run->pool, double, run->state.epochs);
    for (int i = 0; i < run->state.epochs; i++)
        values[i] = factor * *(const double *)((const char *)&run->state.history[i] + offset);
    return (tk_series){name, run->state.epochs > 1 ? TK_CHART_LINE : TK_CHART_POINTS, run->state.epochs, NULL,
                       values};
}

static void write_curves(tk_report *report, tk_run *run)
{
    bool validated = run->corpus->validation_count > 0;
    const tk_series losses[] = {history_series(run, "training (augmented)", offsetof(tk_epoch, loss), 1),
                                history_series(run, "validation", offsetof(tk_epoch, validation_loss), 1)};
    const tk_series accuracies[] = {
        history_series(run, "training (augmented)", offsetof(tk_epoch, accuracy), 100),
        history_series(run, "validation", offsetof(tk_epoch, validation_accuracy), 100),
        history_series(run, "balanced", offsetof(tk_epoch, validation_balanced_accuracy), 100)};
    const tk_series rates = history_series(run, "rate", offsetof(tk_epoch, rate), 1);
    tk_report_heading(report, "Training");
    tk_report_chart(report, &(tk_chart){"Loss", {"epoch"}, {"loss"}, losses, validated ? 2 : 1});
    tk_report_chart(report, &(tk_chart){"Accuracy", {"epoch"}, {"%"}, accuracies, validated ? 3 : 1});
    tk_report_chart(report,
                    &(tk_chart){"Learning rate at the end of each epoch", {"epoch"}, {"rate"}, &rates, 1});
}

static void write_comparison_row(tk_report *report, const char *name, double exact, double int8)
{
    tk_report_cell(report, "%s", name);
    tk_report_cell(report, "%.2f%%", 100 * exact);
    tk_report_cell(report, "%.2f%%", 100 * int8);
    tk_report_cell(report, "%+.2f", 100 * (int8 - exact));
}

static void write_comparison(tk_report *report, tk_run *run, const tk_run_outcome *outcome)
{
    const tk_metrics *exact = &outcome->float_metrics, *int8 = &outcome->int8_metrics;
    tk_report_heading(report, "Float against int8");
    tk_report_table(report, (const char *[]){"", "Float", "Int8", "Change, points"}, 4);
    write_comparison_row(report, "Accuracy", exact->accuracy.value, int8->accuracy.value);
    write_comparison_row(report, "Balanced accuracy", exact->balanced_accuracy, int8->balanced_accuracy);
    for (int c = 0; c < exact->class_count; c++)
        if (exact->recall[c].of > 0)
            write_comparison_row(report, tk_pool_printf(run->pool, "Recall of %s", exact->classes[c]),
                                 exact->recall[c].value, int8->recall[c].value);
    if (outcome->qat_epochs > 0)
        tk_report_text(report, "The int8 model had quantisation-aware fine-tuning (epochs: %d).",
                       outcome->qat_epochs);
}

static void write_cost(tk_report *report, const tk_run *run, const tk_run_outcome *outcome, const char *note)
{
    tk_report_heading(report, "On the device");
    if (!outcome->has_cost) {
        tk_report_text(report, "Cycles, RAM and flash were not measured: %s", note);
        return;
    }
    tk_report_figure(report, "cycles", "%.2f M", (double)outcome->cost.cycles / 1e6);
    tk_report_figure(report, "RAM", "%.1f KiB", (double)outcome->cost.ram_bytes / 1024);
    tk_report_figure(report, "flash", "%.1f KiB", (double)outcome->cost.flash_bytes / 1024);
    tk_report_text(report, "Compiled for %s. Cycles are modelled in an emulator, not timed on a board.",
                   tk_train_target(&run->options));
}

typedef struct {
    const tk_corpus *corpus;
    const int *samples;
} measured_pictures;

static tk_frame picture_of(tk_pool *pool, const void *context, int result, const char **path)
{
    (void)pool;
    const measured_pictures *measured = context;
    *path = measured->corpus->dataset->samples[measured->samples[result]].path;
    return tk_corpus_frame(measured->corpus, measured->samples[result]);
}

static void write_recipe(tk_report *report, tk_run *run)
{
    tk_report_heading(report, "Recipe");
    tk_report_table(report, (const char *[]){"Option", "Value"}, 2);
    tk_lines lines = tk_lines_start(run->pool, run->state.recipe);
    for (const char *line; (line = tk_lines_next(&lines));) {
        int length = (int)strcspn(line, " ");
        tk_report_cell(report, "%.*s", length, line);
        tk_report_cell(report, "%s", line + length);
    }
}

bool tk_run_write_report(tk_run *run, const tk_run_outcome *outcome, const int *samples,
                         const char *cost_note, tk_error *error)
{
    const char *name = run->options.arch ? run->options.arch : run->options.init;
    tk_report report;
    if (!tk_report_open(&report, tk_run_path(run, TK_RUN_REPORT),
                        tk_pool_printf(run->pool, "Training %s", name ? name : "run"), error))
        return false;
    write_summary(&report, run, outcome);
    write_curves(&report, run);
    tk_report_heading(&report, "The int8 model's likeliest class");
    tk_report_metrics(&report, &outcome->int8_metrics);
    const tk_notes *notes = &outcome->int8->notes;
    if (notes->has_threshold) {
        tk_report_heading(&report, "Alert threshold");
        tk_report_threshold(&report, &outcome->int8_results, notes->alert_class, notes->threshold);
    }
    tk_pictures pictures = {picture_of, &(measured_pictures){run->corpus, samples}};
    tk_report_mistakes(&report, &outcome->int8_results, NULL, &pictures);
    tk_report_boxes(&report, &outcome->int8_results, &pictures);
    write_comparison(&report, run, outcome);
    write_cost(&report, run, outcome, cost_note);
    write_recipe(&report, run);
    return tk_report_close(&report, error);
}
