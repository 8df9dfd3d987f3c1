/* Slices, joins, pads and transposes, as a fill and copies. */
#include "compiler/plan/lowering.h"

#include "graph/moves.h"

tk_copy tk_copy_of(const tk_shape *dims, const int32_t *from_steps, const int32_t *to_steps,
                   int32_t element_bytes)
{
    tk_copy_axis inward[TK_MAX_RANK + 1] = {{element_bytes, 1, 1}}, *outermost = inward;
    for (int axis = dims->rank - 1; axis >= 0; axis--) {
        if (dims->dims[axis] == 1)
            continue;
        tk_copy_axis next = {dims->dims[axis], from_steps[axis] * element_bytes,
                             to_steps[axis] * element_bytes};
        if (next.from_step == (int64_t)outermost->size * outermost->from_step &&
            next.to_step == (int64_t)outermost->size * outermost->to_step)
            outermost->size *= next.size;
        else
            *++outermost = next;
    }
    tk_copy copy = {.run = inward[0].size};
    for (ptrdiff_t count = outermost - inward; count < 2; count++)
        copy.axes[copy.rank++] = (tk_copy_axis){1, 0, 0};
    while (outermost > inward)
        copy.axes[copy.rank++] = *outermost--;
    return copy;
}

const char *tk_lower_reshape(tk_lowering *l, const tk_op *op)
{
    if (tk_op_input(l->graph, op, 0)->data)
        tk_lowering_buffer(l, op->inputs[0]);
    l->tensors[op->outputs[0]] = l->tensors[op->inputs[0]];
    l->roots[op->outputs[0]] = l->roots[op->inputs[0]];
    return NULL;
}

/* A value that is not one byte over and over is copied to each element. */
static bool add_padding(tk_lowering *l, const tk_op *op)
{
    const tk_tensor *out = &l->graph->tensors[op->outputs[0]];
    const tk_tensor *given = op->kind == TK_OP_PADV2 ? tk_op_input(l->graph, op, 2) : NULL;
    if (given && given->type != out->type)
        return false;
    int32_t element_bytes = (int32_t)tk_type_size(out->type);
    double value = given ? tk_tensor_element(given, 0) : out->zero_point;
    tk_step *step;
    if (given && element_bytes > 1 && value != 0) {
        step = tk_lowering_add_layer(l, TK_STEP_COPY, op, op->inputs[2]);
        step->layer.copy = tk_copy_of(&TK_SHAPE((int32_t)tk_shape_elements(&out->shape)), (int32_t[]){0},
                                      (int32_t[]){1}, element_bytes);
    } else {
        step = tk_lowering_add_step(l, TK_STEP_FILL, tk_op_name(op), op->outputs[0]);
        step->layer.fill = (tk_fill){(int32_t)tk_tensor_bytes(out), (int32_t)value};
    }
    step->rows = 1;
    return true;
}

const char *tk_lower_moves(tk_lowering *l, const tk_op *op)
{
    const tk_tensor *out = &l->graph->tensors[op->outputs[0]];
    int32_t element_bytes = (int32_t)tk_type_size(out->type);
    tk_moves moves;
    tk_error error;
    if (op->options.activation || !tk_op_moves(l->pool, l->graph, op, &moves, &error))
        return "with a fused activation";
    int *inputs = TK_NEW(l->pool, int, moves.count);
    for (int i = 0; i < moves.count; i++)
        inputs[i] = tk_lowering_buffer(l, moves.items[i].input);
    if (moves.padded && !add_padding(l, op))
        return "with a value of another type";
    for (int i = 0; i < moves.count; i++) {
        const tk_move *move = &moves.items[i];
        if (!tk_shape_elements(&move->dims))
            continue;
        tk_step *step = tk_lowering_add_step(l, TK_STEP_COPY, tk_op_name(op), move->output);
        step->inputs[0] = inputs[i];
        step->layer.copy = tk_copy_of(&move->dims, move->from_steps, move->to_steps, element_bytes);
        step->layer.copy.from = move->from * element_bytes;
        step->layer.copy.to = move->to * element_bytes;
        step->rows = step->layer.copy.axes[0].size;
    }
    return NULL;
}
