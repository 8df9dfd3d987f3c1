#include "train/export.h"

#include "base/numbers.h"
#include "graph/activations.h"

typedef struct {
    const tk_network *network;
    const float *weights;
    tk_graph *graph;
    int *tensors;
    const float *input_scale; /* what the first convolution must still multiply its input by, or NULL */
    const tk_layer *layer;    /* the one being written */
    const char *name;
} writer;

static tk_shape shape_of(const tk_layer *layer)
{
    return layer->flat ? TK_SHAPE(1, layer->channels)
                       : TK_SHAPE(1, layer->height, layer->width, layer->channels);
}

static const char *part_name(const writer *to, const char *part)
{
    return tk_pool_printf(&to->graph->pool, "%s/%s", to->name, part);
}

static int floats(const writer *to, const char *part, tk_shape shape, const float *values)
{
    return tk_graph_add_constant(to->graph, part_name(to, part), TK_FLOAT32, shape, values);
}

static int integers(const writer *to, const char *part, tk_shape shape, const int32_t *values)
{
    return tk_graph_add_constant(to->graph, part_name(to, part), TK_INT32, shape, values);
}

/* Returns the operator's output. */
static int operate(const writer *to, const char *name, tk_shape shape, tk_op_kind kind, int count,
                   const int *inputs)
{
    int output = tk_graph_add_tensor(to->graph, name, TK_FLOAT32, shape);
    tk_graph_add_op(to->graph, kind, count, inputs, 1, &output);
    return output;
}

static int finish_with(const writer *to, tk_op_kind kind, int count, const int *inputs)
{
    return operate(to, to->name, shape_of(to->layer), kind, count, inputs);
}

static tk_op_options *last_options(const writer *to)
{
    return &to->graph->ops[to->graph->op_count - 1].options;
}

static bool only_convolutions_read_input(const tk_network *network)
{
    for (int i = 1; i < network->layer_count; i++) {
        const tk_layer_spec *spec = &network->layers[i].spec;
        if ((spec->input == 0 && !tk_layer_has_kernel(&network->layers[i])) ||
            (tk_layer_input_count(spec) == 2 && spec->other == 0))
            return false;
    }
    return true;
}

/* The mean needs an operator of its own, since the padding around the picture must stay zero. */
static int write_input(writer *to)
{
    const tk_layer *layer = to->layer;
    int input = tk_graph_add_tensor(to->graph, "picture", TK_FLOAT32, shape_of(layer));
    tk_graph_add_input(to->graph, input);
    if (!layer->spec.norm)
        return input;
    const float *mean = to->weights + layer->mean, *scale = to->weights + layer->scale;
    bool by_channel = true;
    for (size_t i = (size_t)layer->channels; i < tk_layer_values(layer); i++)
        by_channel &= mean[i] == mean[i - layer->channels];
    int constant = floats(to, "mean", by_channel ? TK_SHAPE(layer->channels) : shape_of(layer), mean);
    int centred =
        operate(to, part_name(to, "centred"), shape_of(layer), TK_OP_SUB, 2, (int[]){input, constant});
    if (only_convolutions_read_input(to->network)) {
        to->input_scale = scale;
        return centred;
    }
    return finish_with(to, TK_OP_MUL, 2,
                       (int[]){centred, floats(to, "scale", TK_SHAPE(layer->channels), scale)});
}

static bool pads_as_same(int size, int outputs, int kernel, int stride, int before)
{
    return outputs == TK_CEIL_DIV(size, stride) &&
           before == TK_MAX((outputs - 1) * stride + kernel - size, 0) / 2;
}

