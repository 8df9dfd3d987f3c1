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
    return tk_onnx_tensor(im, input, tk_onnx_is_last(input));
}

static void result(tk_importer *im, int tensor)
{
    tk_onnx_value *input = tk_onnx_input(im, 0), value = tk_onnx_value_of(im, tensor, tk_onnx_is_last(input));
    value.whole = input->whole;
    tk_onnx_output(im, value);
}

static int with_number(tk_importer *im, tk_op_kind kind, int tensor, float number)
{
    return TK_EMIT(im, kind, NULL, tensor, tk_onnx_number(im, number));
}

void tk_onnx_read_unary(tk_importer *im, tk_op_kind kind)
{
    tk_op_options options = tk_op_default_options();
    options.alpha = tk_onnx_float(im, "alpha", 0.01f);
    options.approximate = strcmp(tk_onnx_text(im, "approximate", "none"), "tanh") == 0;
    result(im, TK_EMIT(im, kind, &options, operand(im)));
}

static void ceiling(tk_importer *im, tk_op_kind kind)
{
    result(im,
           TK_EMIT(im, TK_OP_NEG, NULL, TK_EMIT(im, kind, NULL, TK_EMIT(im, TK_OP_NEG, NULL, operand(im)))));
}

static void reciprocal(tk_importer *im, tk_op_kind kind)
{
    int x = operand(im);
    result(im, TK_EMIT(im, kind, NULL, tk_onnx_number(im, 1), x));
}

static int clamp(tk_importer *im, int x, float low, float high)
{
    if (low == 0 && high == 6)
        return TK_EMIT(im, TK_OP_RELU6, NULL, x);
    if (low > -FLT_MAX)
        x = low == 0 ? TK_EMIT(im, TK_OP_RELU, NULL, x) : with_number(im, TK_OP_MAXIMUM, x, low);
    return high < FLT_MAX ? with_number(im, TK_OP_MINIMUM, x, high) : x;
}

static void clip(tk_importer *im, tk_op_kind kind)
{
    (void)kind;
    tk_onnx_list low = tk_onnx_setting(im, "min", 1), high = tk_onnx_setting(im, "max", 2);
    result(im, clamp(im, operand(im), low.count ? *low.at : -FLT_MAX, high.count ? *high.at : FLT_MAX));
}

static void hard_sigmoid(tk_importer *im, tk_op_kind kind)
{
    int scaled = with_number(im, kind, operand(im), tk_onnx_float(im, "alpha", 0.2f));
    result(im, clamp(im, with_number(im, TK_OP_ADD, scaled, tk_onnx_float(im, "beta", 0.5f)), 0, 1));
}

/* The positive part of x, plus the negative part of `curve` times the slope. */
static int bend(tk_importer *im, int x, int curve, int slope)
{
    int below = TK_EMIT(im, TK_OP_MUL, NULL, with_number(im, TK_OP_MINIMUM, curve, 0), slope);
    return TK_EMIT(im, TK_OP_ADD, NULL, TK_EMIT(im, TK_OP_RELU, NULL, x), below);
}

void tk_onnx_read_elu(tk_importer *im, tk_op_kind kind)
{
    int x = operand(im), curve = TK_EMIT(im, kind, NULL, x);
    float alpha = tk_onnx_float(im, "alpha", 1);
    result(im, alpha == 1 ? curve : bend(im, x, curve, tk_onnx_number(im, alpha)));
}

static void prelu(tk_importer *im, tk_op_kind kind)
{
    (void)kind;
    int x = operand(im);
    result(im,
           bend(im, x, x, tk_onnx_tensor(im, tk_onnx_input(im, 1), tk_onnx_is_last(tk_onnx_input(im, 0)))));
}

