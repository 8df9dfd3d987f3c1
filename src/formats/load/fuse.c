#include "formats/load/fuse.h"

#include "graph/moves.h"

#include <string.h>

/* The arrays cover the tensors that the graph began with; only constants are added. */
typedef struct {
    tk_pool pool;
    tk_graph *graph;
    const int *readers;
    tk_op **producer;
    int first_own; /* constants from here on were made by this pass for one operator, and may be changed */
} fuser;

/* An ADD, SUB, MUL or DIV by a constant that is one number, or one for each channel. */
typedef struct {
    int input;
    const float *numbers;
    bool by_channel;
} affine;

static int channels_of(const tk_graph *graph, int tensor)
{
    return tk_shape_channels(&graph->tensors[tensor].shape);
}

static bool is_affine(const tk_graph *graph, const tk_op *op, affine *a)
{
    if (op->kind != TK_OP_ADD && op->kind != TK_OP_SUB && op->kind != TK_OP_MUL && op->kind != TK_OP_DIV)
        return false;
    int side = !graph->tensors[op->inputs[0]].data;
    const tk_tensor *constant = tk_op_input(graph, op, side);
    size_t count = tk_shape_elements(&constant->shape);
    *a = (affine){op->inputs[!side], constant->data, count > 1};
    return constant->data && constant->type == TK_FLOAT32 && count &&
           (side || op->kind == TK_OP_ADD || op->kind == TK_OP_MUL) &&
           count == (size_t)channels_of(graph, op->inputs[side]) &&
           tk_shape_equal(&graph->tensors[a->input].shape, &graph->tensors[op->outputs[0]].shape);
}

/* The operator that makes a tensor for one reader alone, or NULL. */
static tk_op *sole_source(const fuser *f, int tensor)
{
    return tensor < f->first_own && f->readers[tensor] == 1 ? f->producer[tensor] : NULL;
}

static bool has_float_weights(const tk_graph *graph, const tk_op *op)
{
    bool has = tk_operator_of(op->kind)->rule == TK_RULE_WEIGHTED;
    for (const char *role = "WB"; has && *role; role++) {
        const tk_tensor *input = tk_op_operand(graph, op, *role);
        has = input && input->data && input->type == TK_FLOAT32 && tk_shape_elements(&input->shape);
    }
    return has;
}

static float *own_constant(fuser *f, tk_op *op, int position)
{
    if (op->inputs[position] < f->first_own) {
        tk_tensor old = f->graph->tensors[op->inputs[position]];
        op->inputs[position] = tk_graph_add_constant(f->graph, old.name, old.type, old.shape, old.data);
    }
    return (float *)f->graph->tensors[op->inputs[position]].data;
}

static void apply_affine(fuser *f, tk_op *layer, tk_op_kind kind, affine a)
{
    size_t channels = channels_of(f->graph, layer->outputs[0]);
    bool scales = kind == TK_OP_MUL || kind == TK_OP_DIV;
    size_t depth = tk_shape_elements(&tk_op_input(f->graph, layer, 1)->shape) / channels;
    float *weights = scales ? own_constant(f, layer, 1) : NULL,
          *bias = own_constant(f, layer, tk_op_position(layer, 'B'));
    for (size_t c = 0; c < channels; c++) {
        float number = a.numbers[a.by_channel ? c : 0];
        number = kind == TK_OP_DIV ? 1 / number : kind == TK_OP_SUB ? -number : number;
        bias[c] = scales ? bias[c] * number : bias[c] + number;
        for (size_t k = 0; scales && k < depth; k++)
            weights[layer->kind == TK_OP_DEPTHWISE_CONV_2D ? k * channels + c : c * depth + k] *= number;
    }
}

/* Makes `op` a 1x1 depthwise convolution that changes nothing yet. */
static void become_depthwise(tk_graph *graph, tk_op *op, int input)
{
    int channels = channels_of(graph, input);
    const char *name = graph->tensors[op->outputs[0]].name;
    float *numbers = TK_NEW(&graph->pool, float, channels);
    int bias = tk_graph_add_constant(graph, name, TK_FLOAT32, TK_SHAPE(channels), numbers);
    for (int c = 0; c < channels; c++)
        numbers[c] = 1;
    int inputs[] = {
        input, tk_graph_add_constant(graph, name, TK_FLOAT32, TK_SHAPE(1, 1, 1, channels), numbers), bias};
    *op = (tk_op){TK_OP_DEPTHWISE_CONV_2D,
                  NULL,
                  3,
                  1,
                  tk_pool_copy(&graph->pool, inputs, sizeof inputs),
                  op->outputs,
                  {op->options.activation, TK_PADDING_VALID, 1, 1, 1, 1, .depth_multiplier = 1}};
}

