#include "graph/quantization.h"

#include "base/numbers.h"

#include <math.h>

tk_rule tk_rule_of(const tk_chains *chains, const tk_op *op)
{
    if (tk_chains_hold(chains, op)) {
        int output = op->outputs[0];
        if (op->input_count > 1 || op->inputs[0] != chains->root[output] || !chains->stored[output])
            return TK_RULE_NONE;
    }
    return tk_operator_of(op->kind)->rule;
}

bool tk_rule_range(tk_rule rule, tk_range *range)
{
    if (rule == TK_RULE_PROBABILITY)
        *range = (tk_range){0, 255.f / 256};
    else if (rule == TK_RULE_SIGNED_UNIT)
        *range = (tk_range){-1, 127.f / 128};
    else
        return false;
    return true;
}

bool tk_is_operand(const tk_graph *graph, const tk_op *op, int index)
{
    if (op->inputs[index] == TK_NO_TENSOR)
        return false;
    tk_type type = graph->tensors[op->inputs[index]].type;
    return type != TK_INT32 && type != TK_INT64;
}

tk_grid tk_range_grid(tk_range range)
{
    double low = fmin(range.low, 0), high = fmax(range.high, 0);
    if (isinf(high - low))
        return (tk_grid){0};
    if (high - low < 1e-12) /* a dead layer */
        high = 1;
    return (tk_grid){(float)((high - low) / 255), (int32_t)lround(-255 * low / (high - low)) - 128};
}

int8_t tk_grid_round(tk_grid grid, float value)
{
    return (int8_t)fminf(fmaxf(roundf(value / grid.scale) + (float)grid.zero_point, -128), 127);
}

int tk_filter_axis(const tk_op *op)
{
    return op->kind == TK_OP_DEPTHWISE_CONV_2D ? 3 : 0;
}

static float own_scale(const tk_tensor *filter, size_t channel)
{
    return filter->scales[filter->scale_count > 1 ? channel : 0];
}

static bool lies_on_own_scales(const tk_tensor *filter, size_t count, size_t channels, size_t run)
{
    const float *weights = filter->data;
    bool lies =
        filter->type == TK_FLOAT32 && (filter->scale_count == 1 || (size_t)filter->scale_count == channels);
    for (size_t i = 0; lies && i < count; i++) {
        float steps = weights[i] / own_scale(filter, i / run % channels);
        lies = fabsf(steps) < 127.5f && fabsf(steps - roundf(steps)) < 0.01f;
    }
    return lies;
}

tk_tensor tk_filter_quantize(tk_pool *pool, const tk_tensor *filter, int axis, const float *least_scales)
{
    const float *weights = tk_float_constant(pool, filter);
    size_t count = tk_shape_elements(&filter->shape), channels = filter->shape.dims[axis];
    size_t run = axis == 0 ? count / channels : 1;
    float *scales = TK_NEW(pool, float, channels);
    for (size_t start = 0; start < count; start += run) {
        float *largest = &scales[start / run % channels];
        for (size_t i = start; i < start + run; i++)
            *largest = TK_MAX(*largest, fabsf(weights[i]));
    }
    bool keeps_scales = lies_on_own_scales(filter, count, channels, run);
    for (size_t c = 0; c < channels; c++)
        scales[c] = fmaxf(keeps_scales ? own_scale(filter, c) : scales[c] / 127,
                          least_scales ? least_scales[c] : 1e-20f);
    int8_t *rounded = TK_NEW(pool, int8_t, count);
    for (size_t start = 0; start < count; start += run) {
        tk_grid grid = {scales[start / run % channels], 0};
        for (size_t i = start; i < start + run; i++)
            rounded[i] = tk_grid_round(grid, weights[i]);
    }
    return (tk_tensor){filter->name, TK_INT8, filter->shape, rounded, (int)channels, scales, axis, 0};
}
