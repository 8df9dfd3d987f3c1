#include "compiler/plan/lowering.h"

#include "graph/elementwise.h"

int tk_lowering_add_buffer(tk_lowering *l, tk_type type, size_t bytes)
{
    *TK_APPEND(l->pool, l->plan->buffers, l->plan->buffer_count) = (tk_buffer){bytes, type};
    return l->plan->buffer_count - 1;
}

static tk_step *add_step(tk_lowering *l, tk_step_kind kind, const char *title, const tk_tensor *tensor,
                         int output)
{
    tk_step *step = TK_APPEND(l->pool, l->plan->steps, l->plan->step_count);
    *step = (tk_step){
        kind, title, tensor->shape, {TK_NO_BUFFER, TK_NO_BUFFER}, output, tk_shape_rows(&tensor->shape)};
    return step;
}

tk_step *tk_lowering_add_step(tk_lowering *l, tk_step_kind kind, const char *title, int tensor)
{
    tk_lowered *lowered = &l->tensors[tensor];
    if (lowered->buffer == TK_NO_BUFFER)
        lowered->buffer = tk_lowering_add_buffer(l, l->graph->tensors[tensor].type,
                                                 tk_tensor_bytes(&l->graph->tensors[tensor]));
    return add_step(l, kind, title, &l->graph->tensors[tensor], lowered->buffer);
}

static int apply_values(tk_lowering *l, const tk_tensor *tensor, const tk_lowered *lowered)
{
    const int8_t *table = (const int8_t *)lowered->values;
    if (tensor->type != TK_FLOAT32) {
        int8_t *bytes = TK_NEW(l->pool, int8_t, 256);
        bool changes = false;
        for (int i = 0; i < 256; i++) {
            bytes[i] = (int8_t)(int)lowered->values[i];
            changes |= bytes[i] != (int8_t)i;
        }
        if (!changes)
            return lowered->buffer;
        table = bytes;
    }
    int output = tk_lowering_add_buffer(l, tensor->type, tk_tensor_bytes(tensor));
    tk_step *step = add_step(l, TK_STEP_LOOKUP, lowered->title, tensor, output);
    step->inputs[0] = lowered->buffer;
    step->layer.lookup = (tk_lookup){(int32_t)tk_shape_elements(&tensor->shape) / step->rows,
                                     (int32_t)tk_type_size(tensor->type), table};
    return output;
}

int tk_lowering_buffer(tk_lowering *l, int index)
{
    const tk_tensor *tensor = &l->graph->tensors[index];
    tk_lowered *lowered = &l->tensors[index];
    if (lowered->buffer == TK_NO_BUFFER) {
        lowered->buffer = tk_lowering_add_buffer(l, tensor->type, tk_tensor_bytes(tensor));
        l->plan->buffers[lowered->buffer].data = tensor->data;
    }
    if (lowered->values && lowered->applied == TK_NO_BUFFER)
        lowered->applied = apply_values(l, tensor, lowered);
    return lowered->values ? lowered->applied : lowered->buffer;
}

tk_step *tk_lowering_add_layer(tk_lowering *l, tk_step_kind kind, const tk_op *op, int tensor)
{
    int input = tk_lowering_buffer(l, tensor);
    tk_step *step = tk_lowering_add_step(l, kind, tk_op_name(op), op->outputs[0]);
    step->inputs[0] = input;
    return step;
}

int32_t tk_shape_rows(const tk_shape *shape)
{
    return shape->rank == 4 ? shape->dims[0] * shape->dims[1] : 1;
}

bool tk_tensor_is_quantized(const tk_tensor *tensor)
{
    int32_t least = tensor->type == TK_UINT8 ? 0 : INT8_MIN;
    return tk_type_size(tensor->type) == 1 && tensor->scale_count == 1 && tensor->scales[0] > 0 &&
           tensor->zero_point >= least && tensor->zero_point <= least + 255;
}

tk_limits tk_limits_of(int32_t activation)
{
    float low, high;
    tk_fused_range(activation, &low, &high);
    return (tk_limits){isfinite(low) != 0, isfinite(high) != 0, isfinite(low) ? low : 0,
                       isfinite(high) ? high : 0};
}

const char *tk_lowering_check_types(const tk_lowering *l, const tk_op *op)
{
    const char *roles = tk_operator_of(op->kind)->operands;
    const tk_tensor *out = &l->graph->tensors[op->outputs[0]];
    for (int i = 0; roles[i]; i++) {
        const tk_tensor *in = tk_op_input(l->graph, op, i);
        if (roles[i] == 'X' && in->type != out->type)
            return "on mixed types";
        if (roles[i] == 'X' && in->type != TK_FLOAT32 &&
            !(tk_tensor_is_quantized(in) && tk_tensor_is_quantized(out)))
            return "without a valid scale and zero point";
    }
    return NULL;
}

tk_step **tk_plan_sole_readers(tk_plan *plan)
{
    tk_step **readers = TK_NEW(&plan->graph.pool, tk_step *, plan->buffer_count);
    bool *read = TK_NEW(&plan->graph.pool, bool, plan->buffer_count);
    read[plan->output] = true;
    for (tk_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        for (int i = 0; i < 2 && step->inputs[i] != TK_NO_BUFFER; i++) {
            readers[step->inputs[i]] = read[step->inputs[i]] ? NULL : step;
            read[step->inputs[i]] = true;
        }
    return readers;
}
