#include "train/builder.h"

#include "base/numbers.h"
#include "graph/activations.h"

#include <math.h>

enum { MOST_CHANNELS = 1 << 20 };

#define REFUSE(builder, ...) \
    ((builder)->failed = (builder)->failed || !tk_fail((builder)->error, __VA_ARGS__), 0)

static bool within(int value, int low, int high)
{
    return value >= low && value <= high;
}

static int zeros(tk_builder *builder, tk_shape shape)
{
    tk_graph *graph = builder->graph;
    builder->weights += tk_shape_elements(&shape);
    if (builder->failed || !tk_size_check(0, 0, builder->weights, builder->error))
        return builder->failed = true, 0;
    int tensor = tk_graph_add_tensor(graph, "weights", TK_FLOAT32, shape);
    graph->tensors[tensor].data = TK_NEW(&graph->pool, float, tk_shape_elements(&shape));
    return tensor;
}

static int integers(const tk_builder *builder, tk_shape shape, const int32_t *values)
{
    return tk_graph_add_constant(builder->graph, "integers", TK_INT32, shape, values);
}

static int add_op(tk_builder *builder, tk_op_kind kind, const tk_op_options *options, int count,
                  const int *inputs)
{
    tk_graph *graph = builder->graph;
    if (builder->failed)
        return 0;
    int output = tk_graph_add_tensor(graph, "values", TK_FLOAT32, (tk_shape){0});
    tk_op *op = tk_graph_add_op(graph, kind, count, inputs, 1, &output);
    op->options = options ? *options : op->options;
    builder->failed = !tk_op_infer_shapes(graph, op, builder->error);
    return builder->failed ? 0 : output;
}

static int end_layer(tk_builder *builder, int output)
{
    if (builder->failed)
        return 0;
    builder->values += tk_shape_elements(tk_builder_shape(builder, output));
    builder->failed = !tk_size_check(++builder->layers, builder->values, builder->weights, builder->error);
    return builder->last = output;
}

int tk_build_input(tk_builder *builder, int height, int width, int channels, bool normalised)
{
    if (channels != 1 && channels != 3)
        return REFUSE(builder, "the input must have 1 channel (grey) or 3 (colour)");
    if (!within(height, 1, TK_MAX_SIDE) || !within(width, 1, TK_MAX_SIDE))
        return REFUSE(builder, "a picture's sides must be 1 to %d", TK_MAX_SIDE);
    tk_shape shape = TK_SHAPE(1, height, width, channels);
    int tensor = tk_graph_add_tensor(builder->graph, "picture", TK_FLOAT32, shape);
    tk_graph_add_input(builder->graph, tensor);
    if (normalised) {
        tensor = add_op(builder, TK_OP_SUB, NULL, 2, (int[]){tensor, zeros(builder, shape)});
        tensor = add_op(builder, TK_OP_MUL, NULL, 2, (int[]){tensor, zeros(builder, TK_SHAPE(channels))});
    }
    return end_layer(builder, tensor);
}

static bool needs_picture(tk_builder *builder, int input)
{
    if (tk_builder_is_flat(builder, input))
        (void)REFUSE(builder, "this needs a picture, but the layers before it have flattened that");
    return !builder->failed;
}

/* Checks the window, and pads *input if neither of TensorFlow's two paddings would. */
static tk_op_options window_options(tk_builder *builder, int *input, const tk_arch_block *block, tk_edge edge,
                                    int largest)
{
    tk_shape in = *tk_builder_shape(builder, *input);
    int top = edge == TK_EDGE_SYMMETRIC ? (block->height - 1) / 2 : 0;
    int left = edge == TK_EDGE_SYMMETRIC ? (block->width - 1) / 2 : 0;
    if (!within(block->height, 1, largest) || !within(block->width, 1, largest))
        (void)REFUSE(builder, "a kernel's sides must be 1 to %d", largest);
    if (!within(block->stride, 1, largest))
        (void)REFUSE(builder, "the stride must be 1 to %d", largest);
    if (needs_picture(builder, *input) && edge != TK_EDGE_SAME &&
        (in.dims[1] + 2 * top < block->height || in.dims[2] + 2 * left < block->width))
        (void)REFUSE(builder,
                     "a %dx%d window does not fit the %dx%d picture; pool less or use a larger input",
                     block->height, block->width, in.dims[1], in.dims[2]);
    if (top || left) {
        int borders = integers(builder, TK_SHAPE(4, 2), (int32_t[]){0, 0, top, top, left, left, 0, 0});
        *input = add_op(builder, TK_OP_PAD, NULL, 2, (int[]){*input, borders});
    }
    tk_op_options options = tk_op_default_options();
    options.padding = edge == TK_EDGE_SAME ? TK_PADDING_SAME : TK_PADDING_VALID;
    options.stride_h = options.stride_w = block->stride;
    options.filter_h = block->height, options.filter_w = block->width;
    return options;
}

