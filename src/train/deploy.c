#include "train/deploy.h"

#include "base/random.h"
#include "quantize/quantize.h"
#include "train/weights.h"

#include <math.h>

typedef struct {
    const tk_trainable *trainable;
    const float *weights;
    tk_graph *graph;
    int *map;
    const float *input_scale; /* what the first filters must still multiply their input by, or NULL */
} writer;

static bool only_convolutions_read_input(const tk_trainable *trainable)
{
    for (const tk_layer *layer = trainable->layers; layer < trainable->layers + trainable->layer_count;
         layer++)
        for (int i = 0; i < layer->input_count; i++)
            if (layer->inputs[i] == 0 && !tk_layer_has_kernel(layer))
                return false;
    return true;
}

/* The mean needs an operator of its own, since the padding around the picture must stay zero. */
static int write_input(writer *to, const tk_layer *layer)
{
    tk_graph *graph = to->graph;
    tk_shape shape = TK_SHAPE(1, layer->height, layer->width, layer->channels),
             channels = TK_SHAPE(layer->channels);
    int input = tk_graph_add_tensor(graph, "picture", TK_FLOAT32, shape);
    tk_graph_add_input(graph, input);
    if (!layer->norm)
        return input;
    const float *mean = to->weights + layer->mean, *scale = to->weights + layer->scale;
    bool by_channel = true;
    for (size_t i = (size_t)layer->channels; i < tk_layer_values(layer); i++)
        by_channel &= mean[i] == mean[i - layer->channels];
    int constant =
        tk_graph_add_constant(graph, "input0/mean", TK_FLOAT32, by_channel ? channels : shape, mean);
    int centred =
        tk_graph_add_result(graph, "input0/centred", TK_FLOAT32, TK_OP_SUB, 2, (int[]){input, constant});
    if (only_convolutions_read_input(to->trainable)) {
        to->input_scale = scale;
        return centred;
    }
    constant = tk_graph_add_constant(graph, "input0/scale", TK_FLOAT32, channels, scale);
    return tk_graph_add_result(graph, "input0", TK_FLOAT32, TK_OP_MUL, 2, (int[]){centred, constant});
}

static bool pads_as_same(const tk_window_axis *axis)
{
    tk_window_axis same =
        tk_window_axis_of(TK_PADDING_SAME, axis->in, axis->kernel, axis->stride, axis->dilation);
    return same.out == axis->out && same.before == axis->before;
}

/* Gives the copy of a filter its kernel and its bias, with the norm folded in. */
static void write_weights(const writer *to, const tk_layer *layer, const tk_slot *slot, tk_op *op)
{
    tk_graph *graph = to->graph;
    float *kernel = (float *)tk_op_operand(graph, op, 'W')->data,
          *bias = TK_NEW(&graph->pool, float, slot->rows);
    const float *scale = layer->inputs[0] == 0 ? to->input_scale : NULL;
    int inputs = to->trainable->layers[layer->inputs[0]].channels;
    for (size_t o = 0, i = 0; o < (size_t)slot->rows; o++) {
        const float *own = to->weights + o;
        float gain = layer->norm ? own[layer->scale] / sqrtf(own[layer->variance] + TK_NORM_EPSILON) : 1;
        bias[o] = own[layer->bias] - (layer->norm ? gain * own[layer->mean] : 0);
        for (int column = 0; column < slot->columns; column++, i++) {
            size_t channel = layer->gradient == TK_GRADIENT_DEPTHWISE
                                 ? o * inputs / slot->rows
                                 : (size_t)(column / tk_layer_taps(layer));
            kernel[tk_slot_place(to->trainable, slot, i)] =
                to->weights[slot->start + i] * gain * (scale ? scale[channel] : 1);
        }
    }
    int position = tk_op_position(op, 'B'), *operands = TK_NEW(&graph->pool, int, position + 1);
    for (int i = 0; i < position; i++)
        operands[i] = op->inputs[i];
    operands[position] = tk_graph_add_constant(graph, "bias", TK_FLOAT32, TK_SHAPE(slot->rows), bias);
    op->inputs = operands, op->input_count = position + 1;
}

static void write_op(const writer *to, const tk_layer *layer, const tk_slot *kernel, const tk_op *op)
{
    tk_graph *graph = to->graph;
    bool padded = layer->op != &to->trainable->graph.ops[layer->first_op];
    bool drops_pad = padded && pads_as_same(&layer->rows) && pads_as_same(&layer->columns);
    bool fuses = layer->norm && op == layer->op + 2 && (op->kind == TK_OP_RELU || op->kind == TK_OP_RELU6);
    if (fuses)
        graph->ops[graph->op_count - 1].options.activation =
            op->kind == TK_OP_RELU ? TK_FUSED_RELU : TK_FUSED_RELU6;
    if (fuses || op->kind == TK_OP_BATCH_NORM || op->kind == TK_OP_DROPOUT || (op < layer->op && drops_pad)) {
        to->map[op->outputs[0]] = to->map[op->inputs[0]];
        return;
    }
    tk_op *copy = tk_graph_copy_op(graph, &to->trainable->graph, op, to->map);
    if (op == layer->op && kernel)
        write_weights(to, layer, kernel, copy);
    if (op == layer->op && drops_pad)
        copy->options.padding = TK_PADDING_SAME;
}

