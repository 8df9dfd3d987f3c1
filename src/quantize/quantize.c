#include "quantize/quantize.h"

#include "graph/shapes.h"
#include "quantize/rules.h"

#include <math.h>

typedef struct {
    tk_pool pool;
    const tk_graph *from;
    const tk_range *ranges;
    tk_chains chains;
    tk_graph *to;
    int *twin; /* by tensor of `from`: its int8 tensor in `to` */
} converter;

static tk_grid grid_of(const tk_tensor *tensor)
{
    return (tk_grid){tensor->scales[0], tensor->zero_point};
}

static int set_grid(converter *c, int index, tk_grid grid)
{
    tk_tensor *tensor = &c->to->tensors[index];
    tensor->scale_count = 1;
    tensor->scales = tk_pool_copy(&c->to->pool, &grid.scale, sizeof grid.scale);
    tensor->zero_point = grid.zero_point;
    return index;
}

/* A new tensor with the shape and, but for the suffix, the name of one in `from`. */
static int add_like(converter *c, int original, const char *suffix, tk_type type)
{
    const tk_tensor *tensor = &c->from->tensors[original];
    return tk_graph_add_tensor(c->to, tk_pool_printf(&c->pool, "%s%s", tensor->name, suffix), type,
                               tensor->shape);
}

static int add_twin(converter *c, int original, tk_grid grid)
{
    return c->twin[original] = set_grid(c, add_like(c, original, "", TK_INT8), grid);
}

static void copy_op(converter *c, const tk_op *op, int input_count, const int *inputs, const int *outputs)
{
    tk_graph_add_op(c->to, op->kind, input_count, inputs, op->output_count, outputs)->options = op->options;
}

/* `grid` is NULL where any will do. */
static int add_rounded_constant(converter *c, const tk_tensor *constant, const tk_grid *grid)
{
    const float *values = tk_float_constant(&c->pool, constant);
    size_t count = tk_shape_elements(&constant->shape);
    tk_range range = {0, 0};
    for (size_t i = 0; i < count; i++)
        range = (tk_range){fminf(range.low, values[i]), fmaxf(range.high, values[i])};
    tk_grid chosen = grid ? *grid : tk_range_grid(range);
    int8_t *rounded = TK_NEW(&c->pool, int8_t, count);
    for (size_t i = 0; i < count; i++)
        rounded[i] = tk_grid_round(chosen, values[i]);
    return set_grid(c, tk_graph_add_constant(c->to, constant->name, TK_INT8, constant->shape, rounded),
                    chosen);
}

/* The int8 form of an operator's input, rescaled if it must be on `grid` and is not. */
static int convert_input(converter *c, const tk_op *op, int index, const tk_grid *grid)
{
    int original = op->inputs[index];
    if (original == TK_NO_TENSOR)
        return TK_NO_TENSOR;
    const tk_tensor *tensor = &c->from->tensors[original];
    if (!tk_is_operand(c->from, op, index))
        return tk_graph_add_constant(c->to, tensor->name, tensor->type, tensor->shape, tensor->data);
    if (tensor->data)
        return add_rounded_constant(c, tensor, grid);
    int twin = c->twin[original];
    tk_grid own = grid_of(&c->to->tensors[twin]);
    if (!grid || (own.scale == grid->scale && own.zero_point == grid->zero_point))
        return twin;
    int rescaled = set_grid(c, add_like(c, original, "/rescaled", TK_INT8), *grid);
    tk_graph_add_op(c->to, TK_OP_QUANTIZE, 1, &twin, 1, &rescaled);
    return rescaled;
}

/* TensorFlow Lite Micro's SPACE_TO_BATCH_ND pads with 0 and not with the zero point, so a PAD does it
 * instead. */
