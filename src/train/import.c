/* A model file's graph as a network that can be trained further. Int8 constants become the numbers that they
 * stand for. Operators that only prepare or finish a layer (PAD, an activation) are merged into it. */
#include "base/numbers.h"
#include "train/export.h"
#include "train/pretrained.h"

#include <string.h>

/* What the network has made of a tensor. */
typedef struct {
    int layer;       /* -1: nothing */
    int32_t pads[4]; /* top, bottom, left and right, still to be applied by the convolution that reads it */
    /* Elementwise operators since the layer, as their results for the probes. */
    bool bent;
    float curve[5];
} meaning;

static const float probes[5] = {-3, -0.5f, 0.75f, 2, 8};

typedef struct {
    tk_pool *pool;
    const tk_graph *graph;
    tk_network *network;
    meaning *meanings;
    const tk_op **sources;         /* for each layer, the operator that has its weights */
    bool *read_straight;           /* for each layer, whether something has read it without an activation */
    const tk_tensor *mean, *scale; /* of the input */
    tk_error *error;
} importer;

static float real_element(const tk_tensor *tensor, size_t index)
{
    double value = tk_tensor_element(tensor, index);
    if (tensor->scale_count == 0)
        return (float)value;
    size_t inner = 1;
    for (int axis = tensor->scale_axis + 1; axis < tensor->shape.rank; axis++)
        inner *= (size_t)tensor->shape.dims[axis];
    return (float)(value - tensor->zero_point) * tensor->scales[index / inner % (size_t)tensor->scale_count];
}

/* The operator's input if it is a constant, perhaps behind a DEQUANTIZE. */
static const tk_tensor *constant(const importer *in, const tk_op *op, int position)
{
    const tk_tensor *tensor = tk_op_input(in->graph, op, position);
    for (const tk_op *other = in->graph->ops; tensor && !tensor->data && other < op; other++)
        if (other->kind == TK_OP_DEQUANTIZE && other->outputs[0] == op->inputs[position])
            tensor = tk_op_input(in->graph, other, 0);
    return tensor && tensor->data && tensor->type != TK_OTHER_TYPE ? tensor : NULL;
}

static bool read_integers(const importer *in, const tk_op *op, int position, int count, int32_t *values)
{
    const tk_tensor *tensor = constant(in, op, position);
    if (!tensor || tensor->type != TK_INT32 || tk_shape_elements(&tensor->shape) != (size_t)count)
        return false;
    memcpy(values, tensor->data, count * sizeof *values);
    return true;
}

static float activated(tk_activation activation, float x)
{
    const float results[] = {x,
                             fmaxf(x, 0),
                             fminf(fmaxf(x, 0), 6),
                             x > 0 ? x : expm1f(x),
                             x / (1 + expf(-x)),
                             x * tanhf(log1pf(expf(x)))};
    return results[activation];
}

/* The layer that a tensor is the output of, once any curve is made that layer's activation; or -1. */
static int settle(const importer *in, int tensor, bool may_be_padded)
{
    const meaning *found = &in->meanings[tensor];
    if (found->layer < 0 ||
        (!may_be_padded && (found->pads[0] | found->pads[1] | found->pads[2] | found->pads[3])))
        return -1;
    tk_layer *layer = &in->network->layers[found->layer];
    if (!found->bent) {
        in->read_straight[found->layer] = true;
        return layer->spec.activation == TK_LINEAR ? found->layer : -1;
    }
    for (int activation = TK_RELU; activation < TK_ACTIVATIONS; activation++) {
        bool matches = tk_layer_has_kernel(layer) && !in->read_straight[found->layer] &&
                       (layer->spec.activation == TK_LINEAR || layer->spec.activation == activation);
        for (int i = 0; i < TK_COUNT(probes); i++)
            matches &= fabsf(found->curve[i] - activated(activation, probes[i])) < 1e-3f;
        if (matches) {
            layer->spec.activation = activation;
            return found->layer;
        }
    }
    return -1;
}

