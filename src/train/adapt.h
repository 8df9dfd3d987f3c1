/* Fine-tunes a model on a few local frames. So that it forgets little without its first data at hand, most
 * pictures are rendered scenes of every class, some with the site's own subjects and backgrounds. */
#pragma once

#include "eval/threshold.h"
#include "train/views.h"

typedef struct {
    const char *model, *data;
    const char *check; /* labelled pictures that are only measured, or NULL */
    int steps;         /* 0 chooses by the data */
    int seed;
} tk_adapt_request;

/* What both models are measured on. */
typedef enum { TK_ADAPT_LOCAL, TK_ADAPT_SCENES, TK_ADAPT_CHECK, TK_ADAPT_SETS } tk_adapt_set;

typedef struct {
    tk_rate accuracy; /* of none if there is no such set */
    tk_rate found, false_alarms;
} tk_adapt_measure;

typedef struct {
    tk_graph *model; /* in int8 */
    tk_views views;
    const char *alert; /* the class that must not be found less often, or NULL */
    tk_adapt_measure before[TK_ADAPT_SETS], after[TK_ADAPT_SETS];
    float old_threshold, threshold; /* 0 if the model has none */
    const char *refusal;            /* why the adapted model must not be used, or NULL */
} tk_adaptation;

/* The result lives in the pool. */
bool tk_adapt(tk_pool *pool, const tk_adapt_request *request, tk_adaptation *result, tk_error *error);

const char *tk_adapt_set_name(tk_adapt_set set);
