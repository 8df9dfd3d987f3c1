/* Elementwise operators: into a table where one tensor of bytes decides the result, else into a step. */
#include "compiler/plan/lowering.h"

#include "compiler/plan/fixed_point.h"
#include "graph/elementwise.h"
#include "graph/shapes.h"

static bool is_scalar_constant(const tk_tensor *tensor)
{
    return tensor->data && tk_shape_elements(&tensor->shape) == 1;
}

/* The input tensor that decides all the others, or TK_NO_TENSOR if there is none. */
static int sole_source(const tk_lowering *l, const tk_op *op)
{
    int source = TK_NO_TENSOR;
    size_t elements = tk_shape_elements(&l->graph->tensors[op->outputs[0]].shape);
    for (int i = 0; i < op->input_count; i++) {
        const tk_tensor *tensor = tk_op_input(l->graph, op, i);
        const tk_lowered *lowered = &l->tensors[op->inputs[i]];
        if (is_scalar_constant(tensor))
            continue;
        if (tensor->data || tk_shape_elements(&tensor->shape) != elements ||
            (tensor->type == TK_FLOAT32 && !lowered->values) ||
            (source != TK_NO_TENSOR && l->tensors[source].buffer != lowered->buffer))
            return TK_NO_TENSOR;
        source = source == TK_NO_TENSOR || lowered->values ? op->inputs[i] : source;
    }
    return source;
}

static float input_value(const tk_lowering *l, const tk_op *op, int position, int byte)
{
    const tk_tensor *tensor = tk_op_input(l->graph, op, position);
    const float *values = l->tensors[op->inputs[position]].values;
    if (is_scalar_constant(tensor))
        return (float)tk_tensor_element(tensor, 0);
    return values ? values[byte] : (float)(tensor->type == TK_UINT8 ? byte : (int8_t)byte);
}

static const char *tabulate(tk_lowering *l, const tk_op *op, const tk_lowered *source)
{
    const tk_tensor *in = tk_op_input(l->graph, op, 0), *out = &l->graph->tensors[op->outputs[0]];
    bool from_float = in->type == TK_FLOAT32, to_float = out->type == TK_FLOAT32;
    bool binary = !from_float && tk_binary_does(op->kind);
    tk_binary arithmetic = binary ? tk_binary_of(l->graph, op) : (tk_binary){0};
    tk_finish finish = to_float ? (tk_finish){0} : tk_finish_of(out, TK_FUSED_NONE);
    float *values = TK_NEW(l->pool, float, 256);
    for (int byte = 0; byte < 256; byte++) {
        float a = input_value(l, op, 0, byte), b = input_value(l, op, op->input_count - 1, byte);
        int32_t whole = 0;
        if (to_float) {
            values[byte] = from_float ? tk_elementwise_apply(op, a, b)
                                      : (float)((double)in->scales[0] * ((int32_t)a - in->zero_point));
            continue;
        }
        if (from_float)
            whole = tk_clamp(tk_round_small(a / out->scales[0]) + finish.zero, finish.low, finish.high);
        else if (binary)
            whole = tk_binary_value(&arithmetic, (int32_t)a, (int32_t)b);
        else if (!tk_quantized_unary(op, in, out, (int32_t)a, &whole))
            return "on int8";
        values[byte] = (float)whole;
    }
    tk_lowered *result = &l->tensors[op->outputs[0]];
    result->buffer = source->buffer;
    result->values = values;
    result->title = source->values ? "activation" : tk_op_name(op);
    return NULL;
}

/* Merges the axes along which both inputs run on, then splits off the output's rows if they show. */
static void set_axes(tk_binary *binary, const tk_shape *a, const tk_shape *b, const tk_shape *out)
{
    int32_t a_steps[TK_MAX_RANK], b_steps[TK_MAX_RANK], rows = tk_shape_rows(out);
    tk_broadcast_steps(a, out, a_steps);
    tk_broadcast_steps(b, out, b_steps);
    tk_binary_axis *axes = binary->axes, *last = axes + 1;
    *last = (tk_binary_axis){1, 0, 0};
    for (int axis = 0; axis < out->rank; axis++) {
        tk_binary_axis next = {out->dims[axis], a_steps[axis], b_steps[axis]};
        if (next.size == 1)
            continue;
        if (last->size == 1 ||
            (last->a_step == next.a_step * next.size && last->b_step == next.b_step * next.size))
            next.size *= last->size;
        else
            last++;
        *last = next;
    }
    if (axes[1].size % rows)
        rows = 1;
    axes[1].size /= rows;
    axes[0] = (tk_binary_axis){rows, axes[1].size * axes[1].a_step, axes[1].size * axes[1].b_step};
    binary->rank = (int32_t)(last - axes) + 1;
    binary->row_size = (int32_t)tk_shape_elements(out) / rows;
}

static const char *add_binary_step(tk_lowering *l, const tk_op *op)
{
    if (!tk_binary_does(op->kind))
        return "on tensors";
    int a = tk_lowering_buffer(l, op->inputs[0]), b = tk_lowering_buffer(l, op->inputs[1]);
    tk_step *step = tk_lowering_add_step(l, TK_STEP_BINARY, tk_op_name(op), op->outputs[0]);
    step->inputs[0] = a;
    step->inputs[1] = b;
    step->layer.binary = tk_binary_of(l->graph, op);
    set_axes(&step->layer.binary, &tk_op_input(l->graph, op, 0)->shape, &tk_op_input(l->graph, op, 1)->shape,
             &step->shape);
    step->rows = step->layer.binary.axes[0].size;
    return NULL;
}

static void add_quantize_step(tk_lowering *l, const tk_op *op)
{
    const tk_tensor *out = &l->graph->tensors[op->outputs[0]];
    int input = tk_lowering_buffer(l, op->inputs[0]);
    tk_step *step = tk_lowering_add_step(l, TK_STEP_QUANTIZE, tk_op_name(op), op->outputs[0]);
    step->inputs[0] = input;
    step->layer.quantize = (tk_quantizing){(int32_t)tk_shape_elements(&out->shape) / step->rows,
                                           tk_finish_of(out, TK_FUSED_NONE), out->scales[0]};
}

static bool types_agree(const tk_graph *graph, const tk_op *op)
{
    const tk_tensor *a = tk_op_input(graph, op, 0), *b = tk_op_input(graph, op, op->input_count - 1);
    const tk_tensor *out = &graph->tensors[op->outputs[0]];
    if (op->kind == TK_OP_QUANTIZE)
        return (a->type == TK_FLOAT32 || tk_tensor_is_quantized(a)) && tk_tensor_is_quantized(out);
    if (op->kind == TK_OP_DEQUANTIZE)
        return tk_tensor_is_quantized(a) && out->type == TK_FLOAT32;
    return (a->type == TK_FLOAT32 && b->type == TK_FLOAT32 && out->type == TK_FLOAT32) ||
           (tk_tensor_is_int8(a) && tk_tensor_is_int8(b) && tk_tensor_is_int8(out));
}

const char *tk_lower_elementwise(tk_lowering *l, const tk_op *op)
{
    const char *not_int8 = tk_lowering_needs_int8(l, op);
    if (!types_agree(l->graph, op))
        return not_int8 ? not_int8 : "on mixed types";
    int source = sole_source(l, op);
    if (source != TK_NO_TENSOR)
        return tabulate(l, op, &l->tensors[source]);
    if (op->kind == TK_OP_QUANTIZE && tk_op_input(l->graph, op, 0)->type == TK_FLOAT32) {
        add_quantize_step(l, op);
        return NULL;
    }
    return not_int8 ? not_int8 : add_binary_step(l, op);
}
