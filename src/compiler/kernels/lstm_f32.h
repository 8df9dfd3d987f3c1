/* An LSTM on floats, with the state of lstm.h's. */
#pragma once

#include "compiler/kernels/exp_f32.h"
#include "compiler/kernels/lstm.h"

typedef struct {
    tk_sequence sequence;
    tk_limits cell_limits;
    const float *weights; /* [cells][1 + inputs + cells][gates], the biases first */
} tk_float_lstm;

TK_KERNEL const float *tk_lstm_add_f32(const float *weights, const tk_f32 *values, int32_t count, float *sums)
{
    TK_UNROLLED
    for (int32_t i = 0; i < count; i++, weights += TK_GATES)
        TK_UNROLLED
    for (int32_t g = 0; g < TK_GATES; g++)
        sums[g] += tk_product(values[i], weights[g]);
    return weights;
}

TK_KERNEL void tk_lstm_f32(const tk_float_lstm *layer, const tk_call *call)
{
    const tk_sequence *s = &layer->sequence;
    tk_f32 *cells = TK_WRITE(tk_f32, tk_call_state(call));
    for (int32_t batch = 0; batch < s->batches; batch++, cells += 2 * s->cells)
        for (int32_t time = 0; time < s->times; time++) {
            const int32_t place = tk_sequence_place(s, batch, time);
            const float *weights = layer->weights;
            tk_f32 *out = TK_WRITE(tk_f32, call->out) + place * s->cells;
            for (int32_t i = 0; i < s->cells; i++) {
                float sums[TK_GATES] = {weights[0], weights[1], weights[2], weights[3]};
                weights = tk_lstm_add_f32(weights + TK_GATES, TK_READ(tk_f32, call->a) + place * s->inputs,
                                          s->inputs, sums);
                weights = tk_lstm_add_f32(weights, cells + s->cells, s->cells, sums);
                const float kept = cells[i] / (1 + tk_exp(-sums[TK_FORGET_GATE]));
                cells[i] = tk_limited(&layer->cell_limits, kept + tk_tanh(sums[TK_CELL_GATE]) /
                                                                      (1 + tk_exp(-sums[TK_INPUT_GATE])));
                out[i] = tk_tanh(cells[i]) / (1 + tk_exp(-sums[TK_OUTPUT_GATE]));
            }
            memcpy(cells + s->cells, out, (size_t)s->cells * sizeof *cells);
        }
}
