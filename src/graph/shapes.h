/* The shapes that operators give. Those stored in files go stale, so they are worked out again. */
#pragma once

#include "graph/graph.h"

/* Checks a known operator against the shapes of its inputs, and sets those of its outputs. The functions
 * below expect an operator that has passed. */
bool tk_op_infer_shapes(tk_graph *graph, const tk_op *op, tk_error *error);

/* RESHAPE, SQUEEZE and EXPAND_DIMS. */
bool tk_op_only_reshapes(tk_op_kind kind);

/* Where the windows of a convolution or pool lie along one axis. */
typedef struct {
    int32_t in, out, kernel, stride, dilation;
    int32_t before, after; /* the padding that they reach into */
} tk_window_axis;

tk_window_axis tk_window_axis_of(tk_padding padding, int32_t in, int32_t kernel, int32_t stride,
                                 int32_t dilation);

void tk_op_window(const tk_graph *graph, const tk_op *op, tk_window_axis *rows, tk_window_axis *columns);

/* The inputs of an LSTM. The first three are each followed by the other gates': forget, cell and output. */
enum {
    TK_LSTM_INPUT_WEIGHTS = 1,
    TK_LSTM_RECURRENT_WEIGHTS = 5,
    TK_LSTM_BIASES = 12,
    TK_LSTM_PROJECTION = 16,
    TK_LSTM_OUTPUTS = 18,
    TK_LSTM_CELLS
};

/* What BROADCAST_ARGS gives. */
bool tk_op_broadcast_sizes(const tk_graph *graph, const tk_op *op, tk_shape *sizes, tk_error *error);

/* A bit for each axis that MEAN or a REDUCE operator takes away. */
unsigned tk_op_reduced_axes(const tk_graph *graph, const tk_op *op);

/* The position along an axis of its input that a resizing operator reads for one output position. It may lie
 * up to a pixel outside. */
float tk_op_resize_position(const tk_op *op, int index, int in, int out);
