#include "graph/shapes.h"

#include "base/numbers.h"
#include "graph/moves.h"

#include <math.h>

enum { LARGEST_WINDOW = 1 << 12, MOST_DETECTIONS = 1 << 16 };

bool tk_op_only_reshapes(tk_op_kind kind)
{
    return tk_operator_of(kind)->form == TK_FORM_RESHAPES;
}

tk_window_axis tk_window_axis_of(tk_padding padding, int32_t in, int32_t kernel, int32_t stride,
                                 int32_t dilation)
{
    int32_t span = (kernel - 1) * dilation + 1;
    int32_t out = padding == TK_PADDING_SAME ? TK_CEIL_DIV(in, stride) : (in + stride - span) / stride;
    int32_t total = TK_MAX((out - 1) * stride + span - in, 0);
    return (tk_window_axis){in, out, kernel, stride, dilation, total / 2, total - total / 2};
}

static tk_shape kernel_shape(const tk_graph *graph, const tk_op *op)
{
    const tk_tensor *filter = tk_op_input(graph, op, 1);
    return filter ? filter->shape : TK_SHAPE(1, op->options.filter_h, op->options.filter_w, 1);
}

void tk_op_window(const tk_graph *graph, const tk_op *op, tk_window_axis *rows, tk_window_axis *columns)
{
    const tk_op_options *options = &op->options;
    bool transposed = op->kind == TK_OP_TRANSPOSE_CONV;
    tk_shape in = graph->tensors[transposed ? op->outputs[0] : op->inputs[0]].shape,
             kernel = kernel_shape(graph, op);
    *rows = tk_window_axis_of(options->padding, in.dims[1], kernel.dims[1], options->stride_h,
                              options->dilation_h);
    *columns = tk_window_axis_of(options->padding, in.dims[2], kernel.dims[2], options->stride_w,
                                 options->dilation_w);
    for (int axis = 1; transposed && axis <= 2; axis++) {
        tk_window_axis *window = axis == 1 ? rows : columns;
        window->out = window->in;
        window->in = tk_op_operand(graph, op, 'X')->shape.dims[axis];
        window->after = (window->in - 1) * window->stride + window->kernel - window->out - window->before;
    }
}

static bool check_bias(const tk_graph *graph, const tk_op *op, int32_t channels, tk_error *error)
{
    const tk_tensor *bias = tk_op_operand(graph, op, 'B');
    if (bias && tk_shape_elements(&bias->shape) != (size_t)channels)
        return tk_fail(error, "its bias does not match its %d channels", channels);
    return true;
}

static bool check_window(const tk_graph *graph, const tk_op *op, const tk_shape *in, tk_error *error)
{
    const tk_op_options *options = &op->options;
    tk_shape kernel = kernel_shape(graph, op);
    if (in->rank != 4 || kernel.rank != 4 || !tk_shape_elements(in) || kernel.dims[3] < 1)
        return tk_fail(error, "its input and filter must have 4 axes and not be empty");
    const int32_t sizes[] = {kernel.dims[1],    kernel.dims[2],      options->stride_h,
                             options->stride_w, options->dilation_h, options->dilation_w};
    for (int i = 0; i < TK_COUNT(sizes); i++)
        if (sizes[i] < 1 || sizes[i] > LARGEST_WINDOW)
            return tk_fail(error, "its kernel sizes, strides and dilations must be 1 to %d", LARGEST_WINDOW);
    return (uint32_t)options->padding <= TK_PADDING_VALID ||
           tk_fail(error, "its padding is neither SAME nor VALID");
}

static bool infer_transposed(const tk_graph *graph, const tk_op *op, tk_shape *out, tk_error *error)
{
    const tk_shape in = *out, kernel = kernel_shape(graph, op);
    if (!check_window(graph, op, &in, error) || !tk_op_integers(graph, op, 0, 4, out->dims, error))
        return false;
    if (out->dims[0] != in.dims[0] || out->dims[3] != kernel.dims[0] || in.dims[3] != kernel.dims[3] ||
        (int64_t)in.dims[1] * op->options.stride_h > TK_MOST_ELEMENTS ||
        (int64_t)in.dims[2] * op->options.stride_w > TK_MOST_ELEMENTS)
        return tk_fail(error, "its input, filter and output do not match");
    return check_bias(graph, op, kernel.dims[0], error);
}

