/* The operators that work element by element, on real numbers. */
#pragma once

#include "graph/graph.h"

/* 1 or 2 for an elementwise operator, by its number of inputs; 0 for any other. */
int tk_elementwise_arity(tk_op_kind kind);

/* Its value in float, with any fused activation. An operator with one input ignores `b`. */
float tk_elementwise_apply(const tk_op *op, float a, float b);

/* The range to which a tk_fused_activation clamps. */
void tk_fused_range(int32_t activation, float *low, float *high);
