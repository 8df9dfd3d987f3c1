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
    tk_notes notes;
    const int *samples; /* what the models are measured on */
    int count;
    tk_range *ranges;
    tk_grid *grids;
} finisher;

/* An int8 model and how it did. */
typedef struct {
    const float *weights;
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
    const finisher *work = context;
    const tk_corpus *corpus = work->run->corpus;
    if (index % 2) {
        tk_pool pool = {0};
        tk_loader_batch(work->run->loader, index, 1, input, TK_NEW(&pool, float, work->notes.label_count));
        tk_pool_free(&pool);
    } else {
        tk_corpus_batch(corpus, (int[]){spread_sample(corpus, index, CALIBRATION_PICTURES)}, 1, input);
    }
    for (size_t i = 0; i < tk_prepared_bytes(&corpus->preparation); i++)
        input[i] = work->notes.input_low + (work->notes.input_high - work->notes.input_low) * input[i];
}

static bool calibrate(finisher *work, tk_error *error)
{
    tk_run *run = work->run;
    const tk_trainable *trainable = &run->state.trainable;
    tk_graph graph = {0};
    const int *tensors = tk_trainable_deploy(trainable, run->state.kept, &work->notes, &graph);
    tk_samples samples = {CALIBRATION_PICTURES, fill_calibration, work, run->options.threads};
    work->ranges = tk_calibrate(&run->pool, &graph, &samples, error);
    work->grids = TK_NEW(&run->pool, tk_grid, trainable->layer_count);
    for (int i = 1; work->ranges && i < trainable->layer_count; i++)
        if (trainable->layers[i].gradient != TK_GRADIENT_DROPOUT)
            work->grids[i] = tk_range_grid(work->ranges[tensors[i]]);
    tk_graph_free(&graph);
    return work->ranges != NULL;
}

static bool make_int8(const finisher *work, const float *weights, tk_graph *int8, tk_error *error)
{
    tk_graph graph = {0};
    tk_trainable_deploy(&work->run->state.trainable, weights, &work->notes, &graph);
    bool made = tk_quantize(&graph, work->ranges, int8, error);
    tk_graph_free(&graph);
    return made;
}

static bool measure(const finisher *work, candidate *model, tk_error *error)
{
    tk_pool *pool = &work->run->pool;
    tk_graph int8 = {0};
    tk_model *runner =
        make_int8(work, model->weights, &int8, error) ? tk_model_from_graph(&int8, error) : NULL;
    tk_graph_free(&int8);
    if (!runner)
        return false;
    tk_classifier classifier;
    bool usable = tk_classifier_init(pool, &classifier, runner, error);
    if (usable) {
        model->results = tk_classify_corpus(pool, &classifier, work->run->corpus, work->samples, work->count);
        model->results.classes = work->notes.labels;
        model->metrics = tk_metrics_measure(pool, &model->results, NULL);
        if (tk_loader_has_scenes(work->run->loader) && work->run->corpus->validation_count > 0)
            model->scenes = tk_classify_draws(pool, &classifier, work->run->loader, UNSEEN_PICTURES_START,
                                              UNSEEN_PICTURES);
    }
    tk_model_close(runner);
    return usable;
}

/* Trains on with int8's rounding in the forward pass. The checkpoint is left as it is. */
static bool tune_for_int8(const finisher *work, int epochs, candidate *tuned, tk_error *error)
{
    tk_run *run = work->run;
    tk_learner *learner = run->learner;
    memcpy(learner->weights, run->state.kept, run->state.trainable.weight_count * sizeof(float));
    learner->optimiser =
        tk_optimiser_make(&run->pool, &run->state.trainable,
                          &(tk_train_options){.optimiser = TK_OPTIMISER_ADAM, .momentum = 0.9f});
    learner->mode.grids = work->grids;
    learner->mode.frozen = 0;
    run->progress = tk_progress_start("tuning for int8", run->state.epochs, run->state.epochs + epochs);
    float rate = QAT_RATE_SHARE * tk_optimiser_usual_rate(TK_OPTIMISER_ADAM);
    for (int i = 0; i < epochs; i++)
        if (!tk_run_train(run, run->state.epochs + i, rate * (float)(epochs - i) / (float)epochs,
                          &(tk_epoch){0}, error))
            return false;
    tuned->weights = learner->weights;
    return measure(work, tuned, error);
}

