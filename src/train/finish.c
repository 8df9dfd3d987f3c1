/* From trained weights to the int8 model. */
#include "base/numbers.h"
#include "eval/classifier.h"
#include "eval/threshold.h"
#include "formats/tflite/tflite.h"
#include "train/deploy.h"
#include "train/run.h"
#include "train/weights.h"

#include <string.h>

enum { CALIBRATION_PICTURES = 512, UNMEASURED_PICTURES = 2000, USUAL_QAT_EPOCHS = 2 };

#define TOLERATED_LOSS 0.005 /* of balanced accuracy, before quantisation-aware training is tried */
#define QAT_RATE_SHARE 0.01f
#define UNSEEN_PICTURES_START ((int64_t)1 << 50)
#define UNSEEN_PICTURES 4000

typedef struct {
    tk_run *run;
    const int *samples; /* what the models are measured on */
    int count;
    tk_range *ranges;
    tk_grid *grids;
} finisher;

/* An int8 model and how it did. */
typedef struct {
    tk_graph *int8;
    tk_results results;
    tk_metrics metrics;
    tk_results scenes; /* on new rendered scenes, if it trained on such */
} candidate;

static int spread_sample(const tk_corpus *corpus, int index, int count)
{
    return corpus->train[(int64_t)index * corpus->train_count / count];
}

/* Half are pictures as they are, and half as training varies them, since new places will differ as much. */
static void fill_calibration(void *context, int index, float *input)
{
    const tk_run *run = context;
    const tk_corpus *corpus = run->corpus;
    const tk_notes *notes = &run->state.notes;
    if (index % 2) {
        tk_pool pool = {0};
        tk_loader_batch(run->loader, index, 1, input, TK_NEW(&pool, float, notes->label_count), NULL);
        tk_pool_free(&pool);
    } else {
        tk_corpus_batch(corpus, (int[]){spread_sample(corpus, index, CALIBRATION_PICTURES)}, 1, input);
    }
    for (size_t i = 0; i < tk_prepared_bytes(&corpus->preparation); i++)
        input[i] = notes->input_low + (notes->input_high - notes->input_low) * input[i];
}

static bool calibrate(finisher *work, tk_error *error)
{
    tk_run *run = work->run;
    const tk_trainable *trainable = run->state.trainable;
    int *tensors = TK_NEW(run->pool, int, trainable->layer_count);
    const tk_graph *graph =
        tk_trainable_deploy(run->pool, trainable, run->state.kept, &run->state.notes, tensors);
    tk_samples samples = {CALIBRATION_PICTURES, fill_calibration, run, run->options.threads};
    work->ranges = tk_calibrate(run->pool, graph, &samples, error);
    work->grids = TK_NEW(run->pool, tk_grid, trainable->layer_count);
    for (int i = 1; work->ranges && i < trainable->layer_count; i++)
        if (trainable->layers[i].gradient != TK_GRADIENT_DROPOUT)
            work->grids[i] = tk_range_grid(work->ranges[tensors[i]]);
    return work->ranges != NULL;
}

static bool measure(const finisher *work, const float *weights, candidate *model, tk_error *error)
{
    tk_run *run = work->run;
    const tk_graph *real =
        tk_trainable_deploy(run->pool, run->state.trainable, weights, &run->state.notes, NULL);
    *model = (candidate){tk_quantize(run->pool, real, work->ranges, error)};
    const tk_model *runner = model->int8 ? tk_model_from_graph(run->pool, model->int8, 0, error) : NULL;
    tk_classifier classifier;
    if (!runner || !tk_classifier_init(run->pool, &classifier, runner, error))
        return false;
    model->results = tk_classify_corpus(run->pool, &classifier, run->corpus, work->samples, work->count);
    model->metrics = tk_metrics_measure(run->pool, &model->results, NULL);
    if (run->augment.scenes > 0 && run->corpus->validation_count > 0)
        model->scenes =
            tk_classify_draws(run->pool, &classifier, run->loader, UNSEEN_PICTURES_START, UNSEEN_PICTURES);
    return true;
}

/* Trains on with int8's rounding in the forward pass. The checkpoint is left as it is. */
static bool tune_for_int8(const finisher *work, int epochs, candidate *tuned, tk_error *error)
{
    tk_run *run = work->run;
    tk_learner *learner = run->learner;
    memcpy(learner->weights, run->state.kept, run->state.trainable->weight_count * sizeof(float));
    learner->optimiser =
        tk_optimiser_make(run->pool, run->state.trainable,
                          &(tk_train_options){.optimiser = TK_OPTIMISER_ADAM, .momentum = 0.9f});
    learner->mode.grids = work->grids;
    learner->mode.frozen = 0;
    run->progress = tk_progress_start("tuning for int8", run->state.epochs, run->state.epochs + epochs);
    float rate = QAT_RATE_SHARE * tk_optimiser_usual_rate(TK_OPTIMISER_ADAM);
    for (int i = 0; i < epochs; i++)
        if (!tk_run_train(run, run->state.epochs + i, rate * (float)(epochs - i) / (float)epochs,
                          &(tk_epoch){0}, error))
            return false;
    return measure(work, learner->weights, tuned, error);
}

