/* Elementwise operators: into a table where one tensor of bytes decides the result, else into a step. */
#include "compiler/plan/lowering.h"

#include "compiler/plan/fixed_point.h"
#include "graph/chains.h"
#include "graph/elementwise.h"

static float input_value(const tk_lowering *l, const tk_op *op, int position, int byte)
{
    const tk_tensor *tensor = tk_op_input(l->graph, op, position);
    const float *values = l->tensors[op->inputs[position]].values;
    if (tensor->data)
        return (float)tk_tensor_element(tensor, 0);
    return values ? values[byte] : (float)(tensor->type == TK_UINT8 ? byte : (int8_t)byte);
}

static const char *tabulate(tk_lowering *l, const tk_op *op, int root)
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
    l->roots[op->outputs[0]] = root;
    result->buffer = l->tensors[root].buffer;
    result->values = values;
    bool continues = l->tensors[op->inputs[0]].values || l->tensors[op->inputs[op->input_count - 1]].values;
    result->title = continues ? "activation" : tk_op_name(op);
    return NULL;
}

/* Merges the axes along which both inputs run on, then splits off the output's rows if they show. */
static void set_axes(tk_binary *binary, const tk_shape *a, const tk_shape *b, const tk_shape *out,
                     int32_t bytes)
{
    int32_t a_steps[TK_MAX_RANK], b_steps[TK_MAX_RANK], rows = tk_shape_rows(out);
    tk_broadcast_steps(a, out, a_steps);
    tk_broadcast_steps(b, out, b_steps);
    tk_binary_axis *axes = binary->axes, *last = axes + 1;
    *last = (tk_binary_axis){1, 0, 0};
    for (int axis = 0; axis < out->rank; axis++) {
        tk_binary_axis next = {out->dims[axis], a_steps[axis] * bytes, b_steps[axis] * bytes};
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

/* An operator with one input is given it twice. */
static tk_step *add_broadcast_step(tk_lowering *l, const tk_op *op, tk_step_kind kind, tk_binary binary)
{
    const tk_tensor *a = tk_op_input(l->graph, op, 0), *b = tk_op_input(l->graph, op, op->input_count - 1);
    tk_lowering_buffer(l, op->inputs[0]);
    int second = tk_lowering_buffer(l, op->inputs[op->input_count - 1]);
    tk_step *step = tk_lowering_add_layer(l, kind, op, op->inputs[0]);
    step->inputs[1] = second;
    set_axes(&binary, &a->shape, &b->shape, &step->shape, (int32_t)tk_type_size(a->type));
    step->layer.binary = binary;
    step->rows = binary.axes[0].size;
    return step;
}

#define MAP(formula) formula
#define MOVES(function) a
#define RESHAPES a
#define SHAPE(function) a
#define DEFINITION(name, number, operands, types, form, ...) TK_MAP_FUNCTION(map_##name, form)
TK_OPERATORS(DEFINITION)

static void add_map_step(tk_lowering *l, const tk_op *op)
{
    tk_map *map = &add_broadcast_step(l, op, TK_STEP_MAP_F32, (tk_binary){op->kind})->layer.map;
#define ROW(name, number, ...) [number] = map_##name,
    static const __typeof__(map->run) functions[] = {TK_OPERATORS(ROW)};
    *map = (tk_map){map->binary, tk_limits_of(op->options.activation), op->options.alpha,
                    op->options.approximate, functions[op->kind]};
}

static void add_quantize_step(tk_lowering *l, const tk_op *op)
{
    const tk_tensor *out = &l->graph->tensors[op->outputs[0]];
    tk_step *step = tk_lowering_add_layer(l, TK_STEP_QUANTIZE, op, op->inputs[0]);
    step->layer.quantize = (tk_quantizing){(int32_t)tk_shape_elements(&out->shape) / step->rows,
                                           tk_finish_of(out, TK_FUSED_NONE), out->scales[0]};
}

static const char *check_types(const tk_lowering *l, const tk_op *op)
{
    const tk_tensor *in = tk_op_input(l->graph, op, 0), *out = &l->graph->tensors[op->outputs[0]];
    if (op->kind != TK_OP_QUANTIZE && op->kind != TK_OP_DEQUANTIZE)
        return tk_lowering_check_types(l, op);
    bool usable = op->kind == TK_OP_QUANTIZE ? tk_tensor_is_quantized(out) : out->type == TK_FLOAT32;
    return usable && (in->type == TK_FLOAT32 || tk_tensor_is_quantized(in))
               ? NULL
               : "without a valid scale and zero point";
}

const char *tk_lower_elementwise(tk_lowering *l, const tk_op *op)
{
    const char *fault = check_types(l, op);
    if (fault)
        return fault;
    int root = tk_chain_root(l->graph, op, l->roots);
    if (root != TK_NO_TENSOR && tk_type_size(l->graph->tensors[root].type) == 1)
        return tabulate(l, op, root);
    bool from_float = tk_op_input(l->graph, op, 0)->type == TK_FLOAT32;
    if (from_float && op->kind == TK_OP_QUANTIZE)
        add_quantize_step(l, op);
    else if (from_float)
        add_map_step(l, op);
    else if (tk_binary_does(op->kind))
        add_broadcast_step(l, op, TK_STEP_BINARY, tk_binary_of(l->graph, op));
    else
        return "on constants alone";
    return NULL;
}
