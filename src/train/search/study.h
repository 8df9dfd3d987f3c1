/* A search's folder, and the decisions that need every trial's results.
 *
 * search.json says what is searched. trials/N holds trial N's run; its trial.json is written last, so a trial
 * without one is run again, as is one that failed. */
#pragma once

#include "train/search/score.h"

typedef struct {
    tk_pool *pool;
    const char *folder;
    tk_score_weights weights;
    tk_trial *trials; /* trial N is at N - 1 */
    int count, ended;
} tk_study;

/* Starts a search, or continues the one in the folder if its plan is the same. The pool is the study's alone
 * while ranks may ask, and the folder is locked until it is freed. */
bool tk_study_open(tk_pool *pool, tk_study *study, const char *folder, json_t *plan, int count,
                   tk_score_weights weights, tk_error *error);

/* The number of a trial that is now the caller's to run; 0 when none is left. */
int tk_study_claim(tk_study *study);

/* Takes a trial's JSON, and stores it if the trial has ended. */
const tk_trial *tk_study_update(tk_study *study, const char *text, tk_error *error);

/* Whether, at its latest review, a trial scores in the best third of all that have come as far. */
bool tk_study_is_promising(const tk_study *study, const tk_trial *trial);

const char *tk_study_trial_folder(tk_pool *pool, const tk_study *study, int number);

/* A copy of the trials. The first *ranked have models, and are scored and best first. */
tk_trial *tk_study_rank(tk_pool *pool, const tk_study *study, int *ranked);
