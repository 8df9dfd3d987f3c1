#include "graph/fold.h"

#include "base/numbers.h"
#include "graph/elementwise.h"
#include "graph/moves.h"
#include "graph/shapes.h"

#include <math.h>

enum { FOLDED_BYTES_LIMIT = 1 << 30 };

static bool is_integer(tk_type type)
{
    return type == TK_INT32 || type == TK_INT64;
}

static void store(tk_type type, void *data, size_t index, double value)
{
    int32_t whole = isnan(value) ? 0 : (int32_t)TK_CLAMP(value, INT32_MIN, INT32_MAX);
    if (type == TK_FLOAT32)
        ((float *)data)[index] = (float)value;
    else if (type == TK_INT8)
        ((int8_t *)data)[index] = (int8_t)TK_CLAMP(whole, INT8_MIN, INT8_MAX);
    else if (type == TK_INT16)
        ((int16_t *)data)[index] = (int16_t)TK_CLAMP(whole, INT16_MIN, INT16_MAX);
    else if (type == TK_INT32)
        ((int32_t *)data)[index] = whole;
    else
        ((int64_t *)data)[index] = whole;
}

/* The element of `part` that broadcasting puts at `index` of `whole`. */
static double broadcast_element(const tk_tensor *part, const tk_shape *whole, size_t index)
{
    int32_t steps[TK_MAX_RANK];
    tk_broadcast_steps(&part->shape, whole, steps);
    size_t offset = 0;
    for (int axis = whole->rank - 1; axis >= 0; index /= (size_t)whole->dims[axis--])
        offset += index % (size_t)whole->dims[axis] * (size_t)steps[axis];
    return tk_tensor_element(part, offset);
}

static double folded_element(const tk_graph *graph, const tk_op *op, size_t index)
{
    const tk_tensor *in = tk_op_input(graph, op, 0);
    const tk_tensor *result = &graph->tensors[op->outputs[0]];
    double product = 1;
    tk_shape sizes;
    switch (op->kind) {
    case TK_OP_SHAPE: return in->shape.dims[index];
    case TK_OP_CAST: return tk_tensor_element(in, index);
    case TK_OP_DEQUANTIZE: return tk_tensor_real(in, index);
    case TK_OP_QUANTIZE:
        return roundf(tk_tensor_real(in, index) / result->scales[0]) + (float)result->zero_point;
    case TK_OP_BROADCAST_ARGS:
        return tk_op_broadcast_sizes(graph, op, &sizes, &(tk_error){""}) ? sizes.dims[index] : 0;
    case TK_OP_REDUCE_PROD:
        for (size_t i = 0; i < tk_shape_elements(&in->shape); i++)
            product *= tk_tensor_element(in, i);
        return product;
    default:
        return tk_elementwise_apply(
            op, (float)broadcast_element(in, &result->shape, index),
            (float)broadcast_element(tk_op_input(graph, op, op->input_count - 1), &result->shape, index));
    }
}

static bool can_fold(tk_graph *graph, const tk_op *op)
{
    const tk_tensor *out = &graph->tensors[op->outputs[0]];
    if (op->kind == TK_OP_SHAPE)
        return is_integer(out->type);
    if (op->kind == TK_OP_ZEROS_LIKE)
        return true;
    for (int i = 0; i < op->input_count; i++) {
        const tk_tensor *in = tk_op_input(graph, op, i);
        if (in && (!in->data || in->type == TK_OTHER_TYPE))
            return false;
    }
    if (tk_op_only_reshapes(op->kind))
        return true;
    tk_moves moves;
    if (tk_op_moves_elements(op->kind))
        return tk_op_moves(&graph->pool, graph, op, &moves, &(tk_error){""}) && !moves.indexed &&
               op->kind != TK_OP_PADV2 && !(moves.padded && out->zero_point);
    if (op->kind == TK_OP_QUANTIZE)
        return tk_op_input(graph, op, 0)->type == TK_FLOAT32 && out->scale_count &&
               (out->type == TK_INT8 || out->type == TK_INT16);
    bool computes = op->kind == TK_OP_CAST || op->kind == TK_OP_BROADCAST_ARGS ||
                    op->kind == TK_OP_DEQUANTIZE || tk_elementwise_arity(op->kind) ||
                    (op->kind == TK_OP_REDUCE_PROD && tk_shape_elements(&out->shape) == 1);
    return computes && (is_integer(out->type) || out->type == TK_FLOAT32);
}

