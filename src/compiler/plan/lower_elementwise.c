/* Elementwise operators: into a table where one tensor of bytes decides the result, else into a step. */
#include "compiler/plan/lowering.h"

#include "compiler/plan/fixed_point.h"
#include "graph/chains.h"
#include "graph/elementwise.h"

static float input_value(const tk_lowering *l, const tk_op *op, int position, int byte)
{
    const tk_tensor *tensor = tk_op_input(l->graph, op, position);
    const float *values = l->tensors[op->inputs[position]].values;
    if (tensor->data && op->input_count > 1)
        return (float)tk_tensor_element(tensor, 0);
    return values ? values[byte] : (float)(tensor->type == TK_UINT8 ? byte : (int8_t)byte);
}

static void tabulate(tk_lowering *l, const tk_op *op, int root)
{
    const tk_tensor *in = tk_op_input(l->graph, op, 0), *out = &l->graph->tensors[op->outputs[0]];
    bool from_float = in->type == TK_FLOAT32, to_float = out->type == TK_FLOAT32;
    tk_arithmetic arithmetic =
        from_float || to_float ? (tk_arithmetic){0} : tk_arithmetic_of(l->pool, l->graph, op);
    tk_finish finish = tk_finish_of(out, TK_FUSED_NONE);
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
            whole = tk_finish_integer(&finish, tk_round_small(a / out->scales[0]));
        else if (!tk_int8_curve(op, in, out, (int32_t)a, &whole))
            whole = tk_arithmetic_value(&arithmetic, (int32_t)a, (int32_t)b);
        values[byte] = (float)whole;
    }
    if (l->tensors[root].buffer == TK_NO_BUFFER)
        tk_lowering_buffer(l, root);
    tk_lowered *result = &l->tensors[op->outputs[0]];
    l->roots[op->outputs[0]] = root;
    result->buffer = l->tensors[root].buffer;
    result->values = values;
    bool continues = l->tensors[op->inputs[0]].values || l->tensors[op->inputs[op->input_count - 1]].values;
    result->title = continues ? "activation" : tk_op_name(op);
}

/* Returns whether the operator has become a table. */
static bool continue_chain(tk_lowering *l, const tk_op *op)
{
    tk_type type = l->graph->tensors[op->outputs[0]].type;
    bool lone_constant = op->input_count == 1 && tk_op_input(l->graph, op, 0)->data && type != TK_BOOL;
    int root = lone_constant ? op->inputs[0] : tk_chain_root(l->graph, op, l->roots);
    if (root == TK_NO_TENSOR || tk_type_size(l->graph->tensors[root].type) != 1 ||
        (tk_type_size(type) != 1 && type != TK_FLOAT32))
        return false;
    tabulate(l, op, root);
    return true;
}

