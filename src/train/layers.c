#include "train/layers.h"

#include "base/numbers.h"
#include "train/activation.h"

#include <assert.h>
#include <math.h>

enum { PICTURE_AXES = 1 << 1 | 1 << 2 };

static const tk_gradient gradients[TK_OPERATOR_NUMBERS] = {
#define GRADIENT(name, number, operands, types, form, rule, lowering, gradient, ...) \
    [TK_OP_##name] = TK_GRADIENT_##gradient,
    TK_OPERATORS(GRADIENT)};

typedef struct {
    tk_trainable *trainable;
    tk_graph *graph;
    tk_chains chains;
    const int *readers;
    int *layer_of; /* by tensor */
} indexer;

static const tk_shape *shape_of(const indexer *in, int tensor)
{
    return &in->graph->tensors[tensor].shape;
}

/* The operator after the layer, if it is of that kind and alone reads the layer. */
static const tk_op *follower(const indexer *in, const tk_layer *layer, tk_op_kind kind)
{
    const tk_op *op = in->graph->ops + layer->end_op;
    bool follows = layer->end_op < in->graph->op_count && op->kind == kind &&
                   op->inputs[0] == layer->tensor && in->readers[layer->tensor] == 1;
    return follows ? op : NULL;
}

static void take(tk_layer *layer, const tk_op *op)
{
    layer->end_op++;
    layer->tensor = op->outputs[0];
}

static size_t add_slot(const indexer *in, tk_slot_role role, int rows, int columns, const tk_op *op,
                       int position)
{
    tk_trainable *trainable = in->trainable;
    size_t start = trainable->weight_count, count = (size_t)rows * (size_t)columns;
    int tensor = op && position < op->input_count ? op->inputs[position] : TK_NO_TENSOR;
    *TK_APPEND(&in->graph->pool, trainable->slots, trainable->slot_count) =
        (tk_slot){role, trainable->layer_count, rows, columns, start, count, tensor};
    trainable->weight_count += count;
    return start;
}

static void set_shape(const indexer *in, tk_layer *layer)
{
    const tk_shape *shape = shape_of(in, layer->tensor);
    layer->channels = tk_shape_channels(shape);
    layer->width = shape->rank > 1 ? shape->dims[shape->rank - 2] : 1;
    layer->height = (int)(tk_shape_elements(shape) / TK_MAX((size_t)layer->width * layer->channels, 1));
}

static bool finish_layer(const indexer *in, tk_layer *layer, tk_error *error)
{
    tk_trainable *trainable = in->trainable;
    if (tk_layer_values(layer) == 0)
        return tk_fail(error, "layer %d gives nothing", trainable->layer_count);
    in->layer_of[layer->tensor] = trainable->layer_count;
    *TK_APPEND(&in->graph->pool, trainable->layers, trainable->layer_count) = *layer;
    trainable->values += tk_layer_values(layer);
    trainable->parameters += layer->parameters;
    trainable->multiply_adds += layer->multiply_adds;
    if (layer->gradient == TK_GRADIENT_NONE)
        trainable->frozen = trainable->layer_count;
    return tk_size_check(trainable->layer_count, trainable->values, trainable->weight_count, error);
}

/* A constant that repeats with the channels or, if `whole` allows it, one with a value for each of the
 * layer's. */
static const tk_op *take_constant_op(const indexer *in, tk_layer *layer, tk_op_kind kind, bool whole)
{
    const tk_op *op = follower(in, layer, kind);
    const tk_tensor *constant = op ? tk_op_input(in->graph, op, 1) : NULL;
    if (!constant || !constant->data || op->options.activation)
        return NULL;
    size_t count = tk_shape_elements(&constant->shape);
    bool by_channel = count == (size_t)layer->channels && tk_shape_channels(&constant->shape) == (int)count;
    if (count != 1 && !by_channel && !(whole && count == tk_layer_values(layer)))
        return NULL;
    take(layer, op);
    return op;
}

static bool add_input(const indexer *in, tk_error *error)
{
    const tk_graph *graph = in->graph;
    const tk_shape *shape = graph->input_count == 1 ? shape_of(in, graph->inputs[0]) : &(tk_shape){0};
    if (shape->rank != 4 || shape->dims[0] != 1 || (shape->dims[3] != 1 && shape->dims[3] != 3))
        return tk_fail(error, "it does not take one grey or colour picture");
    tk_layer layer = {.own_tensor = graph->inputs[0], .tensor = graph->inputs[0]};
    set_shape(in, &layer);
    const tk_op *mean = take_constant_op(in, &layer, TK_OP_SUB, true);
    const tk_op *scale = take_constant_op(in, &layer, TK_OP_MUL, false);
    if ((layer.norm = mean || scale)) {
        layer.mean = add_slot(in, TK_ROLE_INPUT_MEAN, (int)tk_layer_values(&layer), 1, mean, 1);
        layer.scale = add_slot(in, TK_ROLE_INPUT_SCALE, layer.channels, 1, scale, 1);
    }
    return finish_layer(in, &layer, error);
}

static bool is_variable(const tk_graph *graph, const tk_op *op, int position)
{
    const tk_tensor *input = tk_op_input(graph, op, position);
    return input && !input->data;
}

/* The operands that vary, and whether the others are all constants that the gradient's family can hold. */
static bool list_inputs(const indexer *in, tk_layer *layer)
{
    const tk_op *op = layer->op;
    bool all_floats_vary = true;
    for (int i = 0; i < op->input_count; i++) {
        const tk_tensor *input = tk_op_input(in->graph, op, i);
        if (is_variable(in->graph, op, i))
            *TK_APPEND(&in->graph->pool, layer->inputs, layer->input_count) = in->layer_of[op->inputs[i]];
        else if (input && input->type == TK_FLOAT32)
            all_floats_vary = false;
    }
    if (layer->gradient == TK_GRADIENT_ELEMENTWISE)
        return true;
    if (layer->gradient == TK_GRADIENT_GATHER)
        return all_floats_vary;
    return layer->input_count == 1 && is_variable(in->graph, op, tk_op_position(op, 'X'));
}

static tk_window_axis whole_axis(int size, int kernel)
{
    return tk_window_axis_of(TK_PADDING_VALID, size, kernel, 1, 1);
}

/* Sets the window, and says whether the back end has a gradient for one like it. */
static bool find_window(const indexer *in, tk_layer *layer)
{
    const tk_op *op = layer->op;
    const tk_layer *input = &in->trainable->layers[layer->inputs[0]];
    const tk_shape *shape = &tk_op_operand(in->graph, op, 'X')->shape;
    const tk_tensor *kernel = tk_op_operand(in->graph, op, 'W');
    int depth = kernel ? tk_shape_channels(&kernel->shape) : 0;
    if (op->kind == TK_OP_FULLY_CONNECTED) {
        layer->rows = whole_axis(input->height, 1), layer->columns = whole_axis(input->width, 1);
        return depth == input->channels && layer->width == input->width;
    }
    bool one_picture = shape->rank == 4 && shape->dims[0] == 1;
    if (op->kind == TK_OP_MEAN || op->kind == TK_OP_REDUCE_MAX) {
        if (one_picture && tk_op_reduced_axes(in->graph, op) == PICTURE_AXES) {
            layer->rows = whole_axis(input->height, input->height);
            layer->columns = whole_axis(input->width, input->width);
        } else if (op->kind == TK_OP_MEAN) {
            layer->gradient = TK_GRADIENT_GATHER;
        }
        layer->flat = layer->height * layer->width == 1;
        return op->kind == TK_OP_MEAN || layer->rows.kernel;
    }
    tk_op_window(in->graph, op, &layer->rows, &layer->columns);
    const tk_window_axis *y = &layer->rows, *x = &layer->columns;
    if (layer->gradient == TK_GRADIENT_DEPTHWISE)
        return one_picture && y->dilation * x->dilation == 1 && y->stride == x->stride &&
               TK_MAX(y->kernel, x->kernel) <= TK_MAX_KERNEL;
    return one_picture && (!kernel || depth == input->channels);
}

static void pad_axis(tk_window_axis *axis, const int32_t *borders)
{
    axis->in -= borders[0] + borders[1];
    axis->before = borders[0];
    int reach = (axis->out - 1) * axis->stride + (axis->kernel - 1) * axis->dilation + 1;
    axis->after = TK_MAX(reach - axis->before - axis->in, 0);
}

/* A PAD of rows and columns just before a filter becomes part of it. */
static void take_padding(const indexer *in, tk_layer *layer)
{
    tk_trainable *trainable = in->trainable;
    const tk_layer *pad = &trainable->layers[trainable->layer_count - 1];
    int32_t borders[8];
    if (!pad->op || pad->op->kind != TK_OP_PAD || pad->gradient != TK_GRADIENT_GATHER ||
        layer->op->inputs[0] != pad->own_tensor || in->readers[pad->own_tensor] != 1 ||
        layer->op->kind == TK_OP_FULLY_CONNECTED || layer->op->options.padding != TK_PADDING_VALID ||
        !tk_op_integers(in->graph, pad->op, 1, 8, borders, &(tk_error){""}) ||
        (borders[0] | borders[1] | borders[6] | borders[7]))
        return;
    pad_axis(&layer->rows, borders + 2);
    pad_axis(&layer->columns, borders + 4);
    layer->first_op = pad->first_op;
    layer->inputs = pad->inputs;
    trainable->values -= tk_layer_values(pad);
    trainable->layer_count--;
}

static void add_weights(const indexer *in, tk_layer *layer)
{
    const tk_op *op = layer->op;
    const tk_layer *input = &in->trainable->layers[layer->inputs[0]];
    bool plain = !op->options.activation && !tk_op_operand(in->graph, op, 'B');
    const tk_op *norm = plain ? follower(in, layer, TK_OP_BATCH_NORM) : NULL;
    int channels = layer->channels;
    int depth = tk_layer_taps(layer) * (layer->gradient == TK_GRADIENT_CONVOLUTION ? input->channels : 1);
    layer->kernel = add_slot(in, TK_ROLE_KERNEL, channels, depth, op, tk_op_position(op, 'W'));
    layer->bias =
        add_slot(in, TK_ROLE_BIAS, channels, 1, norm ? norm : op, norm ? 2 : tk_op_position(op, 'B'));
    if (norm)
        layer->scale = add_slot(in, TK_ROLE_SCALE, channels, 1, norm, 1);
    layer->parameters = in->trainable->weight_count - layer->kernel;
    layer->multiply_adds = (uint64_t)depth * tk_layer_values(layer);
    if ((layer->norm = norm)) {
        layer->mean = add_slot(in, TK_ROLE_MEAN, channels, 1, norm, 3);
        layer->variance = add_slot(in, TK_ROLE_VARIANCE, channels, 1, norm, 4);
        take(layer, norm);
    }
}

/* Takes the longest chain after the layer that is a known activation and whose steps nothing else reads. */
static void take_activation(const indexer *in, tk_layer *layer, int32_t fused)
{
    const tk_graph *graph = in->graph;
    int root = layer->tensor, unread = in->readers[root], end = layer->end_op;
    tk_activation_recognise(&in->chains, fused, root, layer);
    for (int k = end; k < graph->op_count && in->chains.root[graph->ops[k].outputs[0]] == root; k++) {
        const tk_op *op = &graph->ops[k];
        for (int i = 0; i < op->input_count; i++)
            unread -= is_variable(graph, op, i);
        if (unread == 0 && tk_activation_recognise(&in->chains, fused, op->outputs[0], layer))
            end = k + 1;
        unread += in->readers[op->outputs[0]];
    }
    while (layer->end_op < end)
        take(layer, &graph->ops[layer->end_op]);
}

/* If the layer's operator starts a known activation, the layer becomes all of that. */
static bool become_activation(const indexer *in, tk_layer *layer)
{
    tk_layer chain = *layer;
    chain.tensor = in->trainable->layers[layer->inputs[0]].tensor;
    chain.end_op = layer->first_op;
    chain.gradient = TK_GRADIENT_ACTIVATION;
    chain.input_count = 1;
    take_activation(in, &chain, TK_FUSED_NONE);
    if (chain.end_op > chain.first_op)
        *layer = chain;
    return chain.end_op > chain.first_op;
}

/* The back end holds every tensor as floats. */
static int cast_to(tk_graph *graph, int input, tk_type type)
{
    if (graph->tensors[input].type == type)
        return input;
    return tk_graph_add_result(graph, "cast", type, TK_OP_CAST, 1, &input);
}

static bool open_runner(const indexer *in, tk_layer *layer, tk_error *error)
{
    tk_graph *alone = tk_graph_new(&in->graph->pool);
    int *map = tk_tensor_map(&alone->pool, in->graph);
    for (int i = 0; i < layer->op->input_count; i++) {
        const tk_tensor *input = tk_op_input(in->graph, layer->op, i);
        if (!is_variable(in->graph, layer->op, i))
            continue;
        int floats = tk_graph_add_tensor(alone, "input", TK_FLOAT32, input->shape);
        tk_graph_add_input(alone, floats);
        map[layer->op->inputs[i]] = cast_to(alone, floats, input->type);
    }
    tk_graph_copy_op(alone, in->graph, layer->op, map);
    tk_graph_add_output(alone, cast_to(alone, map[layer->tensor], TK_FLOAT32));
    layer->runner = tk_model_from_graph(&in->graph->pool, alone, 0, error);
    return layer->runner != NULL;
}

static bool add_layer(const indexer *in, int index, int tensor, tk_error *error)
{
    const tk_op *op = &in->graph->ops[index];
    tk_layer layer = {gradients[op->kind], index,           index + 1, op, tensor, tensor,
                      .low = -INFINITY,    .high = INFINITY};
    set_shape(in, &layer);
    bool has_gradient = list_inputs(in, &layer);
    if (layer.input_count == 0)
        return tk_fail(error, "%s reads only constants", tk_op_name(op));
    const tk_layer *input = &in->trainable->layers[layer.inputs[0]];
    layer.flat = layer.height * layer.width == 1 && (input->flat || shape_of(in, tensor)->rank != 4);
    bool activates = tk_layer_has_kernel(&layer) || layer.gradient == TK_GRADIENT_ELEMENTWISE;
    if (has_gradient && layer.gradient >= TK_GRADIENT_CONVOLUTION && layer.gradient <= TK_GRADIENT_MEAN)
        has_gradient = find_window(in, &layer);
    if (!has_gradient || (op->options.activation && !activates) ||
        in->graph->tensors[tensor].type != TK_FLOAT32)
        layer.gradient = TK_GRADIENT_NONE;
    if (tk_layer_has_kernel(&layer)) {
        take_padding(in, &layer);
        add_weights(in, &layer);
        take_activation(in, &layer, op->options.activation);
    } else if (layer.gradient == TK_GRADIENT_ELEMENTWISE && !become_activation(in, &layer)) {
        take_activation(in, &layer, op->options.activation);
    } else if (layer.gradient == TK_GRADIENT_NONE && !open_runner(in, &layer, error)) {
        return false;
    }
    for (const tk_op *reshape; layer.flat && (reshape = follower(in, &layer, TK_OP_RESHAPE));) {
        const tk_shape *shape = shape_of(in, reshape->outputs[0]);
        if (shape->rank == 0 || shape->dims[shape->rank - 1] != layer.channels)
            break;
        take(&layer, reshape);
    }
    return finish_layer(in, &layer, error);
}

static bool add_outputs(const indexer *in, tk_error *error)
{
    tk_trainable *trainable = in->trainable;
    const tk_graph *graph = in->graph;
    if (graph->output_count < 1 || graph->output_count > TK_COUNT(trainable->outputs))
        return tk_fail(error, "it gives %d outputs", graph->output_count);
    for (int i = 0; i < graph->output_count; i++) {
        tk_layer *layer = &trainable->layers[trainable->outputs[i] = in->layer_of[graph->outputs[i]]];
        layer->gives_logits = layer->gradient == TK_GRADIENT_CONVOLUTION && layer->activation == TK_LINEAR;
        trainable->output_values += tk_layer_values(layer);
    }
    const tk_layer *scores = tk_trainable_output(trainable, 0);
    if (tk_layer_values(scores) != (size_t)scores->channels || !scores->op)
        return tk_fail(error, "it ends in neither a list of features nor a classifier");
    return graph->output_count == 1 ||
           (tk_trainable_output(trainable, 1)->gives_logits &&
            tk_trainable_output(trainable, 1)->channels == scores->channels + TK_BOX_VALUES) ||
           tk_fail(error, "its second output is no heat map");
}

bool tk_trainable_index(tk_trainable *trainable, tk_error *error)
{
    tk_graph *graph = &trainable->graph;
    assert(trainable->layer_count == 0 && tk_graph_is_sound(graph));
    for (const tk_op *op = graph->ops; op < graph->ops + graph->op_count; op++)
        if (!tk_op_is_known(op) || op->output_count == 0)
            return tk_fail(error, "its operator %s cannot be run in training", tk_op_name(op));
    const int *readers = tk_count_readers(&graph->pool, graph);
    for (int i = 0; i < graph->tensor_count; i++)
        if (graph->tensors[i].is_state)
            return tk_fail(error, "it keeps state, as an LSTM does, and Tusker cannot quantise that");
    indexer in = {trainable, graph, tk_chains_find(&graph->pool, graph), readers,
                  TK_NEW(&graph->pool, int, graph->tensor_count)};
    if (!add_input(&in, error))
        return false;
    for (int k; (k = trainable->layers[trainable->layer_count - 1].end_op) < graph->op_count;) {
        const tk_op *op = &graph->ops[k];
        for (int i = 0; i < op->output_count; i++)
            if (!add_layer(&in, k, op->outputs[i], error))
                return tk_fail_within(error, "operator %d", k);
    }
    return add_outputs(&in, error);
}

tk_trainable *tk_trainable_new(tk_pool *pool)
{
    tk_trainable *trainable = TK_NEW(pool, tk_trainable, 1);
    tk_pool_adopt(pool, &trainable->graph.pool);
    return trainable;
}

bool tk_size_check(int layers, size_t values, size_t weights, tk_error *error)
{
    if (layers > TK_MAX_LAYERS)
        return tk_fail(error, "a network can have at most %d layers", TK_MAX_LAYERS);
    if (values > TK_MAX_VALUES)
        return tk_fail(error, "the layers hold more than %d values for one picture; use a smaller input",
                       TK_MAX_VALUES);
    return weights <= TK_MAX_WEIGHTS ||
           tk_fail(error, "a network can have at most %d weights", TK_MAX_WEIGHTS);
}

tk_box_layout tk_trainable_layout(const tk_trainable *trainable)
{
    const tk_layer *map =
        trainable->graph.output_count > 1 ? tk_trainable_output(trainable, 1) : &(tk_layer){0};
    return (tk_box_layout){tk_trainable_output(trainable, 0)->channels, map->height, map->width};
}

const char *tk_layer_name(const tk_layer *layer)
{
    static const char *const names[TK_OPERATOR_NUMBERS] = {[TK_OP_CONV_2D] = "conv",
                                                           [TK_OP_DEPTHWISE_CONV_2D] = "depthwise",
                                                           [TK_OP_FULLY_CONNECTED] = "dense",
                                                           [TK_OP_MAX_POOL_2D] = "maxpool",
                                                           [TK_OP_AVERAGE_POOL_2D] = "avgpool",
                                                           [TK_OP_REDUCE_MAX] = "global_max",
                                                           [TK_OP_MEAN] = "global_mean",
                                                           [TK_OP_RESHAPE] = "flatten",
                                                           [TK_OP_DROPOUT] = "dropout",
                                                           [TK_OP_ADD] = "add",
                                                           [TK_OP_SLICE] = "slice",
                                                           [TK_OP_CONCATENATION] = "concat",
                                                           [TK_OP_RESIZE_NEAREST_NEIGHBOR] = "upsample"};
    if (!layer->op)
        return "input";
    if (layer->gradient == TK_GRADIENT_ACTIVATION)
        return "activation";
    return names[layer->op->kind] ? names[layer->op->kind] : tk_op_name(layer->op);
}

const tk_layer *tk_next_hidden_filter(const tk_trainable *trainable, const tk_layer *layer)
{
    while (++layer < trainable->layers + trainable->layer_count)
        if (tk_layer_has_kernel(layer) && !layer->gives_logits)
            return layer;
    return NULL;
}