static void apply_fused(meaning *result, const tk_op *op)
{
    tk_fused_activation fused = op->options.activation;
    for (int i = 0; fused != TK_FUSED_NONE && i < TK_COUNT(probes); i++)
        result->curve[i] = fused == TK_FUSED_RELU_N1_TO_1
                               ? NAN
                               : activated(fused == TK_FUSED_RELU ? TK_RELU : TK_RELU6, result->curve[i]);
    result->bent |= fused != TK_FUSED_NONE;
}

static meaning plain_meaning(int layer)
{
    meaning made = {layer};
    memcpy(made.curve, probes, sizeof probes);
    return made;
}

static bool has_shape(const tk_layer *layer, const tk_shape *shape)
{
    return tk_shape_elements(shape) == tk_layer_values(layer) && shape->rank > 0 &&
           shape->dims[shape->rank - 1] == layer->channels;
}

static bool add_layer(const importer *in, const tk_op *op, tk_layer_spec spec)
{
    int index =
        spec.input < 0 || spec.other < 0 ? -1 : tk_network_add(in->pool, in->network, spec, in->error);
    if (index < 0 || !has_shape(&in->network->layers[index], &in->graph->tensors[op->outputs[0]].shape))
        return false;
    in->sources[index] = op;
    in->meanings[op->outputs[0]] = plain_meaning(index);
    apply_fused(&in->meanings[op->outputs[0]], op);
    return true;
}

static bool import_filter(const importer *in, const tk_op *op)
{
    const tk_tensor *kernel = constant(in, op, 1), *bias = constant(in, op, 2);
    const tk_op_options *options = &op->options;
    bool dense = op->kind == TK_OP_FULLY_CONNECTED, depthwise = op->kind == TK_OP_DEPTHWISE_CONV_2D;
    int input = settle(in, op->inputs[0], !dense && options->padding == TK_PADDING_VALID);
    if (input < 0 || !kernel || kernel->shape.rank != (dense ? 2 : 4) ||
        (!bias && tk_op_input(in->graph, op, 2)))
        return false;
    if (dense && !in->network->layers[input].flat &&
        (input = tk_network_add(in->pool, in->network, (tk_layer_spec){TK_LAYER_FLATTEN, input}, in->error)) <
            0)
        return false;
    const int32_t *dims = kernel->shape.dims, *pads = in->meanings[op->inputs[0]].pads;
    tk_layer_spec spec = {
        depthwise ? TK_LAYER_DEPTHWISE : TK_LAYER_CONV, input, 0, dims[depthwise ? 3 : 0], 1, 1, 1};
    if (!dense) {
        spec.height = dims[1], spec.width = dims[2], spec.stride = options->stride_h;
        bool symmetric = pads[0] == (dims[1] - 1) / 2 && pads[2] == (dims[2] - 1) / 2,
             padded = pads[0] | pads[1] | pads[2] | pads[3];
        spec.edge = options->padding == TK_PADDING_SAME ? TK_EDGE_SAME
                    : !padded                           ? TK_EDGE_VALID
                    : symmetric                         ? TK_EDGE_SYMMETRIC
                                                        : TK_EDGE_SAME;
        if (options->stride_w != spec.stride || options->dilation_h != 1 || options->dilation_w != 1)
            return false;
    }
    if (dims[kernel->shape.rank - 1] != in->network->layers[input].channels || (depthwise && dims[0] != 1) ||
        (bias && tk_shape_elements(&bias->shape) != (size_t)spec.channels) || !add_layer(in, op, spec))
        return false;
    const tk_layer *made = tk_network_output(in->network);
    return options->padding == TK_PADDING_SAME || (made->pad_top == pads[0] && made->pad_left == pads[2]);
}