static void fold(tk_graph *graph, const tk_op *op)
{
    tk_tensor *out = &graph->tensors[op->outputs[0]];
    if (tk_op_only_reshapes(op->kind)) {
        out->data = tk_op_input(graph, op, 0)->data;
        return;
    }
    for (int i = 0; i < op->output_count; i++) {
        tk_tensor *each = &graph->tensors[op->outputs[i]];
        each->data = tk_pool_alloc(&graph->pool, tk_tensor_bytes(each), 1);
    }
    if (op->kind == TK_OP_ZEROS_LIKE)
        return;
    if (!tk_op_moves_elements(op->kind)) {
        for (size_t i = 0, count = tk_shape_elements(&out->shape); i < count; i++)
            store(out->type, (void *)out->data, i, folded_element(graph, op, i));
        return;
    }
    tk_moves moves;
    tk_op_moves(&graph->pool, graph, op, &moves, &(tk_error){""});
    for (int i = 0; i < moves.count; i++) {
        const tk_move *move = &moves.items[i];
        tk_move_apply(move, graph->tensors[move->input].data, (void *)graph->tensors[move->output].data,
                      tk_type_size(out->type));
    }
}

void tk_graph_drop_unneeded(tk_pool *pool, tk_graph *graph)
{
    bool *needed = TK_NEW(pool, bool, graph->tensor_count);
    bool *kept = TK_NEW(pool, bool, graph->op_count);
    for (int i = 0; i < graph->output_count; i++)
        needed[graph->outputs[i]] = true;
    for (int k = graph->op_count - 1; k >= 0; k--) {
        const tk_op *op = &graph->ops[k];
        kept[k] = !op->output_count || op->kind == TK_OP_ASSIGN_VARIABLE; /* it works by side effect */
        for (int i = 0; i < op->output_count; i++)
            kept[k] |= needed[op->outputs[i]] && !graph->tensors[op->outputs[i]].data;
        for (int i = 0; i < op->input_count && kept[k]; i++)
            if (op->inputs[i] != TK_NO_TENSOR)
                needed[op->inputs[i]] = true;
    }
    int count = 0;
    for (int k = 0; k < graph->op_count; k++)
        if (kept[k])
            graph->ops[count++] = graph->ops[k];
    graph->op_count = count;
}

static bool check_scales(const tk_graph *graph, const tk_op *op, tk_error *error)
{
    for (int i = 0; i < op->output_count; i++)
        if (graph->tensors[op->outputs[i]].scale_count > 1)
            return tk_fail(error, "only weights can have a scale for each channel");
    return true;
}

bool tk_op_fold(tk_graph *graph, const tk_op *op)
{
    if (!can_fold(graph, op))
        return false;
    fold(graph, op);
    return true;
}

bool tk_graph_fold(tk_graph *graph, tk_error *error)
{
    size_t folded_bytes = 0;
    for (int k = 0; k < graph->op_count; k++) {
        const tk_op *op = &graph->ops[k];
        if (!tk_op_is_known(op))
            continue;
        if (!tk_op_infer_shapes(graph, op, error) || !check_scales(graph, op, error))
            return tk_fail_within(error, "operator %d (%s)", k, tk_op_name(op));
        if (!can_fold(graph, op))
            continue;
        for (int i = 0; i < op->output_count; i++)
            folded_bytes += tk_tensor_bytes(&graph->tensors[op->outputs[i]]);
        if (folded_bytes > FOLDED_BYTES_LIMIT)
            return tk_fail(error, "the model computes more than %d MiB of constants",
                           FOLDED_BYTES_LIMIT >> 20);
        fold(graph, op);
    }
    tk_graph_drop_unneeded(&graph->pool, graph);
    return true;
}
