#include "train/learner.h"

#include "base/numbers.h"
#include "eval/metrics.h"
#include "train/weights.h"

#include <omp.h>
#include <string.h>

enum { MOST_THREADS = 256 };

/* What one worker needs for itself. */
typedef struct tk_worker_state {
    tk_minibatch minibatch;
    float *logits, *dlogits, *gradients;
    tk_tally tally;
} tk_worker_state;

static bool has_norms(const tk_trainable *trainable)
{
    for (int i = 0; i < trainable->slot_count; i++)
        if (trainable->slots[i].role == TK_ROLE_VARIANCE)
            return true;
    return false;
}

tk_learner *tk_learner_open(tk_pool *pool, const tk_trainable *trainable, const tk_backend *backend,
                            const tk_train_options *options)
{
    int size =
        TK_ROUND_UP(has_norms(trainable) ? TK_MIN(options->norm_batch, options->batch) : 1, TK_PASS_MULTIPLE);
    int threads = options->threads ? TK_MIN(options->threads, MOST_THREADS) : omp_get_max_threads();
    int workers = TK_MIN(threads, TK_CEIL_DIV(options->batch, size));
    tk_learner *learner = TK_NEW(pool, tk_learner, 1);
    *learner = (tk_learner){.trainable = trainable,
                            .backend = backend,
                            .program = backend->open(pool, trainable, size, workers, threads),
                            .weights = TK_NEW(pool, float, trainable->weight_count),
                            .optimiser = tk_optimiser_make(pool, trainable, options),
                            .mode = {.input_low = -1, .input_high = 127.0f / 128},
                            .seed = (uint64_t)options->seed,
                            .pass_size = size,
                            .workers = workers,
                            .threads = threads,
                            .states = TK_NEW(pool, tk_worker_state, workers)};
    tk_weights_randomise(trainable, learner->seed, learner->weights);
    tk_box_layout layout = tk_trainable_layout(trainable);
    learner->losses[0] =
        tk_cross_entropy(pool, layout.classes, options->label_smoothing,
                         options->teacher ? options->teacher_share : 0, options->temperature);
    learner->map_teaches = options->map_teaches && layout.rows;
    learner->losses[1] = layout.rows ? tk_heat_map_loss(pool, layout) : NULL;
    size_t targets = (size_t)size * layout.classes, logits = size * trainable->output_values;
    for (int i = 0; i < workers; i++)
        learner->states[i] = (tk_worker_state){{TK_NEW(pool, float, size *tk_layer_values(trainable->layers)),
                                                TK_NEW(pool, float, targets), TK_NEW(pool, float, targets),
                                                layout.rows ? TK_NEW(pool, tk_truth, size) : NULL},
                                               TK_NEW(pool, float, logits),
                                               TK_NEW(pool, float, logits),
                                               TK_NEW(pool, float, trainable->weight_count)};
    return learner;
}

/* The losses of a pass's pictures, and their gradient for a mean over `batch` pictures. */
static void measure_losses(const tk_learner *learner, tk_worker_state *state, int count, int batch)
{
    const tk_trainable *trainable = learner->trainable;
    tk_box_layout layout = tk_trainable_layout(trainable);
    int classes = layout.classes;
    size_t at = 0;
    memset(state->dlogits, 0, sizeof(float) * learner->pass_size * trainable->output_values);
    for (int picture = 0; picture < count; picture++) {
        state->tally.right +=
            tk_called_class(state->logits + at, classes, NULL) ==
            tk_called_class(state->minibatch.targets + (size_t)picture * classes, classes, NULL);
        if (learner->map_teaches && state->minibatch.truths[picture].unboxed == 0)
            tk_targets_from_map(&layout, state->logits + at,
                                state->minibatch.targets + (size_t)picture * classes);
        for (int i = 0; i < trainable->graph.output_count; i++) {
            const tk_loss *loss = learner->losses[i];
            state->tally.loss +=
                loss->measure(loss, &state->minibatch, picture, state->logits + at, state->dlogits + at);
            at += tk_layer_values(tk_trainable_output(trainable, i));
        }
    }
    for (size_t i = 0; i < at; i++)
        state->dlogits[i] /= (float)batch;
}

