#include "cli/classify.h"
#include "eval/evaluation.h"

static const char *report_path;
static int as_json, by_recording;

static const struct poptOption options[] = {
    {"json", 0, POPT_ARG_NONE, &as_json, 0, "print JSON", NULL},
    {"by-recording", 0, POPT_ARG_NONE, &by_recording, 0, "list alerts for each recording too", NULL},
    {"report", 'o', POPT_ARG_STRING, &report_path, 0, "write a page with plots and the worst mistakes",
     "FILE.html"},
    TK_CLASSIFY_OPTIONS,
    POPT_TABLEEND,
};

/* The order of a model's classes is never guessed, except that CIFAR-10 fixes its own. */
static bool match_classes(tk_classifier *classifier, tk_dataset *dataset, tk_error *error)
{
    tk_notes *notes = &classifier->notes;
    bool named = tk_classify_has_labels(classifier);
    if (!named && dataset->samples[0].record && notes->label_count == dataset->class_count)
        notes->labels = dataset->classes;
    if (tk_dataset_use_classes(dataset, notes->labels, notes->label_count, error))
        return true;
    return !named &&
           tk_fail(error, "the model does not name its %d classes; give them in output order with --labels",
                   notes->label_count);
}

static bool run(tk_pool *pool, const char *const *arguments, tk_error *error)
{
    const tk_model *runner = tk_runner_open(pool, arguments[0], error);
    tk_classifier classifier;
    tk_dataset dataset;
    tk_evaluation evaluation;
    if (!runner || !tk_classify_start(pool, runner, &classifier, error) ||
        !tk_dataset_open(pool, &dataset, arguments[1], error) ||
        !match_classes(&classifier, &dataset, error) ||
        !tk_evaluate(pool, &classifier, &dataset, &evaluation, error))
        return false;
    for (int i = 0; i < evaluation.damaged_count; i++)
        fprintf(stderr, "%s\n", evaluation.damaged[i]);
    if (as_json) {
        json_t *report = tk_evaluation_json(&evaluation);
        json_object_set_new(report, "preparation", json_string(tk_classify_describe(pool, &classifier)));
        tk_print_json(report);
    } else {
        tk_evaluation_print(&evaluation, by_recording);
    }
    const char *title = tk_pool_printf(pool, "%s on %s", arguments[0], dataset.path);
    if (report_path && !tk_evaluation_report(&evaluation, report_path, title, error))
        return false;
    return !evaluation.damaged_count ||
           tk_fail(error, "%d of %d images could not be read; the figures leave them out",
                   evaluation.damaged_count, dataset.count);
}

const tk_command tk_command_eval = {
    .name = "eval",
    .summary = "Measure a model on labelled images",
    .arguments = "MODEL DATA",
    .example = "tusker eval models/elephant.tflite thermal/test --report eval.html",
    .fewest_arguments = 2,
    .most_arguments = 2,
    .options = options,
    .run = run,
};
