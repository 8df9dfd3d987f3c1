/* ONNX's elementwise operators and reductions. */
#include "base/numbers.h"
#include "formats/onnx/importer.h"
#include "graph/activations.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* The first input in the layout that it is held in. */
static int operand(tk_importer *im)
{
    tk_onnx_value *input = tk_onnx_input(im, 0);
    return tk_onnx_tensor(im, input, tk_onnx_layout(input));
}

static void result(tk_importer *im, int tensor)
{
    tk_onnx_result(im, tensor, tk_onnx_layout(tk_onnx_input(im, 0)));
}

static int with_number(tk_importer *im, tk_op_kind kind, int tensor, float number)
{
    return TK_EMIT(im, kind, NULL, tensor, tk_onnx_number(im, number));
}

void tk_onnx_read_unary(tk_importer *im)
{
    tk_op_options options = tk_op_default_options();
    options.alpha = tk_onnx_float(im, "alpha", 0.01f);
    options.approximate = strcmp(tk_onnx_text(im, "approximate", "none"), "tanh") == 0;
    result(im, TK_EMIT(im, im->kind, &options, operand(im)));
}

static void reciprocal(tk_importer *im)
{
    int x = operand(im);
    result(im, TK_EMIT(im, TK_OP_DIV, NULL, tk_onnx_number(im, 1), x));
}

static int clamp(tk_importer *im, int x, float low, float high)
{
    if (low == 0 && high == 6)
        return TK_EMIT(im, TK_OP_RELU6, NULL, x);
    if (low > -FLT_MAX)
        x = low == 0 ? TK_EMIT(im, TK_OP_RELU, NULL, x) : with_number(im, TK_OP_MAXIMUM, x, low);
    return high < FLT_MAX ? with_number(im, TK_OP_MINIMUM, x, high) : x;
}

static void clip(tk_importer *im)
{
    tk_onnx_list low = tk_onnx_setting(im, "min", 1), high = tk_onnx_setting(im, "max", 2);
    result(im, clamp(im, operand(im), low.count ? *low.at : -FLT_MAX, high.count ? *high.at : FLT_MAX));
}

static void hard_sigmoid(tk_importer *im)
{
    int scaled = with_number(im, TK_OP_MUL, operand(im), tk_onnx_float(im, "alpha", 0.2f));
    result(im, clamp(im, with_number(im, TK_OP_ADD, scaled, tk_onnx_float(im, "beta", 0.5f)), 0, 1));
}

/* The positive part of x, plus the negative part of `curve` times the slope. */
static int bend(tk_importer *im, int x, int curve, int slope)
{
    int below = TK_EMIT(im, TK_OP_MUL, NULL, with_number(im, TK_OP_MINIMUM, curve, 0), slope);
    return TK_EMIT(im, TK_OP_ADD, NULL, TK_EMIT(im, TK_OP_RELU, NULL, x), below);
}

void tk_onnx_read_elu(tk_importer *im)
{
    int x = operand(im), curve = TK_EMIT(im, TK_OP_ELU, NULL, x);
    float alpha = tk_onnx_float(im, "alpha", 1);
    result(im, alpha == 1 ? curve : bend(im, x, curve, tk_onnx_number(im, alpha)));
}

/* Before opset 7 a smaller operand may start at an axis, where later it ends at the last. */
static tk_onnx_value aligned_at(tk_importer *im, tk_onnx_value *value, int axis, int rank)
{
    tk_shape shape = value->shape;
    while (shape.rank < rank - axis)
        shape.dims[shape.rank++] = 1;
    return tk_onnx_value_of(im, tk_onnx_reshape(im, tk_onnx_tensor(im, value, TK_ONNX_PLAIN), shape),
                            TK_ONNX_PLAIN);
}

static void selu(tk_importer *im)
{
    int x = operand(im), alpha = tk_onnx_number(im, tk_onnx_float(im, "alpha", 1.67326319f));
    result(im, with_number(im, TK_OP_MUL, bend(im, x, TK_EMIT(im, TK_OP_ELU, NULL, x), alpha),
                           tk_onnx_float(im, "gamma", 1.05070102f)));
}

