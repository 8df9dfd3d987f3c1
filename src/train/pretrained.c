#include "train/pretrained.h"

#include "base/file.h"
#include "base/numbers.h"
#include "engine/picture.h"
#include "graph/fold.h"
#include "train/arch.h"
#include "train/checkpoint.h"
#include "train/weights.h"

#include <string.h>

/* An integer input was calibrated on real pictures, so its range is theirs. */
static void note_input_range(tk_graph *graph)
{
    const tk_tensor *input = &graph->tensors[graph->inputs[0]];
    if (graph->notes.has_preparation || input->scale_count != 1)
        return;
    graph->notes.input_low =
        (float)((input->type == TK_INT8 ? -128 : 0) - input->zero_point) * input->scales[0];
    graph->notes.input_high = graph->notes.input_low + 255 * input->scales[0];
}

/* An int8 filter whose output cannot be negative has a ReLU, whether it says so or not. */
static void make_float(tk_graph *graph)
{
    for (tk_op *op = graph->ops; op < graph->ops + graph->op_count; op++) {
        const tk_tensor *output = op->output_count == 1 ? &graph->tensors[op->outputs[0]] : &(tk_tensor){0};
        bool filters = tk_op_is_known(op) && tk_operator_of(op->kind)->rule == TK_RULE_WEIGHTED;
        if (filters && !op->options.activation && output->scale_count && output->type == TK_INT8 &&
            output->zero_point == -128)
            op->options.activation = TK_FUSED_RELU;
    }
    for (tk_tensor *tensor = graph->tensors; tensor < graph->tensors + graph->tensor_count; tensor++)
        if (tensor->scale_count || tensor->type == TK_FLOAT16)
            *tensor = (tk_tensor){tensor->name, TK_FLOAT32, tensor->shape,
                                  tk_float_constant(&graph->pool, tensor), .is_state = tensor->is_state};
}

/* Readers pass over changes of type, and a reshape over the reshape before it. */
static void pass_over_idle_ops(tk_graph *graph, const int *producers)
{
    for (tk_op *op = graph->ops; op < graph->ops + graph->op_count; op++)
        for (int i = 0; i < op->input_count; i++) {
            int producer = op->inputs[i] == TK_NO_TENSOR ? -1 : producers[op->inputs[i]];
            const tk_op *before = producer < 0 ? NULL : &graph->ops[producer];
            if (before && (before->kind == TK_OP_QUANTIZE || before->kind == TK_OP_DEQUANTIZE ||
                           (tk_op_only_reshapes(before->kind) && op->kind == TK_OP_RESHAPE)))
                op->inputs[i] = before->inputs[0];
        }
}

/* The tensor before the softmax or logistic function, which the loss has itself. */
static int find_logits(const tk_graph *graph, const int *producers, int tensor)
{
    for (const tk_op *op; producers[tensor] >= 0; tensor = op->inputs[0]) {
        op = &graph->ops[producers[tensor]];
        bool ends = op->kind == TK_OP_SOFTMAX || op->kind == TK_OP_LOG_SOFTMAX ||
                    op->kind == TK_OP_LOGISTIC || op->kind == TK_OP_QUANTIZE ||
                    op->kind == TK_OP_DEQUANTIZE || tk_op_only_reshapes(op->kind);
        if (!ends)
            break;
    }
    return tensor;
}

static void insert_reshape(tk_graph *graph, int index, int input, int output)
{
    tk_shape shape = graph->tensors[output].shape;
    int sizes = tk_graph_add_constant(graph, "shape", TK_INT32, TK_SHAPE(shape.rank), shape.dims);
    tk_op reshape = *tk_graph_add_op(graph, TK_OP_RESHAPE, 2, (int[]){input, sizes}, 1, &output);
    memmove(graph->ops + index + 1, graph->ops + index,
            (size_t)(graph->op_count - 1 - index) * sizeof reshape);
    graph->ops[index] = reshape;
}

/* A picture without an axis for its channel, and a dense layer that flattens its input itself, get a RESHAPE.
 */