/* A pass that is not full repeats its pictures, which have no loss of their own, so that norms see real ones.
 */
static void run_forward(tk_learner *learner, int worker, const tk_source *source, int64_t first, int count)
{
    tk_worker_state *state = &learner->states[worker];
    size_t size = tk_layer_values(learner->trainable->layers);
    source->fill(source->context, worker, first, count, &state->minibatch);
    for (int i = count; i < learner->pass_size; i++)
        memcpy(state->minibatch.images + i * size, state->minibatch.images + (i - count) * size,
               size * sizeof(float));
    learner->backend->forward(learner->program, worker, state->minibatch.images,
                              tk_random_stream(~learner->seed, (uint64_t)first), state->logits,
                              state->gradients);
}

static void enter_mode(tk_learner *learner, const float *weights, bool training)
{
    learner->mode.weights = weights;
    learner->mode.training = training;
    learner->backend->load(learner->program, &learner->mode);
}

static float *sum_gradients(const tk_learner *learner)
{
    enum { CHUNK = 4096 };
    float *sums = learner->states[0].gradients;
    size_t count = learner->trainable->weight_count;
#pragma omp parallel for num_threads(learner->threads) if (count > 16 * CHUNK)
    for (size_t start = 0; start < count; start += CHUNK)
        for (int worker = 1; worker < learner->workers; worker++)
            for (size_t i = start; i < TK_MIN(start + CHUNK, count); i++)
                sums[i] += learner->states[worker].gradients[i];
    return sums;
}

float *tk_learner_gradients(tk_learner *learner, const tk_source *source, int64_t first, int count,
                            tk_tally *tally)
{
    int64_t passes = TK_CEIL_DIV(count, learner->pass_size);
    enter_mode(learner, learner->weights, true);
#pragma omp parallel for num_threads(learner->threads)
    for (int worker = 0; worker < learner->workers; worker++) {
        tk_worker_state *state = &learner->states[worker];
        memset(state->gradients, 0, sizeof(float) * learner->trainable->weight_count);
        state->tally = (tk_tally){0};
        for (int64_t pass = worker; pass < passes; pass += learner->workers) {
            int start = (int)(count * pass / passes), length = (int)(count * (pass + 1) / passes) - start;
            run_forward(learner, worker, source, first + start, length);
            measure_losses(learner, state, length, count);
            learner->backend->backward(learner->program, worker, state->dlogits);
        }
    }
    *tally = (tk_tally){0};
    for (int worker = 0; worker < learner->workers; worker++) {
        tally->loss += learner->states[worker].tally.loss;
        tally->right += learner->states[worker].tally.right;
    }
    return sum_gradients(learner);
}

tk_tally tk_learner_step(tk_learner *learner, const tk_source *source, int64_t first, int count, float rate)
{
    tk_tally tally;
    float *gradients = tk_learner_gradients(learner, source, first, count, &tally);
    tk_update update = {rate, TK_MAX(learner->mode.frozen, learner->trainable->frozen),
                        learner->mode.grids ? 0 : TK_CEIL_DIV(count, learner->pass_size), learner->threads};
    tk_optimiser_step(&learner->optimiser, learner->backend, learner->trainable, &update, gradients,
                      learner->weights);
    return tally;
}

void tk_learner_predict(tk_learner *learner, const float *weights, const tk_source *source, int count,
                        float *scores)
{
    int classes = tk_trainable_output(learner->trainable, 0)->channels, size = learner->pass_size;
    size_t values = learner->trainable->output_values;
    enter_mode(learner, weights, false);
#pragma omp parallel for num_threads(learner->threads)
    for (int worker = 0; worker < learner->workers; worker++)
        for (int first = worker * size; first < count; first += learner->workers * size) {
            int length = TK_MIN(size, count - first);
            run_forward(learner, worker, source, first, length);
            for (size_t i = 0; i < (size_t)length; i++) {
                const float *logits = learner->states[worker].logits + i * values;
                float *to = scores + (first + i) * values;
                tk_softmax(logits, classes, 1, to);
                for (size_t k = (size_t)classes; k < values; k++)
                    to[k] = 1 / (1 + expf(-logits[k]));
            }
        }
}