static void softsign(tk_importer *im)
{
    int x = operand(im);
    result(im,
           TK_EMIT(im, TK_OP_DIV, NULL, x, with_number(im, TK_OP_ADD, TK_EMIT(im, TK_OP_ABS, NULL, x), 1)));
}

static void prelu(tk_importer *im)
{
    tk_onnx_value *input = tk_onnx_input(im, 0), slope = *tk_onnx_input(im, 1);
    if (im->opset < 7 && slope.shape.rank == 1)
        slope = aligned_at(im, &slope, 1, input->shape.rank);
    int x = operand(im);
    result(im, bend(im, x, x, tk_onnx_tensor(im, &slope, tk_onnx_layout(input))));
}

/* TensorFlow Lite has no such operator. This is formula 7.1.28 of Abramowitz and Stegun, good to 3e-7. */
static void error_function(tk_importer *im)
{
    static const float terms[] = {0.0002765672f, 0.0001520143f, 0.0092705272f,
                                  0.0422820123f, 0.0705230784f, 1};
    int x = operand(im), size = with_number(im, TK_OP_MAXIMUM, TK_EMIT(im, TK_OP_ABS, NULL, x), 1e-20f);
    int sum = tk_onnx_number(im, 0.0000430638f);
    for (int i = 0; i < TK_COUNT(terms); i++)
        sum = with_number(im, TK_OP_ADD, TK_EMIT(im, TK_OP_MUL, NULL, size, sum), terms[i]);
    int tail =
        TK_EMIT(im, TK_OP_EXP, NULL, with_number(im, TK_OP_MUL, TK_EMIT(im, TK_OP_LOG, NULL, sum), -16));
    int sign = TK_EMIT(im, TK_OP_DIV, NULL, x, size);
    result(im, TK_EMIT(im, TK_OP_SUB, NULL, sign, TK_EMIT(im, TK_OP_MUL, NULL, sign, tail)));
}

static int variable_operand(tk_importer *im)
{
    if (tk_onnx_is_constant(im, tk_onnx_input(im, 0)))
        tk_onnx_refuse(im, "its input is constant; export with constant folding");
    return operand(im);
}

static void softplus(tk_importer *im)
{
    result(im, tk_graph_add_softplus(im->graph, im->name, variable_operand(im)));
}

static void mish(tk_importer *im)
{
    result(im, tk_graph_add_mish(im->graph, im->name, variable_operand(im)));
}

/* The operator that made a tensor, if it is of this kind and one of the last few. */
static const tk_op *made_by(const tk_graph *graph, int tensor, tk_op_kind kind)
{
    for (int i = graph->op_count - 1; i >= 0 && i >= graph->op_count - 8; i--)
        if (graph->ops[i].outputs[0] == tensor)
            return graph->ops[i].kind == kind ? &graph->ops[i] : NULL;
    return NULL;
}

/* Before opset 18, Mish is written x * Tanh(Softplus(x)). */
static bool is_mish_gate(const tk_graph *graph, int gate, int x)
{
    static const tk_op_kind backwards[] = {TK_OP_TANH, TK_OP_MAXIMUM, TK_OP_LOG,
                                           TK_OP_ADD,  TK_OP_EXP,     TK_OP_MINIMUM};
    static const float numbers[] = {0, 0, 0, 1, 0, 30};
    for (int i = 0; i < 6; i++) {
        const tk_op *op = made_by(graph, gate, backwards[i]);
        if (!op || (op->kind == TK_OP_MAXIMUM && op->inputs[1] != x) ||
            (numbers[i] != 0 && !tk_is_number(&graph->tensors[op->inputs[1]], numbers[i])))
            return false;
        gate = op->inputs[0];
    }
    return gate == x;
}

