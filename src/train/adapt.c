#include "train/adapt.h"

#include "base/numbers.h"
#include "scenes/scene.h"
#include "train/train.h"

#include <string.h>

enum { BATCH = 64, CHECK_SCENES = 3000 };
enum {
    USUAL_STEPS = 600,
    VIEW_STEPS = 150
}; /* empty views are soon learnt, and real elephants fade meanwhile */

#define RATE 1e-4f
#define REHEARSAL "field,variety=0.5,scenes=0.8"
#define UNLABELLED "unlabelled"
#define SCORE_STEP (1.0f / 256)

/* How far a lower threshold may go to win back lost elephants. In trials with sound labels the old threshold
 * lost at most 5 in 100 of the rendered ones, and with elephants labelled empty it lost 10. */
#define MOST_MENDED_LOSS 0.07
#define LOWEST_THRESHOLD_SHARE 0.5f
#define TOLERATED_FALSE_ALARMS 0.02 /* by which their share may rise, but for the local frames */

typedef struct {
    tk_pool *pool;
    const tk_adapt_request *request;
    tk_classifier classifier;
    const tk_corpus *corpus, *check;
    tk_loader *scenes; /* NULL if the model's classes cannot be rendered */
} adapter;

static bool can_rehearse(const tk_classifier *classifier)
{
    tk_subject subject;
    for (int c = 0; c < classifier->notes.label_count; c++)
        if (!tk_subject_parse(classifier->notes.labels[c], &subject))
            return false;
    return classifier->preparation.channels == 1 && classifier->preparation.stretch;
}

static int find_empty_class(const tk_notes *notes)
{
    tk_subject subject;
    for (int c = 0; c < notes->label_count; c++)
        if (tk_subject_parse(notes->labels[c], &subject) && subject == TK_SUBJECT_NONE)
            return c;
    return -1;
}

static tk_corpus *open_corpus(const adapter *a, const char *path, const char *loose_label, tk_error *error)
{
    const tk_notes *notes = &a->classifier.notes;
    int classes = notes->label_count;
    const char **labels =
        memcpy(TK_NEW(a->pool, const char *, classes + 1), notes->labels, classes * sizeof(char *));
    labels[classes] = loose_label;
    tk_dataset dataset;
    if (!tk_dataset_open_with(a->pool, &dataset, path, loose_label, error) ||
        !tk_dataset_use_classes(&dataset, labels, classes + (loose_label != NULL), error))
        return NULL;
    dataset.class_count = classes; /* tk_views_find() leaves none in the extra class */
    return tk_corpus_open(&dataset, &(tk_corpus_options){a->classifier.preparation, .one_class = true},
                          error);
}

/* Frames with no label are in a class after the model's own until their views are found. */
static bool open_local(adapter *a, tk_views *views, tk_error *error)
{
    const tk_notes *notes = &a->classifier.notes;
    int empty = find_empty_class(notes);
    tk_corpus *corpus = open_corpus(a, a->request->data, empty < 0 ? NULL : UNLABELLED, error);
    if (!(a->corpus = corpus))
        return false;
    *views = tk_views_find(a->pool, &a->classifier, corpus, notes->label_count, empty);
    return corpus->train_count > 0 ||
           tk_fail(error,
                   "no empty view was found among the %d frames of %s. Give at least 20 from one camera, "
                   "taken on several nights; or, if they show nothing, put them in a folder named %s",
                   views->frames, a->request->data, notes->labels[empty]);
}

