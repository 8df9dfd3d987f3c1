/* Chains of elementwise operators that depend on one tensor alone, their root. In int8 each is one table. */
#pragma once

#include "graph/graph.h"

/* The root of the chain that the operator continues or starts, or TK_NO_TENSOR if it is in none. `roots`
 * gives that of each earlier tensor. Only a chain from a tensor of bytes goes on through changes of type. */
int tk_chain_root(const tk_graph *graph, const tk_op *op, const int *roots);

/* Makes each x * TANH(LOG(EXP(x) + 1)) one MISH. `pool` is only for working memory. */
void tk_graph_join_mish(tk_pool *pool, tk_graph *graph);

/* All indexed by tensor. */
typedef struct {
    const tk_graph *graph;
    int *root;     /* the tensor itself, unless a chain computes it */
    int *producer; /* an operator, or -1 */
    bool *stored;  /* false for constants and for what only its own chain reads */
} tk_chains;

tk_chains tk_chains_find(tk_pool *pool, const tk_graph *graph);

static inline bool tk_chains_hold(const tk_chains *chains, const tk_op *op)
{
    return chains->root[op->outputs[0]] != op->outputs[0];
}

/* Replaces real values of the root by those of the tensor, without rounding. */
void tk_chain_apply(const tk_chains *chains, int tensor, float *values, int count);
