/* Each of the graph's operators as ONNX nodes. */
#include "base/numbers.h"
#include "formats/onnx/exporter.h"
#include "graph/elementwise.h"
#include "graph/moves.h"
#include "graph/shapes.h"

#include <math.h>
#include <string.h>

static const int32_t to_first[] = {0, 3, 1, 2}, to_last[] = {0, 2, 3, 1};

static const tk_shape *shape_of(const tk_exporter *ex, int tensor)
{
    return &ex->graph->tensors[tensor].shape;
}

/* Where one of the graph's axes lies in the ONNX tensor. */
static int place(int axis, int rank)
{
    return rank == 4 ? to_last[axis] : axis;
}

static char *transposed(tk_exporter *ex, char *name, int rank, const int32_t *order)
{
    name = TK_NODE(ex, "Transpose", name);
    tk_export_ints(ex, "perm", rank, order);
    return name;
}

static char *constant(tk_exporter *ex, int tensor, tk_shape shape, const int32_t *order)
{
    return tk_export_floats(ex, shape, tk_float_constant(&ex->pool, &ex->graph->tensors[tensor]), order);
}

static char *held(tk_exporter *ex, int tensor)
{
    const tk_shape *shape = shape_of(ex, tensor);
    return ex->names[tensor] ? ex->names[tensor]
                             : constant(ex, tensor, *shape, shape->rank == 4 ? to_first : NULL);
}

/* The tensor with its axes in the graph's order, and the way back. */
static char *in_order(tk_exporter *ex, int tensor)
{
    return shape_of(ex, tensor)->rank == 4 ? transposed(ex, held(ex, tensor), 4, to_last) : held(ex, tensor);
}

static char *as_held(tk_exporter *ex, char *name, const tk_shape *shape)
{
    return shape->rank == 4 ? transposed(ex, name, 4, to_first) : name;
}

static char *reshaped(tk_exporter *ex, char *name, const tk_shape *shape)
{
    return as_held(ex, TK_NODE(ex, "Reshape", name, tk_export_sizes(ex, shape->rank, shape->dims)), shape);
}

static char *clipped(tk_exporter *ex, char *name, int32_t activation)
{
    float low, high;
    tk_fused_range(activation, &low, &high);
    if (activation == TK_FUSED_NONE)
        return name;
    return activation == TK_FUSED_RELU
               ? TK_NODE(ex, "Relu", name)
               : TK_NODE(ex, "Clip", name, tk_export_number(ex, low), tk_export_number(ex, high));
}

static void add_window(tk_exporter *ex, const tk_op *op)
{
    tk_window_axis axes[2];
    tk_op_window(ex->graph, op, &axes[0], &axes[1]);
    tk_export_ints(ex, "kernel_shape", 2, (int32_t[]){axes[0].kernel, axes[1].kernel});
    tk_export_ints(ex, "strides", 2, (int32_t[]){axes[0].stride, axes[1].stride});
    tk_export_ints(
        ex, "pads", 4,
        (int32_t[]){axes[0].before, axes[1].before, TK_MAX(axes[0].after, 0), TK_MAX(axes[1].after, 0)});
    if (op->kind == TK_OP_TRANSPOSE_CONV)
        tk_export_ints(ex, "output_padding", 2,
                       (int32_t[]){TK_MAX(-axes[0].after, 0), TK_MAX(-axes[1].after, 0)});
}

static char *bias_of(tk_exporter *ex, const tk_op *op)
{
    const tk_tensor *bias = tk_op_operand(ex->graph, op, 'B');
    return bias ? constant(ex, op->inputs[tk_op_position(op, 'B')],
                           TK_SHAPE((int32_t)tk_shape_elements(&bias->shape)), NULL)
                : NULL;
}

static char *write_convolution(tk_exporter *ex, const tk_op *op)
{
    bool depthwise = op->kind == TK_OP_DEPTHWISE_CONV_2D;
    tk_shape filter = *shape_of(ex, op->inputs[1]);
    char *weights = constant(ex, op->inputs[1], filter, depthwise ? (int32_t[]){3, 0, 1, 2} : to_first);
    char *bias = bias_of(ex, op), *name = TK_NODE(ex, "Conv", held(ex, op->inputs[0]), weights, bias);
    add_window(ex, op);
    tk_export_ints(ex, "dilations", 2, (int32_t[]){op->options.dilation_h, op->options.dilation_w});
    tk_export_int(ex, "group", shape_of(ex, op->inputs[0])->dims[3] / (depthwise ? 1 : filter.dims[3]));
    return name;
}

