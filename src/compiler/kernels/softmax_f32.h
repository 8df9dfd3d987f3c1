/* Softmax along each row of floats, or its logarithm. */
#pragma once

#include "compiler/kernels/exp_f32.h"

#include <math.h>

typedef struct {
    int32_t row_size, takes_logarithm;
    float beta;
} tk_exponentials;

TK_KERNEL void tk_softmax_f32(const tk_exponentials *layer, const tk_call *call)
{
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        const tk_f32 *in = TK_READ(tk_f32, call->a) + tk_row_offset(row, 0, layer->row_size);
        tk_f32 *out = TK_WRITE(tk_f32, call->out) + tk_row_offset(row, 0, layer->row_size);
        float largest = in[0], sum = 0;
        for (int32_t i = 1; i < layer->row_size; i++)
            largest = in[i] > largest ? in[i] : largest;
        for (int32_t i = 0; i < layer->row_size; i++)
            sum += out[i] = tk_exp((in[i] - largest) * layer->beta);
        if (layer->takes_logarithm)
            sum = logf(sum);
        for (int32_t i = 0; i < layer->row_size; i++)
            out[i] = layer->takes_logarithm ? in[i] - largest - sum : out[i] / sum;
    }
}
