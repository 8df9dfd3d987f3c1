#include "model/graph.h"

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

size_t tk_tensor_bytes(const tk_tensor *tensor)
{
    return tk_shape_elements(&tensor->shape) * tk_type_size(tensor->type);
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

void tk_graph_free(tk_graph *graph)
{
    tk_pool_free(&graph->pool);
    *graph = (tk_graph){0};
}
