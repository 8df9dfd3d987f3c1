/* Fine-tunes a model on a few local frames. So that it forgets little without its first data at hand, most
 * pictures are rendered scenes of every class, some with the site's own subjects and backgrounds. */
#include "base/numbers.h"
#include "cli/command.h"
#include "eval/classifier.h"
#include "formats/tflite/tflite.h"
#include "scenes/scene.h"
#include "train/train.h"

#include <stdio.h>

enum { BATCH = 64, CHECK_SCENES = 2000 };

#define RATE 1e-4f
#define REHEARSAL "field,variety=0.5,scenes=0.8"

static const char *output_path;
static int steps = 600, seed = 1, as_json;

static const struct poptOption options[] = {
    {"output", 'o', POPT_ARG_STRING, &output_path, 0, "the adapted int8 model", "FILE.tflite"},
    {"steps", 0, POPT_ARG_INT | POPT_ARGFLAG_SHOW_DEFAULT, &steps, 0, "batches of 64 pictures to train on",
     "N"},
    {"seed", 0, POPT_ARG_INT, &seed, 0, "for the augmentation", "N"},
    {"json", 0, POPT_ARG_NONE, &as_json, 0, "print JSON", NULL},
    POPT_TABLEEND,
};

typedef struct {
    tk_pool pool;
    tk_runner *original, *adapted;
    tk_classifier classifier;
    tk_dataset dataset;
    tk_corpus corpus;
    tk_loader *scenes; /* NULL if the model's classes cannot be rendered */
    tk_run *run;
} adaptation;

static bool can_rehearse(const tk_classifier *classifier)
{
    tk_subject subject;
    for (int c = 0; c < classifier->notes.label_count; c++)
        if (!tk_subject_parse(classifier->notes.labels[c], &subject))
            return false;
    return classifier->preparation.channels == 1 && classifier->preparation.stretch;
}

static bool open_inputs(adaptation *a, const char *model_path, const char *data_path, tk_error *error)
{
    a->original = tk_runner_open(model_path, error);
    if (!a->original || !tk_classifier_init(&a->pool, &a->classifier, a->original, error))
        return false;
    const tk_notes *notes = &tk_runner_graph(a->original)->notes;
    if (!notes->label_count || !notes->has_preparation)
        return tk_fail(error, "%s holds no labels or preparation; start from it with `tusker train --init`",
                       model_path);
    tk_corpus_options wanted = {a->classifier.preparation, .one_class = true};
    if (!tk_dataset_open(&a->dataset, data_path, error) ||
        !tk_dataset_use_classes(&a->dataset, notes->labels, notes->label_count, error) ||
        !tk_corpus_open(&a->corpus, &a->dataset, &wanted, error))
        return false;
    if (can_rehearse(&a->classifier))
        return (a->scenes = tk_loader_open(&a->corpus, &(tk_augment){.scenes = 1}, ~(uint64_t)seed, error));
    /* With nothing to rehearse on, a class that is absent would be trained away. */
    bool *present = TK_NEW(&a->pool, bool, notes->label_count);
    for (int i = 0; i < a->dataset.count; i++)
        present[a->dataset.samples[i].label] = true;
    for (int c = 0; c < notes->label_count; c++)
        if (!present[c])
            return tk_fail(error, "the model would forget \"%s\": add some pictures of it to %s",
                           notes->labels[c], data_path);
    return true;
}

static bool fine_tune(adaptation *a, const char *model_path, tk_error *error)
{
    tk_train_options training = tk_train_defaults();
    training.init = model_path;
    training.augment = a->scenes ? REHEARSAL : NULL;
    training.batch = BATCH;
    training.epochs = TK_CEIL_DIV(steps, TK_CEIL_DIV(a->corpus.train_count, BATCH));
    training.rate = RATE;
    training.warmup = 0.1f;
    training.keep = TK_KEEP_LAST;
    training.qat_epochs = 0;
    training.seed = seed;
    a->run = tk_run_open(&training, &a->corpus, NULL, error);
    bool ok = a->run != NULL;
    for (int epoch = 0; ok && epoch < training.epochs; epoch++)
        ok = tk_run_epoch(a->run, error);
    tk_run_outcome outcome;
    tk_graph graph = {0};
    ok = ok && tk_run_finish(a->run, false, &outcome, &graph, error);
    /* A few frames cannot set a false-alarm rate, so the threshold stays. */
    graph.notes.has_threshold = a->classifier.notes.has_threshold;
    graph.notes.alert_class = a->classifier.notes.alert_class;
    graph.notes.threshold = a->classifier.notes.threshold;
    ok = ok && tk_tflite_write(output_path, &graph, error) &&
         (a->adapted = tk_runner_from_graph(&graph, error));
    tk_graph_free(&graph);
    return ok;
}

static bool measure(adaptation *a, const tk_runner *runner, const char *name, json_t *report, tk_error *error)
{
    tk_classifier classifier;
    if (!tk_classifier_init(&a->pool, &classifier, runner, error))
        return false;
    tk_results results =
        tk_classify_corpus(&a->pool, &classifier, &a->corpus, a->corpus.train, a->corpus.train_count);
    tk_rate local = tk_metrics_measure(&a->pool, &results, &classifier.notes).accuracy, rendered = {0};
    if (a->scenes) {
        results = tk_classify_draws(&a->pool, &classifier, a->scenes, 0, CHECK_SCENES);
        rendered = tk_metrics_measure(&a->pool, &results, &classifier.notes).accuracy;
    }
    json_object_set_new(report, name,
                        json_pack("{so so}", "local", tk_rate_json(local), "scenes", tk_rate_json(rendered)));
    if (as_json)
        return true;
    printf("%-6s  %d of %d local frames right", name, local.count, local.of);
    if (rendered.of)
        printf(", and %.1f%% of new rendered scenes", 100 * rendered.value);
    putchar('\n');
    return true;
}

static tk_exit run(int count, const char *const *arguments, tk_error *error)
{
    (void)count;
    if (!output_path || steps < 1 || steps > 1000000)
        return tk_bad_usage(error,
                            output_path ? "--steps must be from 1 to 1000000" : "-o FILE.tflite is missing");
    adaptation a = {0};
    json_t *report = json_object();
    bool ok = open_inputs(&a, arguments[0], arguments[1], error) && fine_tune(&a, arguments[0], error) &&
              measure(&a, a.original, "before", report, error) &&
              measure(&a, a.adapted, "after", report, error);
    if (ok && as_json)
        tk_print_json(json_incref(report));
    else if (ok)
        printf("Wrote %s. It has trained on these frames: judge it with `tusker eval` on another day's.\n",
               output_path);
    json_decref(report);
    tk_run_close(a.run);
    tk_loader_close(a.scenes);
    tk_corpus_close(&a.corpus);
    tk_dataset_close(&a.dataset);
    tk_runner_close(a.adapted);
    tk_runner_close(a.original);
    tk_pool_free(&a.pool);
    return ok ? TK_EXIT_DONE : TK_EXIT_FAILED;
}

const tk_command tk_command_adapt = {
    .name = "adapt",
    .summary = "Adapt a model to a site, given a few labelled frames from there",
    .arguments = "MODEL DATA -o FILE.tflite",
    .example = "tusker adapt models/elephant.tflite site-frames -o site.tflite",
    .fewest_arguments = 2,
    .most_arguments = 2,
    .options = options,
    .run = run,
};