/* Adds a PAD where neither of TensorFlow's two paddings is the layer's. */
static tk_padding pad_input(const writer *to, int *input)
{
    const tk_layer *layer = to->layer, *from = &to->network->layers[layer->spec.input];
    const tk_layer_spec *spec = &layer->spec;
    if (pads_as_same(from->height, layer->height, spec->height, spec->stride, layer->pad_top) &&
        pads_as_same(from->width, layer->width, spec->width, spec->stride, layer->pad_left))
        return TK_PADDING_SAME;
    if (layer->pad_top + layer->pad_bottom + layer->pad_left + layer->pad_right == 0)
        return TK_PADDING_VALID;
    int32_t borders[] = {0, 0, layer->pad_top, layer->pad_bottom, layer->pad_left, layer->pad_right, 0, 0};
    tk_shape padded = TK_SHAPE(1, from->height + layer->pad_top + layer->pad_bottom,
                               from->width + layer->pad_left + layer->pad_right, from->channels);
    *input = operate(to, part_name(to, "padded"), padded, TK_OP_PAD, 2,
                     (int[]){*input, integers(to, "borders", TK_SHAPE(4, 2), borders)});
    return TK_PADDING_VALID;
}

/* Gives the kernel's and the bias's tensors. */
static void write_constants(const writer *to, int constants[2])
{
    const tk_layer *layer = to->layer;
    const tk_layer_spec *spec = &layer->spec;
    bool full = spec->kind == TK_LAYER_CONV;
    int outputs = layer->channels, taps = spec->height * spec->width;
    int inputs = full ? to->network->layers[spec->input].channels : 1;
    tk_pool pool = {0};
    float *kernel = TK_NEW(&pool, float, (size_t)outputs *inputs *taps),
          *bias = TK_NEW(&pool, float, outputs);
    const float *from = to->weights + layer->kernel, *scale = spec->input == 0 ? to->input_scale : NULL;
    for (int o = 0; o < outputs; o++) {
        const float *own = to->weights + o;
        float gain = spec->norm ? own[layer->scale] / sqrtf(own[layer->variance] + TK_NORM_EPSILON) : 1;
        bias[o] = own[layer->bias] - (spec->norm ? gain * own[layer->mean] : 0);
        for (int i = 0; i < inputs; i++)
            for (int tap = 0; tap < taps; tap++)
                kernel[tk_exported_place(layer, inputs, o, i, tap)] =
                    *from++ * gain * (scale ? scale[full ? i : o] : 1);
    }
    tk_shape shape = layer->flat ? TK_SHAPE(outputs, inputs)
                     : full      ? TK_SHAPE(outputs, spec->height, spec->width, inputs)
                                 : TK_SHAPE(1, spec->height, spec->width, outputs);
    constants[0] = floats(to, "kernel", shape, kernel);
    constants[1] = floats(to, "bias", TK_SHAPE(outputs), bias);
    tk_pool_free(&pool);
}

static int write_filter(const writer *to, int input)
{
    const tk_layer_spec *spec = &to->layer->spec;
    tk_op_kind kind = to->layer->flat               ? TK_OP_FULLY_CONNECTED
                      : spec->kind == TK_LAYER_CONV ? TK_OP_CONV_2D
                                                    : TK_OP_DEPTHWISE_CONV_2D;
    int operands[3] = {input};
    tk_padding padding = pad_input(to, operands);
    write_constants(to, operands + 1);
    const char *name = spec->activation > TK_RELU6 ? part_name(to, "raw") : to->name;
    int output = operate(to, name, shape_of(to->layer), kind, 3, operands);
    tk_op_options *options = last_options(to);
    options->padding = padding;
    options->stride_h = options->stride_w = spec->stride;
    switch (spec->activation) {
    case TK_RELU: options->activation = TK_FUSED_RELU; return output;
    case TK_RELU6: options->activation = TK_FUSED_RELU6; return output;
    case TK_ELU: return finish_with(to, TK_OP_ELU, 1, &output);
    case TK_SWISH: return tk_graph_add_swish(to->graph, to->name, output);
    case TK_MISH: return tk_graph_add_mish(to->graph, to->name, output);
    default: return output;
    }
}

