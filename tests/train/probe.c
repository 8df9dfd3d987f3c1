/* Trains ten steps on given pictures and writes what test_pytorch.py compares, all as floats: the first
 * weights, their gradients, ten losses, the last weights, and the answers that those give. Usage: train_probe
 * CLASSES MINIBATCHES OUTPUT [OPTION VALUE]..., where MINIBATCHES holds images, targets and soft_targets. */
#include "base/file.h"
#include "train/arch.h"
#include "train/learner.h"

#include <stdlib.h>
#include <string.h>

enum { STEPS = 10 };

typedef struct {
    const float *values;
    size_t size, classes, count;
} minibatches;

static void fill(void *context, int worker, int64_t first, int count, const tk_minibatch *minibatch)
{
    (void)worker;
    const minibatches *from = context;
    const float *targets = from->values + from->count * from->size + first * from->classes;
    memcpy(minibatch->images, from->values + first * from->size, count * from->size * sizeof(float));
    memcpy(minibatch->targets, targets, count * from->classes * sizeof(float));
    memcpy(minibatch->soft_targets, targets + from->count * from->classes,
           count * from->classes * sizeof(float));
}

static void probe(tk_pool *pool, const tk_trainable *trainable, const tk_train_options *options,
                  minibatches *data, FILE *out)
{
    tk_learner *learner = tk_learner_open(pool, trainable, tk_backend_choose(), options);
    tk_source source = {fill, data};
    tk_random random = {7};
    for (size_t i = 0; i < trainable->weight_count; i++) /* so that no bias is 0 and no scale 1 */
        learner->weights[i] += tk_random_between(&random, -0.1f, 0.1f);
    fwrite(learner->weights, sizeof(float), trainable->weight_count, out);
    fwrite(tk_learner_gradients(learner, &source, 0, options->batch, &(tk_tally){0}), sizeof(float),
           trainable->weight_count, out);
    for (int step = 0; step < STEPS; step++) {
        tk_tally tally =
            tk_learner_step(learner, &source, step * options->batch, options->batch, options->rate);
        fwrite(&(float){(float)tally.loss / (float)options->batch}, sizeof(float), 1, out);
    }
    fwrite(learner->weights, sizeof(float), trainable->weight_count, out);
    float *scores = TK_NEW(pool, float, options->batch * data->classes);
    tk_learner_predict(learner, learner->weights, &source, options->batch, scores);
    fwrite(scores, sizeof(float), options->batch * data->classes, out);
}

static bool run(tk_pool *pool, int argc, char **argv, tk_error *error)
{
    tk_train_options options = tk_train_defaults();
    for (int i = 4; i + 1 < argc; i += 2)
        if (!tk_train_option_set(pool, &options, argv[i], argv[i + 1], error))
            return false;
    tk_output output;
    size_t size;
    minibatches data = {tk_file_read(pool, argv[2], 1 << 30, &size, error), 0, atoi(argv[1]),
                        (size_t)STEPS * options.batch};
    const tk_trainable *trainable =
        data.values ? tk_arch_build(pool, &(tk_arch_request){&options, (int)data.classes}, error) : NULL;
    if (!trainable || !tk_output_open(&output, argv[3], error))
        return false;
    data.size = tk_layer_values(trainable->layers);
    probe(pool, trainable, &options, &data, output.stream);
    return tk_output_commit(&output, error);
}

int main(int argc, char **argv)
{
    tk_pool pool = {0};
    tk_error error = {"too few arguments"};
    bool done = argc >= 4 && run(&pool, argc, argv, &error);
    if (!done)
        fprintf(stderr, "%s\n", error.message);
    tk_pool_free(&pool);
    return !done;
}