/* Merges the axes along which both inputs run on, then splits off the output's rows if they show. */
static void set_axes(tk_binary *binary, const tk_tensor *a, const tk_tensor *b, const tk_shape *out)
{
    int32_t a_steps[TK_MAX_RANK], b_steps[TK_MAX_RANK], rows = tk_shape_rows(out);
    tk_broadcast_steps(&a->shape, out, a_steps);
    tk_broadcast_steps(&b->shape, out, b_steps);
    tk_binary_axis *axes = binary->axes, *last = axes + 1;
    *last = (tk_binary_axis){1, 0, 0};
    for (int axis = 0; axis < out->rank; axis++) {
        tk_binary_axis next = {out->dims[axis], a_steps[axis] * (int32_t)tk_type_size(a->type),
                               b_steps[axis] * (int32_t)tk_type_size(b->type)};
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

/* `layer` starts with a tk_binary, whose axes are set here. An operator with one input is given it twice. */
static void add_broadcast_step(tk_lowering *l, const tk_op *op, tk_step_kind kind, tk_kernel_parameters layer)
{
    tk_lowering_buffer(l, op->inputs[0]);
    int second = tk_lowering_buffer(l, op->inputs[op->input_count - 1]);
    tk_step *step = tk_lowering_add_layer(l, kind, op, op->inputs[0]);
    step->inputs[1] = second;
    step->layer = layer;
    set_axes(&step->layer.binary, tk_op_input(l->graph, op, 0),
             tk_op_input(l->graph, op, op->input_count - 1), &step->shape);
    step->rows = step->layer.binary.axes[0].size;
}

#define MAP(formula) formula
#define MOVES(function) a
#define RESHAPES a
#define SHAPE(function) a
#define DEFINITION(name, number, operands, types, form, ...) TK_MAP_FUNCTION(map_##name, form)
TK_OPERATORS(DEFINITION)

static void add_conversion(tk_lowering *l, const tk_op *op, int input, int32_t method)
{
    const tk_tensor *in = &l->graph->tensors[input], *out = &l->graph->tensors[op->outputs[0]];
    const tk_tensor plain = {.type = out->type}, *integers = out->type == TK_FLOAT32 ? in : out;
    integers = method == TK_ROUNDING ? integers : &plain;
    tk_step *step = tk_lowering_add_layer(l, TK_STEP_CONVERT, op, input);
    step->rows = 1;
    step->layer.conversion = (tk_conversion){(int32_t)tk_shape_elements(&out->shape),
                                             tk_element_type(in->type),
                                             tk_element_type(out->type),
                                             method,
                                             tk_finish_of(integers, TK_FUSED_NONE),
                                             integers->scale_count ? integers->scales[0] : 1};
}

/* A comparison gives 0 or 1 as a float, and then as a boolean. */
static void add_map_step(tk_lowering *l, const tk_op *op)
{
#define ROW(name, number, ...) [number] = map_##name,
    static void (*const functions[])(const tk_map *, const int8_t *, const int8_t *,
                                     tk_f32 *) = {TK_OPERATORS(ROW)};
    const tk_tensor out = l->graph->tensors[op->outputs[0]];
    tk_op real = *op;
    int truths = out.type == TK_BOOL ? tk_lowering_add_tensor(l, (tk_tensor){out.name, TK_FLOAT32, out.shape})
                                     : op->outputs[0];
    real.outputs = &truths;
    const tk_map map = {{op->kind},
                        tk_limits_of(op->options.activation),
                        op->options.alpha,
                        op->options.approximate,
                        functions[op->kind]};
    add_broadcast_step(l, &real, TK_STEP_MAP_F32, (tk_kernel_parameters){.map = map});
    if (out.type == TK_BOOL)
        add_conversion(l, op, truths, TK_TO_BOOLEAN);
}

static void add_arithmetic_step(tk_lowering *l, const tk_op *op)
{
    const tk_arithmetic layer = tk_arithmetic_of(l->pool, l->graph, op);
    bool has_own_kernels = layer.a_type == TK_S8 && layer.binary.operation <= TK_MAXIMUM;
    add_broadcast_step(l, op, has_own_kernels ? TK_STEP_BINARY : TK_STEP_ARITHMETIC,
                       (tk_kernel_parameters){.arithmetic = layer});
}

const char *tk_lower_elementwise(tk_lowering *l, const tk_op *op)
{
    tk_type from = tk_op_input(l->graph, op, 0)->type, to = l->graph->tensors[op->outputs[0]].type;
    bool compares = op->kind == TK_OP_LESS || op->kind == TK_OP_LESS_EQUAL || op->kind == TK_OP_GREATER ||
                    op->kind == TK_OP_GREATER_EQUAL || op->kind == TK_OP_EQUAL || op->kind == TK_OP_NOT_EQUAL;
    const char *fault = compares && to != TK_BOOL
                            ? "without a boolean output"
                            : tk_lowering_check_types_to(l, op, compares ? TK_BOOL : from);
    if (fault || continue_chain(l, op))
        return fault;
    if (from == TK_FLOAT32)
        add_map_step(l, op);
    else
        add_arithmetic_step(l, op);
    return NULL;
}

const char *tk_lower_conversion(tk_lowering *l, const tk_op *op)
{
    const tk_tensor *in = tk_op_input(l->graph, op, 0), *out = &l->graph->tensors[op->outputs[0]];
    if (op->kind == TK_OP_CAST) {
        if (out->type == TK_FLOAT16 || out->type == TK_OTHER_TYPE)
            return tk_pool_printf(l->pool, "to %s", tk_type_name(out->type));
        if (in->type == out->type)
            return tk_lower_reshape(l, op);
        add_conversion(l, op, op->inputs[0], out->type == TK_BOOL ? TK_TO_BOOLEAN : TK_TRUNCATING);
        return NULL;
    }
    bool usable = op->kind == TK_OP_QUANTIZE ? tk_tensor_is_quantized(out) : out->type == TK_FLOAT32;
    if (!usable || !(in->type == TK_FLOAT32 || tk_tensor_is_quantized(in)))
        return "without a valid scale and zero point";
    if (continue_chain(l, op))
        return NULL;
    if (in->type == TK_FLOAT32 && tk_type_size(out->type) == 1) {
        tk_step *step = tk_lowering_add_layer(l, TK_STEP_QUANTIZE, op, op->inputs[0]);
        step->layer.quantize = (tk_quantizing){(int32_t)tk_shape_elements(&out->shape) / step->rows,
                                               tk_finish_of(out, TK_FUSED_NONE), out->scales[0]};
    } else if (in->type == TK_FLOAT32 || out->type == TK_FLOAT32) {
        add_conversion(l, op, op->inputs[0], TK_ROUNDING);
    } else {
        add_arithmetic_step(l, op);
    }
    return NULL;
}

/* Each choice is cleared where it is not chosen, and the two are merged. */
const char *tk_lower_select(tk_lowering *l, const tk_op *op)
{
    const char *fault = tk_op_input(l->graph, op, 0)->type == TK_BOOL ? tk_lowering_check_types(l, op)
                                                                      : "on a condition that is not boolean";
    if (fault)
        return fault;
    const int32_t type = tk_element_type(l->graph->tensors[op->outputs[0]].type);
    int parts[] = {tk_lowering_like(l, op->outputs[0]), tk_lowering_like(l, op->outputs[0]), op->outputs[0]};
    int inputs[][2] = {{op->inputs[0], op->inputs[1]}, {op->inputs[0], op->inputs[2]}, {parts[0], parts[1]}};
    for (int i = 0; i < 3; i++) {
        const tk_arithmetic layer = {
            {TK_WHERE + i, .finish = {0, INT32_MIN, INT32_MAX}}, i < 2 ? TK_U8 : type, type, type};
        add_broadcast_step(l, &(tk_op){op->kind, NULL, 2, 1, inputs[i], &parts[i]}, TK_STEP_ARITHMETIC,
                           (tk_kernel_parameters){.arithmetic = layer});
    }
    return NULL;
}
