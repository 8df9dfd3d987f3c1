#include "graph/strided_copy.h"

#include <string.h>

tk_move tk_move_transposing(const tk_shape *shape, const int32_t *order)
{
    int32_t steps[TK_MAX_RANK];
    tk_shape_steps(shape, steps);
    tk_move move = {.dims = *shape};
    for (int axis = 0; axis < shape->rank; axis++) {
        move.dims.dims[axis] = shape->dims[order[axis]];
        move.from_steps[axis] = steps[order[axis]];
    }
    tk_shape_steps(&move.dims, move.to_steps);
    return move;
}

void tk_move_reverse(tk_move *move)
{
    const tk_move forward = *move;
    move->from = forward.to;
    move->to = forward.from;
    memcpy(move->from_steps, forward.to_steps, sizeof forward.to_steps);
    memcpy(move->to_steps, forward.from_steps, sizeof forward.to_steps);
}

static void copy_axis(const tk_move *move, int axis, const char *from, char *to, ptrdiff_t element_size)
{
    if (axis == move->dims.rank) {
        memcpy(to, from, (size_t)element_size);
    } else if (axis == move->dims.rank - 1 && move->from_steps[axis] == 1 && move->to_steps[axis] == 1) {
        memcpy(to, from, (size_t)(element_size * move->dims.dims[axis]));
    } else {
        for (ptrdiff_t i = 0; i < move->dims.dims[axis]; i++)
            copy_axis(move, axis + 1, from + i * move->from_steps[axis] * element_size,
                      to + i * move->to_steps[axis] * element_size, element_size);
    }
}

void tk_move_apply(const tk_move *move, const void *input, void *output, size_t element_size)
{
    if (tk_shape_elements(&move->dims))
        copy_axis(move, 0, (const char *)input + (size_t)move->from * element_size,
                  (char *)output + (size_t)move->to * element_size, (ptrdiff_t)element_size);
}
