#include "graph/to_int8.h"

#include "graph/shapes.h"

#include <assert.h>
#include <math.h>

typedef struct {
    tk_pool pool;
    const tk_graph *from;
    const tk_grid *grids;
    tk_chains chains;
    tk_graph *to;
    int *twin, *real; /* by tensor of `from`: its int8 and float tensors in `to`, or TK_NO_TENSOR */
} converter;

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

/* A copy of a tensor of `to` on that grid. */
static int quantize(converter *c, int input, int original, const char *suffix, tk_grid grid)
{
    int output = set_grid(c, add_like(c, original, suffix, TK_INT8), grid);
    tk_graph_add_op(c->to, TK_OP_QUANTIZE, 1, &input, 1, &output);
    return output;
}

/* The float form of any tensor. */
static int real_form(converter *c, int original)
{
    if (original == TK_NO_TENSOR)
        return TK_NO_TENSOR;
    const tk_tensor *tensor = &c->from->tensors[original];
    if (tensor->data) {
        const float *values = tk_float_constant(&c->pool, tensor);
        return tk_graph_add_constant(c->to, tensor->name, values ? TK_FLOAT32 : tensor->type, tensor->shape,
                                     values ? values : tensor->data);
    }
    if (c->real[original] == TK_NO_TENSOR) {
        c->real[original] = add_like(c, original, "/real", TK_FLOAT32);
        tk_graph_add_op(c->to, TK_OP_DEQUANTIZE, 1, &c->twin[original], 1, &c->real[original]);
    }
    return c->real[original];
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
    if (c->twin[original] == TK_NO_TENSOR) { /* only this reader may see it rounded */
        assert(grid);
        return quantize(c, c->real[original], original, "/rounded", *grid);
    }
    int twin = c->twin[original];
    if (!grid || tk_grid_equal(tk_tensor_grid(&c->to->tensors[twin]), *grid))
        return twin;
    return quantize(c, twin, original, "/rescaled", *grid);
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
    inputs[0] =
        set_grid(c, tk_graph_add_tensor(c->to, "padded", TK_INT8, image.shape), tk_tensor_grid(&image));
    inputs[2] = tk_graph_add_constant(c->to, "margins", TK_INT32, TK_SHAPE(rank - 2, 2), none);
    tk_graph_add_op(c->to, TK_OP_PAD, 2, operands, 1, inputs);
}

static void convert_plain(converter *c, const tk_op *op, tk_rule rule)
{
    tk_range fixed;
    tk_grid grid = tk_rule_range(rule, &fixed) ? tk_range_grid(fixed) : c->grids[op->outputs[0]];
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
    tk_grid grid = c->grids[op->outputs[0]];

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

static void keep_float(converter *c, const tk_op *op)
{
    int *inputs = TK_NEW(&c->pool, int, op->input_count), *outputs = TK_NEW(&c->pool, int, op->output_count);
    for (int i = 0; i < op->input_count; i++)
        inputs[i] = real_form(c, op->inputs[i]);
    for (int i = 0; i < op->output_count; i++) {
        bool is_last_form = c->grids[op->outputs[i]].scale == 0 && c->chains.stored[op->outputs[i]];
        outputs[i] = c->real[op->outputs[i]] =
            add_like(c, op->outputs[i], is_last_form ? "" : "/real", c->from->tensors[op->outputs[i]].type);
    }
    copy_op(c, op, op->input_count, inputs, outputs);
    for (int i = 0; i < op->output_count; i++)
        if (c->grids[op->outputs[i]].scale != 0 && c->chains.stored[op->outputs[i]])
            c->twin[op->outputs[i]] = quantize(c, outputs[i], op->outputs[i], "", c->grids[op->outputs[i]]);
}

/* Whether the output has a grid, the weights are constant, and every other operand is at hand in int8. One
 * that is only selected from can be rounded first. */
static bool can_be_int8(const converter *c, const tk_op *op, tk_rule rule)
{
    bool can = rule != TK_RULE_NONE && c->grids[op->outputs[0]].scale != 0;
    for (int i = 0; can && i < op->input_count; i++) {
        if (!tk_is_operand(c->from, op, i) || c->from->tensors[op->inputs[i]].data)
            continue;
        bool is_weights = rule == TK_RULE_WEIGHTED && i != tk_op_position(op, 'X');
        can = !is_weights && (c->twin[op->inputs[i]] != TK_NO_TENSOR || rule == TK_RULE_SELECTS);
    }
    return can;
}

static void convert_op(converter *c, const tk_op *op)
{
    tk_rule rule = tk_rule_of(&c->chains, op);
    if (op->kind == TK_OP_QUANTIZE)
        c->twin[op->outputs[0]] = convert_input(c, op, 0, &c->grids[op->outputs[0]]);
    else if (op->kind == TK_OP_DEQUANTIZE)
        c->twin[op->outputs[0]] = c->twin[op->inputs[0]];
    else if (!can_be_int8(c, op, rule))
        keep_float(c, op);
    else if (rule == TK_RULE_WEIGHTED)
        convert_weighted(c, op);
    else
        convert_plain(c, op, rule);
}

void tk_graph_to_int8(const tk_graph *graph, const tk_grid *grids, tk_graph *result)
{
    converter c = {.from = graph, .grids = grids, .to = result};
    c.chains = tk_chains_find(&c.pool, graph);
    c.twin = tk_tensor_map(&c.pool, graph);
    c.real = tk_tensor_map(&c.pool, graph);
    for (const int *input = graph->inputs; input < graph->inputs + graph->input_count; input++)
        if (grids[*input].scale != 0)
            tk_graph_add_input(result, add_twin(&c, *input, grids[*input]));
        else
            tk_graph_add_input(result, c.real[*input] = add_like(&c, *input, "", TK_FLOAT32));
    for (int i = 0; i < graph->op_count; i++)
        convert_op(&c, &graph->ops[i]);
    for (const int *output = graph->outputs; output < graph->outputs + graph->output_count; output++)
        tk_graph_add_output(result, c.twin[*output] != TK_NO_TENSOR ? c.twin[*output] : c.real[*output]);
    result->notes = graph->notes;
    result->notes.labels = TK_NEW(&result->pool, const char *, graph->notes.label_count);
    for (int i = 0; i < graph->notes.label_count; i++)
        result->notes.labels[i] = tk_pool_printf(&result->pool, "%s", graph->notes.labels[i]);
    tk_pool_free(&c.pool);
}
