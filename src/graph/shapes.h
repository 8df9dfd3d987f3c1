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
    int32_t before; /* padding in front of the first element */
} tk_window_axis;

void tk_op_window(const tk_graph *graph, const tk_op *op, tk_window_axis *rows, tk_window_axis *columns);

/* A bit for each axis that MEAN or a REDUCE operator takes away. */
unsigned tk_op_reduced_axes(const tk_graph *graph, const tk_op *op);

/* The distance, in elements, between neighbours along each axis. */
void tk_shape_steps(const tk_shape *shape, int32_t steps[TK_MAX_RANK]);
/* The same along each axis of `whole`, to which `part` is broadcast: 0 where `part` repeats. */
void tk_broadcast_steps(const tk_shape *part, const tk_shape *whole, int32_t steps[TK_MAX_RANK]);

/* Negative axes count from the end. */
bool tk_axis_resolve(int32_t given, int rank, int *axis, tk_error *error);

/* An input that must be a constant of `count` integers. Values are clamped, so that a few can be added. */
bool tk_op_integers(const tk_graph *graph, const tk_op *op, int position, int count, int32_t *values,
                    tk_error *error);