static void absorb_transpose(fuser *f, tk_op *dense)
{
    tk_op *reshape = sole_source(f, dense->inputs[0]);
    if (!reshape || reshape->kind != TK_OP_RESHAPE)
        return;
    const tk_op *transpose = sole_source(f, reshape->inputs[0]);
    tk_tensor weights = *tk_op_input(f->graph, dense, 1);
    size_t depth = weights.shape.dims[1];
    tk_moves moves;
    if (!transpose || transpose->kind != TK_OP_TRANSPOSE ||
        tk_shape_elements(&tk_op_input(f->graph, dense, 0)->shape) != depth ||
        !tk_op_moves(&f->pool, f->graph, transpose, &moves, &(tk_error){""}))
        return;
    tk_move_reverse(moves.items);
    float *moved = own_constant(f, dense, 1);
    for (int row = 0; row < weights.shape.dims[0]; row++)
        tk_move_apply(moves.items, (const float *)weights.data + row * depth, moved + row * depth,
                      sizeof(float));
    reshape->inputs[0] = transpose->inputs[0];
}

/* There is no int8 DIV. */
static void multiply_by_reciprocal(fuser *f, tk_op *op)
{
    const tk_tensor *divisor = tk_op_input(f->graph, op, 1);
    size_t count = tk_shape_elements(&divisor->shape);
    if (!divisor->data || divisor->type != TK_FLOAT32 || count < 2)
        return;
    float *numbers = own_constant(f, op, 1);
    for (size_t i = 0; i < count; i++)
        numbers[i] = 1 / numbers[i];
    op->kind = TK_OP_MUL;
}

/* Returns the earlier operator that has taken over this one's work, if any. */
static tk_op *fuse_into_source(fuser *f, tk_op *op)
{
    const tk_graph *graph = f->graph;
    if (op->kind == TK_OP_RELU || op->kind == TK_OP_RELU6) {
        tk_op *source = sole_source(f, op->inputs[0]);
        if (!source || source->options.activation ||
            !(has_float_weights(graph, source) || source->kind == TK_OP_ADD))
            return NULL;
        source->options.activation = op->kind == TK_OP_RELU ? TK_FUSED_RELU : TK_FUSED_RELU6;
        return source;
    }
    affine a;
    if (!is_affine(graph, op, &a))
        return NULL;
    tk_op *source = sole_source(f, a.input);
    if (source && !source->options.activation && has_float_weights(graph, source)) {
        apply_affine(f, source, op->kind, a);
        source->options.activation = op->options.activation;
        return source;
    }
    if (a.by_channel && graph->tensors[a.input].shape.rank == 4) {
        tk_op_kind kind = op->kind;
        become_depthwise(f->graph, op, a.input);
        apply_affine(f, op, kind, a);
    }
    return NULL;
}

void tk_graph_fuse(tk_graph *graph)
{
    fuser f = {.graph = graph, .first_own = graph->tensor_count};
    f.readers = tk_count_readers(&f.pool, graph);
    f.producer = TK_NEW(&f.pool, tk_op *, graph->tensor_count);
    int kept = 0;
    for (int k = 0; k < graph->op_count; k++) {
        tk_op *op = &graph->ops[kept], *maker;
        *op = graph->ops[k];
        if (op->kind == TK_OP_DIV)
            multiply_by_reciprocal(&f, op);
        if (op->kind == TK_OP_FULLY_CONNECTED && has_float_weights(graph, op))
            absorb_transpose(&f, op);
        if ((maker = fuse_into_source(&f, op)))
            maker->outputs = op->outputs;
        else
            maker = &graph->ops[kept++];
        if (op->output_count == 1)
            f.producer[op->outputs[0]] = maker;
    }
    graph->op_count = kept;
    tk_pool_free(&f.pool);
}

void tk_graph_normalise_input(tk_graph *graph, const float *mean, const float *deviation)
{
    fuser f = {.graph = graph};
    int normalised = graph->inputs[0];
    graph->inputs[0] = tk_graph_add_tensor(graph, "picture", TK_FLOAT32, graph->tensors[normalised].shape);
    tk_op layer = *tk_graph_add_op(graph, TK_OP_DEPTHWISE_CONV_2D, 1, graph->inputs, 1, &normalised);
    become_depthwise(graph, &layer, graph->inputs[0]);
    apply_affine(&f, &layer, TK_OP_SUB, (affine){.numbers = mean, .by_channel = true});
    apply_affine(&f, &layer, TK_OP_DIV, (affine){.numbers = deviation, .by_channel = true});
    memmove(graph->ops + 1, graph->ops, (graph->op_count - 1) * sizeof layer);
    graph->ops[0] = layer;
}
