/* Floats to bytes. */
#pragma once

#include "compiler/kernels/common.h"

typedef struct {
    int32_t row_size;
    tk_finish finish;
    float scale;
} tk_quantizing;

/* As roundf(), which would need libm, but limited to what any byte needs. NaN gives the lowest value. */
TK_KERNEL int32_t tk_round_small(float value)
{
    if (!(value > -1024.0f))
        return -1024;
    if (value > 1024.0f)
        return 1024;
    const int32_t halves = (int32_t)(value * 2.0f);
    return (halves + (halves < 0 ? -1 : 1)) / 2;
}

TK_KERNEL void tk_quantize_f32(const tk_quantizing *layer, const tk_call *call)
{
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        const int8_t *in =
            call->a + tk_row_offset(row, call->a_ring, layer->row_size * (int32_t)sizeof(float));
        int8_t *out = call->out + tk_row_offset(row, call->out_ring, layer->row_size);
        for (int32_t i = 0; i < layer->row_size; i++) {
            float value;
            memcpy(&value, in + i * sizeof value, sizeof value);
            out[i] = tk_finish_value(&layer->finish, tk_round_small(value / layer->scale));
        }
    }
}
