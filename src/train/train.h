/* A training run: open its data, open the run, train epoch by epoch, and finish it into an int8 model.
 *
 * A run's folder holds checkpoint.safetensors and recipe.txt, and once finished model.tflite (int8),
 * model-float.tflite and report.html. Opening a folder that has a checkpoint continues from it. */
#pragma once

#include "compiler/profile/profile.h"
#include "data/corpus.h"
#include "eval/box_metrics.h"
#include "train/layers.h"
#include "train/options.h"

#define TK_RUN_MODEL "model.tflite"
#define TK_RUN_FLOAT_MODEL "model-float.tflite"
#define TK_RUN_REPORT "report.html"

#define TK_UNCOMPARED_NOTE                                                                             \
    "note: this was begun by Tusker 0.1, which stretched pictures by another rule, so they cannot be " \
    "compared; it goes on with these\n"

/* Pictures prepared for an architecture's input. Runs with the same input size can share them. With `init`
 * and no `arch`, the classes, input size and preparation are that model's. */
const tk_corpus *tk_train_data_open(tk_pool *pool, const tk_train_options *options, tk_error *error);

typedef struct {
    double rate, seconds;
    double loss, accuracy; /* on the training pictures, as augmented */
    double validation_loss, validation_accuracy, validation_balanced_accuracy; /* NaN if none are held out */
} tk_epoch;

typedef struct tk_run tk_run;

/* The run lives in the pool, and holds its folder until that is freed. The corpus and the options' texts must
 * last as long. With a NULL folder nothing is read or written. */
tk_run *tk_run_open(tk_pool *pool, const tk_train_options *options, const tk_corpus *corpus,
                    const char *folder, tk_error *error);

/* Trains the next of options->epochs, validates, and writes the checkpoint. Fails if the loss diverges. */
bool tk_run_epoch(tk_run *run, tk_error *error);

/* The epochs done so far, those before a resumption too. */
const tk_epoch *tk_run_history(const tk_run *run, int *count);

const tk_trainable *tk_run_trainable(const tk_run *run);

/* The share of the parameters that came from `init`, the classifier's left out. */
double tk_run_inherited_share(const tk_run *run);

/* The float network's answers for the validation pictures, with the weights that the run would keep now. */
tk_results tk_run_validate(tk_run *run, tk_pool *pool);

typedef struct {
    size_t parameters;
    uint64_t multiply_adds;
    int kept_epoch, qat_epochs;
    tk_metrics float_metrics, int8_metrics; /* on validation, or on training pictures if there is none */
    tk_results int8_results;
    tk_box_metrics box_metrics; /* of the int8 model */
    tk_graph *int8;             /* the model; its notes have the threshold */
    bool has_cost;              /* not with `target none`, without the cross compiler, or without a report */
    tk_cost cost;
} tk_run_outcome;

/* Quantises, fine-tunes if that loses too much, chooses the threshold, and writes the models and, if asked,
 * the report. It may be called before the last epoch, and ends the run. */
bool tk_run_finish(tk_run *run, bool report, tk_run_outcome *outcome, tk_error *error);

/* What the architecture would take on the options' target, from random weights. */
bool tk_train_untrained_cost(tk_pool *pool, const tk_train_options *options, int class_count, tk_cost *cost,
                             size_t *parameters, tk_error *error);
