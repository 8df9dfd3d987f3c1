/* What TensorFlow Lite's int8 operators demand of scales, and how numbers are rounded. */
#pragma once

#include "graph/chains.h"

/* Real values outside the range saturate. */
typedef struct {
    float low, high;
} tk_range;

/* An int8 q stands for (q - zero_point) * scale. */
typedef struct {
    float scale;
    int32_t zero_point;
} tk_grid;

/* An infinite range gives a scale of 0. */
tk_grid tk_range_grid(tk_range range);

static inline tk_grid tk_tensor_grid(const tk_tensor *tensor)
{
    return (tk_grid){tensor->scales[0], tensor->zero_point};
}

static inline bool tk_grid_equal(tk_grid a, tk_grid b)
{
    return a.scale == b.scale && a.zero_point == b.zero_point;
}

/* TK_RULE_NONE for an operator that is part of a longer chain. */
tk_rule tk_rule_of(const tk_chains *chains, const tk_op *op);

/* False unless the rule sets the output's range. */
bool tk_rule_range(tk_rule rule, tk_range *range);

/* Whether the operator's input `index` holds real values, as against axes, sizes or nothing. */
bool tk_is_operand(const tk_graph *graph, const tk_op *op, int index);

int8_t tk_grid_round(tk_grid grid, float value);

/* The axis of a weighted operator's filter along which output channels lie. */
int tk_filter_axis(const tk_op *op);

/* Turns a copy of a constant into int8 with a scale for each index along `axis`. `least_scales` may be NULL.
 * A float filter that has scales keeps them, if it lies on them.
 */
tk_tensor tk_filter_quantize(tk_pool *pool, const tk_tensor *filter, int axis, const float *least_scales);