/* Whether a later operator still treats its input as a picture, even if that is one pixel. */
static bool picture_is_needed_after(const tk_graph *graph, const tk_op *op)
{
    while (++op < graph->ops + graph->op_count) {
        const tk_tensor *kernel = op->kind == TK_OP_CONV_2D ? tk_op_input(graph, op, 1) : NULL;
        if ((kernel && kernel->shape.dims[1] * kernel->shape.dims[2] > 1) ||
            op->kind == TK_OP_DEPTHWISE_CONV_2D || op->kind == TK_OP_MEAN || op->kind == TK_OP_REDUCE_MAX ||
            op->kind == TK_OP_RESIZE_NEAREST_NEIGHBOR)
            return true;
    }
    return false;
}

static bool import_pool(const importer *in, const tk_op *op)
{
    const tk_op_options *options = &op->options;
    int input = settle(in, op->inputs[0], false);
    if (input < 0)
        return false;
    const tk_layer *from = &in->network->layers[input];
    bool largest = op->kind == TK_OP_MAX_POOL_2D;
    if (options->filter_h == from->height && options->filter_w == from->width &&
        !picture_is_needed_after(in->graph, op))
        return add_layer(in, op,
                         (tk_layer_spec){largest ? TK_LAYER_GLOBAL_MAX : TK_LAYER_GLOBAL_MEAN, input});
    return options->stride_h == options->stride_w &&
           add_layer(in, op,
                     (tk_layer_spec){largest ? TK_LAYER_MAX_POOL : TK_LAYER_AVERAGE_POOL, input, 0, 0,
                                     options->filter_h, options->filter_w, options->stride_h});
}

static bool import_reshape(const importer *in, const tk_op *op)
{
    int input = settle(in, op->inputs[0], false);
    if (input >= 0 && in->network->layers[input].flat) {
        in->meanings[op->outputs[0]] = in->meanings[op->inputs[0]];
        return true;
    }
    return add_layer(in, op, (tk_layer_spec){TK_LAYER_FLATTEN, input});
}

static bool import_pad(const importer *in, const tk_op *op)
{
    int32_t borders[8];
    if (settle(in, op->inputs[0], false) < 0 || !read_integers(in, op, 1, 8, borders))
        return false;
    in->meanings[op->outputs[0]] = in->meanings[op->inputs[0]];
    memcpy(in->meanings[op->outputs[0]].pads, borders + 2, 4 * sizeof *borders);
    return !(borders[0] | borders[1] | borders[6] | borders[7]);
}

static float elementwise(tk_op_kind kind, float a, float b)
{
    switch (kind) {
    case TK_OP_RELU: return activated(TK_RELU, a);
    case TK_OP_RELU6: return activated(TK_RELU6, a);
    case TK_OP_ELU: return activated(TK_ELU, a);
    case TK_OP_EXP: return expf(a);
    case TK_OP_LOG: return logf(a);
    case TK_OP_TANH: return tanhf(a);
    case TK_OP_LOGISTIC: return 1 / (1 + expf(-a));
    case TK_OP_ABS: return fabsf(a);
    case TK_OP_NEG: return -a;
    case TK_OP_MINIMUM: return fminf(a, b);
    case TK_OP_MAXIMUM: return fmaxf(a, b);
    case TK_OP_ADD: return a + b;
    case TK_OP_SUB: return a - b;
    case TK_OP_MUL: return a * b;
    default: return NAN;
    }
}

/* An activation can be spelled in many ways, so it is recognised by what it does to a few numbers. */
static bool import_curve(const importer *in, const tk_op *op)
{
    float operands[2][TK_COUNT(probes)] = {{0}};
    meaning result = {-1, .bent = true};
    for (int n = 0; n < op->input_count && n < 2; n++) {
        const tk_tensor *number = constant(in, op, n);
        const meaning *from = &in->meanings[op->inputs[n]];
        if (number ? tk_shape_elements(&number->shape) != 1
                   : from->layer < 0 || (result.layer >= 0 && result.layer != from->layer))
            return false;
        result.layer = number ? result.layer : from->layer;
        for (int i = 0; i < TK_COUNT(probes); i++)
            operands[n][i] = number ? real_element(number, 0) : from->curve[i];
    }
    for (int i = 0; i < TK_COUNT(probes); i++)
        result.curve[i] = elementwise(op->kind, operands[0][i], operands[1][i]);
    apply_fused(&result, op);
    in->meanings[op->outputs[0]] = result;
    return !isnan(elementwise(op->kind, 1, 1));
}

