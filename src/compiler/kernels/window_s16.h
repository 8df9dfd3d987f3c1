/* Convolutions and pools with 16-bit values. */
#pragma once

#include "compiler/kernels/dot.h"
#include "compiler/kernels/pool.h"

/* It also serves bytes where the output has 16 bits or the weights have a zero point. */
typedef struct {
    tk_window window;
    int32_t groups, in_bytes, out_bytes, input_zero, weight_zero;
    int32_t method, is_long; /* see tk_dot() and tk_rescale_sum() */
    int32_t bias_words;      /* 0, 1 or 2 */
    tk_factor factor;        /* unless each channel has its own */
    tk_finish finish;
    const int32_t *weights; /* [groups][blocks of 4 channels][pairs][2]; depthwise: bytes as in tk_conv */
    const int32_t *biases;
    const tk_factor *factors; /* or NULL */
} tk_conv_wide;

TK_KERNEL int32_t tk_conv_wide_pairs(const tk_conv_wide *layer)
{
    return (layer->window.kernel_h * layer->window.kernel_w * (layer->window.in_c / layer->groups) + 1) / 2;
}

/* Of `weights`, unless it is depthwise. */
TK_KERNEL size_t tk_conv_wide_words(const tk_conv_wide *layer)
{
    const int32_t blocks = (layer->window.out_c / layer->groups + TK_DOT_ROWS - 1) / TK_DOT_ROWS;
    return 2 * (size_t)tk_conv_wide_pairs(layer) * (size_t)(blocks * layer->groups);
}

TK_KERNEL void tk_conv_wide_store(const tk_conv_wide *layer, int32_t channel, int64_t sum, int8_t *out)
{
    const tk_factor factor = layer->factors ? layer->factors[channel] : layer->factor;
    if (layer->bias_words == 2)
        sum = (int64_t)((uint64_t)sum + (uint64_t)tk_long_bias(layer->biases + 2 * channel));
    else if (layer->bias_words)
        sum += layer->biases[channel];
    tk_store(layer->out_bytes == 1 ? TK_S8 : TK_S16, out + channel * layer->out_bytes,
             tk_finish_integer(&layer->finish, tk_rescale_sum(layer->is_long, sum, factor)));
}

/* One group's window, in the order of the filter. */
TK_KERNEL void tk_conv_wide_gather(const tk_conv_wide *layer, const tk_call *call, int32_t row, int32_t x,
                                   int32_t group, tk_s16 *values)
{
    const tk_window *w = &layer->window;
    const tk_taps taps = tk_window_taps(w, x);
    const int32_t depth = w->in_c / layer->groups, length = w->kernel_w * depth;
    const int32_t joined = layer->groups == 1 && w->dilation_w == 1 ? taps.end - taps.first : 1;
    for (int32_t ky = 0; ky < w->kernel_h; ky++, values += length) {
        const int8_t *line = tk_window_wide_row(w, call, row, ky, layer->in_bytes);
        if (!line || taps.end - taps.first < w->kernel_w)
            memset(values, 0, (size_t)length * sizeof *values);
        for (int32_t kx = taps.first; line && kx < taps.end; kx += joined)
            tk_dot_values(values + kx * depth,
                          line + ((taps.column + kx * w->dilation_w) * w->in_c + group * depth) *
                                     layer->in_bytes,
                          joined * depth, layer->in_bytes, layer->input_zero);
    }
}

