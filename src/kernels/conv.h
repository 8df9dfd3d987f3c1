/* Convolutions. A dense layer is a 1x1 convolution over a single row. */
#pragma once

#include "kernels/window.h"

typedef struct {
    tk_window window;
    int32_t groups, input_zero;
    tk_finish finish;
    const int8_t
        *weights; /* [out_c][kernel_h][kernel_w][in_c / groups]; depthwise: [kernel_h][kernel_w][out_c] */
    const int32_t *biases;
    const tk_factor *factors;
} tk_conv;

enum { TK_CHANNEL_BLOCK = 16 }; /* sums that a kernel keeps at once */

/* Sums are unsigned, so that a bias near the limit wraps as it does in the reference. */
TK_KERNEL uint32_t tk_conv_sum(const tk_conv *layer, const tk_call *call, int32_t row, int32_t dy, int32_t x,
                               int32_t channel)
{
    const tk_window *w = &layer->window;
    const int32_t depth = w->in_c / layer->groups, first = channel / (w->out_c / layer->groups) * depth;
    uint32_t sum = (uint32_t)layer->biases[channel];
    for (int32_t ky = 0; ky < w->kernel_h; ky++) {
        const int8_t *line = tk_window_row(w, call, row, dy, ky);
        for (int32_t kx = 0; line && kx < w->kernel_w; kx++) {
            const int32_t column = tk_window_column(w, x, kx);
            if (column < 0)
                continue;
            const int8_t *in = line + column * w->in_c + first;
            const int8_t *weights =
                layer->weights + ((channel * w->kernel_h + ky) * w->kernel_w + kx) * depth;
            for (int32_t c = 0; c < depth; c++)
                sum += (uint32_t)((int16_t)(in[c] - layer->input_zero) * weights[c]);
        }
    }
    return sum;
}

TK_KERNEL void tk_conv_s8(const tk_conv *layer, const tk_call *call)
{
    const tk_window *w = &layer->window;
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        int8_t *out = tk_window_output(w, call, row);
        for (int32_t x = 0; x < w->out_w; x++)
            for (int32_t channel = 0; channel < w->out_c; channel++) {
                int32_t best = INT32_MIN;
                for (int32_t i = 0; i < w->pool * w->pool; i++) {
                    int32_t sum = (int32_t)tk_conv_sum(layer, call, row, i / 2, x * w->pool + i % 2, channel);
                    best = sum > best ? sum : best;
                }
                *out++ = tk_finish_value(&layer->finish, tk_rescale(best, layer->factors[channel]));
            }
    }
}

TK_KERNEL void tk_depthwise_block(const tk_conv *layer, const tk_call *call, int32_t row, int32_t x,
                                  int32_t first, int32_t count, int8_t *out)
{
    const tk_window *w = &layer->window;
    uint32_t sums[TK_CHANNEL_BLOCK];
    memcpy(sums, layer->biases + first, (size_t)count * sizeof *sums);
    for (int32_t ky = 0; ky < w->kernel_h; ky++) {
        const int8_t *line = tk_window_row(w, call, row, 0, ky);
        for (int32_t kx = 0; line && kx < w->kernel_w; kx++) {
            const int32_t column = tk_window_column(w, x, kx);
            const int8_t *weights = layer->weights + (ky * w->kernel_w + kx) * w->out_c + first;
            for (int32_t c = 0; column >= 0 && c < count; c++) {
                int32_t in = line[column * w->in_c + (first + c) / (w->out_c / w->in_c)];
                sums[c] += (uint32_t)((in - layer->input_zero) * weights[c]);
            }
        }
    }
    for (int32_t c = 0; c < count; c++)
        out[c] = tk_finish_value(&layer->finish, tk_rescale((int32_t)sums[c], layer->factors[first + c]));
}

TK_KERNEL void tk_depthwise_s8(const tk_conv *layer, const tk_call *call)
{
    const tk_window *w = &layer->window;
    for (int32_t row = call->first_row; row < call->end_row; row++)
        for (int32_t x = 0; x < w->out_w; x++)
            for (int32_t first = 0; first < w->out_c; first += TK_CHANNEL_BLOCK)
                tk_depthwise_block(layer, call, row, x, first,
                                   tk_clamp(w->out_c - first, 0, TK_CHANNEL_BLOCK),
                                   tk_window_output(w, call, row) + x * w->out_c + first);
}