static bool infer_window(const tk_graph *graph, const tk_op *op, tk_shape *out, tk_error *error)
{
    if (!check_window(graph, op, out, error))
        return false;
    tk_shape kernel = kernel_shape(graph, op);
    tk_window_axis rows, columns;
    tk_op_window(graph, op, &rows, &columns);
    if (rows.out < 1 || columns.out < 1)
        return tk_fail(error, "its window does not fit its input");
    int32_t channels = out->dims[3], groups = channels / kernel.dims[3];
    bool matches = true;
    if (op->kind == TK_OP_CONV_2D) {
        matches = groups && channels % kernel.dims[3] == 0 && kernel.dims[0] % groups == 0;
        channels = kernel.dims[0];
    } else if (op->kind == TK_OP_DEPTHWISE_CONV_2D) {
        matches = kernel.dims[0] == 1 && kernel.dims[3] % channels == 0;
        channels = kernel.dims[3];
    }
    if (!matches)
        return tk_fail(error, "its filter does not match the %d channels of its input", out->dims[3]);
    *out = TK_SHAPE(out->dims[0], rows.out, columns.out, channels);
    return check_bias(graph, op, channels, error);
}

static bool infer_dense(const tk_graph *graph, const tk_op *op, tk_shape *out, tk_error *error)
{
    const tk_shape *weights = &tk_op_input(graph, op, 1)->shape;
    int32_t elements = (int32_t)tk_shape_elements(out), depth = weights->rank == 2 ? weights->dims[1] : 0;
    if (!depth || elements % depth || op->options.weights_format ||
        (op->options.keep_dims && (!out->rank || out->dims[out->rank - 1] != depth)))
        return tk_fail(error, "its weights do not match its input");
    if (op->options.keep_dims)
        out->dims[out->rank - 1] = weights->dims[0];
    else
        *out = TK_SHAPE(elements / depth, weights->dims[0]);
    return check_bias(graph, op, weights->dims[0], error);
}

static bool broadcast(const tk_shape *other, tk_shape *out, tk_error *error)
{
    tk_shape longer = other->rank > out->rank ? *other : *out,
             shorter = other->rank > out->rank ? *out : *other;
    for (int k = 0, axis = longer.rank - shorter.rank; k < shorter.rank; k++, axis++) {
        if (longer.dims[axis] == 1)
            longer.dims[axis] = shorter.dims[k];
        else if (shorter.dims[k] != 1 && shorter.dims[k] != longer.dims[axis])
            return tk_fail(error, "the shapes of its inputs cannot be broadcast together");
    }
    *out = longer;
    return true;
}

static bool infer_broadcast(const tk_graph *graph, const tk_op *op, tk_shape *out, tk_error *error)
{
    for (int i = 0; i < op->input_count; i++)
        if (!broadcast(&tk_op_input(graph, op, i)->shape, out, error))
            return false;
    return true;
}

bool tk_op_broadcast_sizes(const tk_graph *graph, const tk_op *op, tk_shape *sizes, tk_error *error)
{
    *sizes = (tk_shape){0};
    for (int i = 0; i < 2; i++) {
        tk_shape given;
        if (!tk_op_list(graph, op, i, &given, error) || !broadcast(&given, sizes, error))
            return false;
    }
    return true;
}

static bool infer_sizes(const tk_graph *graph, const tk_op *op, tk_shape *out, tk_error *error)
{
    bool usable = tk_op_broadcast_sizes(graph, op, out, error);
    *out = TK_SHAPE(out->rank);
    return usable;
}

static bool infer_matmul(const tk_graph *graph, const tk_op *op, tk_shape *out, tk_error *error)
{
    tk_shape b = tk_op_input(graph, op, 1)->shape;
    if (out->rank < 2 || b.rank < 2)
        return tk_fail(error, "its inputs must have at least 2 axes");
    out->rank -= 2;
    b.rank -= 2;
    const int32_t *left = out->dims + out->rank, *right = b.dims + b.rank;
    int turn_a = op->options.adjoint_a != 0, turn_b = op->options.adjoint_b != 0;
    int32_t height = left[turn_a], width = right[!turn_b];
    if (left[!turn_a] != right[turn_b] || !right[turn_b])
        return tk_fail(error, "the sizes of its matrices do not match");
    if (!broadcast(&b, out, error))
        return false;
    out->dims[out->rank++] = height;
    out->dims[out->rank++] = width;
    return true;
}

static bool has_shape(const tk_graph *graph, const tk_op *op, int position, tk_shape shape)
{
    return tk_shape_equal(&tk_op_input(graph, op, position)->shape, &shape);
}

static bool is_state_of(const tk_graph *graph, const tk_op *op, int position, int64_t elements)
{
    const tk_tensor *state = tk_op_input(graph, op, position);
    return state->is_state && elements > 0 && tk_shape_elements(&state->shape) == (size_t)elements;
}

