/* Runs a float graph, for calibration, teachers and imported models. Weights may be stored as float16 or
 * int8. The graph must have been folded (model/fold.h). */
#pragma once

#include "graph/graph.h"

typedef struct tk_float_model tk_float_model;

/* The graph must outlive the model. An operator that cannot run is refused by name. */
tk_float_model *tk_float_open(const tk_graph *graph, tk_error *error);
void tk_float_close(tk_float_model *model);

/* Every port is TK_FLOAT32. */
const tk_description *tk_float_describe(const tk_float_model *model);

/* Inputs lie back to back, as do outputs. Threads may share a model if each brings its own workspace. */
void tk_float_run(const tk_float_model *model, const float *input, float *output, void *workspace);

/* Sees each input and each computed tensor before anything reads it, and may change the values. The steps
 * within Mish are not shown. */
typedef void tk_float_watcher(void *context, int tensor, float *values, size_t count);

/* `output` may be NULL. */
void tk_float_watch(const tk_float_model *model, const float *input, float *output, void *workspace,
                    tk_float_watcher *watcher, void *context);

/* Whether the operators from `first` on are x * TANH(LOG(EXP(x) + 1)), and nothing else reads their steps. */
enum { TK_MISH_OPS = 5 };
bool tk_is_mish(const tk_graph *graph, const int *readers, int first);
