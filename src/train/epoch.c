/* Training an epoch. What an epoch does depends only on the checkpoint before it, so a resumed run repeats
 * it. */
#include "base/file.h"
#include "base/numbers.h"
#include "eval/classifier.h"
#include "train/run.h"

#include <assert.h>
#include <string.h>

#define PLATEAU_FACTOR 0.1
#define PLATEAU_GAIN 1e-4 /* a smaller share of the best loss is no progress */

/* Guessing costs ln(classes), so these mean confident nonsense. */
enum { WORST_STEP_LOSS = 10000, WORST_EPOCH_LOSS = 30 };

static double plateau_share(const tk_run *run)
{
    double share = 1, best = INFINITY;
    for (int i = 0, waited = 0; i < run->state.epochs; i++) {
        const tk_epoch *epoch = &run->state.history[i];
        double loss = isnan(epoch->validation_loss) ? epoch->loss : epoch->validation_loss;
        if (loss < best * (1 - PLATEAU_GAIN))
            best = loss, waited = 0;
        else if (++waited > run->options.patience)
            share *= PLATEAU_FACTOR, waited = 0;
    }
    return share;
}

float tk_run_rate(const tk_run *run, int64_t step)
{
    const tk_train_options *options = &run->options;
    double total = (double)options->epochs * run->steps, share = 1;
    if (options->schedule == TK_SCHEDULE_COSINE)
        share = (1 + cos(M_PI * (double)step / total)) / 2;
    else if (options->schedule == TK_SCHEDULE_PLATEAU)
        share = plateau_share(run);
    if ((double)step + 1 < options->warmup * total)
        share *= ((double)step + 1) / (options->warmup * total);
    return (float)(options->rate * share);
}

void tk_run_fill(void *context, int worker, int64_t first, int count, const tk_minibatch *minibatch)
{
    const tk_run *run = context;
    tk_loader_batch(run->loader, first, count, minibatch->images, minibatch->targets, minibatch->truths);
    if (run->teacher)
        tk_teacher_advise(run->teacher, worker, minibatch->images, count, minibatch->soft_targets);
}

static bool all_finite(const float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return false;
    return true;
}

bool tk_run_train(tk_run *run, int epoch, float fixed_rate, tk_epoch *result, tk_error *error)
{
    int batch = run->options.batch, done = 0;
    tk_tally sum = {0}, tally = {0};
    while (done < run->steps && tally.loss < (double)WORST_STEP_LOSS * batch) {
        int64_t step = (int64_t)epoch * run->steps + done++;
        result->rate = fixed_rate > 0 ? fixed_rate : tk_run_rate(run, step);
        tally = tk_learner_step(run->learner, &(tk_source){tk_run_fill, run}, step * batch, batch,
                                (float)result->rate);
        result->loss = (sum.loss += tally.loss) / done / batch;
        result->accuracy = (sum.right += tally.right) / done / batch;
        char note[64];
        snprintf(note, sizeof note, "epoch %d, loss %.3f", epoch + 1, result->loss);
        tk_progress_update(&run->progress, epoch + (double)done / run->steps, note);
    }
    tk_progress_clear(&run->progress);
    if (done == run->steps && result->loss < WORST_EPOCH_LOSS &&
        all_finite(run->learner->weights, run->state.trainable->weight_count))
        return true;
    return tk_fail(error,
                   "the loss diverged in epoch %d (%.3g at step %d); try a lower --rate, such as %.1g, "
                   "or a longer --warmup",
                   epoch + 1, tally.loss / batch, done,
                   TK_MIN(run->options.rate / 10, tk_optimiser_usual_rate(run->options.optimiser)));
}

typedef struct {
    const tk_corpus *corpus;
    const int *samples;
} selection;

static void fill_plain(void *context, int worker, int64_t first, int count, const tk_minibatch *minibatch)
{
    (void)worker;
    const selection *from = context;
    tk_corpus_batch(from->corpus, from->samples + first, count, minibatch->images);
}

tk_results tk_run_classify(tk_run *run, tk_pool *pool, const float *weights, const int *samples, int count)
{
    const tk_dataset *dataset = run->corpus->dataset;
    size_t classes = (size_t)dataset->class_count, values = run->state.trainable->output_values;
    float *scores = TK_NEW(pool, float, count *values);
    tk_learner_predict(run->learner, weights, &(tk_source){fill_plain, &(selection){run->corpus, samples}},
                       count, scores);
    for (size_t i = 0; i < (size_t)count; i++) /* without a detector's cells */
        memmove(scores + i * classes, scores + i * values, classes * sizeof *scores);
    return tk_results_of_samples(pool, dataset, samples, count, scores);
}

tk_results tk_run_validate(tk_run *run, tk_pool *pool)
{
    return tk_run_classify(run, pool, run->state.kept, run->corpus->validation,
                           run->corpus->validation_count);
}

static void validate(tk_run *run, tk_epoch *epoch)
{
    int count = run->corpus->validation_count;
    epoch->validation_loss = epoch->validation_accuracy = epoch->validation_balanced_accuracy = NAN;
    if (count == 0)
        return;
    tk_pool pool = {0};
    tk_results results = tk_run_classify(run, &pool, run->state.weights, run->corpus->validation, count);
    tk_metrics metrics = tk_metrics_measure(&pool, &results, NULL);
    epoch->validation_accuracy = metrics.accuracy.value;
    epoch->validation_balanced_accuracy = metrics.balanced_accuracy;
    epoch->validation_loss = 0;
    for (int i = 0; i < count; i++) {
        double chance = results.scores[(size_t)i * results.class_count + results.truth[i]];
        epoch->validation_loss -= log(TK_MAX(chance, 1e-12)) / count;
    }
    tk_pool_free(&pool);
}

int tk_run_kept_epoch(const tk_run *run)
{
    const tk_epoch *history = run->state.history;
    int kept = run->state.epochs;
    if (run->options.keep == TK_KEEP_BEST) /* of equals, the latest */
        for (int i = kept - 1; i > 0; i--)
            if (history[i - 1].validation_balanced_accuracy > history[kept - 1].validation_balanced_accuracy)
                kept = i;
    return kept;
}

static bool save(tk_run *run, tk_error *error)
{
    const char *recipe = run->state.recipe;
    return tk_checkpoint_write(tk_run_path(run, TK_CHECKPOINT_NAME), &run->state, error) &&
           tk_file_write(tk_run_path(run, "recipe.txt"), recipe, strlen(recipe), error);
}

bool tk_run_epoch(tk_run *run, tk_error *error)
{
    tk_checkpoint *state = &run->state;
    assert(state->epochs < run->options.epochs);
    tk_epoch *epoch = &state->history[state->epochs];
    double started = tk_seconds();
    run->learner->mode.frozen = state->epochs < run->options.freeze ? state->inherited : 0;
    if (!tk_run_train(run, state->epochs, 0, epoch, error))
        return false;
    validate(run, epoch);
    epoch->seconds = tk_seconds() - started;
    state->epochs++;
    if (tk_run_kept_epoch(run) == state->epochs)
        memcpy(state->kept, state->weights, state->trainable->weight_count * sizeof(float));
    return !run->folder || save(run, error);
}

const tk_epoch *tk_run_history(const tk_run *run, int *count)
{
    *count = run->state.epochs;
    return run->state.history;
}