/* A model file has its norms folded into biases. The layers that will take its weights must have biases too.
 */
static bool base_has_bias_here(tk_builder *builder, tk_op_kind kind, const tk_arch_block *block, int channels)
{
    const tk_trainable *base = builder->base;
    if (!base || builder->matched < 0)
        return false;
    const tk_layer *old = tk_next_hidden_filter(base, base->layers + builder->matched);
    bool alike = old && (old->gradient == TK_GRADIENT_DEPTHWISE) == (kind == TK_OP_DEPTHWISE_CONV_2D) &&
                 old->rows.kernel == block->height && old->columns.kernel == block->width &&
                 old->channels == channels;
    builder->matched = alike ? (int)(old - base->layers) : -1;
    return alike && !old->norm;
}

static int activate(tk_builder *builder, int input, tk_activation activation)
{
    switch (builder->failed ? TK_LINEAR : activation) {
    case TK_RELU: return add_op(builder, TK_OP_RELU, NULL, 1, &input);
    case TK_RELU6: return add_op(builder, TK_OP_RELU6, NULL, 1, &input);
    case TK_ELU: return add_op(builder, TK_OP_ELU, NULL, 1, &input);
    case TK_SWISH: return tk_graph_add_swish(builder->graph, "swish", input);
    case TK_MISH: return tk_graph_add_mish(builder->graph, "mish", input);
    default: return input;
    }
}

int tk_build_filter(tk_builder *builder, tk_op_kind kind, int input, const tk_arch_block *block,
                    tk_activation activation)
{
    int inputs = tk_builder_channels(builder, input),
        outputs = kind == TK_OP_CONV_2D ? block->channels : inputs;
    if (!within(outputs, 1, MOST_CHANNELS))
        return REFUSE(builder, "a layer must have 1 to %d channels, not %d", MOST_CHANNELS, outputs);
    bool norm = builder->norm;
    if (!block->gives_logits)
        norm = !base_has_bias_here(builder, kind, block, outputs) && norm;
    tk_op_options options = tk_op_default_options();
    tk_shape kernel = TK_SHAPE(1, block->height, block->width, inputs);
    if (kind == TK_OP_CONV_2D && tk_builder_is_flat(builder, input) && block->height == 1 &&
        block->width == 1)
        kind = TK_OP_FULLY_CONNECTED, kernel = TK_SHAPE(outputs, inputs);
    else
        options = window_options(builder, &input, block, builder->edge, TK_MAX_KERNEL);
    if (kind == TK_OP_CONV_2D)
        kernel.dims[0] = outputs;
    if (!norm && (activation == TK_RELU || activation == TK_RELU6))
        options.activation = activation == TK_RELU ? TK_FUSED_RELU : TK_FUSED_RELU6;
    int operands[5] = {input, zeros(builder, kernel)};
    if (!norm)
        operands[2] = zeros(builder, TK_SHAPE(outputs));
    operands[0] = add_op(builder, kind, &options, norm ? 2 : 3, operands);
    for (int i = 1; norm && i < TK_COUNT(operands); i++)
        operands[i] = zeros(builder, TK_SHAPE(outputs));
    int output = norm ? add_op(builder, TK_OP_BATCH_NORM, NULL, TK_COUNT(operands), operands) : operands[0];
    return end_layer(builder, options.activation ? output : activate(builder, output, activation));
}

int tk_build_pool(tk_builder *builder, tk_op_kind kind, int input, const tk_arch_block *block)
{
    tk_op_options options = window_options(builder, &input, block, TK_EDGE_VALID, TK_MAX_SIDE);
    return end_layer(builder, add_op(builder, kind, &options, 1, &input));
}

int tk_build_features(tk_builder *builder, tk_op_kind kind, int input)
{
    if (tk_builder_is_flat(builder, input))
        return REFUSE(builder, "the layers before this have flattened the picture already");
    int32_t second = kind == TK_OP_RESHAPE ? (int32_t)tk_shape_elements(tk_builder_shape(builder, input)) : 2;
    int operand = integers(builder, TK_SHAPE(2), (int32_t[]){1, second});
    return end_layer(builder, add_op(builder, kind, NULL, 2, (int[]){input, operand}));
}

int tk_build_join(tk_builder *builder, tk_op_kind kind, int first, int second)
{
    tk_shape a = *tk_builder_shape(builder, first), b = *tk_builder_shape(builder, second);
    tk_op_options options = tk_op_default_options();
    options.axis = a.rank - 1;
    if (kind == TK_OP_CONCATENATION)
        b.dims[b.rank - 1] = a.dims[a.rank - 1];
    if (!tk_shape_equal(&a, &b))
        return REFUSE(builder, "cannot join %dx%dx%d with %dx%dx%d", a.dims[1], a.dims[2], a.dims[3],
                      b.dims[1], b.dims[2], tk_builder_channels(builder, second));
    return end_layer(builder, add_op(builder, kind, &options, 2, (int[]){first, second}));
}