static char *write_transposed(tk_exporter *ex, const tk_op *op)
{
    char *weights = constant(ex, op->inputs[1], *shape_of(ex, op->inputs[1]), (int32_t[]){3, 0, 1, 2});
    char *bias = bias_of(ex, op),
         *name = TK_NODE(ex, "ConvTranspose", held(ex, op->inputs[2]), weights, bias);
    add_window(ex, op);
    return name;
}

static char *write_dense(tk_exporter *ex, const tk_op *op)
{
    const tk_shape *in = shape_of(ex, op->inputs[0]), *out = shape_of(ex, op->outputs[0]);
    int32_t depth = shape_of(ex, op->inputs[1])->dims[1];
    char *name = in_order(ex, op->inputs[0]), *weights = held(ex, op->inputs[1]), *bias = bias_of(ex, op);
    if (in->rank != 2 || in->dims[1] != depth)
        name = reshaped(ex, name, &TK_SHAPE(-1, depth));
    name = TK_NODE(ex, "Gemm", name, weights, bias);
    tk_export_int(ex, "transB", 1);
    return out->rank == 2 ? name : reshaped(ex, name, out);
}

static char *write_product(tk_exporter *ex, const tk_op *op)
{
    char *factors[2];
    for (int i = 0; i < 2; i++) {
        int32_t rank = shape_of(ex, op->inputs[i])->rank, order[TK_MAX_RANK] = {0, 1, 2, 3, 4, 5};
        order[rank - 2] = rank - 1;
        order[rank - 1] = rank - 2;
        factors[i] = in_order(ex, op->inputs[i]);
        if (i ? op->options.adjoint_b : op->options.adjoint_a)
            factors[i] = transposed(ex, factors[i], rank, order);
    }
    return as_held(ex, TK_NODE(ex, "MatMul", factors[0], factors[1]), shape_of(ex, op->outputs[0]));
}

static char *write_reduction(tk_exporter *ex, const tk_op *op)
{
    const tk_shape *in = shape_of(ex, op->inputs[0]);
    unsigned reduced = tk_op_reduced_axes(ex->graph, op);
    bool stays = op->options.keep_dims || (in->rank == 4 && (reduced & 6) == 6);
    int32_t axes[TK_MAX_RANK], count = 0;
    for (int axis = 0; axis < in->rank; axis++)
        if (reduced >> axis & 1)
            axes[count++] = stays ? place(axis, in->rank) : axis;
    if (!count)
        return held(ex, op->inputs[0]);
    char *name = stays ? held(ex, op->inputs[0]) : in_order(ex, op->inputs[0]);
    if (op->kind == TK_OP_SUM) { /* in opset 13 this one alone takes its axes as an input */
        name = TK_NODE(ex, "ReduceSum", name, tk_export_sizes(ex, count, axes));
    } else {
        name = TK_NODE(ex, tk_operator_of(op->kind)->onnx_name, name);
        tk_export_ints(ex, "axes", count, axes);
    }
    tk_export_int(ex, "keepdims", op->options.keep_dims != 0);
    return stays ? name : as_held(ex, name, shape_of(ex, op->outputs[0]));
}

static char *write_resize(tk_exporter *ex, const tk_op *op)
{
    const int32_t *out = shape_of(ex, op->outputs[0])->dims;
    bool corners = op->options.align_corners, half = op->options.half_pixel_centers;
    char *sizes = tk_export_sizes(ex, 4, (int32_t[]){out[0], out[3], out[1], out[2]});
    char *name = TK_NODE(ex, "Resize", held(ex, op->inputs[0]), "", "", sizes);
    tk_export_text(ex, "mode", op->kind == TK_OP_RESIZE_BILINEAR ? "linear" : "nearest");
    tk_export_text(ex, "coordinate_transformation_mode",
                   corners ? "align_corners"
                   : half  ? "half_pixel"
                           : "asymmetric");
    tk_export_text(ex, "nearest_mode", corners || half ? "round_prefer_ceil" : "floor");
    return name;
}

static char *write_softmax(tk_exporter *ex, const tk_op *op)
{
    int rank = shape_of(ex, op->inputs[0])->rank;
    char *name = held(ex, op->inputs[0]);
    if (op->options.beta != 1)
        name = TK_NODE(ex, "Mul", name, tk_export_number(ex, op->options.beta));
    name = TK_NODE(ex, "Softmax", name);
    tk_export_int(ex, "axis", place(rank - 1, rank));
    return name;
}