static bool choose_model(finisher *work, tk_run_outcome *outcome, candidate *model, tk_error *error)
{
    if (!calibrate(work, error) || !measure(work, work->run->state.kept, model, error))
        return false;
    int asked = work->run->options.qat_epochs;
    bool loses = model->metrics.balanced_accuracy < outcome->float_metrics.balanced_accuracy - TOLERATED_LOSS;
    int epochs = asked >= 0 ? asked : loses ? TK_MIN(USUAL_QAT_EPOCHS, work->run->state.epochs) : 0;
    candidate tuned = {0};
    if (epochs == 0)
        return true;
    if (!tune_for_int8(work, epochs, &tuned, error))
        return false;
    if (asked > 0 || tuned.metrics.balanced_accuracy > model->metrics.balanced_accuracy) {
        *model = tuned;
        outcome->qat_epochs = epochs;
    }
    return true;
}

/* Frames that the model has trained on would promise too few false alarms, so those set no threshold.
 * Held-out frames still come from the training places, so the rate must hold on new scenes as well. */
static void choose_threshold(const tk_run *run, const candidate *model)
{
    const tk_train_options *options = &run->options;
    tk_notes *notes = &model->int8->notes;
    int alert = tk_notes_find_label(notes, options->alert ? options->alert : "elephant");
    if (alert < 0 || run->corpus->validation_count == 0)
        return;
    notes->has_threshold = true;
    notes->alert_class = alert;
    notes->threshold = tk_threshold_choose(&model->results, alert, options->false_alarms);
    if (model->scenes.count > 0)
        notes->threshold =
            fmaxf(notes->threshold, tk_threshold_choose(&model->scenes, alert, options->false_alarms));
}

static void choose_samples(finisher *work)
{
    const tk_corpus *corpus = work->run->corpus;
    work->samples = corpus->validation;
    work->count = corpus->validation_count;
    if (work->count > 0)
        return;
    work->count = TK_MIN(corpus->train_count, UNMEASURED_PICTURES);
    int *samples = TK_NEW(work->run->pool, int, work->count);
    for (int i = 0; i < work->count; i++)
        samples[i] = spread_sample(corpus, i, work->count);
    work->samples = samples;
}

static bool write_files(const finisher *work, bool report, tk_run_outcome *outcome, tk_error *error)
{
    tk_run *run = work->run;
    const tk_graph *int8 = outcome->int8;
    const tk_graph *real =
        tk_trainable_deploy(run->pool, run->state.trainable, run->state.kept, &int8->notes, NULL);
    bool written = tk_tflite_write(tk_run_path(run, TK_RUN_FLOAT_MODEL), real, error) &&
                   tk_tflite_write(tk_run_path(run, TK_RUN_MODEL), int8, error);
    if (!written || !report)
        return written;
    tk_error reason = {"no target was named"};
    const char *target = tk_train_target(&run->options);
    outcome->has_cost = target && tk_profile_cost(int8, target, &outcome->cost, &reason);
    return tk_run_write_report(run, outcome, work->samples, reason.message, error);
}

bool tk_run_finish(tk_run *run, bool report, tk_run_outcome *outcome, tk_error *error)
{
    finisher work = {run};
    choose_samples(&work);
    tk_results results = tk_run_classify(run, run->pool, run->state.kept, work.samples, work.count);
    *outcome = (tk_run_outcome){run->state.trainable->parameters, run->state.trainable->multiply_adds,
                                tk_run_kept_epoch(run),
                                .float_metrics = tk_metrics_measure(run->pool, &results, NULL)};
    candidate model;
    if (!choose_model(&work, outcome, &model, error))
        return false;
    choose_threshold(run, &model);
    outcome->int8_results = model.results;
    outcome->int8_metrics = model.metrics;
    outcome->box_metrics = tk_box_metrics_measure(run->pool, &model.results);
    outcome->int8 = model.int8;
    return !run->folder || write_files(&work, report, outcome, error);
}

bool tk_train_untrained_cost(tk_pool *pool, const tk_train_options *options, int class_count, tk_cost *cost,
                             size_t *parameters, tk_error *error)
{
    const tk_trainable *trainable = tk_train_graph(pool, options, class_count, &(tk_pretrained){0}, error);
    if (!trainable)
        return false;
    float *weights = TK_NEW(pool, float, trainable->weight_count);
    tk_weights_randomise(trainable, (uint64_t)options->seed, weights);
    if (options->normalise == TK_NORMALISE_IMAGE) /* a flat mean would be deployed in a cheaper form */
        weights[trainable->layers->mean] = 0.1f;
    *parameters = trainable->parameters;
    return tk_trainable_cost(trainable, weights, tk_train_target(options), cost, error);
}