static void pad_beforehand(converter *c, const tk_op *op, int inputs[3])
{
    tk_tensor image = c->to->tensors[inputs[0]];
    int32_t rank = image.shape.rank, margins[TK_MAX_RANK][2] = {{0}}, none[2][2] = {{0}};
    tk_op_integers(c->from, op, 2, 2 * (rank - 2), (int32_t *)(margins + 1), &(tk_error){""});
    for (int axis = 0; axis < rank; axis++)
        image.shape.dims[axis] += margins[axis][0] + margins[axis][1];
    int operands[] = {inputs[0],
                      tk_graph_add_constant(c->to, "margins", TK_INT32, TK_SHAPE(rank, 2), margins)};
    inputs[0] = set_grid(c, tk_graph_add_tensor(c->to, "padded", TK_INT8, image.shape), grid_of(&image));
    inputs[2] = tk_graph_add_constant(c->to, "margins", TK_INT32, TK_SHAPE(rank - 2, 2), none);
    tk_graph_add_op(c->to, TK_OP_PAD, 2, operands, 1, inputs);
}

static void convert_plain(converter *c, const tk_op *op, tk_rule rule)
{
    tk_range range = c->ranges[op->outputs[0]];
    tk_rule_range(rule, &range);
    tk_grid grid = tk_range_grid(range);
    bool shared = rule == TK_RULE_SELECTS || rule == TK_RULE_BLENDS;
    int *inputs = TK_NEW(&c->pool, int, op->input_count), *outputs = TK_NEW(&c->pool, int, op->output_count);
    for (int i = 0; i < op->input_count; i++)
        inputs[i] = convert_input(c, op, i, shared ? &grid : NULL);
    if (op->kind == TK_OP_SPACE_TO_BATCH_ND)
        pad_beforehand(c, op, inputs);
    for (int i = 0; i < op->output_count; i++)
        outputs[i] = add_twin(c, op->outputs[i], grid);
    copy_op(c, op, op->input_count, inputs, outputs);
}

static int add_tensor(converter *c, tk_tensor tensor)
{
    int index = tk_graph_add_constant(c->to, tensor.name, tensor.type, tensor.shape, tensor.data);
    tk_tensor *added = &c->to->tensors[index];
    added->scale_count = tensor.scale_count;
    added->scale_axis = tensor.scale_axis;
    added->scales = tk_pool_copy(&c->to->pool, tensor.scales, tensor.scale_count * sizeof(float));
    return index;
}

static void convert_weighted(converter *c, const tk_op *op)
{
    const tk_tensor *filter = tk_op_operand(c->from, op, 'W'), *given_bias = tk_op_operand(c->from, op, 'B');
    int axis = tk_filter_axis(op), channels = filter->shape.dims[axis];
    const float *bias =
        given_bias ? tk_float_constant(&c->pool, given_bias) : TK_NEW(&c->pool, float, channels);
    int last = tk_op_position(op, 'B'), *inputs = TK_NEW(&c->pool, int, last + 1);
    for (int i = 0; i < last; i++)
        if (i != tk_op_position(op, 'W'))
            inputs[i] = convert_input(c, op, i, NULL);
    float input_scale = c->to->tensors[inputs[tk_op_position(op, 'X')]].scales[0];
    tk_grid grid = tk_range_grid(c->ranges[op->outputs[0]]);

    /* A channel whose weights have all but died must not overflow its bias or vanish from its multiplier. */
    float *least = TK_NEW(&c->pool, float, channels), *bias_scales = TK_NEW(&c->pool, float, channels);
    for (int i = 0; i < channels; i++)
        least[i] = fmaxf(fabsf(bias[i]), grid.scale) * 0x1p-24f / input_scale;
    tk_tensor weights = tk_filter_quantize(&c->pool, filter, axis, least);
    int32_t *rounded = TK_NEW(&c->pool, int32_t, channels);
    for (int i = 0; i < channels; i++) {
        bias_scales[i] = input_scale * weights.scales[i];
        rounded[i] = (int32_t)lroundf(bias[i] / bias_scales[i]);
    }
    const char *bias_name = tk_pool_printf(&c->pool, "%s/bias", c->from->tensors[op->outputs[0]].name);
    inputs[tk_op_position(op, 'W')] = add_tensor(c, weights);
    inputs[last] =
        add_tensor(c, (tk_tensor){bias_name, TK_INT32, TK_SHAPE(channels), rounded, channels, bias_scales});
    int output = add_twin(c, op->outputs[0], grid);
    copy_op(c, op, last + 1, inputs, &output);
}

