#include "graph/graph.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *name;
    size_t size;
} types[] = {
    [TK_INT8] = {"int8", 1},       [TK_UINT8] = {"uint8", 1},
    [TK_FLOAT32] = {"float32", 4}, [TK_FLOAT16] = {"float16", 2},
    [TK_INT16] = {"int16", 2},     [TK_INT32] = {"int32", 4},
    [TK_INT64] = {"int64", 8},     [TK_OTHER_TYPE] = {"another type", 0},
};

size_t tk_type_size(tk_type type)
{
    return types[type].size;
}

const char *tk_type_name(tk_type type)
{
    return types[type].name;
}

size_t tk_shape_elements(const tk_shape *shape)
{
    size_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        count *= (size_t)shape->dims[axis];
    return count;
}

bool tk_shape_equal(const tk_shape *a, const tk_shape *b)
{
    return a->rank == b->rank && memcmp(a->dims, b->dims, (size_t)a->rank * sizeof *a->dims) == 0;
}

bool tk_shape_check(const tk_shape *shape, tk_error *error)
{
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        count *= shape->dims[axis] ? shape->dims[axis] : 1;
        if (count < 0)
            return tk_fail(error, "an axis has the size %d", shape->dims[axis]);
        if (count > TK_MOST_ELEMENTS)
            return tk_fail(error, "a tensor has more than %d elements", TK_MOST_ELEMENTS);
    }
    return true;
}

size_t tk_tensor_bytes(const tk_tensor *tensor)
{
    return tk_shape_elements(&tensor->shape) * tk_type_size(tensor->type);
}

static double half_value(uint16_t bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                  : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                 : ldexp(fraction, -24);
    return bits >> 15 ? -size : size;
}

double tk_tensor_element(const tk_tensor *tensor, size_t index)
{
    switch (tensor->type) {
    case TK_INT8: return ((const int8_t *)tensor->data)[index];
    case TK_UINT8: return ((const uint8_t *)tensor->data)[index];
    case TK_INT16: return ((const int16_t *)tensor->data)[index];
    case TK_INT32: return ((const int32_t *)tensor->data)[index];
    case TK_INT64: return (double)((const int64_t *)tensor->data)[index];
    case TK_FLOAT16: return half_value(((const uint16_t *)tensor->data)[index]);
    case TK_FLOAT32: return ((const float *)tensor->data)[index];
    default: return NAN;
    }
}

const tk_tensor *tk_op_input(const tk_graph *graph, const tk_op *op, int position)
{
    bool present = position < op->input_count && op->inputs[position] != TK_NO_TENSOR;
    return present ? &graph->tensors[op->inputs[position]] : NULL;
}

int tk_graph_add_tensor(tk_graph *graph, const char *name, tk_type type, tk_shape shape)
{
    tk_tensor *tensor = TK_APPEND(&graph->pool, graph->tensors, graph->tensor_count);
    *tensor = (tk_tensor){.name = tk_pool_printf(&graph->pool, "%s", name), .type = type, .shape = shape};
    return graph->tensor_count - 1;
}

int tk_graph_add_constant(tk_graph *graph, const char *name, tk_type type, tk_shape shape, const void *data)
{
    int index = tk_graph_add_tensor(graph, name, type, shape);
    tk_tensor *tensor = &graph->tensors[index];
    tensor->data = tk_pool_copy(&graph->pool, data, tk_tensor_bytes(tensor));
    return index;
}

tk_op *tk_graph_add_op(tk_graph *graph, tk_op_kind kind, int input_count, const int *inputs, int output_count,
                       const int *outputs)
{
    tk_op *op = TK_APPEND(&graph->pool, graph->ops, graph->op_count);
    *op = (tk_op){
        .kind = kind,
        .input_count = input_count,
        .output_count = output_count,
        .inputs = tk_pool_copy(&graph->pool, inputs, (size_t)input_count * sizeof *inputs),
        .outputs = tk_pool_copy(&graph->pool, outputs, (size_t)output_count * sizeof *outputs),
        .options = {.stride_h = 1,
                    .stride_w = 1,
                    .dilation_h = 1,
                    .dilation_w = 1,
                    .depth_multiplier = 1,
                    .beta = 1},
    };
    return op;
}

void tk_graph_add_input(tk_graph *graph, int tensor)
{
    *TK_APPEND(&graph->pool, graph->inputs, graph->input_count) = tensor;
}

void tk_graph_add_output(tk_graph *graph, int tensor)
{
    *TK_APPEND(&graph->pool, graph->outputs, graph->output_count) = tensor;
}

bool tk_graph_gives_logits(const tk_graph *graph)
{
    for (int i = graph->op_count - 1; i >= 0; i--) {
        tk_op_kind kind = graph->ops[i].kind;
        if (kind != TK_OP_QUANTIZE && kind != TK_OP_DEQUANTIZE && kind != TK_OP_RESHAPE &&
            kind != TK_OP_SQUEEZE)
            return kind != TK_OP_SOFTMAX && kind != TK_OP_LOGISTIC;
    }
    return true;
}

/* FNV-1a. */
static uint32_t hash_bytes(uint32_t hash, const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)data)[i]) * 16777619u;
    return hash;
}

uint32_t tk_graph_identity(const tk_graph *graph)
{
    tk_pool pool = {0};
    const char *notes = tk_notes_format(&pool, &graph->notes);
    uint32_t hash = hash_bytes(2166136261u, notes, strlen(notes));
    tk_pool_free(&pool);
    for (const tk_tensor *tensor = graph->tensors; tensor < graph->tensors + graph->tensor_count; tensor++) {
        hash = hash_bytes(hash, tensor->scales, (size_t)tensor->scale_count * sizeof *tensor->scales);
        if (tensor->data && tensor->scale_count)
            hash = hash_bytes(hash, tensor->data, tk_tensor_bytes(tensor));
    }
    return hash;
}

void tk_graph_free(tk_graph *graph)
{
    tk_pool_free(&graph->pool);
    *graph = (tk_graph){0};
}
