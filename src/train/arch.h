/* Architecture files: a block on each line. docs/training.md describes them. */
#pragma once

#include "base/embedded.h"
#include "train/layers.h"
#include "train/options.h"

/* The built-in ones, as a list for messages. */
const char *tk_arch_names(tk_pool *pool);

/* The files of models/arch. */
extern const tk_embedded tk_architectures[];

typedef struct {
    const tk_train_options
        *options;    /* arch, arch_text, set, width, input, stem_stride, activation, dropout, normalise */
    int class_count; /* 0: 4 for a grey input and 10 for colour, as in the literature */
    const tk_trainable
        *base; /* the graph of --init, or NULL; without an architecture, it is the architecture */
} tk_arch_request;

/* It lives in the pool. Messages name the file and the line. */
tk_trainable *tk_arch_build(tk_pool *pool, const tk_arch_request *request, tk_error *error);