static void convert_chain(converter *c, int tensor)
{
    tk_pool pool = {0};
    int count, root = c->chains.root[tensor], *real = TK_NEW(&pool, int, c->from->tensor_count);
    const int *ops = tk_chain_ops(&pool, &c->chains, tensor, &count);
    real[root] = add_like(c, root, "/real", TK_FLOAT32);
    tk_graph_add_op(c->to, TK_OP_DEQUANTIZE, 1, &c->twin[root], 1, &real[root]);
    for (int k = 0; k < count; k++) {
        const tk_op *op = &c->from->ops[ops[k]];
        int inputs[2] = {0};
        for (int i = 0; i < op->input_count; i++) {
            const tk_tensor *input = &c->from->tensors[op->inputs[i]];
            inputs[i] = input->data ? tk_graph_add_constant(c->to, input->name, TK_FLOAT32, input->shape,
                                                            tk_float_constant(&pool, input))
                                    : real[op->inputs[i]];
        }
        real[op->outputs[0]] = add_like(c, op->outputs[0], "/real", TK_FLOAT32);
        copy_op(c, op, op->input_count, inputs, &real[op->outputs[0]]);
    }
    int output = add_twin(c, tensor, tk_range_grid(c->ranges[tensor]));
    tk_graph_add_op(c->to, TK_OP_QUANTIZE, 1, &real[tensor], 1, &output);
    tk_pool_free(&pool);
}

static bool convert_op(converter *c, const tk_op *op, tk_error *error)
{
    tk_rule rule = tk_rule_of(&c->chains, op);
    if (rule == TK_RULE_WEIGHTED)
        convert_weighted(c, op);
    else if (rule != TK_RULE_NONE)
        convert_plain(c, op, rule);
    else if (!tk_chains_hold(&c->chains, op))
        return tk_fail(error, "%s, which makes \"%s\", has no int8 form", tk_op_name(op),
                       c->from->tensors[op->outputs[0]].name);
    else if (c->chains.stored[op->outputs[0]])
        convert_chain(c, op->outputs[0]);
    return true;
}

bool tk_quantize(const tk_graph *graph, const tk_range *ranges, tk_graph *result, tk_error *error)
{
    converter c = {.from = graph, .ranges = ranges, .to = result};
    c.chains = tk_chains_find(&c.pool, graph);
    c.twin = TK_NEW(&c.pool, int, graph->tensor_count);
    for (int i = 0; i < graph->input_count; i++)
        tk_graph_add_input(result, add_twin(&c, graph->inputs[i], tk_range_grid(ranges[graph->inputs[i]])));
    bool ok = true;
    for (int i = 0; ok && i < graph->op_count; i++)
        ok = convert_op(&c, &graph->ops[i], error);
    for (int i = 0; ok && i < graph->output_count; i++)
        tk_graph_add_output(result, c.twin[graph->outputs[i]]);
    result->notes = graph->notes;
    result->notes.labels = TK_NEW(&result->pool, const char *, graph->notes.label_count);
    for (int i = 0; i < graph->notes.label_count; i++)
        result->notes.labels[i] = tk_pool_printf(&result->pool, "%s", graph->notes.labels[i]);
    tk_pool_free(&c.pool);
    return ok;
}

bool tk_quantize_calibrated(const tk_graph *graph, const tk_samples *samples, tk_graph *result,
                            tk_error *error)
{
    tk_pool pool = {0};
    const tk_range *ranges = tk_calibrate(&pool, graph, samples, error);
    bool ok = ranges && tk_quantize(graph, ranges, result, error);
    tk_pool_free(&pool);
    return ok;
}
