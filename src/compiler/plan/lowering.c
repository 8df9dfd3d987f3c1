#include "compiler/plan/lowering.h"

#include "compiler/plan/fixed_point.h"
#include "graph/elementwise.h"
#include "graph/fold.h"
#include "graph/shapes.h"
#include "graph/state.h"

int tk_lowering_add_tensor(tk_lowering *l, tk_tensor tensor)
{
    const int index = l->graph->tensor_count;
    *TK_APPEND(l->pool, l->graph->tensors, l->graph->tensor_count) = tensor;
    l->tensors = tk_pool_grow(l->pool, l->tensors, (size_t)index, sizeof *l->tensors);
    l->roots = tk_pool_grow(l->pool, l->roots, (size_t)index, sizeof *l->roots);
    l->tensors[index] = (tk_lowered){.buffer = TK_NO_BUFFER, .applied = TK_NO_BUFFER};
    return l->roots[index] = index;
}

int tk_lowering_like(tk_lowering *l, int tensor)
{
    tk_tensor like = l->graph->tensors[tensor];
    like.data = NULL;
    like.is_state = false;
    return tk_lowering_add_tensor(l, like);
}

int tk_lowering_constant(tk_lowering *l, tk_type type, int32_t count, const void *data)
{
    return tk_lowering_add_tensor(
        l, (tk_tensor){"constant", type, TK_SHAPE(count),
                       tk_pool_copy(l->pool, data, (size_t)count * tk_type_size(type))});
}

int tk_lowering_emit(tk_lowering *l, tk_op_kind kind, const tk_op_options *options, int output, int count,
                     const int *inputs)
{
    tk_op *op = TK_NEW(l->pool, tk_op, 1);
    *op = (tk_op){kind,
                  NULL,
                  count,
                  1,
                  tk_pool_copy(l->pool, inputs, (size_t)count * sizeof *inputs),
                  tk_pool_copy(l->pool, &output, sizeof output),
                  options ? *options : tk_op_default_options()};
    tk_error error;
    if (!l->fault && !tk_op_infer_shapes(l->graph, op, &error))
        l->fault = tk_pool_printf(l->pool, "(%s)", error.message);
    if (!l->fault && !tk_op_fold(l->graph, op)) {
        const char *fault = l->lower(l, op);
        l->fault = fault ? fault : l->fault;
    }
    return output;
}

int tk_lowering_add_state(tk_lowering *l, size_t bytes, const void *initial)
{
    *TK_APPEND(l->pool, l->plan->buffers, l->plan->buffer_count) =
        (tk_buffer){bytes, TK_OTHER_TYPE, .state = TK_VARIABLE,
                    .initial = initial ? initial : tk_pool_alloc(l->pool, bytes, 1)};
    return l->plan->buffer_count - 1;
}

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
    if (lowered->buffer == TK_NO_BUFFER && tensor->is_state)
        lowered->buffer =
            tk_lowering_add_state(l, tk_tensor_bytes(tensor), tk_state_initial(l->pool, tensor));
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

/* Axes that continue each other are merged. */
static tk_copy copy_of(const tk_move *move, int32_t element_bytes)
{
    tk_copy_axis inward[TK_MAX_RANK + 1] = {{element_bytes, 1, 1}}, *outermost = inward;
    for (int axis = move->dims.rank - 1; axis >= 0; axis--) {
        if (move->dims.dims[axis] == 1)
            continue;
        tk_copy_axis next = {move->dims.dims[axis], move->from_steps[axis] * element_bytes,
                             move->to_steps[axis] * element_bytes};
        if (next.from_step == (int64_t)outermost->size * outermost->from_step &&
            next.to_step == (int64_t)outermost->size * outermost->to_step)
            outermost->size *= next.size;
        else
            *++outermost = next;
    }
    tk_copy copy = {
        .run = inward[0].size, .from = move->from * element_bytes, .to = move->to * element_bytes};
    for (ptrdiff_t count = outermost - inward; count < 2; count++)
        copy.axes[copy.rank++] = (tk_copy_axis){1, 0, 0};
    while (outermost > inward)
        copy.axes[copy.rank++] = *outermost--;
    return copy;
}

