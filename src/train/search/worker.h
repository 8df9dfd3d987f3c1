/* Runs trials, and tells the leader of them. */
#pragma once

#include "train/search/mpi_group.h"
#include "train/search/search.h"
#include "train/train.h"

/* Each is answered with TK_SEARCH_ABANDONED once the search cannot go on. */
enum {
    TK_ASK_CLAIM = 1, /* gives a trial's number, or 0 */
    TK_ASK_UPDATE,    /* takes a trial's JSON, and gives whether it should train on */
    TK_ASK_KEEP,      /* takes "NUMBER/NAME", a zero byte and the contents of that file */
    TK_SEARCH_ABANDONED = -1
};

/* Starts zeroed but for the first three fields. Its owner frees both pools. */
typedef struct {
    const tk_search_plan *plan;
    const tk_point *points;
    int cores;
    int class_count;
    tk_pool pool, corpus_pool;
    const tk_corpus *corpus;
    const char *corpus_key; /* the options that it was prepared with */
} tk_worker;

/* The options of a trial, with the data open for it. */
bool tk_worker_prepare(tk_worker *worker, int number, tk_train_options *options, tk_error *error);

/* Runs trials until none is left. */
void tk_worker_run(tk_worker *worker);
