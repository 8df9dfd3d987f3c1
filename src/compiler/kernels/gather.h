/* Runs of bytes, picked by indices that are known only when the model runs. One out of range takes the
 * nearest. */
#pragma once

#include "compiler/kernels/elements.h"

/* From [rows][sizes...][run] and [rows / sharing][count][depth] indices, to [rows][count][run]. */
typedef struct {
    int32_t sharing, count, depth, run, index_type;
    int32_t sizes[6];
} tk_gather;

TK_KERNEL void tk_gather_any(const tk_gather *layer, const tk_call *call)
{
    const int32_t bytes = tk_element_bytes(layer->index_type);
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        const int8_t *index = call->b + row / layer->sharing * layer->count * layer->depth * bytes;
        for (int32_t i = 0; i < layer->count; i++) {
            int32_t place = row;
            for (int32_t axis = 0; axis < layer->depth; axis++, index += bytes)
                place = place * layer->sizes[axis] +
                        tk_clamp(tk_load(layer->index_type, index), 0, layer->sizes[axis] - 1);
            memcpy(call->out + (row * layer->count + i) * layer->run, call->a + place * layer->run,
                   (size_t)layer->run);
        }
    }
}
