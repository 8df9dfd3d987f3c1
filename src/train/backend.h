/* All of the trainer's heavy arithmetic. A back end turns a graph into a program that takes a fixed number
 * of pictures forward and backward in one pass. Several workers can run passes of one program at once. */
#pragma once

#include "base/random.h"
#include "quantize/quantize.h"
#include "train/layers.h"

enum { TK_PASS_MULTIPLE = 16 };

typedef struct tk_backend_program tk_backend_program;

typedef struct {
    const float *weights;
    float input_low, input_high; /* what black and white become */
    bool training;               /* dropout is on, and norms that learn use the pass's own statistics */
    int frozen;                  /* the layers before this one do not learn */
    /* Unless NULL, kernels are rounded as int8 rounds them, each layer's output is rounded to its grid here
     * (if that has a scale), and all norms use their running statistics. */
    const tk_grid *grids;
} tk_mode;

typedef struct {
    const char *name;
    /* `pictures` is a multiple of TK_PASS_MULTIPLE. The program lives in the pool. If the workers run in an
     * OpenMP team of more `threads`, the others help them. */
    tk_backend_program *(*open)(tk_pool *pool, const tk_trainable *trainable, int pictures, int workers,
                                int threads);
    /* Needed whenever the mode or the weights have changed. */
    void (*load)(tk_backend_program *program, const tk_mode *mode);
    /* images: pictures x height x width x channels, from 0 to 1. logits: for each picture, the graph's
     * outputs back to back. In training, each norm adds its mean and variance to their places in `gradients`.
     */
    void (*forward)(tk_backend_program *program, int worker, const float *images, tk_random random,
                    float *logits, float *gradients);
    /* Adds the gradients of the worker's last forward pass to those that it was given. */
    void (*backward)(tk_backend_program *program, int worker, const float *logit_gradients);
    /* c[rows][columns] = a[rows][depth] b[depth][columns]. b and c are aligned to 64 bytes, and `columns` is
     * a multiple of TK_PASS_MULTIPLE. */
    void (*multiply)(int rows, int depth, int columns, const float *a, const float *b, float *c);
} tk_backend;

/* Those that this processor can run, fastest first, ending with NULL. */
void tk_backends_usable(const tk_backend *list[4]);

/* The fastest, or the one named by TUSKER_TRAIN_BACKEND. */
const tk_backend *tk_backend_choose(void);
