/* Chains of elementwise operators that depend on one tensor alone, their root. In int8 each is one table. */
#pragma once

#include "graph/graph.h"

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

/* The operators from a tensor's root to the tensor, in running order. */
int *tk_chain_ops(tk_pool *pool, const tk_chains *chains, int tensor, int *count);

/* Replaces values of the root by those of the tensor. */
void tk_chain_apply(const tk_chains *chains, int tensor, float *values, int count);
