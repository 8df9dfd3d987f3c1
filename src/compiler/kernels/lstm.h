/* An LSTM over a sequence. The second input is its state: for each sequence of the batch, the cells and then
 * the last outputs, less their zero point. A cell's four gates are worked out together. */
#pragma once

#include "compiler/kernels/arithmetic.h"
#include "compiler/kernels/dot.h"

enum { TK_INPUT_GATE, TK_FORGET_GATE, TK_CELL_GATE, TK_OUTPUT_GATE, TK_GATES };

typedef struct {
    int32_t batches, times, time_major, inputs, cells;
} tk_sequence;

/* Where a sequence's vector for one time lies among all of them. */
TK_KERNEL int32_t tk_sequence_place(const tk_sequence *s, int32_t batch, int32_t time)
{
    return s->time_major ? time * s->batches + batch : batch * s->times + time;
}

typedef struct {
    tk_sequence sequence;
    int32_t bytes, input_zero; /* of its input; the output's elements are as large */
    int32_t method, is_long;   /* see tk_dot() and tk_rescale_sum() */
    int32_t lowest_cell, highest_cell;
    tk_factor factors[2][TK_GATES]; /* to Q3.12, from the input and from the last output */
    tk_factor kept, added, given;   /* of the products with the forget, input and output gates */
    tk_factor cell_to_tanh;         /* see tk_sigmoid_input() */
    tk_finish finish;
    const int32_t
        *weights; /* for each cell: its biases, of two words if long; the input's pairs; the last output's */
    const int16_t *knots;
} tk_lstm;

TK_KERNEL int32_t tk_lstm_cell_words(const tk_lstm *layer)
{
    return TK_GATES * (1 + layer->is_long) + (layer->sequence.inputs + 1) / 2 * 2 +
           (layer->sequence.cells + 1) / 2 * 2;
}

/* Gives the cell's output. */
TK_KERNEL int32_t tk_lstm_cell(const tk_lstm *layer, const int32_t *weights, const tk_s16 *values,
                               tk_s16 *cell)
{
    const int32_t pairs = (layer->sequence.inputs + 1) / 2;
    int64_t sums[TK_GATES];
    int32_t gates[TK_GATES];
    TK_UNROLLED
    for (int32_t g = 0; g < TK_GATES; g++)
        sums[g] = layer->is_long ? tk_long_bias(weights + 2 * g) : weights[g];
    weights += TK_GATES * (1 + layer->is_long);
    tk_dot(layer->method, values, weights, pairs, sums);
    TK_UNROLLED
    for (int32_t g = 0; g < TK_GATES; g++) {
        gates[g] = tk_saturate_16(tk_rescale_sum(layer->is_long, sums[g], layer->factors[0][g]));
        sums[g] = 0;
    }
    tk_dot(layer->method, values + 2 * pairs, weights + 2 * pairs, (layer->sequence.cells + 1) / 2, sums);
    TK_UNROLLED
    for (int32_t g = 0; g < TK_GATES; g++) {
        const int32_t recurrent =
            tk_saturate_16(tk_rescale_sum(layer->is_long, sums[g], layer->factors[1][g]));
        gates[g] = tk_sigmoid_q15(layer->knots, g == TK_CELL_GATE, 3 * tk_saturate_16(gates[g] + recurrent));
    }
    const int32_t kept = tk_saturate_16(tk_rescale(gates[TK_FORGET_GATE] * *cell, layer->kept));
    const int32_t added =
        tk_saturate_16(tk_rescale(gates[TK_INPUT_GATE] * gates[TK_CELL_GATE], layer->added));
    const int32_t now = tk_clamp(kept + added, layer->lowest_cell, layer->highest_cell);
    *cell = (int16_t)now;
    const int32_t shown = tk_sigmoid_q15(layer->knots, 1, tk_sigmoid_input(now, layer->cell_to_tanh));
    return tk_finish_integer(&layer->finish, tk_rescale(shown * gates[TK_OUTPUT_GATE], layer->given));
}

/* Its scratch memory holds the input and the last output, each rounded up to a pair. */
TK_KERNEL void tk_lstm_s16(const tk_lstm *layer, const tk_call *call)
{
    const tk_sequence *s = &layer->sequence;
    const int32_t padded = (s->inputs + 1) / 2 * 2, words = tk_lstm_cell_words(layer);
    tk_s16 *values = TK_WRITE(tk_s16, call->scratch), *cells = TK_WRITE(tk_s16, tk_call_state(call));
    values[padded - 1] = values[padded + (s->cells - 1) / 2 * 2 + 1] = 0;
    for (int32_t batch = 0; batch < s->batches; batch++, cells += 2 * s->cells)
        for (int32_t time = 0; time < s->times; time++) {
            const int32_t place = tk_sequence_place(s, batch, time) * layer->bytes;
            tk_dot_values(values, call->a + place * s->inputs, s->inputs, layer->bytes, layer->input_zero);
            memcpy(values + padded, cells + s->cells, (size_t)s->cells * sizeof *cells);
            for (int32_t i = 0; i < s->cells; i++) {
                const int32_t output = tk_lstm_cell(layer, layer->weights + i * words, values, cells + i);
                cells[s->cells + i] = (int16_t)(output - layer->finish.zero);
                tk_store(layer->bytes == 1 ? TK_S8 : TK_S16, call->out + place * s->cells + i * layer->bytes,
                         output);
            }
        }
}