static bool open_inputs(adapter *a, tk_views *views, tk_error *error)
{
    const tk_adapt_request *request = a->request;
    const tk_model *original = tk_runner_open(a->pool, request->model, error);
    if (!original || !tk_classifier_init(a->pool, &a->classifier, original, error))
        return false;
    const tk_notes *notes = &tk_model_graph(original)->notes;
    if (!notes->label_count || !notes->has_preparation)
        return tk_fail(error, "%s holds no labels or preparation; start from it with `tusker train --init`",
                       request->model);
    if (!open_local(a, views, error))
        return false;
    if (request->check && !(a->check = open_corpus(a, request->check, NULL, error)))
        return false;
    if (can_rehearse(&a->classifier))
        return (a->scenes = tk_loader_open(a->pool, a->corpus, &(tk_augment){.scenes = 1},
                                           ~(uint64_t)request->seed, error));
    /* With nothing to rehearse on, a class that is absent would be trained away. */
    bool *present = TK_NEW(a->pool, bool, notes->label_count);
    for (int i = 0; i < a->corpus->train_count; i++)
        present[a->corpus->dataset->samples[a->corpus->train[i]].label] = true;
    for (int c = 0; c < notes->label_count; c++)
        if (!present[c])
            return tk_fail(error, "the model would forget \"%s\": add some pictures of it to %s",
                           notes->labels[c], request->data);
    return true;
}

static int choose_steps(const adapter *a)
{
    if (a->request->steps > 0)
        return a->request->steps;
    int empty = find_empty_class(&a->classifier.notes);
    for (int i = 0; i < a->corpus->train_count; i++)
        if (a->corpus->dataset->samples[a->corpus->train[i]].label != empty)
            return USUAL_STEPS;
    return VIEW_STEPS;
}

static tk_graph *fine_tune(const adapter *a, tk_error *error)
{
    tk_train_options training = tk_train_defaults();
    training.init = a->request->model;
    training.augment = a->scenes ? REHEARSAL : NULL;
    training.batch = BATCH;
    training.epochs = TK_CEIL_DIV(choose_steps(a), TK_CEIL_DIV(a->corpus->train_count, BATCH));
    training.rate = RATE;
    training.warmup = 0.1f;
    training.keep = TK_KEEP_LAST;
    training.qat_epochs = 0;
    training.seed = a->request->seed;
    tk_run *run = tk_run_open(a->pool, &training, a->corpus, NULL, error);
    bool ok = run != NULL;
    for (int epoch = 0; ok && epoch < training.epochs; epoch++)
        ok = tk_run_epoch(run, error);
    tk_run_outcome outcome;
    return ok && tk_run_finish(run, false, &outcome, error) ? outcome.int8 : NULL;
}

static void classify_sets(const adapter *a, const tk_classifier *classifier,
                          tk_results results[TK_ADAPT_SETS])
{
    results[TK_ADAPT_LOCAL] =
        tk_classify_corpus(a->pool, classifier, a->corpus, a->corpus->train, a->corpus->train_count);
    if (a->scenes)
        results[TK_ADAPT_SCENES] = tk_classify_draws(a->pool, classifier, a->scenes, 0, CHECK_SCENES);
    if (a->request->check)
        results[TK_ADAPT_CHECK] =
            tk_classify_corpus(a->pool, classifier, a->check, a->check->train, a->check->train_count);
}

static void measure_sets(const tk_results *results, const tk_notes *notes, int alert,
                         tk_adapt_measure *measures)
{
    tk_pool pool = {0};
    for (int set = 0; set < TK_ADAPT_SETS; set++) {
        if (results[set].count == 0)
            continue;
        tk_metrics metrics = tk_metrics_measure(&pool, &results[set], notes);
        measures[set] = (tk_adapt_measure){metrics.accuracy};
        if (alert < 0)
            continue;
        tk_rate found = measures[set].found = metrics.recall[alert];
        measures[set].false_alarms =
            tk_rate_make(metrics.precision[alert].of - found.count, results[set].count - found.of);
    }
    tk_pool_free(&pool);
}

/* The first set in which it finds fewer, or -1. */
static int find_loss(const tk_adapt_measure *before, const tk_adapt_measure *after)
{
    for (int set = 0; set < TK_ADAPT_SETS; set++)
        if (after[set].found.count < before[set].found.count)
            return set;
    return -1;
}

static bool alarms_are_tolerable(const tk_adapt_measure *before, const tk_adapt_measure *after)
{
    for (int set = 0; set < TK_ADAPT_SETS; set++)
        if (after[set].false_alarms.value >
            before[set].false_alarms.value + (set == TK_ADAPT_LOCAL ? 0 : TOLERATED_FALSE_ALARMS))
            return false;
    return true;
}

