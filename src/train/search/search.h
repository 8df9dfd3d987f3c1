/* Random search over a space, in this process or spread over those that mpirun started. */
#pragma once

#include "train/search/space.h"
#include "train/search/study.h"

typedef struct {
    tk_space space; /* with the data, and any other option that was given */
    const char *folder, *weights;
    int trials;
    bool early_stopping;
    tk_cost budget; /* 0: no limit */
} tk_search_plan;

/* Only the leader gets one; on other ranks it stays zeroed. */
typedef struct {
    tk_trial *trials; /* the ranked ones first */
    int count, ranked;
    tk_score_weights weights;
    const char *const *classes;
    const char *target, *space;
} tk_search_result;

/* Also leaves report.html and the best trial's model.tflite and model-float.tflite in the folder. Once in a
 * process. */
bool tk_search(tk_pool *pool, const tk_search_plan *plan, tk_search_result *result, tk_error *error);

bool tk_search_report(const tk_search_result *result, const char *path, tk_error *error);
