#include "train/learner.h"

#include "base/numbers.h"

#include <omp.h>
#include <string.h>

enum { MOST_THREADS = 256 };

/* What one worker needs for itself. */
typedef struct tk_desk {
    tk_lesson lesson;
    float *logits, *pulls, *gradients, *softened;
    tk_tally tally;
} tk_desk;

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
                            .desks = TK_NEW(pool, tk_desk, workers)};
    tk_network_randomise(network, learner->seed, learner->weights);
    size_t answers = (size_t)size * tk_network_output(network)->channels;
    for (int i = 0; i < workers; i++)
        learner->desks[i] = (tk_desk){{TK_NEW(pool, float, size *tk_layer_values(network->layers)),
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
static float heed_teacher(const tk_learner *learner, tk_desk *desk, size_t row, int classes, float loss)
{
    float share = learner->teacher_share, temperature = learner->temperature, divergence = 0;
    float *advice = desk->lesson.advice + row, *pulls = desk->pulls + row, *logits = desk->logits + row;
    for (int c = 0; c < classes; c++)
        advice[c] = logf(TK_MAX(advice[c], 1e-12f));
    softmax(advice, classes, temperature, advice);
    float total = softmax(logits, classes, temperature, desk->softened);
    for (int c = 0; c < classes; c++) {
        divergence += advice[c] * (logf(TK_MAX(advice[c], 1e-30f)) - logits[c] / temperature + total);
        pulls[c] = (1 - share) * pulls[c] + share * temperature * (desk->softened[c] - advice[c]);
    }
    return (1 - share) * loss + share * temperature * temperature * divergence;
}

/* Cross-entropy, and its gradient for a mean over `batch` pictures. */
static void mark(const tk_learner *learner, tk_desk *desk, int count, int batch)
{
    int classes = tk_network_output(learner->network)->channels;
    float smoothing = learner->label_smoothing;
    memset(desk->pulls, 0, sizeof(float) * learner->pass_size * classes);
    for (size_t row = 0; row < (size_t)count * classes; row += (size_t)classes) {
        const float *logits = desk->logits + row, *targets = desk->lesson.targets + row;
        float *pulls = desk->pulls + row, total = softmax(logits, classes, 1, pulls), loss = 0;
        for (int c = 0; c < classes; c++) {
            float target = (1 - smoothing) * targets[c] + smoothing / (float)classes;
            loss += target * (total - logits[c]);
            pulls[c] -= target;
        }
        desk->tally.loss +=
            learner->teacher_share > 0 ? heed_teacher(learner, desk, row, classes, loss) : loss;
        desk->tally.right += likeliest(logits, classes) == likeliest(targets, classes);
        for (int c = 0; c < classes; c++)
            pulls[c] /= (float)batch;
    }
}

/* A pass that is not full repeats its pictures, which have no loss of their own, so that norms see real ones.
 */
static void run_forward(tk_learner *learner, int worker, const tk_source *source, int64_t first, int count)
{
    tk_desk *desk = &learner->desks[worker];
    size_t size = tk_layer_values(learner->network->layers);
    source->fill(source->context, worker, first, count, &desk->lesson);
    for (int i = count; i < learner->pass_size; i++)
        memcpy(desk->lesson.images + i * size, desk->lesson.images + (i - count) * size,
               size * sizeof(float));
    learner->backend->forward(learner->program, worker, desk->lesson.images,
                              tk_random_stream(~learner->seed, (uint64_t)first), desk->logits,
                              desk->gradients);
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
    float *sums = learner->desks[0].gradients;
    size_t count = learner->network->weight_count;
#pragma omp parallel for num_threads(learner->threads) if (count > 16 * CHUNK)
    for (size_t start = 0; start < count; start += CHUNK)
        for (int worker = 1; worker < learner->workers; worker++)
            for (size_t i = start; i < TK_MIN(start + CHUNK, count); i++)
                sums[i] += learner->desks[worker].gradients[i];
    return sums;
}

float *tk_learner_gradients(tk_learner *learner, const tk_source *source, int64_t first, int count,
                            tk_tally *tally)
{
    int64_t passes = TK_CEIL_DIV(count, learner->pass_size);
    enter_mode(learner, learner->weights, true);
#pragma omp parallel for num_threads(learner->threads)
    for (int worker = 0; worker < learner->workers; worker++) {
        tk_desk *desk = &learner->desks[worker];
        memset(desk->gradients, 0, sizeof(float) * learner->network->weight_count);
        desk->tally = (tk_tally){0};
        for (int64_t pass = worker; pass < passes; pass += learner->workers) {
            int start = (int)(count * pass / passes), length = (int)(count * (pass + 1) / passes) - start;
            run_forward(learner, worker, source, first + start, length);
            mark(learner, desk, length, count);
            learner->backend->backward(learner->program, worker, desk->pulls);
        }
    }
    *tally = (tk_tally){0};
    for (int worker = 0; worker < learner->workers; worker++) {
        tally->loss += learner->desks[worker].tally.loss;
        tally->right += learner->desks[worker].tally.right;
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
                softmax(learner->desks[worker].logits + (size_t)i * classes, classes, 1,
                        scores + (size_t)(first + i) * classes);
        }
}