/* A constant subtracted from the picture, and one that it is then multiplied by. */
static bool import_normalisation(importer *in, const tk_op *op, const tk_tensor *value)
{
    const tk_layer *input = in->network->layers;
    size_t count = tk_shape_elements(&value->shape);
    bool subtracts = op->kind == TK_OP_SUB;
    if (in->scale || (subtracts && in->mean) ||
        (count != 1 && count != (size_t)input->channels && (!subtracts || count != tk_layer_values(input))))
        return false;
    *(subtracts ? &in->mean : &in->scale) = value;
    tk_layer_spec spec = input->spec;
    spec.norm = true;
    *in->network = (tk_network){0};
    in->meanings[op->outputs[0]] = plain_meaning(0);
    return tk_network_add(in->pool, in->network, spec, in->error) == 0;
}

static bool import_arithmetic(importer *in, const tk_op *op)
{
    const tk_tensor *value = constant(in, op, 1);
    int first = in->meanings[op->inputs[0]].layer, second = in->meanings[op->inputs[1]].layer;
    if (value && op->kind != TK_OP_ADD && first == 0 && in->network->layer_count == 1)
        return import_normalisation(in, op, value);
    if (op->kind != TK_OP_ADD || first < 0 || second < 0 || first == second)
        return import_curve(in, op);
    return add_layer(
        in, op,
        (tk_layer_spec){TK_LAYER_ADD, settle(in, op->inputs[0], false), settle(in, op->inputs[1], false)});
}

static bool import_op(importer *in, const tk_op *op)
{
    if (!tk_op_is_known(op) || !tk_op_check_operands(op, in->error))
        return false;
    const tk_shape *shape = &in->graph->tensors[op->outputs[0]].shape;
    int32_t numbers[4];
    switch (op->kind) {
    case TK_OP_SOFTMAX: /* the loss has its own */
        if (op < in->graph->ops + in->graph->op_count - 2)
            return false; /* fall through */
    case TK_OP_QUANTIZE:
    case TK_OP_DEQUANTIZE: in->meanings[op->outputs[0]] = in->meanings[op->inputs[0]]; return true;
    case TK_OP_CONV_2D:
    case TK_OP_DEPTHWISE_CONV_2D:
    case TK_OP_FULLY_CONNECTED: return import_filter(in, op);
    case TK_OP_MAX_POOL_2D:
    case TK_OP_AVERAGE_POOL_2D: return import_pool(in, op);
    case TK_OP_MEAN:
    case TK_OP_REDUCE_MAX:
        return add_layer(in, op,
                         (tk_layer_spec){op->kind == TK_OP_MEAN ? TK_LAYER_GLOBAL_MEAN : TK_LAYER_GLOBAL_MAX,
                                         settle(in, op->inputs[0], false)});
    case TK_OP_RESHAPE:
    case TK_OP_SQUEEZE: return import_reshape(in, op);
    case TK_OP_PAD: return import_pad(in, op);
    case TK_OP_SLICE:
        return shape->rank == 4 && read_integers(in, op, 1, 4, numbers) &&
               add_layer(in, op,
                         (tk_layer_spec){TK_LAYER_SLICE, settle(in, op->inputs[0], false),
                                         .channels = shape->dims[3], .first_channel = numbers[3]});
    case TK_OP_CONCATENATION:
        return op->input_count == 2 &&
               add_layer(in, op,
                         (tk_layer_spec){TK_LAYER_CONCAT, settle(in, op->inputs[0], false),
                                         settle(in, op->inputs[1], false)});
    case TK_OP_RESIZE_NEAREST_NEIGHBOR:
        return !op->options.align_corners &&
               add_layer(in, op, (tk_layer_spec){TK_LAYER_UPSAMPLE, settle(in, op->inputs[0], false)});
    case TK_OP_ADD:
    case TK_OP_SUB:
    case TK_OP_MUL: return import_arithmetic(in, op);
    default: return import_curve(in, op);
    }
}

