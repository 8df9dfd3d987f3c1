/* Tusker's side of compare.py: trains on random pictures for a while, and prints pictures per second.
 * Usage: bench_train_steps SECONDS CLASSES [OPTION VALUE]... */
#include "base/progress.h"
#include "train/arch.h"
#include "train/learner.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct {
    float *images, *targets;
    size_t size, classes;
    int count;
} batch;

static void fill(void *context, int worker, int64_t first, int count, const tk_minibatch *minibatch)
{
    (void)worker;
    const batch *from = context;
    first %= from->count;
    memcpy(minibatch->images, from->images + first * from->size, count * from->size * sizeof(float));
    memcpy(minibatch->targets, from->targets + first * from->classes, count * from->classes * sizeof(float));
}

static batch make_batch(tk_pool *pool, size_t size, int classes, int count)
{
    batch made = {TK_NEW(pool, float, size *count), TK_NEW(pool, float, classes *count), size, classes,
                  count};
    tk_random random = {1};
    for (size_t i = 0; i < size * count; i++)
        made.images[i] = tk_random_between(&random, 0, 1);
    for (int i = 0; i < count; i++)
        made.targets[i * classes + tk_random_below(&random, classes)] = 1;
    return made;
}

int main(int argc, char **argv)
{
    tk_pool pool = {0};
    tk_error error = {"usage: bench_train_steps SECONDS CLASSES [OPTION VALUE]..."};
    tk_train_options options = tk_train_defaults();
    bool sound = argc > 2;
    for (int i = 3; sound && i + 1 < argc; i += 2)
        sound = tk_train_option_set(&pool, &options, argv[i], argv[i + 1], &error);
    const tk_trainable *trainable =
        sound ? tk_arch_build(&pool, &(tk_arch_request){&options, atoi(argv[2])}, &error) : NULL;
    if (!trainable) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    batch pictures = make_batch(&pool, tk_layer_values(trainable->layers), atoi(argv[2]), options.batch);
    tk_learner *learner = tk_learner_open(&pool, trainable, tk_backend_choose(), &options);
    tk_source source = {fill, &pictures};
    tk_learner_step(learner, &source, 0, options.batch, 1e-4f);
    double started = tk_seconds(), used = (double)clock();
    int64_t done = 0;
    for (; tk_seconds() - started < atof(argv[1]); done += options.batch)
        tk_learner_step(learner, &source, done, options.batch, 1e-4f);
    printf("{\"pictures\": %lld, \"seconds\": %f, \"cpu_seconds\": %f, \"parameters\": %zu}\n",
           (long long)done, tk_seconds() - started, ((double)clock() - used) / CLOCKS_PER_SEC,
           trainable->parameters);
    tk_pool_free(&pool);
    return 0;
}