static int truncated(tk_importer *im, int tensor)
{
    tk_onnx_value value = tk_onnx_value_of(im, tensor, TK_ONNX_PLAIN);
    if (!tk_onnx_is_constant(im, &value)) {
        int above = TK_EMIT(im, TK_OP_FLOOR, NULL, TK_EMIT(im, TK_OP_RELU, NULL, tensor));
        return TK_EMIT(im, TK_OP_ADD, NULL, above,
                       TK_EMIT(im, TK_OP_CEIL, NULL, with_number(im, TK_OP_MINIMUM, tensor, 0)));
    }
    tk_onnx_list numbers = tk_onnx_numbers(im, &value);
    float *whole = tk_onnx_allocate(im, numbers.count);
    for (int i = 0; i < numbers.count; i++)
        whole[i] = truncf(numbers.at[i]);
    return tk_onnx_constant(im, value.shape, whole);
}

static tk_onnx_value combine(tk_importer *im, tk_op_kind kind, tk_onnx_value *a, tk_onnx_value *b)
{
    int layout = TK_MAX(tk_onnx_layout(a), tk_onnx_layout(b));
    if (a->shape.rank > layout || b->shape.rank > layout)
        layout = TK_ONNX_PLAIN;
    int x = tk_onnx_tensor(im, a, layout), y = tk_onnx_tensor(im, b, layout), tensor;
    if (kind == TK_OP_MUL && is_mish_gate(im->graph, y, x))
        tensor = tk_graph_add_mish(im->graph, im->name, x);
    else
        tensor = TK_EMIT(im, kind, NULL, x, y);
    if (kind == TK_OP_DIV && a->whole)
        tensor = truncated(im, tensor);
    tk_onnx_value value = tk_onnx_value_of(im, tensor, layout);
    value.whole = a->whole;
    return value;
}

void tk_onnx_read_binary(tk_importer *im)
{
    if (tk_onnx_int(im, "fmod", 0))
        tk_onnx_refuse(im, "fmod is not supported");
    tk_onnx_value value = *tk_onnx_input(im, 0);
    for (int i = 1; (size_t)i < im->node->n_input; i++) {
        tk_onnx_value *other = tk_onnx_input(im, i), aligned;
        if (im->opset < 7 && tk_onnx_attribute(im, "axis")) {
            int rank = value.shape.rank;
            aligned = aligned_at(im, other, tk_onnx_axis(im, tk_onnx_int(im, "axis", 0), rank), rank);
            other = &aligned;
        }
        value = combine(im, im->kind, &value, other);
    }
    if (strcmp(im->node->op_type, "Mean") == 0) {
        int layout = tk_onnx_layout(&value), sum = tk_onnx_tensor(im, &value, layout);
        value = tk_onnx_value_of(im, with_number(im, TK_OP_MUL, sum, 1 / (float)im->node->n_input), layout);
    }
    tk_onnx_output(im, value);
}

static void cast(tk_importer *im)
{
    int type = tk_onnx_int(im, "to", 0);
    tk_onnx_value value = *tk_onnx_any_input(im, 0);
    bool bytes = type == TK_ONNX_TYPE(INT8) || type == TK_ONNX_TYPE(UINT8);
    bool whole = bytes || type == TK_ONNX_TYPE(INT64) || type == TK_ONNX_TYPE(INT32);
    if (whole && tk_onnx_is_constant(im, &value))
        value = tk_onnx_value_of(im, truncated(im, tk_onnx_tensor(im, &value, TK_ONNX_PLAIN)), TK_ONNX_PLAIN);
    else if (value.is_quantized ? !bytes
                                : type != TK_ONNX_TYPE(FLOAT)) /* PyTorch casts codes to their own type */
        tk_onnx_refuse(im, "only sizes may be cast to anything but float32");
    value.whole = whole;
    value.type = type;
    tk_onnx_output(im, value);
}

