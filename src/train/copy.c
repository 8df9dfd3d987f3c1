#include "train/copy.h"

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
        const tk_tensor *input = tk_op_input(from, op, i);
        if (input && input->data && map[op->inputs[i]] == TK_NO_TENSOR)
            copy->inputs[i] = tk_graph_add_constant(to, input->name, input->type, input->shape, input->data);
        else if (input)
            copy->inputs[i] = map[op->inputs[i]];
    }
    for (int i = 0; i < op->output_count; i++) {
        const tk_tensor *output = &from->tensors[op->outputs[i]];
        copy->outputs[i] = map[op->outputs[i]] =
            tk_graph_add_tensor(to, output->name, output->type, output->shape);
    }
    return copy;
}