TK_KERNEL void tk_conv_s16(const tk_conv_wide *layer, const tk_call *call)
{
    const tk_window *w = &layer->window;
    const int32_t pairs = tk_conv_wide_pairs(layer), each = w->out_c / layer->groups;
    tk_s16 *values = TK_WRITE(tk_s16, call->scratch);
    values[2 * pairs - 1] = 0;
    for (int32_t row = call->first_row; row < call->end_row; row++)
        for (int32_t x = 0; x < w->out_w; x++) {
            int8_t *out =
                tk_window_wide_output(w, call, row, layer->out_bytes) + x * w->out_c * layer->out_bytes;
            const int32_t *weights = layer->weights;
            for (int32_t group = 0; group < layer->groups; group++) {
                tk_conv_wide_gather(layer, call, row, x, group, values);
                int64_t start = 0;
                for (int32_t i = 0; layer->weight_zero && i < 2 * pairs; i++)
                    start -= layer->weight_zero * values[i];
                for (int32_t first = 0; first < each; first += TK_DOT_ROWS, weights += 2 * pairs) {
                    int64_t sums[TK_DOT_ROWS] = {start, start, start, start};
                    tk_dot(layer->method, values, weights, pairs, sums);
                    TK_UNROLLED
                    for (int32_t c = 0; c < TK_DOT_ROWS; c++)
                        if (each % TK_DOT_ROWS == 0 || first + c < each)
                            tk_conv_wide_store(layer, group * each + first + c, sums[c], out);
                }
            }
        }
}

enum { TK_MOST_DEPTHWISE_TAPS = 511 }; /* whose products fit 32 bits */

TK_KERNEL void tk_depthwise_block_s16(const tk_conv_wide *layer, const tk_call *call, int32_t row, int32_t x,
                                      int32_t channel, int32_t count)
{
    const tk_window *w = &layer->window;
    const tk_taps taps = tk_window_taps(w, x);
    int32_t sums[TK_DOT_ROWS] = {0};
    TK_UNROLLED
    for (int32_t ky = 0; ky < w->kernel_h; ky++) {
        const tk_s16 *line = TK_READ(tk_s16, tk_window_wide_row(w, call, row, ky, 2));
        for (int32_t kx = taps.first; line && kx < taps.end; kx++) {
            const tk_s16 *in = line + (taps.column + kx * w->dilation_w) * w->in_c + channel;
            const int8_t *weights =
                TK_READ(int8_t, layer->weights) + (ky * w->kernel_w + kx) * w->out_c + channel;
            TK_UNROLLED
            for (int32_t c = 0; c < count; c++)
                sums[c] += in[c] * weights[c];
        }
    }
    TK_UNROLLED
    for (int32_t c = 0; c < count; c++)
        tk_conv_wide_store(layer, channel + c, sums[c],
                           tk_window_wide_output(w, call, row, 2) + 2 * x * w->out_c);
}

/* With one output for each input channel. */
TK_KERNEL void tk_depthwise_s16(const tk_conv_wide *layer, const tk_call *call)
{
    const tk_window *w = &layer->window;
    const int32_t blocked = w->out_c / TK_DOT_ROWS * TK_DOT_ROWS;
    for (int32_t row = call->first_row; row < call->end_row; row++)
        for (int32_t x = 0; x < w->out_w; x++) {
            for (int32_t channel = 0; channel < blocked; channel += TK_DOT_ROWS)
                tk_depthwise_block_s16(layer, call, row, x, channel, TK_DOT_ROWS);
            for (int32_t channel = blocked; channel < w->out_c; channel++)
                tk_depthwise_block_s16(layer, call, row, x, channel, 1);
        }
}

TK_KERNEL void tk_pool_s16(const tk_pooling *layer, const tk_call *call)
{
    const tk_window *w = &layer->window;
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        tk_s16 *out = TK_WRITE(tk_s16, tk_window_wide_output(w, call, row, 2));
        for (int32_t x = 0; x < w->out_w; x++) {
            const tk_taps taps = tk_window_taps(w, x);
            for (int32_t c = 0; c < w->out_c; c++) {
                int32_t result = layer->averages ? 0 : INT16_MIN, count = 0;
                for (int32_t ky = 0; ky < w->kernel_h; ky++) {
                    const tk_s16 *line = TK_READ(tk_s16, tk_window_wide_row(w, call, row, ky, 2));
                    for (int32_t kx = taps.first; line && kx < taps.end; kx++, count++) {
                        const int32_t in = line[(taps.column + kx) * w->in_c + c];
                        result = layer->averages ? tk_plus(result, in) : tk_clamp(in, result, INT16_MAX);
                    }
                }
                *out++ = (int16_t)tk_finish_integer(&layer->finish,
                                                    layer->averages ? tk_average(result, count) : result);
            }
        }
    }
}
