/* Reductions of any type along the middle axis of [rows][count][row_size]. */
#pragma once

#include "compiler/kernels/elements.h"

enum { TK_LARGEST, TK_SMALLEST, TK_INDEX_OF_LARGEST, TK_INDEX_OF_SMALLEST, TK_SUM, TK_MEAN, TK_RUNNING_SUM };

typedef struct {
    int32_t count, row_size, operation, in_type, out_type;
    int32_t input_zero, headroom; /* of integers that are summed */
    int32_t exclusive, reverse;   /* of a running sum, whose output keeps the axis */
    tk_factor factor;             /* includes a mean's division */
    tk_finish finish;
} tk_any_reduction;

TK_KERNEL int32_t tk_is_larger(int32_t type, const int8_t *a, const int8_t *b)
{
    return type == TK_F32 ? *TK_READ(tk_f32, a) > *TK_READ(tk_f32, b) : tk_load(type, a) > tk_load(type, b);
}

/* The first of equals wins. */
TK_KERNEL void tk_reduce_extreme(const tk_any_reduction *layer, const int8_t *in, int32_t step, int8_t *out)
{
    const int32_t largest = layer->operation == TK_LARGEST || layer->operation == TK_INDEX_OF_LARGEST;
    const int8_t *best = in;
    for (const int8_t *at = in; at != in + (layer->count - 1) * step;) {
        at += step;
        if (largest ? tk_is_larger(layer->in_type, at, best) : tk_is_larger(layer->in_type, best, at))
            best = at;
    }
    tk_store(layer->out_type, out,
             layer->operation <= TK_SMALLEST ? tk_load(layer->in_type, best) : (int32_t)(best - in) / step);
}

TK_KERNEL void tk_store_sum(const tk_any_reduction *layer, int8_t *out, int32_t sum, float real)
{
    if (layer->in_type == TK_F32)
        *TK_WRITE(tk_f32, out) = layer->operation == TK_MEAN ? real / (float)layer->count : real;
    else
        tk_store(layer->out_type, out,
                 tk_finish_integer(&layer->finish,
                                   tk_rescale(tk_times(sum, 1 << layer->headroom), layer->factor)));
}

TK_KERNEL void tk_reduce_sum(const tk_any_reduction *layer, const int8_t *in, int32_t step, int8_t *out)
{
    const int32_t runs = layer->operation == TK_RUNNING_SUM;
    int32_t sum = 0;
    float real = 0;
    for (int32_t k = 0; k < layer->count; k++) {
        const int32_t at = (layer->reverse ? layer->count - 1 - k : k) * step;
        if (runs && layer->exclusive)
            tk_store_sum(layer, out + at, sum, real);
        if (layer->in_type == TK_F32)
            real += *TK_READ(tk_f32, in + at);
        else
            sum = tk_plus(sum, tk_load(layer->in_type, in + at) - layer->input_zero);
        if (runs && !layer->exclusive)
            tk_store_sum(layer, out + at, sum, real);
    }
    if (!runs)
        tk_store_sum(layer, out, sum, real);
}

TK_KERNEL void tk_reduce_any(const tk_any_reduction *layer, const tk_call *call)
{
    const int32_t in_bytes = tk_element_bytes(layer->in_type), out_bytes = tk_element_bytes(layer->out_type);
    const int32_t step = layer->row_size * in_bytes,
                  kept = layer->operation == TK_RUNNING_SUM ? layer->count : 1;
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        const int8_t *in = call->a + tk_row_offset(row, 0, layer->count * step);
        int8_t *out = call->out + tk_row_offset(row, 0, kept * layer->row_size * out_bytes);
        for (int32_t i = 0; i < layer->row_size; i++, in += in_bytes, out += out_bytes)
            if (layer->operation < TK_SUM)
                tk_reduce_extreme(layer, in, step, out);
            else
                tk_reduce_sum(layer, in, step, out);
    }
}
