/* The integer arithmetic of TensorFlow Lite's reference kernels that is needed only while planning. */
#pragma once

#include "compiler/kernels/arithmetic.h"
#include "compiler/kernels/normalize.h"
#include "graph/graph.h"

tk_factor tk_factor_of(double real);
/* The form that tk_rescale_sum() takes. */
tk_factor tk_sum_factor(bool is_long, tk_factor factor);

/* As the kernels name it: TK_S8 and so on. */
int32_t tk_element_type(tk_type type);
/* The output's zero point, and the integers that a tk_fused_activation lets through. */
tk_finish tk_finish_of(const tk_tensor *output, int32_t activation);

/* All but the row size, for a softmax of bytes or its logarithm. */
tk_normalization tk_softmax_of(tk_pool *pool, float input_scale, float beta);

/* One value of an operator that has arithmetic of its own for int8. False if it is tk_arithmetic's. */
bool tk_int8_curve(const tk_op *op, const tk_tensor *in, const tk_tensor *out, int32_t value,
                   int32_t *result);

/* These are in arithmetic.c. The first fills all but the axes. */
tk_arithmetic tk_arithmetic_of(tk_pool *pool, const tk_graph *graph, const tk_op *op);
const int16_t *tk_sigmoid_knots(tk_pool *pool);
/* TK_CURVE_KNOTS of them, for an output without a zero point. */
void tk_curve_knots(float (*curve)(float), float in_scale, int32_t in_zero, float out_scale, int16_t *knots);
