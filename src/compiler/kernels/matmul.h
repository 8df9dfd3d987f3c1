/* Products of two computed tensors: [rows / height][height][depth] by [rows / height][width][depth]. */
#pragma once

#include "compiler/kernels/dot.h"

typedef struct {
    int32_t height, width, depth, type, a_zero, b_zero;
    tk_factor factor; /* for a long sum if the type is TK_S16 */
    tk_finish finish;
} tk_matmul;

TK_KERNEL void tk_matmul_block(const tk_matmul *layer, const int8_t *a, const int8_t *b, int32_t count,
                               int8_t *out)
{
    const int32_t bytes = tk_element_bytes(layer->type);
    int64_t sums[TK_DOT_ROWS] = {0};
    float reals[TK_DOT_ROWS] = {0};
    for (const int8_t *end = a + layer->depth * bytes; a != end; a += bytes, b += bytes)
        TK_UNROLLED
    for (int32_t c = 0; c < count; c++) {
        const int8_t *other = b + c * layer->depth * bytes;
        if (layer->type == TK_F32)
            reals[c] += *TK_READ(tk_f32, a) * *TK_READ(tk_f32, other);
        else
            sums[c] += (int64_t)(tk_load(layer->type, a) - layer->a_zero) *
                       (tk_load(layer->type, other) - layer->b_zero);
    }
    TK_UNROLLED
    for (int32_t c = 0; c < count; c++)
        if (layer->type == TK_F32)
            TK_WRITE(tk_f32, out)[c] = reals[c];
        else
            tk_store(layer->type, out + c * bytes,
                     tk_finish_integer(&layer->finish,
                                       tk_rescale_sum(layer->type == TK_S16, sums[c], layer->factor)));
}

TK_KERNEL void tk_matmul_any(const tk_matmul *layer, const tk_call *call)
{
    const int32_t bytes = tk_element_bytes(layer->type), line = layer->depth * bytes;
    const int32_t blocked = layer->width / TK_DOT_ROWS * TK_DOT_ROWS;
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        const int8_t *a = call->a + row * line, *b = call->b + row / layer->height * layer->width * line;
        int8_t *out = call->out + row * layer->width * bytes;
        for (int32_t column = 0; column < blocked; column += TK_DOT_ROWS)
            tk_matmul_block(layer, a, b + column * line, TK_DOT_ROWS, out + column * bytes);
        for (int32_t column = blocked; column < layer->width; column++)
            tk_matmul_block(layer, a, b + column * line, 1, out + column * bytes);
    }
}
