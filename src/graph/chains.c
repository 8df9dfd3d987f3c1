#include "graph/chains.h"

#include "base/numbers.h"
#include "graph/elementwise.h"
#include "graph/fold.h"

static bool converts(const tk_op *op)
{
    return op->kind == TK_OP_QUANTIZE || op->kind == TK_OP_DEQUANTIZE;
}

int tk_chain_root(const tk_graph *graph, const tk_op *op, const int *roots)
{
    if (!(tk_elementwise_arity(op->kind) || converts(op)) || graph->tensors[op->outputs[0]].type == TK_BOOL)
        return TK_NO_TENSOR;
    int root = TK_NO_TENSOR;
    for (int i = 0; i < op->input_count; i++) {
        const tk_tensor *input = &graph->tensors[op->inputs[i]];
        size_t elements = tk_shape_elements(&input->shape);
        if (input->data && elements == 1)
            continue;
        if (input->data || (root != TK_NO_TENSOR && root != roots[op->inputs[i]]) ||
            elements != tk_shape_elements(&graph->tensors[op->outputs[0]].shape))
            return TK_NO_TENSOR;
        root = roots[op->inputs[i]];
    }
    if (root != TK_NO_TENSOR && converts(op) && tk_type_size(graph->tensors[root].type) > 1)
        return TK_NO_TENSOR;
    return root;
}

/* x, if the operator ends x * TANH(LOG(EXP(x) + 1)); else TK_NO_TENSOR. */
static int mish_input(const tk_graph *graph, const int *producers, const tk_op *op)
{
    static const tk_op_kind backwards[] = {TK_OP_TANH, TK_OP_LOG, TK_OP_ADD, TK_OP_EXP};
    if (op->kind != TK_OP_MUL || op->options.activation)
        return TK_NO_TENSOR;
    int x = op->inputs[0], tensor = op->inputs[1];
    for (int i = 0; i < TK_COUNT(backwards); i++) {
        const tk_op *step = producers[tensor] < 0 ? NULL : &graph->ops[producers[tensor]];
        if (!step || step->kind != backwards[i] || step->options.activation ||
            (step->kind == TK_OP_ADD && !tk_is_number(&graph->tensors[step->inputs[1]], 1)))
            return TK_NO_TENSOR;
        tensor = step->inputs[0];
    }
    return tensor == x && tk_shape_equal(&graph->tensors[x].shape, &graph->tensors[op->outputs[0]].shape)
               ? x
               : TK_NO_TENSOR;
}

tk_chains tk_chains_find(tk_pool *pool, const tk_graph *graph)
{
    int count = graph->tensor_count;
    tk_chains chains = {graph, TK_NEW(pool, int, count), tk_graph_producers(pool, graph),
                        TK_NEW(pool, bool, count)};
    for (int t = 0; t < count; t++)
        chains.root[t] = t;
    for (int i = 0; i < graph->input_count; i++)
        chains.stored[graph->inputs[i]] = true;
    for (int index = 0; index < graph->op_count; index++) {
        const tk_op *op = &graph->ops[index];
        int root = tk_chain_root(graph, op, chains.root);
        for (int i = 0; i < op->output_count; i++)
            chains.stored[op->outputs[i]] = root < 0;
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

/* The operators from a tensor's root to the tensor, in running order. */
static int *chain_ops(tk_pool *pool, const tk_chains *chains, int tensor, int *count)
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
    const int *ops = chain_ops(&pool, chains, tensor, &op_count);
    float *now = TK_NEW(&pool, float, graph->tensor_count);
    for (int k = 0; k < op_count; k++)
        for (int i = 0; i < graph->ops[ops[k]].input_count; i++) {
            int input = graph->ops[ops[k]].inputs[i];
            if (graph->tensors[input].data)
                now[input] = tk_tensor_real(&graph->tensors[input], 0);
        }
    for (int i = 0; i < count; i++) {
        now[chains->root[tensor]] = values[i];
        for (int k = 0; k < op_count; k++) {
            const tk_op *op = &graph->ops[ops[k]];
            float a = now[op->inputs[0]], b = now[op->inputs[op->input_count - 1]];
            now[op->outputs[0]] = converts(op) ? a : tk_elementwise_apply(op, a, b);
        }
        values[i] = now[tensor];
    }
    tk_pool_free(&pool);
}

void tk_graph_join_mish(tk_pool *pool, tk_graph *graph)
{
    const int *producers = tk_graph_producers(pool, graph);
    for (tk_op *op = graph->ops; op < graph->ops + graph->op_count; op++)
        if (mish_input(graph, producers, op) != TK_NO_TENSOR) {
            op->kind = TK_OP_MISH;
            op->input_count = 1;
        }
    tk_graph_drop_unneeded(pool, graph);
}