static bool infer_lstm(const tk_graph *graph, const tk_op *op, tk_shape *out, tk_error *error)
{
    if (out->rank != 3 || !tk_shape_elements(out))
        return tk_fail(error, "its input must have 3 axes and not be empty");
    int32_t cells = tk_op_input(graph, op, TK_LSTM_INPUT_WEIGHTS)->shape.dims[0];
    int64_t states = (int64_t)out->dims[op->options.time_major != 0] * cells;
    bool matches = is_state_of(graph, op, TK_LSTM_CELLS, states);
    bool projects = tk_op_input(graph, op, TK_LSTM_PROJECTION);
    matches &= projects || is_state_of(graph, op, TK_LSTM_OUTPUTS, states);
    for (int gate = 0; gate < 4; gate++)
        matches &=
            has_shape(graph, op, TK_LSTM_INPUT_WEIGHTS + gate, TK_SHAPE(cells, out->dims[2])) &&
            (projects || has_shape(graph, op, TK_LSTM_RECURRENT_WEIGHTS + gate, TK_SHAPE(cells, cells))) &&
            has_shape(graph, op, TK_LSTM_BIASES + gate, TK_SHAPE(cells));
    out->dims[2] = projects ? tk_op_input(graph, op, TK_LSTM_PROJECTION)->shape.dims[0] : cells;
    return matches || tk_fail(error, "its weights and state do not match its input");
}

static bool infer_svdf(const tk_graph *graph, const tk_op *op, tk_shape *out, tk_error *error)
{
    const tk_shape *times = &tk_op_input(graph, op, 2)->shape;
    int32_t filters = times->dims[0], rank = op->options.rank;
    if (out->rank != 2 || !out->dims[1] || times->rank != 2 || rank < 1 || filters % rank ||
        !has_shape(graph, op, 1, TK_SHAPE(filters, out->dims[1])) ||
        !is_state_of(graph, op, 4, (int64_t)tk_shape_elements(times) * out->dims[0]))
        return tk_fail(error, "its weights and state do not match its input");
    out->dims[1] = filters / rank;
    return check_bias(graph, op, out->dims[1], error);
}

static bool infer_variable(const tk_graph *graph, const tk_op *op, tk_shape *out, tk_error *error)
{
    const tk_tensor *state = tk_op_input(graph, op, 0);
    if (!is_state_of(graph, op, 0, (int64_t)tk_shape_elements(out)) ||
        state->type != graph->tensors[op->outputs[0]].type)
        return tk_fail(error, "its variable is not one, or changes its size or type");
    return true;
}

static bool infer_detection(const tk_graph *graph, const tk_op *op, tk_shape *out, tk_error *error)
{
    const tk_op_options *options = &op->options;
    const tk_shape *scores = &tk_op_input(graph, op, 1)->shape;
    int32_t anchors = out->dims[1], background = scores->dims[2] - options->classes;
    if (out->rank != 3 || out->dims[0] != 1 || !anchors || out->dims[2] < 4 ||
        !has_shape(graph, op, 1, TK_SHAPE(1, anchors, scores->dims[2])) ||
        !has_shape(graph, op, 2, TK_SHAPE(anchors, 4)) || options->classes < 1 || background < 0 ||
        background > 1)
        return tk_fail(error, "its boxes, scores, anchors and number of classes do not match");
    int64_t slots = (int64_t)options->most_detections * options->classes_per_detection;
    if (options->most_detections < 1 || slots < 1 || slots > MOST_DETECTIONS ||
        (options->by_class && options->detections_per_class < 1))
        return tk_fail(error, "it must give 1 to %d detections", MOST_DETECTIONS);
    *out = TK_SHAPE(1, (int32_t)slots, 4);
    graph->tensors[op->outputs[1]].shape = graph->tensors[op->outputs[2]].shape = TK_SHAPE(1, (int32_t)slots);
    graph->tensors[op->outputs[3]].shape = TK_SHAPE(1);
    return true;
}

static bool reduced_axes(const tk_graph *graph, const tk_op *op, unsigned *mask, tk_error *error)
{
    tk_shape axes;
    *mask = 0;
    if (!tk_op_list(graph, op, 1, &axes, error))
        return false;
    for (int i = 0, axis; i < axes.rank; i++) {
        if (!tk_axis_resolve(axes.dims[i], tk_op_input(graph, op, 0)->shape.rank, &axis, error))
            return false;
        *mask |= 1u << axis;
    }
    return true;
}

unsigned tk_op_reduced_axes(const tk_graph *graph, const tk_op *op)
{
    unsigned mask;
    reduced_axes(graph, op, &mask, &(tk_error){""});
    return mask;
}

static bool infer_reduction(const tk_graph *graph, const tk_op *op, tk_shape *out, tk_error *error)
{
    unsigned mask;
    if (!reduced_axes(graph, op, &mask, error))
        return false;
    int rank = 0;
    for (int axis = 0; axis < out->rank; axis++)
        if (!(mask >> axis & 1) || op->options.keep_dims)
            out->dims[rank++] = mask >> axis & 1 ? 1 : out->dims[axis];
    out->rank = rank;
    return true;
}