/* Real elephants fade from the model sooner than rendered ones. With none at hand to show by how much,
 * whatever was gained in false alarms on the scenes is spent on a lower threshold. */
static void spend_margin(const tk_results *results, int alert, float lowest, const tk_adapt_measure *before,
                         tk_adapt_measure *after, tk_notes *notes)
{
    if (before[TK_ADAPT_LOCAL].found.of + before[TK_ADAPT_CHECK].found.of > 0 ||
        before[TK_ADAPT_SCENES].found.of == 0)
        return;
    for (tk_notes lower = *notes; lower.threshold > lowest; *notes = lower) {
        tk_adapt_measure tried[TK_ADAPT_SETS] = {0};
        lower.threshold -= SCORE_STEP;
        measure_sets(results, &lower, alert, tried);
        for (int set = 0; set < TK_ADAPT_SETS; set++)
            if (tried[set].false_alarms.count >
                (set == TK_ADAPT_SCENES ? before : after)[set].false_alarms.count)
                return;
        memcpy(after, tried, sizeof tried);
    }
}

/* A few frames cannot set a false-alarm rate, so the threshold stays, unless a lower one wins back what was
 * lost at little cost. */
static void judge(const adapter *a, const tk_classifier *adapted, tk_adaptation *result, tk_notes *notes)
{
    const tk_notes *old = &a->classifier.notes;
    int alert = old->has_threshold ? old->alert_class : tk_notes_find_label(old, "elephant");
    tk_results before[TK_ADAPT_SETS] = {0}, after[TK_ADAPT_SETS] = {0};
    classify_sets(a, &a->classifier, before);
    classify_sets(a, adapted, after);
    measure_sets(before, old, alert, result->before);
    measure_sets(after, old, alert, result->after);
    tk_notes lower = *old;
    tk_adapt_measure tried[TK_ADAPT_SETS];
    memcpy(tried, result->after, sizeof tried);
    while (old->has_threshold && find_loss(result->before, tried) >= 0 &&
           lower.threshold > LOWEST_THRESHOLD_SHARE * old->threshold) {
        lower.threshold -= SCORE_STEP;
        measure_sets(after, &lower, alert, tried);
    }
    bool slight = result->after[TK_ADAPT_SCENES].found.value >=
                  result->before[TK_ADAPT_SCENES].found.value - MOST_MENDED_LOSS;
    bool mended =
        slight && find_loss(result->before, tried) < 0 && alarms_are_tolerable(result->before, tried);
    if (mended && old->has_threshold)
        spend_margin(after, alert, LOWEST_THRESHOLD_SHARE * old->threshold, result->before, tried, &lower);
    if (mended)
        memcpy(result->after, tried, sizeof tried);
    notes->has_threshold = old->has_threshold, notes->alert_class = old->alert_class;
    notes->threshold = result->threshold = mended ? lower.threshold : old->threshold;
    result->old_threshold = old->threshold;
    result->alert = alert < 0 ? NULL : old->labels[alert];
    int set = find_loss(result->before, result->after);
    if (set >= 0)
        result->refusal =
            tk_pool_printf(a->pool, "it finds %s in %d of %d %s, where the model it started from finds %d",
                           result->alert, result->after[set].found.count, result->after[set].found.of,
                           tk_adapt_set_name(set), result->before[set].found.count);
}

bool tk_adapt(tk_pool *pool, const tk_adapt_request *request, tk_adaptation *result, tk_error *error)
{
    adapter a = {pool, request};
    *result = (tk_adaptation){0};
    if (!open_inputs(&a, &result->views, error) || !(result->model = fine_tune(&a, error)))
        return false;
    const tk_model *runner = tk_model_from_graph(pool, result->model, 0, error);
    tk_classifier adapted;
    if (!runner || !tk_classifier_init(pool, &adapted, runner, error))
        return false;
    judge(&a, &adapted, result, &result->model->notes);
    return true;
}

const char *tk_adapt_set_name(tk_adapt_set set)
{
    static const char *const names[] = {"local frames", "new rendered scenes", "pictures of --check"};
    return names[set];
}
