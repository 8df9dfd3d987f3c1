/* What TensorFlow Lite's int8 operators demand of scales, and how numbers are rounded. */
#pragma once

#include "quantize/chains.h"
#include "quantize/quantize.h"

typedef enum {
    TK_RULE_NONE,     /* there is no int8 operator */
    TK_RULE_WEIGHTED, /* weights per channel, and an int32 bias */
    TK_RULE_FREE,     /* any scale in, any scale out */
    TK_RULE_FIXED,    /* the output has a set range */
    TK_RULE_SELECTS,  /* outputs are some of the inputs, so all have one scale */
    TK_RULE_BLENDS,   /* outputs lie between the inputs, and all have one scale */
} tk_rule_kind;

typedef struct {
    tk_rule_kind kind;
    tk_range fixed;
} tk_rule;

/* TK_RULE_NONE for an operator that is part of a longer chain. */
tk_rule tk_rule_of(const tk_chains *chains, const tk_op *op);

/* Whether the operator's input `index` holds real values, as against axes, sizes or nothing. */
bool tk_is_operand(const tk_graph *graph, const tk_op *op, int index);

int8_t tk_grid_round(tk_grid grid, float value);

/* The axis of a weighted operator's filter along which output channels lie. */
int tk_filter_axis(const tk_op *op);

/* Turns a copy of a constant into int8 with a scale for each index along `axis`. `least_scales` may be NULL.
 */
tk_tensor tk_filter_quantize(tk_pool *pool, const tk_tensor *filter, int axis, const float *least_scales);
