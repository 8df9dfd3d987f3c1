/* Makes a float graph ready for int8, where every tensor between two operators costs a rounding. */
#pragma once

#include "graph/graph.h"

/* Folds batch norm, biases and ReLUs into the operators before them, and a flattening transpose into the
 * dense layer after it. Scaling by channel that has no layer before it becomes a 1x1 depthwise convolution.
 * The graph must be folded, and must be folded again afterwards. */
void tk_graph_fuse(tk_graph *graph);

/* Makes (x - mean) / deviation, by channel, the first layer of a graph whose one input is an NHWC picture. */
void tk_graph_normalise_input(tk_graph *graph, const float *mean, const float *deviation);
