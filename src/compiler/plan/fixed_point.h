/* The integer arithmetic of TensorFlow Lite's reference kernels that is needed only while planning. */
#pragma once

#include "compiler/kernels/binary.h"
#include "graph/graph.h"

tk_factor tk_factor_of(double real);

/* The output's zero point, and the bytes that a tk_fused_activation lets through. */
tk_finish tk_finish_of(const tk_tensor *output, int32_t activation);

/* Whether the operator is one that tk_binary does. */
bool tk_binary_does(tk_op_kind kind);
/* Fills all but the axes. */
tk_binary tk_binary_of(const tk_graph *graph, const tk_op *op);

void tk_softmax_exponentials(float input_scale, float beta, int32_t exponentials[256]);

/* An operator with one quantised input and a quantised output, on one value. False if there is no reference
 * for it. */
bool tk_quantized_unary(const tk_op *op, const tk_tensor *in, const tk_tensor *out, int32_t value,
                        int32_t *result);
