/* A copy between two arrays that walks each with steps of its own. */
#pragma once

#include "graph/graph.h"

/* For each index within `dims`: output[to + index . to_steps] = input[from + index . from_steps], in
 * elements. */
typedef struct {
    int input, output; /* indices of tensors */
    tk_shape dims;
    int32_t from, from_steps[TK_MAX_RANK];
    int32_t to, to_steps[TK_MAX_RANK];
} tk_move;

/* Makes axis i of the output from axis order[i] of an input of that shape. */
tk_move tk_move_transposing(const tk_shape *shape, const int32_t *order);
/* Makes it put each element back where it came from. */
void tk_move_reverse(tk_move *move);
void tk_move_apply(const tk_move *move, const void *input, void *output, size_t element_size);
