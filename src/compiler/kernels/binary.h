/* Arithmetic on two tensors, with broadcasting. */
#pragma once

#include "compiler/kernels/common.h"

enum { TK_ADD, TK_SUBTRACT, TK_MULTIPLY, TK_MINIMUM, TK_MAXIMUM };
enum { TK_ADD_HEADROOM = 20 }; /* bits by which inputs are raised before they are brought to one scale */

typedef struct {
    int32_t size, a_step, b_step;
} tk_binary_axis;

typedef struct {
    int32_t operation;
    int32_t a_zero, b_zero;
    tk_factor a_factor, b_factor; /* of sums and differences */
    tk_factor factor;
    tk_finish finish;
    int32_t row_size;
    int32_t rank;           /* at least 2 */
    tk_binary_axis axes[7]; /* the first counts rows; steps along the last are 0 or 1 */
} tk_binary;

TK_KERNEL int8_t tk_binary_value(const tk_binary *layer, int32_t a, int32_t b)
{
    if (layer->operation == TK_MINIMUM || layer->operation == TK_MAXIMUM)
        return tk_finish_value(&layer->finish, (a < b) == (layer->operation == TK_MINIMUM) ? a : b);
    a -= layer->a_zero;
    b -= layer->b_zero;
    if (layer->operation == TK_MULTIPLY)
        return tk_finish_value(&layer->finish, tk_rescale(a * b, layer->factor));
    a = tk_rescale(a * (1 << TK_ADD_HEADROOM), layer->a_factor);
    b = tk_rescale(b * (1 << TK_ADD_HEADROOM), layer->b_factor);
    return tk_finish_value(&layer->finish,
                           tk_rescale(layer->operation == TK_ADD ? a + b : a - b, layer->factor));
}

/* Where run `run` of a row starts in each input. A run goes along the last axis. */
TK_KERNEL void tk_binary_run(const tk_binary *layer, const tk_call *call, int32_t row, int32_t run,
                             const int8_t **a, const int8_t **b)
{
    *a = call->a + tk_row_offset(row, call->a_ring, layer->axes[0].a_step);
    *b = call->b + tk_row_offset(row, call->b_ring, layer->axes[0].b_step);
    for (const tk_binary_axis *axis = layer->axes + layer->rank - 2; axis > layer->axes; axis--) {
        *a += run % axis->size * axis->a_step;
        *b += run % axis->size * axis->b_step;
        run /= axis->size;
    }
}

TK_KERNEL void tk_binary_s8(const tk_binary *layer, const tk_call *call)
{
    const tk_binary_axis last = layer->axes[layer->rank - 1];
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        int8_t *out = call->out + tk_row_offset(row, call->out_ring, layer->row_size);
        for (int32_t run = 0; run < layer->row_size / last.size; run++) {
            const int8_t *a, *b;
            tk_binary_run(layer, call, row, run, &a, &b);
            for (const int8_t *end = out + last.size; out != end; a += last.a_step, b += last.b_step)
                *out++ = tk_binary_value(layer, *a, *b);
        }
    }
}
