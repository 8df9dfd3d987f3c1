/* The mean or the largest along the middle axis of [rows][count][row_size]. */
#pragma once

#include "compiler/kernels/common.h"

typedef struct {
    int32_t count, row_size, averages, input_zero;
    tk_factor factor; /* includes the division by count */
    tk_finish finish;
} tk_reduction;

TK_KERNEL void tk_reduce_s8(const tk_reduction *layer, const tk_call *call)
{
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        const int8_t *in = call->a + (size_t)row * (size_t)(layer->count * layer->row_size);
        int8_t *out = call->out + tk_row_offset(row, call->out_ring, layer->row_size);
        for (int32_t i = 0; i < layer->row_size; i++) {
            int32_t result = layer->averages ? -layer->input_zero * layer->count : INT8_MIN;
            for (int32_t k = 0; k < layer->count; k++) {
                int32_t value = in[k * layer->row_size + i];
                result = layer->averages ? result + value : value > result ? value : result;
            }
            out[i] =
                tk_finish_value(&layer->finish, layer->averages ? tk_rescale(result, layer->factor) : result);
        }
    }
}