static void spell_out_reshapes(tk_graph *graph)
{
    int input = graph->inputs[0];
    const tk_shape *given = &graph->tensors[input].shape;
    tk_port port = {.type = TK_INT8, .rank = given->rank, .bytes = tk_shape_elements(given)};
    memcpy(port.dims, given->dims, sizeof port.dims);
    tk_preparation picture;
    if (tk_port_picture_shape(&port, &picture) && (given->rank != 4 || given->dims[3] != picture.channels)) {
        graph->inputs[0] = tk_graph_add_tensor(graph, "picture", TK_FLOAT32,
                                               TK_SHAPE(1, picture.height, picture.width, picture.channels));
        insert_reshape(graph, 0, graph->inputs[0], input);
    }
    for (int k = 0; k < graph->op_count; k++) {
        tk_op dense = graph->ops[k];
        const tk_shape *in =
            dense.kind == TK_OP_FULLY_CONNECTED ? &tk_op_input(graph, &dense, 0)->shape : NULL;
        int32_t depth = in ? tk_op_input(graph, &dense, 1)->shape.dims[1] : 0;
        if (!in || tk_shape_elements(in) != (size_t)depth || in->rank == 0 || in->dims[in->rank - 1] == depth)
            continue;
        int flat = tk_graph_add_tensor(graph, "features", TK_FLOAT32, TK_SHAPE(1, depth));
        insert_reshape(graph, k, dense.inputs[0], flat);
        dense.inputs[0] = flat;
    }
}

bool tk_pretrained_prepare(tk_pretrained *pretrained, tk_error *error)
{
    tk_graph *graph = &pretrained->trainable->graph;
    if (graph->input_count != 1 || graph->output_count != 1)
        return tk_fail(error, "it does not take one picture and give one output");
    note_input_range(graph);
    make_float(graph);
    const int *producers = tk_graph_producers(&graph->pool, graph);
    pass_over_idle_ops(graph, producers);
    int last = find_logits(graph, producers, graph->outputs[0]);
    const tk_op *join = producers[last] < 0 ? NULL : &graph->ops[producers[last]];
    graph->output_count = 0, graph->outputs = NULL;
    if (graph->notes.grid_rows && join && join->kind == TK_OP_CONCATENATION)
        for (int i = 0; i < join->input_count; i++)
            tk_graph_add_output(graph, find_logits(graph, producers, join->inputs[i]));
    else
        tk_graph_add_output(graph, last);
    spell_out_reshapes(graph);
    if (!tk_graph_fold(graph, error) || !tk_trainable_index(pretrained->trainable, error))
        return false;
    pretrained->weights = tk_weights_read(&graph->pool, pretrained->trainable);
    return true;
}

static bool read_pretrained(tk_pool *pool, const char *path, tk_pretrained *pretrained, tk_error *error)
{
    const char *file = tk_file_within(pool, path, TK_CHECKPOINT_NAME);
    if (!tk_path_has_extension(file, ".safetensors")) {
        pretrained->trainable = tk_trainable_new(pool);
        return tk_graph_load(path, (tk_onnx_reading){TK_PORTS_NHWC}, &pretrained->trainable->graph, error) &&
               (tk_pretrained_prepare(pretrained, error) || tk_fail_within(error, "cannot train %s", path));
    }
    tk_checkpoint checkpoint;
    if (!tk_checkpoint_read(pool, file, &checkpoint, error))
        return false;
    *pretrained = (tk_pretrained){checkpoint.trainable, checkpoint.kept};
    pretrained->trainable->graph.notes = checkpoint.notes;
    return true;
}

tk_trainable *tk_train_graph(tk_pool *pool, const tk_train_options *options, int class_count,
                             tk_pretrained *pretrained, tk_error *error)
{
    *pretrained = (tk_pretrained){0};
    if (options->init && !read_pretrained(pool, options->init, pretrained, error))
        return NULL;
    return tk_arch_build(pool, &(tk_arch_request){options, class_count, pretrained->trainable}, error);
}

/* How many channels each of the layer's outputs reads. */
static int depth_of(const tk_trainable *trainable, const tk_layer *layer)
{
    return layer->gradient == TK_GRADIENT_CONVOLUTION ? trainable->layers[*layer->inputs].channels : 1;
}

