/* Reductions and softmax on floats. */
#pragma once

#include "compiler/kernels/elements.h"
#include "compiler/kernels/reduce.h"

#include <math.h>

TK_KERNEL void tk_reduce_f32(const tk_reduction *layer, const tk_call *call)
{
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        const tk_f32 *in = TK_READ(tk_f32, call->a) + (size_t)row * (size_t)(layer->count * layer->row_size);
        tk_f32 *out = TK_WRITE(tk_f32, call->out) + tk_row_offset(row, call->out_ring, layer->row_size);
        for (int32_t i = 0; i < layer->row_size; i++) {
            float result = in[i];
            for (int32_t k = 1; k < layer->count; k++) {
                const float value = in[k * layer->row_size + i];
                if (layer->averages)
                    result += value;
                else if (value > result)
                    result = value;
            }
            out[i] = layer->averages ? result / (float)layer->count : result;
        }
    }
}

typedef struct {
    int32_t row_size;
    float beta;
} tk_exponentials;

TK_KERNEL void tk_softmax_f32(const tk_exponentials *layer, const tk_call *call)
{
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        const tk_f32 *in = TK_READ(tk_f32, call->a) + tk_row_offset(row, call->a_ring, layer->row_size);
        tk_f32 *out = TK_WRITE(tk_f32, call->out) + tk_row_offset(row, call->out_ring, layer->row_size);
        float largest = in[0], sum = 0;
        for (int32_t i = 1; i < layer->row_size; i++)
            largest = in[i] > largest ? in[i] : largest;
        for (int32_t i = 0; i < layer->row_size; i++)
            sum += out[i] = expf((in[i] - largest) * layer->beta);
        for (int32_t i = 0; i < layer->row_size; i++)
            out[i] /= sum;
    }
}