static bool infer_running(const tk_graph *graph, const tk_op *op, tk_shape *out, tk_error *error)
{
    int32_t axis;
    return tk_op_integers(graph, op, 1, 1, &axis, error) && tk_axis_resolve(axis, out->rank, &axis, error);
}

/* Without a shape input, the output's stored shape says it all, but its batch may be stale. */
static bool infer_reshape(const tk_graph *graph, const tk_op *op, tk_shape *out, tk_error *error)
{
    if (graph->tensors[op->outputs[0]].type != tk_op_input(graph, op, 0)->type)
        return tk_fail(error, "its input and output differ in type");
    size_t elements = tk_shape_elements(out);
    const tk_tensor *sizes = op->kind == TK_OP_RESHAPE ? tk_op_input(graph, op, 1) : NULL;
    if (op->kind == TK_OP_EXPAND_DIMS) {
        int32_t axis;
        return tk_op_integers(graph, op, 1, 1, &axis, error) &&
               tk_axis_resolve(axis, out->rank + 1, &axis, error) && tk_shape_insert(out, axis, 1, error);
    }
    *out = graph->tensors[op->outputs[0]].shape;
    if (out->rank && out->dims[0] == 1)
        out->dims[0] = -1;
    if (sizes && sizes->shape.rank == 1) {
        out->rank = TK_MIN(sizes->shape.dims[0], TK_MAX_RANK);
        if (!tk_op_integers(graph, op, 1, out->rank, out->dims, error))
            return false;
    }
    int32_t *open = NULL;
    for (int axis = 0; axis < out->rank && !open; axis++)
        if (out->dims[axis] == -1)
            *(open = &out->dims[axis]) = 1;
    if (!tk_shape_check(out, error))
        return false;
    if (open && tk_shape_elements(out))
        *open = (int32_t)(elements / tk_shape_elements(out));
    return tk_shape_elements(out) == elements || tk_fail(error, "its input and output differ in size");
}

static bool infer_resize(const tk_graph *graph, const tk_op *op, tk_shape *out, tk_error *error)
{
    if (out->rank != 4 || !tk_shape_elements(out))
        return tk_fail(error, "its input must have 4 axes and not be empty");
    return tk_op_integers(graph, op, 1, 2, out->dims + 1, error);
}

float tk_op_resize_position(const tk_op *op, int index, int in, int out)
{
    int aligned = op->options.align_corners && out > 1;
    float shift = op->options.half_pixel_centers ? 0.5f : 0;
    float place = ((float)index + shift) * ((float)(in - aligned) / (float)(out - aligned));
    if (op->kind == TK_OP_RESIZE_BILINEAR)
        return place - shift;
    return op->options.align_corners ? roundf(place) : floorf(place);
}

static bool infer_rows(const tk_graph *graph, const tk_op *op, tk_shape *out, tk_error *error)
{
    (void)graph, (void)op;
    return out->rank || tk_fail(error, "its input has no axis");
}

/* For what only a pass makes, after the shapes are known. */
static bool infer_nothing(const tk_graph *graph, const tk_op *op, tk_shape *out, tk_error *error)
{
    (void)graph, (void)op, (void)out;
    return tk_fail(error, "no file can hold it");
}

static bool infer_rank(const tk_graph *graph, const tk_op *op, tk_shape *out, tk_error *error)
{
    (void)graph, (void)op, (void)error;
    *out = TK_SHAPE(out->rank);
    return true;
}

bool tk_op_infer_shapes(tk_graph *graph, const tk_op *op, tk_error *error)
{
#define infer_same NULL
#define MAP(formula) infer_broadcast
#define MOVES(function) NULL
#define RESHAPES infer_reshape
#define SHAPE(function) infer_##function
#define ROW(name, number, operands, types, form, ...) [number] = form,
    /* Each is given the shape of the first X, and makes it that of the output. */
    static bool (*const infer[])(const tk_graph *, const tk_op *, tk_shape *,
                                 tk_error *) = {TK_OPERATORS(ROW)};
    if (!tk_op_check_operands(op, error))
        return false;
    if ((uint32_t)op->options.activation > TK_FUSED_RELU6)
        return tk_fail(error, "its fused activation is not a kind of ReLU");
    if (tk_op_moves_elements(op->kind))
        return tk_op_moves(&graph->pool, graph, op, &(tk_moves){0}, error);
    tk_shape out = tk_op_operand(graph, op, 'X')->shape;
    if ((infer[op->kind] && !infer[op->kind](graph, op, &out, error)) || !tk_shape_check(&out, error))
        return false;
    graph->tensors[op->outputs[0]].shape = out;
    return true;
}