/* Strides, activations and, for the first convolution, the picture's channels do not matter. */
static bool filters_match(const tk_trainable *base, const tk_layer *old, const tk_trainable *trainable,
                          const tk_layer *layer)
{
    return old->gradient == layer->gradient && old->rows.kernel == layer->rows.kernel &&
           old->columns.kernel == layer->columns.kernel && old->norm == layer->norm &&
           (old->channels == layer->channels || layer->gives_logits) &&
           (depth_of(base, old) == depth_of(trainable, layer) || (*old->inputs == 0 && *layer->inputs == 0));
}

/* Between grey and colour inputs, a grey picture gets the answer that three equal channels got. */
static void copy_kernel_row(const float *from, int from_channels, float *to, int channels, int taps)
{
    if (from_channels == channels) {
        memcpy(to, from, sizeof *to * channels * taps);
        return;
    }
    for (int tap = 0; tap < taps; tap++) {
        float sum = 0;
        for (int c = 0; c < from_channels; c++)
            sum += from[c * taps + tap];
        for (int c = 0; c < channels; c++)
            to[c * taps + tap] = sum / (float)channels;
    }
}

static void copy_channel(const tk_pretrained *pretrained, const tk_layer *old, int from_row,
                         const tk_trainable *trainable, const tk_layer *layer, int row, float *weights)
{
    int taps = tk_layer_taps(layer), old_inputs = depth_of(pretrained->trainable, old),
        inputs = depth_of(trainable, layer);
    copy_kernel_row(pretrained->weights + old->kernel + (size_t)from_row * old_inputs * taps, old_inputs,
                    weights + layer->kernel + (size_t)row * inputs * taps, inputs, taps);
    weights[layer->bias + row] = pretrained->weights[old->bias + from_row];
    if (layer->norm) {
        weights[layer->scale + row] = pretrained->weights[old->scale + from_row];
        weights[layer->mean + row] = pretrained->weights[old->mean + from_row];
        weights[layer->variance + row] = pretrained->weights[old->variance + from_row];
    }
}

/* A single logit is that of the second of two classes, against zero. A heat map's box follows its classes. */
static void copy_output(const tk_pretrained *pretrained, const tk_trainable *trainable, int output,
                        const tk_notes *notes, float *weights)
{
    const tk_trainable *base = pretrained->trainable;
    const tk_layer *old = tk_trainable_output(base, output), *layer = tk_trainable_output(trainable, output);
    int old_classes = tk_trainable_output(base, 0)->channels;
    if (!old->gives_logits || !filters_match(base, old, trainable, layer))
        return;
    for (int row = 0; row < layer->channels; row++) {
        int from_row = old_classes + row - notes->label_count;
        if (row < notes->label_count)
            from_row = tk_notes_find_label(&base->graph.notes, notes->labels[row]) - (old_classes == 1);
        if (from_row >= 0 && from_row < old->channels)
            copy_channel(pretrained, old, from_row, trainable, layer, row, weights);
    }
}

int tk_pretrained_transfer(const tk_pretrained *pretrained, const tk_trainable *trainable,
                           const tk_notes *notes, float *weights)
{
    const tk_trainable *base = pretrained->trainable;
    const tk_layer *old = tk_next_hidden_filter(base, base->layers),
                   *layer = tk_next_hidden_filter(trainable, trainable->layers);
    for (; old && layer && filters_match(base, old, trainable, layer);
         old = tk_next_hidden_filter(base, old), layer = tk_next_hidden_filter(trainable, layer))
        for (int row = 0; row < layer->channels; row++)
            copy_channel(pretrained, old, row, trainable, layer, row, weights);
    int first_new = layer ? (int)(layer - trainable->layers) : trainable->layer_count;
    for (int i = 0; i < trainable->graph.output_count; i++) {
        bool reads_old = i == 0 ? !old && !layer : trainable->outputs[i] < first_new || (!old && !layer);
        if (reads_old && i < base->graph.output_count)
            copy_output(pretrained, trainable, i, notes, weights);
    }
    for (int i = 0; i < trainable->graph.output_count; i++)
        first_new = TK_MIN(first_new, trainable->outputs[i]);
    return first_new;
}
