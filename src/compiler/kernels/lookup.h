/* Any function of one byte, as a table of 256 bytes or floats. */
#pragma once

#include "compiler/kernels/common.h"

typedef struct {
    int32_t row_size, entry_bytes;
    const int8_t *table; /* indexed by the byte as unsigned */
} tk_lookup;

TK_KERNEL void tk_lookup_s8(const tk_lookup *layer, const tk_call *call)
{
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        const int8_t *in = call->a + tk_row_offset(row, call->a_ring, layer->row_size);
        int8_t *out = call->out + tk_row_offset(row, call->out_ring, layer->row_size * layer->entry_bytes);
        for (int32_t i = 0; i < layer->row_size; i++)
            if (layer->entry_bytes == 1)
                out[i] = layer->table[(uint8_t)in[i]];
            else
                memcpy(out + i * sizeof(float), layer->table + (uint8_t)in[i] * sizeof(float), sizeof(float));
    }
}