static int write_pool(const writer *to, int input)
{
    const tk_layer_spec *spec = &to->layer->spec;
    int output = finish_with(to, spec->kind == TK_LAYER_MAX_POOL ? TK_OP_MAX_POOL_2D : TK_OP_AVERAGE_POOL_2D,
                             1, &input);
    tk_op_options *options = last_options(to);
    options->padding = TK_PADDING_VALID;
    options->stride_h = options->stride_w = spec->stride;
    options->filter_h = spec->height, options->filter_w = spec->width;
    return output;
}

static int write_slice(const writer *to, int input)
{
    tk_shape shape = shape_of(to->layer), list = TK_SHAPE(shape.rank);
    int32_t begin[4] = {0};
    begin[shape.rank - 1] = to->layer->spec.first_channel;
    int begins = integers(to, "begin", list, begin);
    return finish_with(to, TK_OP_SLICE, 3, (int[]){input, begins, integers(to, "size", list, shape.dims)});
}

static int write_layer(writer *to)
{
    const tk_layer *layer = to->layer;
    int inputs[] = {to->tensors[layer->spec.input], to->tensors[layer->spec.other]}, output;
    switch (layer->spec.kind) {
    case TK_LAYER_INPUT: return write_input(to);
    case TK_LAYER_CONV:
    case TK_LAYER_DEPTHWISE: return write_filter(to, inputs[0]);
    case TK_LAYER_MAX_POOL:
    case TK_LAYER_AVERAGE_POOL: return write_pool(to, inputs[0]);
    case TK_LAYER_GLOBAL_MAX:
    case TK_LAYER_GLOBAL_MEAN:
        inputs[1] = integers(to, "axes", TK_SHAPE(2), (int32_t[]){1, 2});
        return finish_with(to, layer->spec.kind == TK_LAYER_GLOBAL_MAX ? TK_OP_REDUCE_MAX : TK_OP_MEAN, 2,
                           inputs);
    case TK_LAYER_FLATTEN:
        inputs[1] = integers(to, "shape", TK_SHAPE(2), (int32_t[]){1, layer->channels});
        return finish_with(to, TK_OP_RESHAPE, 2, inputs);
    case TK_LAYER_ADD: return finish_with(to, TK_OP_ADD, 2, inputs);
    case TK_LAYER_SLICE: return write_slice(to, inputs[0]);
    case TK_LAYER_CONCAT:
        output = finish_with(to, TK_OP_CONCATENATION, 2, inputs);
        last_options(to)->axis = shape_of(layer).rank - 1;
        return output;
    case TK_LAYER_UPSAMPLE:
        inputs[1] = integers(to, "size", TK_SHAPE(2), (int32_t[]){layer->height, layer->width});
        return finish_with(to, TK_OP_RESIZE_NEAREST_NEIGHBOR, 2, inputs);
    default: return inputs[0];
    }
}

const int *tk_network_export(const tk_network *network, const float *weights, const tk_notes *notes,
                             tk_graph *graph)
{
    writer to = {network, weights, graph, TK_NEW(&graph->pool, int, network->layer_count)};
    for (int i = 0; i < network->layer_count; i++) {
        to.layer = &network->layers[i];
        to.name = tk_pool_printf(&graph->pool, "%s%d", tk_layer_name(to.layer), i);
        to.tensors[i] = write_layer(&to);
    }
    to.name = "scores";
    to.layer = tk_network_output(network);
    tk_graph_add_output(graph, finish_with(&to, TK_OP_SOFTMAX, 1, &to.tensors[network->layer_count - 1]));
    graph->notes = *notes;
    graph->notes.labels = TK_NEW(&graph->pool, const char *, notes->label_count);
    for (int i = 0; i < notes->label_count; i++)
        graph->notes.labels[i] = tk_pool_printf(&graph->pool, "%s", notes->labels[i]);
    return to.tensors;
}