static void copy_filter(const importer *in, int index, float *weights)
{
    const tk_layer *layer = &in->network->layers[index];
    const tk_tensor *kernel = constant(in, in->sources[index], 1),
                    *bias = constant(in, in->sources[index], 2);
    float *to = weights + layer->kernel;
    int inputs = layer->spec.kind == TK_LAYER_CONV ? in->network->layers[layer->spec.input].channels : 1;
    for (int o = 0; o < layer->channels; o++) {
        weights[layer->bias + o] = bias ? real_element(bias, (size_t)o) : 0;
        for (int i = 0; i < inputs; i++)
            for (int tap = 0; tap < layer->spec.height * layer->spec.width; tap++)
                *to++ = real_element(kernel, tk_exported_place(layer, inputs, o, i, tap));
    }
}

static float *copy_weights(const importer *in)
{
    const tk_layer *input = in->network->layers;
    float *weights = TK_NEW(in->pool, float, in->network->weight_count);
    for (size_t i = 0; in->mean && i < tk_layer_values(input); i++)
        weights[input->mean + i] = real_element(in->mean, i % tk_shape_elements(&in->mean->shape));
    for (size_t c = 0; input->spec.norm && c < (size_t)input->channels; c++)
        weights[input->scale + c] =
            in->scale ? real_element(in->scale, c % tk_shape_elements(&in->scale->shape)) : 1;
    for (int i = 1; i < in->network->layer_count; i++)
        if (tk_layer_has_kernel(&in->network->layers[i]))
            copy_filter(in, i, weights);
    return weights;
}

bool tk_pretrained_from_graph(tk_pool *pool, const tk_graph *graph, tk_pretrained *origin, tk_error *error)
{
    *origin = (tk_pretrained){.notes = graph->notes};
    if (graph->input_count != 1 || graph->output_count != 1 ||
        graph->tensors[graph->inputs[0]].shape.rank != 4)
        return tk_fail(error, "it does not take one picture and give one output");
    const tk_tensor *input = &graph->tensors[graph->inputs[0]];
    const int32_t *dims = input->shape.dims;
    if (tk_network_add(pool, &origin->network,
                       (tk_layer_spec){.channels = dims[3], .height = dims[1], .width = dims[2]}, error) < 0)
        return false;
    if (!graph->notes.has_preparation && input->scale_count == 1) { /* it was calibrated on real pictures */
        origin->notes.input_low =
            (float)((input->type == TK_INT8 ? -128 : 0) - input->zero_point) * input->scales[0];
        origin->notes.input_high = origin->notes.input_low + 255 * input->scales[0];
    }
    importer in = {pool,
                   graph,
                   &origin->network,
                   TK_NEW(pool, meaning, graph->tensor_count),
                   TK_NEW(pool, const tk_op *, TK_MAX_LAYERS),
                   TK_NEW(pool, bool, TK_MAX_LAYERS),
                   .error = error};
    for (int i = 0; i < graph->tensor_count; i++)
        in.meanings[i] = plain_meaning(i == graph->inputs[0] ? 0 : -1);
    for (int i = 0; i < graph->op_count; i++)
        if (!import_op(&in, &graph->ops[i]))
            return tk_fail(error,
                           "operator %d, %s, or the activation before it, has no counterpart among the "
                           "layers of architecture files",
                           i, tk_op_name(&graph->ops[i]));
    if (settle(&in, graph->outputs[0], false) != origin->network.layer_count - 1 ||
        !tk_network_output(&origin->network)->flat)
        return tk_fail(error, "it ends in neither a list of features nor a classifier");
    origin->weights = copy_weights(&in);
    return true;
}
