/* A float graph as an int8 one: weights per channel, activations per tensor.
 *
 * An activation that has no int8 operator (Mish, Swish, GELU, any chain of elementwise operators on one
 * tensor) stays in float between a DEQUANTIZE and a QUANTIZE. Every runtime loads that, it rounds only once,
 * and Tusker compiles it into one table. Any other operator without an int8 form stays in float too. */
#pragma once

#include "graph/quantization.h"

/* `grids` has one for each tensor; one whose scale is 0 stays in float, even as a port.
 * Fills an empty graph. Notes and names carry over. */
void tk_graph_to_int8(const tk_graph *graph, const tk_grid *grids, tk_graph *result);

/* For a graph that computes in float between pairs of QUANTIZE and DEQUANTIZE, as ONNX stores a quantised
 * model: every operator that lies between such pairs becomes its int8 form. The ports stay float. */
void tk_graph_fold_quantization(tk_graph *graph);
