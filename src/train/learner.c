#include "train/learner.h"

#include "base/numbers.h"

#include <omp.h>
#include <string.h>

enum { MOST_THREADS = 256 };

/* What one worker needs for itself. */
typedef struct tk_worker_state {
    tk_minibatch minibatch;
    float *logits, *dlogits, *gradients, *softened;
    tk_tally tally;
} tk_worker_state;

static bool has_norms(const tk_network *network)
{
    for (int i = 0; i < network->slot_count; i++)
        if (network->slots[i].role == TK_ROLE_VARIANCE)
            return true;
    return false;
}

tk_learner *tk_learner_open(tk_pool *pool, const tk_network *network, const tk_backend *backend,
                            const tk_train_options *options)
{
    int size =
        TK_ROUND_UP(has_norms(network) ? TK_MIN(options->norm_batch, options->batch) : 1, TK_PASS_MULTIPLE);
    int threads = options->threads ? TK_MIN(options->threads, MOST_THREADS) : omp_get_max_threads();
    int workers = TK_MIN(threads, TK_CEIL_DIV(options->batch, size));
    tk_learner *learner = TK_NEW(pool, tk_learner, 1);
    *learner = (tk_learner){.network = network,
                            .backend = backend,
                            .program = backend->open(pool, network, size, workers, threads),
                            .weights = TK_NEW(pool, float, network->weight_count),
                            .optimiser = tk_optimiser_make(pool, network, options),
                            .mode = {.input_low = -1, .input_high = 127.0f / 128},
                            .label_smoothing = options->label_smoothing,
                            .teacher_share = options->teacher ? options->teacher_share : 0,
                            .temperature = options->temperature,
                            .seed = (uint64_t)options->seed,
                            .pass_size = size,
                            .workers = workers,
                            .threads = threads,
                            .states = TK_NEW(pool, tk_worker_state, workers)};
    tk_network_randomise(network, learner->seed, learner->weights);
    size_t answers = (size_t)size * tk_network_output(network)->channels;
    for (int i = 0; i < workers; i++)
        learner->states[i] = (tk_worker_state){{TK_NEW(pool, float, size *tk_layer_values(network->layers)),
                                                TK_NEW(pool, float, answers), TK_NEW(pool, float, answers)},
                                               TK_NEW(pool, float, answers),
                                               TK_NEW(pool, float, answers),
                                               TK_NEW(pool, float, network->weight_count),
                                               TK_NEW(pool, float, answers)};
    return learner;
}

static int likeliest(const float *values, int count)
{
    int best = 0;
    for (int i = 1; i < count; i++)
        best = values[i] > values[best] ? i : best;
    return best;
}

/* Returns the logarithm of the sum that it divided by. `probabilities` may be `logits`. */
static float softmax(const float *logits, int count, float temperature, float *probabilities)
{
    float largest = logits[likeliest(logits, count)], sum = 0;
    for (int i = 0; i < count; i++)
        sum += probabilities[i] = expf((logits[i] - largest) / temperature);
    for (int i = 0; i < count; i++)
        probabilities[i] /= sum;
    return largest / temperature + logf(sum);
}

/* Blends in the divergence from the teacher. Both sides are softened by the temperature, and the loss is
 * scaled by its square, which keeps the size of the gradient. */
static float heed_teacher(const tk_learner *learner, tk_worker_state *state, size_t row, int classes,
                          float loss)
{
    float share = learner->teacher_share, temperature = learner->temperature, divergence = 0;
    float *soft_targets = state->minibatch.soft_targets + row, *dlogits = state->dlogits + row,
          *logits = state->logits + row;
    for (int c = 0; c < classes; c++)
        soft_targets[c] = logf(TK_MAX(soft_targets[c], 1e-12f));
    softmax(soft_targets, classes, temperature, soft_targets);
    float total = softmax(logits, classes, temperature, state->softened);
    for (int c = 0; c < classes; c++) {
        divergence +=
            soft_targets[c] * (logf(TK_MAX(soft_targets[c], 1e-30f)) - logits[c] / temperature + total);
        dlogits[c] = (1 - share) * dlogits[c] + share * temperature * (state->softened[c] - soft_targets[c]);
    }
    return (1 - share) * loss + share * temperature * temperature * divergence;
}

/* Cross-entropy, and its gradient for a mean over `batch` pictures. */
static void cross_entropy(const tk_learner *learner, tk_worker_state *state, int count, int batch)
{
    int classes = tk_network_output(learner->network)->channels;
    float smoothing = learner->label_smoothing;
    memset(state->dlogits, 0, sizeof(float) * learner->pass_size * classes);
    for (size_t row = 0; row < (size_t)count * classes; row += (size_t)classes) {
        const float *logits = state->logits + row, *targets = state->minibatch.targets + row;
        float *dlogits = state->dlogits + row, total = softmax(logits, classes, 1, dlogits), loss = 0;
        for (int c = 0; c < classes; c++) {
            float target = (1 - smoothing) * targets[c] + smoothing / (float)classes;
            loss += target * (total - logits[c]);
            dlogits[c] -= target;
        }
        state->tally.loss +=
            learner->teacher_share > 0 ? heed_teacher(learner, state, row, classes, loss) : loss;
        state->tally.right += likeliest(logits, classes) == likeliest(targets, classes);
        for (int c = 0; c < classes; c++)
            dlogits[c] /= (float)batch;
    }
}

/* A pass that is not full repeats its pictures, which have no loss of their own, so that norms see real ones.
 */
static void run_forward(tk_learner *learner, int worker, const tk_source *source, int64_t first, int count)
{
    tk_worker_state *state = &learner->states[worker];
    size_t size = tk_layer_values(learner->network->layers);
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
    size_t count = learner->network->weight_count;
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
        memset(state->gradients, 0, sizeof(float) * learner->network->weight_count);
        state->tally = (tk_tally){0};
        for (int64_t pass = worker; pass < passes; pass += learner->workers) {
            int start = (int)(count * pass / passes), length = (int)(count * (pass + 1) / passes) - start;
            run_forward(learner, worker, source, first + start, length);
            cross_entropy(learner, state, length, count);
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
    tk_update update = {rate, learner->mode.frozen,
                        learner->mode.grids ? 0 : TK_CEIL_DIV(count, learner->pass_size), learner->threads};
    tk_optimiser_step(&learner->optimiser, learner->backend, learner->network, &update, gradients,
                      learner->weights);
    return tally;
}

void tk_learner_predict(tk_learner *learner, const float *weights, const tk_source *source, int count,
                        float *scores)
{
    int classes = tk_network_output(learner->network)->channels, size = learner->pass_size;
    enter_mode(learner, weights, false);
#pragma omp parallel for num_threads(learner->threads)
    for (int worker = 0; worker < learner->workers; worker++)
        for (int first = worker * size; first < count; first += learner->workers * size) {
            int length = TK_MIN(size, count - first);
            run_forward(learner, worker, source, first, length);
            for (int i = 0; i < length; i++)
                softmax(learner->states[worker].logits + (size_t)i * classes, classes, 1,
                        scores + (size_t)(first + i) * classes);
        }
}
