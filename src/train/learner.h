/* A graph being trained: its weights, its optimiser, and the threads that share each batch.
 *
 * A batch is cut into passes, which threads take in a fixed order, and their gradients are summed in a fixed
 * order. So the result depends on the number of threads but not on their timing. */
#pragma once

#include "train/loss.h"
#include "train/optimiser.h"

typedef struct {
    /* Called from several threads at once, each with its own `worker` below learner->workers. */
    void (*fill)(void *context, int worker, int64_t first, int count, const tk_minibatch *minibatch);
    void *context;
} tk_source;

typedef struct {
    const tk_trainable *trainable;
    const tk_backend *backend;
    tk_backend_program *program;
    float *weights;
    tk_optimiser optimiser;
    tk_mode mode;             /* the caller may set input_low, input_high, frozen and grids */
    const tk_loss *losses[2]; /* one for each of the graph's outputs */
    uint64_t seed;
    bool map_teaches;
    int pass_size, workers, threads; /* a worker runs passes; further threads help within them */
    struct tk_worker_state *states;
} tk_learner;

/* Sums over pictures. */
typedef struct {
    double loss, right;
} tk_tally;

/* With random weights, and inputs from -1 to 127/128, which int8 holds exactly. It lives in the pool. */
tk_learner *tk_learner_open(tk_pool *pool, const tk_trainable *trainable, const tk_backend *backend,
                            const tk_train_options *options);

/* The gradients of the mean loss of pictures `first` to first + count - 1, laid out as the weights. */
float *tk_learner_gradients(tk_learner *learner, const tk_source *source, int64_t first, int count,
                            tk_tally *tally);

/* One optimiser step on those pictures. */
tk_tally tk_learner_step(tk_learner *learner, const tk_source *source, int64_t first, int count, float rate);

/* What the deployed model would give for the source's first pictures, with the given weights: count x
 * trainable->output_values probabilities. */
void tk_learner_predict(tk_learner *learner, const float *weights, const tk_source *source, int count,
                        float *scores);