static bool choose_model(finisher *work, tk_run_outcome *outcome, candidate *model, tk_error *error)
{
    *model = (candidate){work->run->state.kept};
    if (!calibrate(work, error) || !measure(work, model, error))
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
static void choose_threshold(finisher *work, const candidate *model)
{
    const tk_train_options *options = &work->run->options;
    int alert = tk_notes_find_label(&work->notes, options->alert ? options->alert : "elephant");
    if (alert < 0 || work->run->corpus->validation_count == 0)
        return;
    work->notes.has_threshold = true;
    work->notes.alert_class = alert;
    work->notes.threshold = tk_threshold_choose(&model->results, alert, options->false_alarms);
    if (model->scenes.count > 0)
        work->notes.threshold =
            fmaxf(work->notes.threshold, tk_threshold_choose(&model->scenes, alert, options->false_alarms));
}

static void choose_samples(finisher *work)
{
    const tk_corpus *corpus = work->run->corpus;
    work->samples = corpus->validation;
    work->count = corpus->validation_count;
    if (work->count > 0)
        return;
    work->count = TK_MIN(corpus->train_count, UNMEASURED_PICTURES);
    int *samples = TK_NEW(&work->run->pool, int, work->count);
    for (int i = 0; i < work->count; i++)
        samples[i] = spread_sample(corpus, i, work->count);
    work->samples = samples;
}

static bool write_files(const finisher *work, const tk_graph *int8, bool report, tk_run_outcome *outcome,
                        tk_error *error)
{
    tk_run *run = work->run;
    tk_graph graph = {0};
    tk_trainable_deploy(&run->state.trainable, run->state.kept, &work->notes, &graph);
    bool written = tk_tflite_write(tk_run_path(run, TK_RUN_FLOAT_MODEL), &graph, error) &&
                   tk_tflite_write(tk_run_path(run, TK_RUN_MODEL), int8, error);
    tk_graph_free(&graph);
    if (!written || !report)
        return written;
    tk_error reason = {"no target was named"};
    const char *target = tk_train_target(&run->options);
    outcome->has_cost = target && tk_profile_cost(int8, target, &outcome->cost, &reason);
    return tk_run_write_report(run, outcome, work->samples, reason.message, error);
}

bool tk_run_finish(tk_run *run, bool report, tk_run_outcome *outcome, tk_graph *int8, tk_error *error)
{
    finisher work = {run, run->state.notes};
    choose_samples(&work);
    tk_results results = tk_run_classify(run, &run->pool, run->state.kept, work.samples, work.count);
    *outcome = (tk_run_outcome){run->state.trainable.parameters, run->state.trainable.multiply_adds,
                                tk_run_kept_epoch(run),
                                .float_metrics = tk_metrics_measure(&run->pool, &results, NULL)};
    candidate model;
    if (!choose_model(&work, outcome, &model, error))
        return false;
    choose_threshold(&work, &model);
    outcome->int8_results = model.results;
    outcome->int8_metrics = model.metrics;
    outcome->box_metrics = tk_box_metrics_measure(&run->pool, &model.results);
    outcome->notes = work.notes;
    tk_graph own = {0}, *graph = int8 ? int8 : &own;
    bool finished = make_int8(&work, model.weights, graph, error) &&
                    (!run->folder || write_files(&work, graph, report, outcome, error));
    tk_graph_free(&own);
    return finished;
}

bool tk_train_untrained_cost(const tk_train_options *options, int class_count, tk_cost *cost,
                             size_t *parameters, tk_error *error)
{
    tk_trainable trainable = {0};
    tk_pretrained pretrained = {0};
    bool built = tk_train_graph(options, class_count, &trainable, &pretrained, error);
    if (built) {
        float *weights = TK_NEW(&trainable.graph.pool, float, trainable.weight_count);
        tk_weights_randomise(&trainable, (uint64_t)options->seed, weights);
        if (options->normalise == TK_NORMALISE_IMAGE) /* a flat mean would be deployed in a cheaper form */
            weights[trainable.layers->mean] = 0.1f;
        built = tk_trainable_cost(&trainable, weights, tk_train_target(options), cost, error);
        *parameters = trainable.parameters;
    }
    tk_trainable_free(&trainable);
    tk_trainable_free(&pretrained.trainable);
    return built;
}
