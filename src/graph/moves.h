/* The operators that only rearrange elements (slices, joins, pads, transposes), each as strided copies. */
#pragma once

#include "graph/strided_copy.h"

typedef struct {
    bool padded;  /* the output is first filled with zero, or with PADV2's third input */
    bool indexed; /* there are no copies: indices pick the elements when the model runs */
    int count;
    tk_move *items;
} tk_moves;

/* Reshapes are not among them: those change no byte. */
bool tk_op_moves_elements(tk_op_kind kind);

/* Checks the operator, sets the shapes of its outputs and lists its copies in `pool`. */
bool tk_op_moves(tk_pool *pool, tk_graph *graph, const tk_op *op, tk_moves *moves, tk_error *error);

/* How an operator with indices picks: `depth` of them at a time name a place along the axes from `axis` on.
 */
typedef struct {
    int axis, depth;
    tk_shape listed; /* the shape of the list of places */
    int batch_axes;  /* that the list and the input have in common */
} tk_gathering;

bool tk_op_gathering(const tk_graph *graph, const tk_op *op, tk_gathering *gathering, tk_error *error);
