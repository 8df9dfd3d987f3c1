/* One operator of a float graph, checked and ready to run. */
#pragma once

#include "engine/float_vector.h"
#include "graph/moves.h"

/* Where the tensors lie. Each is followed by TK_FLOAT_SLACK spare elements. */
typedef struct {
    const float **constants; /* by tensor; NULL for those in the workspace */
    const size_t *offsets;
    float *workspace;
} tk_float_memory;

typedef struct tk_float_step tk_float_step;
struct tk_float_step {
    const tk_graph *graph;
    tk_op op;
    void (*run)(const tk_float_step *step, const tk_float_memory *memory);
    tk_float_filter filter; /* pools use its window */
    tk_moves moves;
};

/* `graph` is written to only with the shapes that it already has. */
bool tk_float_step_prepare(tk_pool *pool, tk_graph *graph, const tk_op *op, tk_float_step *step,
                           tk_error *error);

/* One step for the TK_MISH_OPS operators that start at `op`. */
tk_float_step tk_float_step_mish(tk_pool *pool, const tk_graph *graph, const tk_op *op);

/* Whether the step reads its input at `position` each time it runs, as real numbers. */
bool tk_float_step_reads(const tk_float_step *step, int position);