tk_step *tk_lowering_add_move(tk_lowering *l, const char *title, const tk_move *move, int buffer,
                              size_t element_bytes)
{
    tk_step *step = tk_lowering_add_step(l, TK_STEP_COPY, title, move->output);
    step->inputs[0] = buffer;
    step->layer.copy = copy_of(move, (int32_t)element_bytes);
    step->rows = step->layer.copy.axes[0].size;
    return step;
}

tk_step *tk_lowering_add_copy(tk_lowering *l, const char *title, int buffer, int tensor)
{
    return tk_lowering_add_move(l, title, &(tk_move){.output = tensor}, buffer,
                                tk_tensor_bytes(&l->graph->tensors[tensor]));
}

int32_t tk_shape_rows(const tk_shape *shape)
{
    return shape->rank == 4 ? shape->dims[0] * shape->dims[1] : 1;
}

bool tk_tensor_is_quantized(const tk_tensor *tensor)
{
    const tk_finish range = tk_finish_of(&(tk_tensor){.type = tensor->type}, TK_FUSED_NONE);
    bool integers = tensor->type == TK_INT8 || tensor->type == TK_UINT8 || tensor->type == TK_INT16 ||
                    tensor->type == TK_INT32;
    return integers && tensor->scale_count == 1 && tensor->scales[0] > 0 && tensor->zero_point >= range.low &&
           tensor->zero_point <= range.high;
}

tk_limits tk_limits_of(int32_t activation)
{
    float low, high;
    tk_fused_range(activation, &low, &high);
    return (tk_limits){isfinite(low) != 0, isfinite(high) != 0, isfinite(low) ? low : 0,
                       isfinite(high) ? high : 0};
}

/* The converter gives a constant of zeros the scale 0. */
static bool is_usable(const tk_tensor *tensor)
{
    if (tensor->data && tensor->scale_count == 1 && !tensor->zero_point)
        return true;
    return (tensor->type != TK_INT8 && tensor->type != TK_INT16) || tk_tensor_is_quantized(tensor);
}

const char *tk_lowering_check_types_to(const tk_lowering *l, const tk_op *op, tk_type other)
{
    const char *roles = tk_operator_of(op->kind)->operands;
    const tk_tensor *first = tk_op_operand(l->graph, op, 'X'), *out = &l->graph->tensors[op->outputs[0]];
    bool mixed = out->type != first->type && out->type != other, usable = is_usable(out);
    for (int i = 0; roles[i]; i++)
        if (roles[i] == 'X') {
            mixed |= tk_op_input(l->graph, op, i)->type != first->type;
            usable &= is_usable(tk_op_input(l->graph, op, i));
        }
    if (mixed)
        return "on mixed types";
    return usable ? NULL : "without a valid scale and zero point";
}

const char *tk_lowering_check_types(const tk_lowering *l, const tk_op *op)
{
    return tk_lowering_check_types_to(l, op, tk_op_operand(l->graph, op, 'X')->type);
}

tk_step **tk_plan_sole_readers(tk_plan *plan)
{
    tk_step **readers = TK_NEW(&plan->graph.pool, tk_step *, plan->buffer_count);
    bool *read = TK_NEW(&plan->graph.pool, bool, plan->buffer_count);
    for (int i = 0; i < plan->buffer_count; i++)
        read[i] = i == plan->output || plan->buffers[i].state;
    for (tk_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        for (int i = 0; i < 2 && step->inputs[i] != TK_NO_BUFFER; i++) {
            readers[step->inputs[i]] = read[step->inputs[i]] ? NULL : step;
            read[step->inputs[i]] = true;
        }
    return readers;
}