/* The tensors from `first` on are named after their layer, as `tusker summary` numbers it. */
static void name_tensors(const writer *to, int index, int first)
{
    tk_graph *graph = to->graph;
    const tk_layer *layer = &to->trainable->layers[index];
    const char *name = tk_pool_printf(&graph->pool, "%s%d", tk_layer_name(layer), index);
    for (int t = first; t < graph->tensor_count; t++)
        graph->tensors[t].name =
            t == to->map[layer->tensor] ? name : tk_pool_printf(&graph->pool, "%s/%d", name, t - first);
}

/* As common/boxes.h lays it out. */
static int write_output(const writer *to)
{
    tk_graph *graph = to->graph;
    const tk_graph *from = &to->trainable->graph;
    int scores =
        tk_graph_add_result(graph, "scores", TK_FLOAT32, TK_OP_SOFTMAX, 1, &to->map[from->outputs[0]]);
    if (from->output_count == 1)
        return scores;
    int map =
        tk_graph_add_result(graph, "heat_map", TK_FLOAT32, TK_OP_LOGISTIC, 1, &to->map[from->outputs[1]]);
    tk_shape flat = TK_SHAPE(1, (int32_t)tk_shape_elements(&graph->tensors[map].shape));
    int sizes = tk_graph_add_constant(graph, "cells/shape", TK_INT32, TK_SHAPE(2), flat.dims);
    int cells = tk_graph_add_result(graph, "cells", TK_FLOAT32, TK_OP_RESHAPE, 2, (int[]){map, sizes});
    graph->tensors[cells].shape = flat;
    int output = tk_graph_add_result(graph, "scores_and_cells", TK_FLOAT32, TK_OP_CONCATENATION, 2,
                                     (int[]){scores, cells});
    graph->ops[graph->op_count - 1].options.axis = 1;
    graph->tensors[output].shape.dims[1] += flat.dims[1];
    return output;
}

tk_graph *tk_trainable_deploy(tk_pool *pool, const tk_trainable *trainable, const float *weights,
                              const tk_notes *notes, int *tensors)
{
    tk_graph *graph = tk_graph_new(pool);
    writer to = {trainable, weights, graph, tk_tensor_map(pool, &trainable->graph)};
    to.map[trainable->layers->tensor] = write_input(&to, trainable->layers);
    const tk_slot *slot = trainable->slots;
    for (int i = 1; i < trainable->layer_count; i++) {
        const tk_layer *layer = &trainable->layers[i];
        int first_tensor = graph->tensor_count;
        while (tk_layer_has_kernel(layer) && slot->layer < i)
            slot++;
        for (int k = layer[-1].end_op; k < layer->end_op; k++)
            write_op(&to, layer, tk_layer_has_kernel(layer) ? slot : NULL, &trainable->graph.ops[k]);
        name_tensors(&to, i, first_tensor);
    }
    for (int i = 0; tensors && i < trainable->layer_count; i++)
        tensors[i] = to.map[trainable->layers[i].tensor];
    tk_graph_add_output(graph, write_output(&to));
    graph->notes = *notes;
    tk_box_layout layout = tk_trainable_layout(trainable);
    graph->notes.grid_rows = layout.rows, graph->notes.grid_columns = layout.columns;
    graph->notes.labels = TK_NEW(&graph->pool, const char *, notes->label_count);
    for (int i = 0; i < notes->label_count; i++)
        graph->notes.labels[i] = tk_pool_printf(&graph->pool, "%s", notes->labels[i]);
    return graph;
}

static void fill_noise(void *context, int index, float *input)
{
    tk_random random = {(uint64_t)index};
    for (size_t i = 0; i < *(const size_t *)context; i++)
        input[i] = tk_random_between(&random, 0, 1);
}

bool tk_trainable_cost(const tk_trainable *trainable, const float *weights, const char *target, tk_cost *cost,
                       tk_error *error)
{
    tk_pool pool = {0};
    size_t input_size = tk_layer_values(trainable->layers);
    const tk_notes notes = {.has_preparation = true, .input_low = -1, .input_high = 127.0f / 128};
    const tk_graph *real = tk_trainable_deploy(&pool, trainable, weights, &notes, NULL);
    const tk_range *ranges = tk_calibrate(&pool, real, &(tk_samples){2, fill_noise, &input_size, 1}, error);
    const tk_graph *int8 = ranges ? tk_quantize(&pool, real, ranges, error) : NULL;
    bool costed = int8 && (!target || tk_profile_cost(int8, target, cost, error));
    tk_pool_free(&pool);
    return costed;
}
