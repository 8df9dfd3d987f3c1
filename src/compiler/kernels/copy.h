/* Strided copies, from which slices, joins, pads and transposes are made. */
#pragma once

#include "compiler/kernels/common.h"

typedef struct {
    int32_t size, from_step, to_step;
} tk_copy_axis;

/* Everything is in bytes. */
typedef struct {
    int32_t from, to, run;
    int32_t rank;         /* at least 2 */
    tk_copy_axis axes[7]; /* the first counts rows */
} tk_copy;

TK_KERNEL void tk_copy_any(const tk_copy *layer, const tk_call *call)
{
    const tk_copy_axis last = layer->axes[layer->rank - 1];
    int32_t lines = 1;
    for (int32_t axis = 1; axis < layer->rank - 1; axis++)
        lines *= layer->axes[axis].size;
    for (int32_t row = call->first_row; row < call->end_row; row++)
        for (int32_t line = 0; line < lines; line++) {
            int32_t from = layer->from + (call->a_ring ? row % call->a_ring : row) * layer->axes[0].from_step;
            int32_t to = layer->to + (call->out_ring ? row % call->out_ring : row) * layer->axes[0].to_step;
            for (int32_t axis = layer->rank - 2, rest = line; axis > 0; rest /= layer->axes[axis--].size) {
                from += rest % layer->axes[axis].size * layer->axes[axis].from_step;
                to += rest % layer->axes[axis].size * layer->axes[axis].to_step;
            }
            for (int32_t i = 0; i < last.size; i++, from += last.from_step, to += last.to_step)
                memcpy(call->out + to, call->a + from, (size_t)layer->run);
        }
}

typedef struct {
    int32_t bytes, value;
} tk_fill;

TK_KERNEL void tk_fill_any(const tk_fill *layer, const tk_call *call)
{
    memset(call->out, layer->value, (size_t)layer->bytes);
}