/* TensorFlow Lite has no such operator. This is formula 7.1.28 of Abramowitz and Stegun, good to 3e-7. */
static void error_function(tk_importer *im, tk_op_kind kind)
{
    static const float terms[] = {0.0002765672f, 0.0001520143f, 0.0092705272f,
                                  0.0422820123f, 0.0705230784f, 1};
    int x = operand(im), size = with_number(im, TK_OP_MAXIMUM, TK_EMIT(im, kind, NULL, x), 1e-20f);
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

static void softplus(tk_importer *im, tk_op_kind kind)
{
    (void)kind;
    result(im, tk_graph_add_softplus(im->graph, im->name, variable_operand(im)));
}

static void mish(tk_importer *im, tk_op_kind kind)
{
    (void)kind;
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
    tk_onnx_value value = tk_onnx_value_of(im, tensor, false);
    tk_onnx_list numbers = tk_onnx_numbers(im, &value);
    float *whole = tk_onnx_allocate(im, numbers.count);
    for (int i = 0; i < numbers.count; i++)
        whole[i] = truncf(numbers.at[i]);
    return tk_onnx_constant(im, value.shape, whole);
}

static tk_onnx_value combine(tk_importer *im, tk_op_kind kind, tk_onnx_value *a, tk_onnx_value *b)
{
    bool last = (tk_onnx_is_last(a) || tk_onnx_is_last(b)) && a->shape.rank <= 4 && b->shape.rank <= 4;
    int x = tk_onnx_tensor(im, a, last), y = tk_onnx_tensor(im, b, last), tensor;
    if (kind == TK_OP_MUL && is_mish_gate(im->graph, y, x))
        tensor = tk_graph_add_mish(im->graph, im->name, x);
    else
        tensor = TK_EMIT(im, kind, NULL, x, y);
    if (kind == TK_OP_DIV && a->whole)
        tensor = truncated(im, tensor);
    tk_onnx_value value = tk_onnx_value_of(im, tensor, last);
    value.whole = a->whole;
    return value;
}

void tk_onnx_read_binary(tk_importer *im, tk_op_kind kind)
{
    if (tk_onnx_int(im, "fmod", 0))
        tk_onnx_refuse(im, "fmod is not supported");
    tk_onnx_value value = *tk_onnx_input(im, 0);
    for (size_t i = 1; i < im->node->n_input; i++)
        value = combine(im, kind, &value, tk_onnx_input(im, (int)i));
    tk_onnx_output(im, value);
}

static void cast(tk_importer *im, tk_op_kind kind)
{
    (void)kind;
    int type = tk_onnx_int(im, "to", 0);
    tk_onnx_value value = *tk_onnx_input(im, 0);
    bool whole = type == ONNX__TENSOR_PROTO__DATA_TYPE__INT64 || type == ONNX__TENSOR_PROTO__DATA_TYPE__INT32;
    if (whole && tk_onnx_is_constant(im, &value))
        value = tk_onnx_value_of(im, truncated(im, tk_onnx_tensor(im, &value, false)), false);
    else if (type != ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT)
        tk_onnx_refuse(im, "only sizes may be cast to anything but float32");
    value.whole = whole;
    tk_onnx_output(im, value);
}

static int reduce_over(tk_importer *im, tk_op_kind kind, int x, const int32_t *axes, int count, bool keep)
{
    tk_op_options options = tk_op_default_options();
    options.keep_dims = keep;
    return TK_EMIT(im, kind, &options, x, tk_onnx_indices(im, TK_SHAPE(count), axes));
}

void tk_onnx_read_reduction(tk_importer *im, tk_op_kind kind)
{
    tk_onnx_value *input = tk_onnx_input(im, 0);
    tk_onnx_list given = tk_onnx_setting(im, "axes", 1);
    if (!given.count && tk_onnx_int(im, "noop_with_empty_axes", 0)) {
        tk_onnx_output(im, *input);
        return;
    }
    bool global = strncmp(im->node->op_type, "Global", 6) == 0, keep = tk_onnx_int(im, "keepdims", 1);
    unsigned chosen = global ? ~3u : given.count ? 0 : ~0u;
    for (int i = 0; i < given.count; i++)
        chosen |= 1u << tk_onnx_axis(im, tk_onnx_whole(given.at[i]), input->shape.rank);
    /* Dropping both spatial axes leaves the rest in the same order in either layout. */
    bool last = tk_onnx_is_last(input) && (keep || (chosen & 12) == 12);
    int32_t axes[TK_MAX_RANK], count = 0;
    for (int axis = 0; axis < input->shape.rank; axis++)
        if (chosen >> axis & 1)
            axes[count++] = tk_onnx_place(axis, last);
    int tensor = reduce_over(im, kind, tk_onnx_tensor(im, input, last), axes, count, keep);
    tk_onnx_output(im, tk_onnx_value_of(im, tensor, last && keep));
}

static int log_softmax(tk_importer *im, int x)
{
    tk_shape shape = im->graph->tensors[x].shape;
    int32_t axis = shape.rank - 1;
    int shifted = TK_EMIT(im, TK_OP_SUB, NULL, x, reduce_over(im, TK_OP_REDUCE_MAX, x, &axis, 1, true));
    int mean = reduce_over(im, TK_OP_MEAN, TK_EMIT(im, TK_OP_EXP, NULL, shifted), &axis, 1, true);
    int sum = with_number(im, TK_OP_MAXIMUM, with_number(im, TK_OP_MUL, mean, (float)shape.dims[axis]), 1);
    return TK_EMIT(im, TK_OP_SUB, NULL, shifted, TK_EMIT(im, TK_OP_LOG, NULL, sum));
}

void tk_onnx_read_softmax(tk_importer *im, tk_op_kind kind)
{
    tk_onnx_value *input = tk_onnx_input(im, 0);
    tk_shape shape = input->shape;
    int axis = tk_onnx_axis(im, tk_onnx_int(im, "axis", im->opset < 13 ? 1 : -1), shape.rank), inner = 1;
    for (int i = axis + 1; i < shape.rank; i++)
        inner *= shape.dims[i];
    /* Before opset 13 it spans the axis and all that follow. */
    bool last = im->opset >= 13 && inner > 1;
    if (last && (shape.rank != 4 || axis != 1))
        tk_onnx_refuse(im, "only the last axis and an image's channels are supported");
    int x = tk_onnx_tensor(im, input, last), length = shape.dims[axis] * inner;
    if (!last && length)
        x = tk_onnx_reshape(im, x, TK_SHAPE((int32_t)(tk_shape_elements(&shape) / length), length));
    int y = kind == TK_OP_LOG ? log_softmax(im, x) : TK_EMIT(im, kind, NULL, x);
    tk_onnx_output(im, tk_onnx_value_of(im, last ? y : tk_onnx_reshape(im, y, shape), last));
}

const tk_onnx_operator tk_onnx_arithmetic[] = {
    {"Cast", cast},
    {"Ceil", ceiling, TK_OP_FLOOR},
    {"Clip", clip},
    {"Erf", error_function, TK_OP_ABS},
    {"GlobalAveragePool", tk_onnx_read_reduction, TK_OP_MEAN},
    {"GlobalMaxPool", tk_onnx_read_reduction, TK_OP_REDUCE_MAX},
    {"HardSigmoid", hard_sigmoid, TK_OP_MUL},
    {"LogSoftmax", tk_onnx_read_softmax, TK_OP_LOG},
    {"Mish", mish},
    {"PRelu", prelu},
    {"Reciprocal", reciprocal, TK_OP_DIV},
    {"Softplus", softplus},
    {"Sum", tk_onnx_read_binary, TK_OP_ADD},
    {0},
};
