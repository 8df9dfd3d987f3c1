#include "graph/to_int8.h"

/* A tensor may be rounded as it is made if all its readers round it alike. Rounding passes backwards through
 * operators that only select, since it keeps the order of values. */
static void pass_backwards(tk_pool *pool, const tk_graph *graph, tk_grid *grids)
{
    const int *readers = tk_count_readers(pool, graph);
    int *agreeing = TK_NEW(pool, int, graph->tensor_count);
    tk_grid *wanted = TK_NEW(pool, tk_grid, graph->tensor_count);
    for (int k = graph->op_count - 1; k >= 0; k--) {
        const tk_op *op = &graph->ops[k];
        int output = op->outputs[0];
        if (op->kind == TK_OP_QUANTIZE)
            grids[output] = tk_tensor_grid(&graph->tensors[output]);
        else if (op->kind != TK_OP_DEQUANTIZE && agreeing[output] == readers[output])
            grids[output] = wanted[output];
        if (op->kind != TK_OP_QUANTIZE && tk_operator_of(op->kind)->rule != TK_RULE_SELECTS)
            continue;
        for (const int *input = op->inputs; input < op->inputs + op->input_count; input++)
            if (*input != TK_NO_TENSOR &&
                (!agreeing[*input] || tk_grid_equal(wanted[*input], grids[output]))) {
                wanted[*input] = grids[output];
                agreeing[*input]++;
            }
    }
}

/* Values that are only moved stay on their grid. Padding adds zeros, which every grid holds. */
static void pass_forwards(const tk_graph *graph, tk_grid *grids)
{
    for (const tk_op *op = graph->ops; op < graph->ops + graph->op_count; op++) {
        tk_grid source = grids[op->inputs[0]];
        bool keeps = op->kind == TK_OP_DEQUANTIZE || op->kind == TK_OP_MAX_POOL_2D || op->kind == TK_OP_PAD ||
                     op->kind == TK_OP_TRANSPOSE || op->kind == TK_OP_RESHAPE ||
                     op->kind == TK_OP_STRIDED_SLICE;
        if (keeps && grids[op->outputs[0]].scale == 0)
            grids[op->outputs[0]] = source;
    }
}

void tk_graph_fold_quantization(tk_graph *graph)
{
    tk_graph result = {0};
    tk_grid *grids = TK_NEW(&graph->pool, tk_grid, graph->tensor_count);
    pass_backwards(&graph->pool, graph, grids);
    for (int i = 0; i < graph->input_count; i++)
        grids[graph->inputs[i]] = (tk_grid){0};
    /* The int8 forms of softmax, the logistic function and tanh fix their scales, which would round twice. */
    for (const tk_op *op = graph->ops; op < graph->ops + graph->op_count; op++)
        if (tk_rule_range(tk_operator_of(op->kind)->rule, &(tk_range){0}))
            grids[op->outputs[0]] = (tk_grid){0};
    pass_forwards(graph, grids);
    tk_graph_to_int8(graph, grids, &result);
    for (int *output = result.outputs; output < result.outputs + result.output_count; output++)
        if (result.tensors[*output].type == TK_INT8)
            *output = tk_graph_add_result(&result, result.tensors[*output].name, TK_FLOAT32, TK_OP_DEQUANTIZE,
                                          1, output);
    tk_graph_free(graph);
    *graph = result;
}