static char *write_concatenation(tk_exporter *ex, const tk_op *op)
{
    int rank = shape_of(ex, op->outputs[0])->rank;
    char **inputs = TK_NEW(&ex->pool, char *, op->input_count + 1);
    for (int i = 0; i < op->input_count; i++)
        inputs[i] = held(ex, op->inputs[i]);
    char *name = tk_export_node(ex, "Concat", inputs);
    tk_export_int(ex, "axis", place((op->options.axis + rank) % rank, rank));
    return name;
}

/* The integer inputs were checked when the graph was folded. */
static char *write_pad(tk_exporter *ex, const tk_op *op)
{
    int32_t rank = shape_of(ex, op->inputs[0])->rank, given[2 * TK_MAX_RANK], pads[2 * TK_MAX_RANK];
    tk_op_integers(ex->graph, op, 1, 2 * rank, given, &(tk_error){""});
    for (int i = 0; i < 2 * rank; i++)
        pads[i % 2 * rank + place(i / 2, rank)] = given[i];
    char *fill = op->kind == TK_OP_PADV2 ? constant(ex, op->inputs[2], (tk_shape){0}, NULL) : NULL;
    char *sizes = tk_export_sizes(ex, 2 * rank, pads);
    return TK_NODE(ex, "Pad", held(ex, op->inputs[0]), sizes, fill);
}

static char *write_transpose(tk_exporter *ex, const tk_op *op)
{
    int32_t rank = shape_of(ex, op->inputs[0])->rank, given[TK_MAX_RANK], order[TK_MAX_RANK];
    tk_op_integers(ex->graph, op, 1, rank, given, &(tk_error){""});
    for (int i = 0; i < rank; i++)
        order[place(i, rank)] = place((given[i] + rank) % rank, rank);
    return transposed(ex, held(ex, op->inputs[0]), rank, order);
}

/* A slice, or one part of a split, read back from the copy that it makes. */
static char *slice(tk_exporter *ex, const tk_move *move)
{
    const tk_shape *in = shape_of(ex, move->input), *out = shape_of(ex, move->output);
    int32_t steps[TK_MAX_RANK], lists[4][TK_MAX_RANK]; /* starts, ends, axes, strides */
    tk_shape_steps(in, steps);
    for (int axis = 0; axis < in->rank; axis++) {
        int32_t start = move->from / steps[axis] % in->dims[axis],
                stride = move->from_steps[axis] / steps[axis];
        int32_t end = start + move->dims.dims[axis] * stride;
        lists[0][axis] = start;
        lists[1][axis] = end < 0 ? INT32_MIN : end;
        lists[2][axis] = place(axis, in->rank);
        lists[3][axis] = stride;
    }
    char *inputs[6] = {held(ex, move->input)};
    for (int i = 0; i < 4; i++)
        inputs[i + 1] = tk_export_sizes(ex, in->rank, lists[i]);
    char *name = tk_export_node(ex, "Slice", inputs);
    if (tk_shape_equal(&move->dims, out))
        return name;
    return reshaped(ex, in->rank == 4 ? transposed(ex, name, 4, to_last) : name, out);
}

/* An input of an elementwise operator, ready to be broadcast to `rank` axes. */
static char *broadcast(tk_exporter *ex, int tensor, int rank)
{
    tk_shape shape = *shape_of(ex, tensor), full = TK_SHAPE(1, 1, 1, 1);
    if (rank != 4 || shape.rank == 4 || tk_shape_elements(&shape) == 1)
        return rank > 4 ? in_order(ex, tensor) : held(ex, tensor);
    memcpy(full.dims + 4 - shape.rank, shape.dims, shape.rank * sizeof *full.dims);
    return ex->names[tensor] ? reshaped(ex, ex->names[tensor], &full) : constant(ex, tensor, full, to_first);
}

static char *gelu(tk_exporter *ex, char *x, bool approximate)
{
    char *slope = tk_export_number(ex, (float)(approximate ? M_2_SQRTPI * M_SQRT1_2 : M_SQRT1_2)), *inner = x;
    if (approximate) {
        char *cube = TK_NODE(ex, "Mul", x, TK_NODE(ex, "Mul", x, x));
        inner = TK_NODE(ex, "Add", x, TK_NODE(ex, "Mul", cube, tk_export_number(ex, 0.044715f)));
    }
    char *curve = TK_NODE(ex, approximate ? "Tanh" : "Erf", TK_NODE(ex, "Mul", inner, slope));
    char *twice = TK_NODE(ex, "Mul", x, TK_NODE(ex, "Add", curve, tk_export_number(ex, 1)));
    return TK_NODE(ex, "Mul", twice, tk_export_number(ex, 0.5f));
}

