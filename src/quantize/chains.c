#include "quantize/chains.h"

#include "engine/float_model.h"
#include "graph/elementwise.h"

/* The one root of all the operator's inputs but single numbers, or -1. */
static int common_root(const tk_chains *chains, const tk_op *op)
{
    const tk_tensor *tensors = chains->graph->tensors;
    int root = -1;
    for (int i = 0; i < op->input_count; i++) {
        const tk_tensor *input = &tensors[op->inputs[i]];
        if (input->data && tk_shape_elements(&input->shape) == 1)
            continue;
        if (input->data || (root >= 0 && root != chains->root[op->inputs[i]]))
            return -1;
        root = chains->root[op->inputs[i]];
    }
    return root >= 0 && tk_shape_equal(&tensors[root].shape, &tensors[op->outputs[0]].shape) ? root : -1;
}

tk_chains tk_chains_find(tk_pool *pool, const tk_graph *graph)
{
    int count = graph->tensor_count;
    tk_chains chains = {graph, TK_NEW(pool, int, count), TK_NEW(pool, int, count), TK_NEW(pool, bool, count)};
    for (int t = 0; t < count; t++) {
        chains.root[t] = t;
        chains.producer[t] = -1;
    }
    for (int i = 0; i < graph->input_count; i++)
        chains.stored[graph->inputs[i]] = true;
    for (int index = 0; index < graph->op_count; index++) {
        const tk_op *op = &graph->ops[index];
        int root = tk_elementwise_arity(op->kind) ? common_root(&chains, op) : -1;
        for (int i = 0; i < op->output_count; i++) {
            chains.producer[op->outputs[i]] = index;
            chains.stored[op->outputs[i]] = root < 0;
        }
        if (root >= 0)
            chains.root[op->outputs[0]] = root;
        for (int i = 0; root < 0 && i < op->input_count; i++)
            if (op->inputs[i] != TK_NO_TENSOR && !graph->tensors[op->inputs[i]].data)
                chains.stored[op->inputs[i]] = true;
    }
    for (int i = 0; i < graph->output_count; i++)
        chains.stored[graph->outputs[i]] = true;
    return chains;
}

int *tk_chain_ops(tk_pool *pool, const tk_chains *chains, int tensor, int *count)
{
    int root = chains->root[tensor], first = chains->producer[root] + 1, last = chains->producer[tensor];
    bool *wanted = TK_NEW(pool, bool, last + 1);
    wanted[last] = true;
    for (int index = last; index >= first; index--) {
        const tk_op *op = &chains->graph->ops[index];
        for (int i = 0; wanted[index] && i < op->input_count; i++)
            if (chains->root[op->inputs[i]] != op->inputs[i])
                wanted[chains->producer[op->inputs[i]]] = true;
    }
    int *ops = NULL;
    *count = 0;
    for (int index = first; index <= last; index++)
        if (wanted[index])
            *TK_APPEND(pool, ops, *count) = index;
    return ops;
}

void tk_chain_apply(const tk_chains *chains, int tensor, float *values, int count)
{
    const tk_graph *graph = chains->graph;
    tk_pool pool = {0};
    int op_count;
    const int *ops = tk_chain_ops(&pool, chains, tensor, &op_count);
    float *now = TK_NEW(&pool, float, graph->tensor_count);
    for (int k = 0; k < op_count; k++)
        for (int i = 0; i < graph->ops[ops[k]].input_count; i++) {
            int input = graph->ops[ops[k]].inputs[i];
            if (graph->tensors[input].data)
                now[input] = *tk_float_constant(&pool, &graph->tensors[input]);
        }
    for (int i = 0; i < count; i++) {
        now[chains->root[tensor]] = values[i];
        for (int k = 0; k < op_count; k++) {
            const tk_op *op = &graph->ops[ops[k]];
            now[op->outputs[0]] =
                tk_elementwise_apply(op, now[op->inputs[0]], now[op->inputs[op->input_count - 1]]);
        }
        values[i] = now[tensor];
    }
    tk_pool_free(&pool);
}