int tk_build_slice(tk_builder *builder, int input, int first_channel, int channels)
{
    tk_shape shape = *tk_builder_shape(builder, input), list = TK_SHAPE(shape.rank);
    int32_t begin[TK_MAX_RANK] = {0};
    begin[shape.rank - 1] = first_channel, shape.dims[shape.rank - 1] = channels;
    int begins = integers(builder, list, begin), sizes = integers(builder, list, shape.dims);
    return end_layer(builder, add_op(builder, TK_OP_SLICE, NULL, 3, (int[]){input, begins, sizes}));
}

int tk_build_upsample(tk_builder *builder, int input)
{
    tk_shape in = *tk_builder_shape(builder, input);
    int size = integers(builder, TK_SHAPE(2), (int32_t[]){2 * in.dims[1], 2 * in.dims[2]});
    needs_picture(builder, input);
    return end_layer(builder, add_op(builder, TK_OP_RESIZE_NEAREST_NEIGHBOR, NULL, 2, (int[]){input, size}));
}

int tk_build_dropout(tk_builder *builder, int input, float rate)
{
    tk_op_options options = tk_op_default_options();
    options.rate = rintf(rate * 1000) / 1000;
    if (!(options.rate >= 0 && options.rate < 1))
        return REFUSE(builder, "dropout must be from 0 to below 1");
    return end_layer(builder, add_op(builder, TK_OP_DROPOUT, &options, 1, &input));
}

/* Operands and options that spell out the old size of an operator's input, which was `old`, follow the new.
 */
static void fit_to_input(tk_builder *builder, tk_op *op, const tk_shape *old)
{
    tk_graph *graph = builder->graph;
    tk_shape in = tk_op_operand(graph, op, 'X')->shape, *out = &graph->tensors[op->outputs[0]].shape;
    bool slices = op->kind == TK_OP_SLICE || op->kind == TK_OP_STRIDED_SLICE;
    const tk_tensor *operand = tk_op_input(graph, op, slices ? 2 : 1),
                    *kernel = tk_op_operand(graph, op, 'W');
    int32_t unused[TK_MAX_RANK] = {0},
            *sizes = operand && operand->type == TK_INT32 ? (int32_t *)operand->data : unused;
    int count = operand ? (int)tk_shape_elements(&operand->shape) : 0;
    for (int axis = 0; axis < out->rank; axis++) {
        if (tk_op_only_reshapes(op->kind) && (size_t)out->dims[axis] == tk_shape_elements(old)) {
            out->dims[axis] = (int32_t)tk_shape_elements(&in);
            if (op->kind == TK_OP_RESHAPE && axis < count)
                sizes[axis] = out->dims[axis];
        }
        if (slices && axis < count && out->dims[axis] == old->dims[axis])
            sizes[axis] = in.dims[axis];
    }
    for (int i = 0; i < 2 && (op->kind == TK_OP_RESIZE_NEAREST_NEIGHBOR || op->kind == TK_OP_RESIZE_BILINEAR);
         i++)
        sizes[i] = (int32_t)((int64_t)sizes[i] * in.dims[1 + i] / old->dims[1 + i]);
    if (op->options.filter_h == old->dims[1] && op->options.filter_w == old->dims[2] &&
        out->dims[1] * out->dims[2] == 1) {
        op->options.filter_h = in.dims[1], op->options.filter_w = in.dims[2];
        op->options.padding = TK_PADDING_VALID;
    }
    int last = in.rank - 1;
    if (kernel && op->kind != TK_OP_DEPTHWISE_CONV_2D && op->kind != TK_OP_BATCH_NORM &&
        in.dims[last] != old->dims[last]) {
        tk_shape shape = kernel->shape;
        shape.dims[shape.rank - 1] = in.dims[last];
        op->inputs[tk_op_position(op, 'W')] = zeros(builder, shape);
    }
}

const int *tk_build_from_base(tk_builder *builder, int layer)
{
    const tk_trainable *base = builder->base;
    int *map = tk_tensor_map(&builder->graph->pool, &base->graph);
    map[base->layers->tensor] = builder->last;
    for (int k = base->layers->end_op; k < base->layers[layer].end_op && !builder->failed; k++) {
        const tk_op *op = &base->graph.ops[k];
        tk_op *copy = tk_graph_copy_op(builder->graph, &base->graph, op, map);
        const tk_shape *old = &tk_op_operand(&base->graph, op, 'X')->shape;
        if (!tk_shape_equal(old, &tk_op_operand(builder->graph, copy, 'X')->shape))
            fit_to_input(builder, copy, old);
        if (!builder->failed && !tk_op_infer_shapes(builder->graph, copy, builder->error))
            builder->failed =
                !tk_fail_within(builder->error, "the %s of --init does not suit this input", tk_op_name(op));
    }
    builder->matched = layer;
    end_layer(builder, map[base->layers[layer].tensor]);
    return map;
}