static char *write_unary(tk_exporter *ex, const tk_op *op)
{
    char *x = held(ex, op->inputs[0]), *name;
    switch (op->kind) {
    case TK_OP_RELU6: return clipped(ex, x, TK_FUSED_RELU6);
    case TK_OP_RELU_N1_TO_1: return clipped(ex, x, TK_FUSED_RELU_N1_TO_1);
    case TK_OP_GELU: return gelu(ex, x, op->options.approximate);
    case TK_OP_MISH: return TK_NODE(ex, "Mul", x, TK_NODE(ex, "Tanh", TK_NODE(ex, "Softplus", x)));
    case TK_OP_SQUARE: return TK_NODE(ex, "Mul", x, x);
    case TK_OP_RSQRT: return TK_NODE(ex, "Reciprocal", TK_NODE(ex, "Sqrt", x));
    case TK_OP_HARD_SWISH:
        name = TK_NODE(ex, "HardSigmoid", x);
        tk_export_float(ex, "alpha", 1.f / 6);
        return TK_NODE(ex, "Mul", x, name);
    default:
        name = TK_NODE(ex, tk_operator_of(op->kind)->onnx_name, x);
        if (op->kind == TK_OP_LEAKY_RELU)
            tk_export_float(ex, "alpha", op->options.alpha);
        return name;
    }
}
#define write_elu write_unary

static char *write_binary(tk_exporter *ex, const tk_op *op)
{
    int rank = shape_of(ex, op->outputs[0])->rank;
    char *a = broadcast(ex, op->inputs[0], rank), *b = broadcast(ex, op->inputs[1], rank);
    if (op->kind != TK_OP_FLOOR_DIV && op->kind != TK_OP_FLOOR_MOD)
        return TK_NODE(ex, tk_operator_of(op->kind)->onnx_name, a, b);
    char *quotient = TK_NODE(ex, "Floor", TK_NODE(ex, "Div", a, b));
    return op->kind == TK_OP_FLOOR_DIV ? quotient : TK_NODE(ex, "Sub", a, TK_NODE(ex, "Mul", b, quotient));
}

static char *write_pool(tk_exporter *ex, const tk_op *op)
{
    char *name = TK_NODE(ex, tk_operator_of(op->kind)->onnx_name, held(ex, op->inputs[0]));
    add_window(ex, op);
    return name;
}

static char *write_reshape(tk_exporter *ex, const tk_op *op)
{
    return reshaped(ex, in_order(ex, op->inputs[0]), shape_of(ex, op->outputs[0]));
}

static char *write_gather(tk_exporter *ex, const tk_op *op)
{
    int count = (int)tk_shape_elements(shape_of(ex, op->inputs[1]));
    int32_t *indices = TK_NEW(&ex->pool, int32_t, count);
    tk_op_integers(ex->graph, op, 1, count, indices, &(tk_error){""});
    char *list = tk_export_sizes(ex, count, indices),
         *name = TK_NODE(ex, "Gather", in_order(ex, op->inputs[0]), list);
    tk_export_int(ex, "axis", op->options.axis);
    return reshaped(ex, name, shape_of(ex, op->outputs[0]));
}

static char *write_slice(tk_exporter *ex, const tk_op *op)
{
    tk_moves moves;
    tk_graph view = *ex->graph; /* its shapes are only set to what they are */
    tk_op_moves(&ex->pool, &view, op, &moves, &(tk_error){""});
    for (int i = 0; i < moves.count; i++)
        ex->names[moves.items[i].output] = slice(ex, &moves.items[i]);
    return ex->names[op->outputs[0]];
}

bool tk_export_operator(tk_exporter *ex, const tk_op *op)
{
#define NAMED(name, function) write_##function
#define SPELT(function) write_##function
#define ABSENT NULL
#define ROW(name, number, operands, types, form, rule, lowering, gradient, onnx, options) [number] = (onnx),
    /* Each returns the name of the first output, before any fused activation. */
    static char *(*const writers[])(tk_exporter *, const tk_op *) = {TK_OPERATORS(ROW)};
    bool is_indexed =
        op->kind == TK_OP_GATHER && (op->options.batch_dims || !tk_op_input(ex->graph, op, 1)->data);
    if (op->kind >= (tk_op_kind)TK_COUNT(writers) || !writers[op->kind] || is_indexed)
        return false;
    ex->names[op->outputs[0]] = clipped(ex, writers[op->kind](ex, op), op->options.activation);
    return true;
}
