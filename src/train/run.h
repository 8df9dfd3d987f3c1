/* The inside of a run, shared by the files that open, train, finish and report it. */
#pragma once

#include "base/progress.h"
#include "scenes/loader.h"
#include "train/checkpoint.h"
#include "train/learner.h"
#include "train/pretrained.h"
#include "train/teacher.h"

struct tk_run {
    tk_pool *pool;
    tk_train_options options;
    const tk_corpus *corpus;
    const char *folder;
    int lock; /* the folder, open and locked */
    tk_checkpoint state;
    tk_learner *learner;
    tk_augment augment;
    tk_loader *loader;
    tk_teacher *teacher;
    int steps; /* in an epoch */
    tk_progress progress;
};

const char *tk_run_path(tk_run *run, const char *name);

/* Makes and locks the folder, and takes up its checkpoint if there is one. */
bool tk_run_claim_folder(tk_run *run, tk_error *error);

/* The learning rate at a step, counted from the start of the run. */
float tk_run_rate(const tk_run *run, int64_t step);

/* Fills minibatches from the run's loader, and from its teacher once that is open. `context` is the run. */
void tk_run_fill(void *context, int worker, int64_t first, int count, const tk_minibatch *minibatch);

/* Epoch `epoch` of the loader's pictures. A `fixed_rate` of 0 follows the schedule. */
bool tk_run_train(tk_run *run, int epoch, float fixed_rate, tk_epoch *result, tk_error *error);

/* Counted from 1; 0 before the first. */
int tk_run_kept_epoch(const tk_run *run);

tk_results tk_run_classify(tk_run *run, tk_pool *pool, const float *weights, const int *samples, int count);

/* `samples` are the pictures that outcome->int8_results is about. */
bool tk_run_write_report(tk_run *run, const tk_run_outcome *outcome, const int *samples,
                         const char *cost_note, tk_error *error);
