/* What is known of one trial. */
#pragma once

#include "compiler/profile/profile.h"
#include "eval/metrics.h"

typedef enum {
    TK_TRIAL_WAITING,
    TK_TRIAL_RUNNING,
    TK_TRIAL_COMPLETE,
    TK_TRIAL_STOPPED,
    TK_TRIAL_OVER_BUDGET,
    TK_TRIAL_FAILED
} tk_trial_state;

enum { TK_MOST_REVIEWS = 3 };

/* Precision and recall for each class in turn, on validation pictures. */
typedef const double *tk_quality;

typedef struct {
    int number; /* from 1 */
    tk_trial_state state;
    const char *settings, *problem;
    size_t parameters;
    tk_cost cost;
    int epochs;
    double seconds;
    int review_count;
    tk_quality reviews[TK_MOST_REVIEWS]; /* in float, when it could have been stopped */
    tk_quality quality;                  /* in int8, like the accuracies; NULL if it has no model */
    double accuracy, balanced_accuracy;
    double score; /* set by ranking, and not stored */
} tk_trial;

const char *tk_trial_state_name(tk_trial_state state);
tk_quality tk_quality_of(tk_pool *pool, const tk_metrics *metrics);

json_t *tk_trial_json(const tk_trial *trial, int class_count);
bool tk_trial_from_json(tk_pool *pool, json_t *json, int class_count, tk_trial *trial, tk_error *error);
