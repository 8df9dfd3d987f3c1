#include "graph/graph.h"

#include "base/numbers.h"

#include <string.h>

enum { LARGEST_INTEGER = 1 << 29 };

const tk_tensor *tk_op_input(const tk_graph *graph, const tk_op *op, int position)
{
    bool present = position < op->input_count && op->inputs[position] != TK_NO_TENSOR;
    return present ? &graph->tensors[op->inputs[position]] : NULL;
}

const tk_tensor *tk_op_operand(const tk_graph *graph, const tk_op *op, char role)
{
    return tk_op_input(graph, op, tk_op_position(op, role));
}

bool tk_op_integers(const tk_graph *graph, const tk_op *op, int position, int count, int32_t *values,
                    tk_error *error)
{
    const tk_tensor *tensor = tk_op_input(graph, op, position);
    if (!tensor->data || (tensor->type != TK_INT32 && tensor->type != TK_INT64) ||
        tk_shape_elements(&tensor->shape) != (size_t)count)
        return tk_fail(error, "its input %d must be a constant of %d integers", position, count);
    for (int i = 0; i < count; i++) {
        double value = tk_tensor_element(tensor, (size_t)i);
        values[i] = (int32_t)TK_CLAMP(value, -LARGEST_INTEGER, LARGEST_INTEGER);
    }
    return true;
}

bool tk_op_list(const tk_graph *graph, const tk_op *op, int position, tk_shape *list, tk_error *error)
{
    *list = (tk_shape){(int)TK_MIN(tk_shape_elements(&tk_op_input(graph, op, position)->shape), TK_MAX_RANK)};
    return tk_op_integers(graph, op, position, list->rank, list->dims, error);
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
        .options = tk_op_default_options(),
    };
    return op;
}

int tk_graph_add_result(tk_graph *graph, const char *name, tk_type type, tk_op_kind kind, int input_count,
                        const int *inputs)
{
    int output = tk_graph_add_tensor(graph, name, type, graph->tensors[inputs[0]].shape);
    tk_graph_add_op(graph, kind, input_count, inputs, 1, &output);
    return output;
}

void tk_graph_add_input(tk_graph *graph, int tensor)
{
    *TK_APPEND(&graph->pool, graph->inputs, graph->input_count) = tensor;
}

void tk_graph_add_output(tk_graph *graph, int tensor)
{
    *TK_APPEND(&graph->pool, graph->outputs, graph->output_count) = tensor;
}

/* An empty tensor holds nothing that could be written twice or too late. */
static bool are_sound(const tk_graph *graph, const int *tensors, int count, bool writes, bool *written)
{
    for (const int *index = tensors; count && index < tensors + count; index++) {
        if (*index == TK_NO_TENSOR && !writes)
            continue;
        if (*index < 0 || *index >= graph->tensor_count ||
            (written[*index] == writes && tk_shape_elements(&graph->tensors[*index].shape)))
            return false;
        written[*index] = true;
    }
    return true;
}

bool tk_graph_is_sound(const tk_graph *graph)
{
    tk_pool pool = {.out_of_memory = graph->pool.out_of_memory};
    bool *written = TK_NEW(&pool, bool, graph->tensor_count), sound = true;
    for (int i = 0; i < graph->tensor_count; i++) {
        const tk_tensor *tensor = &graph->tensors[i];
        written[i] = tensor->data || tensor->is_state;
        sound &= !(tensor->data && tensor->is_state) &&
                 (tensor->scale_count <= 1 || tensor->scale_count == tensor->shape.dims[tensor->scale_axis]);
    }
    sound &= are_sound(graph, graph->inputs, graph->input_count, true, written);
    for (const tk_op *op = graph->ops; op < graph->ops + graph->op_count; op++)
        sound &= are_sound(graph, op->inputs, op->input_count, false, written) &&
                 are_sound(graph, op->outputs, op->output_count, true, written);
    sound &= are_sound(graph, graph->outputs, graph->output_count, false, written);
    tk_pool_free(&pool);
    return sound;
}

int *tk_count_readers(tk_pool *pool, const tk_graph *graph)
{
    int *readers = TK_NEW(pool, int, graph->tensor_count);
    for (int k = 0; k < graph->op_count; k++)
        for (int i = 0; i < graph->ops[k].input_count; i++)
            if (graph->ops[k].inputs[i] != TK_NO_TENSOR)
                readers[graph->ops[k].inputs[i]]++;
    for (int i = 0; i < graph->output_count; i++)
        readers[graph->outputs[i]]++;
    return readers;
}

int *tk_graph_producers(tk_pool *pool, const tk_graph *graph)
{
    int *producers = tk_tensor_map(pool, graph);
    for (int k = 0; k < graph->op_count; k++)
        for (int i = 0; i < graph->ops[k].output_count; i++)
            producers[graph->ops[k].outputs[i]] = k;
    return producers;
}

bool tk_graph_gives_logits(const tk_graph *graph)
{
    if (graph->notes.grid_rows) /* a detector joins a softmax and a logistic function */
        return false;
    for (int i = graph->op_count - 1; i >= 0; i--) {
        tk_op_kind kind = graph->ops[i].kind;
        if (kind != TK_OP_QUANTIZE && kind != TK_OP_DEQUANTIZE && kind != TK_OP_ASSIGN_VARIABLE &&
            tk_operator_of(kind)->form != TK_FORM_RESHAPES)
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

tk_graph *tk_graph_new(tk_pool *pool)
{
    tk_graph *graph = TK_NEW(pool, tk_graph, 1);
    tk_pool_adopt(pool, &graph->pool);
    return graph;
}

void tk_graph_free(tk_graph *graph)
{
    tk_pool_free(&graph->pool);
    *graph = (tk_graph){0};
}

int *tk_tensor_map(tk_pool *pool, const tk_graph *from)
{
    int *map = TK_NEW(pool, int, from->tensor_count);
    for (int i = 0; i < from->tensor_count; i++)
        map[i] = TK_NO_TENSOR;
    return map;
}

tk_op *tk_graph_copy_op(tk_graph *to, const tk_graph *from, const tk_op *op, int *map)
{
    tk_op *copy = tk_graph_add_op(to, op->kind, op->input_count, op->inputs, op->output_count, op->outputs);
    copy->options = op->options;
    for (int i = 0; i < op->input_count; i++) {
        if (op->inputs[i] == TK_NO_TENSOR)
            continue;
        const tk_tensor *input = &from->tensors[op->inputs[i]];
        if (input->data && map[op->inputs[i]] == TK_NO_TENSOR)
            copy->inputs[i] = tk_graph_add_constant(to, input->name, input->type, input->shape, input->data);
        else
            copy->inputs[i] = map[op->inputs[i]];
    }
    for (int i = 0; i < op->output_count; i++) {
        const tk_tensor *output = &from->tensors[op->outputs[i]];
        copy->outputs[i] = map[op->outputs[i]] =
            tk_graph_add_tensor(to, output->name, output->type, output->shape);
    }
    return copy;
}