void tk_onnx_read_reduction(tk_importer *im)
{
    tk_onnx_value *input = tk_onnx_input(im, 0);
    tk_onnx_list given = tk_onnx_setting(im, "axes", 1);
    if (!given.count && tk_onnx_int(im, "noop_with_empty_axes", 0)) {
        tk_onnx_output(im, *input);
        return;
    }
    bool global = strncmp(im->node->op_type, "Global", 6) == 0, keep = tk_onnx_int(im, "keepdims", 1);
    unsigned chosen = global ? ~3u : given.count ? 0 : ~0u;
    chosen |= tk_onnx_axis_set(im, given, input->shape.rank);
    /* Dropping all spatial axes leaves the rest in the same order in either layout. */
    unsigned spatial = ((1u << input->shape.rank) - 1) & ~3u;
    int layout = keep || (chosen & spatial) == spatial ? tk_onnx_layout(input) : TK_ONNX_PLAIN;
    unsigned places = layout == 3 ? 1u << 1 : 0; /* the height of 1 */
    for (int axis = 0; axis < input->shape.rank; axis++)
        places |= (chosen >> axis & 1) << tk_onnx_place(axis, layout);
    int tensor = tk_onnx_reduce(im, im->kind, tk_onnx_tensor(im, input, layout), places, keep);
    tk_onnx_result(im, tensor, keep ? layout : TK_ONNX_PLAIN);
}

static int log_softmax(tk_importer *im, int x)
{
    tk_shape shape = im->graph->tensors[x].shape;
    unsigned last = 1u << (shape.rank - 1);
    int shifted = TK_EMIT(im, TK_OP_SUB, NULL, x, tk_onnx_reduce(im, TK_OP_REDUCE_MAX, x, last, true));
    int mean = tk_onnx_reduce(im, TK_OP_MEAN, TK_EMIT(im, TK_OP_EXP, NULL, shifted), last, true);
    int sum = with_number(im, TK_OP_MAXIMUM,
                          with_number(im, TK_OP_MUL, mean, (float)shape.dims[shape.rank - 1]), 1);
    return TK_EMIT(im, TK_OP_SUB, NULL, shifted, TK_EMIT(im, TK_OP_LOG, NULL, sum));
}

void tk_onnx_read_softmax(tk_importer *im)
{
    tk_onnx_value *input = tk_onnx_input(im, 0);
    int rank = input->shape.rank,
        axis = tk_onnx_axis(im, tk_onnx_int(im, "axis", im->opset < 13 ? 1 : -1), rank);
    int layout = im->opset < 13 ? TK_ONNX_PLAIN : tk_onnx_layout(input),
        x = tk_onnx_tensor(im, input, layout);
    tk_shape shape = im->graph->tensors[x].shape, rows = shape;
    for (; im->opset < 13 && rows.rank > axis + 1;
         rows.rank--) /* it then spans the axis and all that follow */
        rows.dims[rows.rank - 2] *= rows.dims[rows.rank - 1];
    int place = tk_onnx_place(axis, layout);
    x = tk_onnx_swap_with_last(im, tk_onnx_reshape(im, x, rows), place);
    x = im->kind == TK_OP_LOG_SOFTMAX ? log_softmax(im, x) : TK_EMIT(im, TK_OP_SOFTMAX, NULL, x);
    x = tk_onnx_reshape(im, tk_onnx_swap_with_last(im, x, place), shape);
    tk_onnx_result(im, x, layout);
}

const tk_onnx_operator tk_onnx_arithmetic[] = {
    {"Cast", cast},
    {"Clip", clip},
    {"Erf", error_function},
    {"GlobalAveragePool", tk_onnx_read_reduction, TK_OP_MEAN},
    {"GlobalMaxPool", tk_onnx_read_reduction, TK_OP_REDUCE_MAX},
    {"HardSigmoid", hard_sigmoid},
    {"LogSoftmax", tk_onnx_read_softmax, TK_OP_LOG_SOFTMAX},
    {"Mean", tk_onnx_read_binary, TK_OP_ADD},
    {"Mish", mish},
    {"PRelu", prelu},
    {"Reciprocal", reciprocal},
    {"Selu", selu},
    {"Softplus", softplus},
    {"Softsign", softsign},
    {"Sum", tk_onnx_read_binary, TK_OP_ADD},
    {0},
};
