#include "quantize/weights.h"

#include "graph/quantization.h"

#include <math.h>

/* The nearest float16, ties to even, of a number within its range. */
static uint16_t narrow(float value)
{
    int exponent = fabsf(value) < 0x1p-14f ? -14 : ilogbf(value);
    int bits = ((exponent + 14) << 10) + (int)rintf(ldexpf(fabsf(value), 10 - exponent));
    return (uint16_t)(signbit(value) ? bits | 0x8000 : bits);
}

/* A filter that the type would spoil, or would not make smaller, stays as it is. */
static tk_tensor stored_as(tk_pool *pool, tk_tensor filter, int axis, tk_type type)
{
    const float *weights = filter.data;
    size_t count = tk_shape_elements(&filter.shape);
    for (size_t i = 0; i < count; i++)
        if (!(fabsf(weights[i]) <= 65504))
            return filter;
    if (type == TK_INT8 && count > 4 * (size_t)filter.shape.dims[axis])
        return tk_filter_quantize(pool, &filter, axis, NULL);
    if (type != TK_FLOAT16)
        return filter;
    uint16_t *halves = TK_NEW(pool, uint16_t, count);
    for (size_t i = 0; i < count; i++)
        halves[i] = narrow(weights[i]);
    return (tk_tensor){filter.name, TK_FLOAT16, filter.shape, halves};
}

static void store_filter(tk_graph *graph, tk_op *op, tk_type type)
{
    tk_tensor old = graph->tensors[op->inputs[1]];
    tk_tensor real = {old.name, TK_FLOAT32, old.shape, tk_float_constant(&graph->pool, &old)};
    int stored = op->inputs[1] = tk_graph_add_tensor(graph, old.name, type, old.shape);
    graph->tensors[stored] = stored_as(&graph->pool, real, tk_filter_axis(op), type);
    if (graph->tensors[stored].type != TK_FLOAT32)
        op->inputs[1] = tk_graph_add_result(graph, tk_pool_printf(&graph->pool, "%s/real", old.name),
                                            TK_FLOAT32, TK_OP_DEQUANTIZE, 1, &stored);
}

tk_graph *tk_store_weights(tk_pool *pool, const tk_graph *graph, tk_type type)
{
    tk_graph *result = tk_graph_new(pool);
    for (int i = 0; i < graph->tensor_count; i++)
        *TK_APPEND(&result->pool, result->tensors, result->tensor_count) = graph->tensors[i];
    for (int k = 0; k < graph->op_count; k++) {
        tk_op op = graph->ops[k];
        op.inputs = tk_pool_copy(&result->pool, op.inputs, op.input_count * sizeof *op.inputs);
        if (tk_operator_of(op.kind)->rule == TK_RULE_WEIGHTED)
            store_filter(result, &op, type);
        *TK_APPEND(&result->pool, result->ops, result->op_count) = op;
    }
    result->inputs = graph->inputs, result->input_count = graph->input_count;
    result->outputs = graph->outputs, result->output_count = graph->output_count;
    result->notes = graph->notes;
    return result;
}
