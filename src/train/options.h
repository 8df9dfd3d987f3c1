/* What a training run can be told. The names are those of the command line and of recipe files. */
#pragma once

#include "base/pool.h"

#include <stdint.h>

/* X(name, kind, field, default, argument, help). A choice's argument lists its words in the order of its
 * enum. */
#define TK_TRAIN_OPTIONS(X) TK_ARCH_OPTIONS(X) TK_RUN_OPTIONS(X)

#define TK_ARCH_OPTIONS(X)                                                                    \
    X("arch", TEXT, arch, "", "NAME|FILE", "a built-in architecture or an architecture file") \
    X("set", TEXT, set, "", "NAME=VALUE,...", "values for the architecture's own parameters") \
    X("width", POSITIVE, width, "1", "FACTOR", "the width multiplier")                        \
    X("input", TEXT, input, "", "HxW[xC]", "the input size, if not the architecture's")       \
    X("stem-stride", COUNT, stem_stride, "0", "N", "the first stride; 0 keeps it")            \
    X("activation", TEXT, activation, "", "NAME", "relu, relu6, elu, swish or mish")          \
    X("init", TEXT, init, "", "RUN|MODEL", "start from a run or a .tflite file")

#define TK_RUN_OPTIONS(X)                                                                                    \
    X("data", TEXT, data, "", "DATA", "a folder per class, an index.csv or CIFAR-10's folder")               \
    X("classes", TEXT, classes, "", "NAME,...", "the order of the model's outputs")                          \
    X("split", CHOICE, split, "recording", "recording|random", "how validation pictures are held out")       \
    X("validation", SHARE, validation, "0.2", "SHARE", "how many are held out")                              \
    X("skip-damaged", CHOICE, skip_damaged, "no", "no|yes", "leave damaged pictures out")                    \
    X("fit", CHOICE, fit, "squash", "squash|crop|pad", "how pictures of another shape are resized")          \
    X("stretch", CHOICE, stretch, "auto", "no|yes|auto",                                                     \
      "stretch each frame to its own range; auto: if grey")                                                  \
    X("normalise", CHOICE, normalise, "none", "none|channels|image", "the mean that the model subtracts")    \
    X("augment", TEXT, augment, "", "LIST", "none, photo, thermal or field, then changes like cutout=0.25")  \
    X("epochs", NATURAL, epochs, "30", "N", "passes over the training pictures")                             \
    X("batch", NATURAL, batch, "64", "N", "pictures for each step")                                          \
    X("norm-batch", NATURAL, norm_batch, "32", "N", "pictures that batch normalisation sees together")       \
    X("optimiser", CHOICE, optimiser, "adamw", "sgd|adam|adamw|muon", "sgd has Nesterov momentum")           \
    X("rate", NUMBER, rate, "0", "RATE", "the learning rate; 0 takes the optimiser's usual one")             \
    X("momentum", SHARE, momentum, "0.9", "SHARE", "the momentum, or Adam's first beta")                     \
    X("weight-decay", NUMBER, weight_decay, "0", "AMOUNT", "on kernels, not on biases or norms")             \
    X("schedule", CHOICE, schedule, "cosine", "constant|cosine|plateau", "how the rate falls")               \
    X("warmup", SHARE, warmup, "0.02", "SHARE", "the part of the run in which the rate rises from zero")     \
    X("patience", NATURAL, patience, "3", "N", "epochs without progress before plateau lowers the rate")     \
    X("dropout", SHARE, dropout, "", "SHARE", "replaces the architecture's dropout")                         \
    X("label-smoothing", SHARE, label_smoothing, "0", "SHARE", "spread evenly over the classes")             \
    X("keep", CHOICE, keep, "best", "best|last", "the epoch that becomes the model")                         \
    X("freeze", COUNT, freeze, "0", "EPOCHS", "train only the new layers for this long")                     \
    X("prune-to", TEXT, prune_to, "", "CYCLES", "first drop channels of --init to fit --target, as in 5M")   \
    X("teacher", TEXT, teacher, "", "RUN|MODEL", "also learn from its answers; A,B,... averages")            \
    X("teacher-share", SHARE, teacher_share, "0.5", "SHARE", "the teacher's part of the loss")               \
    X("map-teaches", CHOICE, map_teaches, "no", "no|yes", "a detector's heat map teaches its first score")   \
    X("temperature", POSITIVE, temperature, "3", "T", "softens the teacher's answers")                       \
    X("qat-epochs", COUNT, qat_epochs, "", "N", "quantisation-aware epochs; by default only if int8 loses")  \
    X("alert", TEXT, alert, "", "CLASS", "store an alert threshold for it; by default for elephant")         \
    X("false-alarms", SHARE, false_alarms, "0.02", "SHARE", "of other validation frames, at that threshold") \
    X("target", CHOICE, target, "cortex-m4", "none|cortex-m4|cortex-m7", "the core that the report costs")   \
    X("seed", COUNT, seed, "1", "N", "for the split, the weights and the augmentation")                      \
    X("threads", COUNT, threads, "0", "N", "0 takes all cores")

typedef enum { TK_OPTIMISER_SGD, TK_OPTIMISER_ADAM, TK_OPTIMISER_ADAMW, TK_OPTIMISER_MUON } tk_optimiser_kind;
typedef enum { TK_SCHEDULE_CONSTANT, TK_SCHEDULE_COSINE, TK_SCHEDULE_PLATEAU } tk_rate_schedule;
typedef enum { TK_NORMALISE_NONE, TK_NORMALISE_CHANNELS, TK_NORMALISE_IMAGE } tk_normalise;
enum { TK_STRETCH_NO, TK_STRETCH_YES, TK_STRETCH_AUTO };
enum { TK_KEEP_BEST, TK_KEEP_LAST };

typedef const char *tk_option_TEXT;
typedef int tk_option_CHOICE, tk_option_COUNT, tk_option_NATURAL;
typedef float tk_option_NUMBER, tk_option_POSITIVE, tk_option_SHARE;

/* An option without a default is NULL or -1 until it is set. */
typedef struct {
#define TK_TRAIN_FIELD(name, kind, field, preset, argument, help) tk_option_##kind field;
    TK_TRAIN_OPTIONS(TK_TRAIN_FIELD)
#undef TK_TRAIN_FIELD
    const char *arch_text; /* an architecture in memory; `arch` then only names it in messages */
    bool restart;          /* pass over the checkpoint in the folder, and replace it */
} tk_train_options;

tk_train_options tk_train_defaults(void);

bool tk_train_option_exists(const char *name);
bool tk_train_option_set(tk_pool *pool, tk_train_options *options, const char *name, const char *value,
                         tk_error *error);

/* A recipe has an option on each line, as "name value" or "name = value"; # starts a comment. */
bool tk_recipe_parse(tk_pool *pool, const char *text, tk_train_options *options, tk_error *error);
bool tk_recipe_read(tk_pool *pool, const char *path, tk_train_options *options, tk_error *error);
const char *tk_recipe_format(tk_pool *pool, const tk_train_options *options);

/* NULL for "none". */
const char *tk_train_target(const tk_train_options *options);
