/* Convolutions. A dense layer is a 1x1 convolution over a single row. */
#pragma once

#include "compiler/kernels/window.h"

typedef struct {
    tk_window window;
    int32_t groups, input_zero;
    tk_finish finish;
    const int8_t
        *weights; /* [out_c][kernel_h][kernel_w][in_c / groups]; depthwise: [kernel_h][kernel_w][out_c] */
    const int32_t *biases;
    const tk_factor *factors;
} tk_conv;

enum { TK_CHANNEL_BLOCK = 4 }; /* sums that are kept at once, so that each input is loaded for several */

/* Sums are unsigned, so that a bias near the limit wraps as it does in the reference. */
TK_KERNEL void tk_conv_sums(const tk_conv *layer, const tk_call *call, int32_t row, int32_t dy, int32_t x,
                            int32_t channel, int32_t count, uint32_t *sums)
{
    const tk_window *w = &layer->window;
    const int32_t depth = w->in_c / layer->groups, filter_size = w->kernel_h * w->kernel_w * depth;
    const int32_t first = layer->groups > 1 ? channel / (w->out_c / layer->groups) * depth : 0;
    const tk_taps taps = tk_window_taps(w, x);
    const int32_t joined = layer->groups == 1 && w->dilation_w == 1 ? taps.end - taps.first : 1;
    TK_UNROLLED
    for (int32_t c = 0; c < count; c++)
        sums[c] = (uint32_t)layer->biases[channel + c];
    for (int32_t ky = 0; ky < w->kernel_h; ky++) {
        const int8_t *line = tk_window_row(w, call, row, dy, ky);
        for (int32_t kx = taps.first; line && kx < taps.end; kx += joined) {
            const int8_t *in = line + ((taps.column + kx * w->dilation_w) * w->in_c + first);
            const int8_t *weights = layer->weights + channel * filter_size + (ky * w->kernel_w + kx) * depth;
            for (const int8_t *end = in + joined * depth; in != end; in++, weights++) {
                const int32_t value = *in - layer->input_zero;
                TK_UNROLLED
                for (int32_t c = 0; c < count; c++)
                    sums[c] += (uint32_t)(value * weights[c * filter_size]);
            }
        }
    }
}

TK_KERNEL void tk_depthwise_sums(const tk_conv *layer, const tk_call *call, int32_t row, int32_t x,
                                 int32_t channel, int32_t count, uint32_t *sums)
{
    const tk_window *w = &layer->window;
    const int32_t multiplier = w->out_c / w->in_c;
    const tk_taps taps = tk_window_taps(w, x);
    TK_UNROLLED
    for (int32_t c = 0; c < count; c++)
        sums[c] = (uint32_t)layer->biases[channel + c];
    for (int32_t ky = 0; ky < w->kernel_h; ky++) {
        const int8_t *line = tk_window_row(w, call, row, 0, ky);
        for (int32_t kx = taps.first; line && kx < taps.end; kx++) {
            const int8_t *in = line + (taps.column + kx * w->dilation_w) * w->in_c;
            const int8_t *weights = layer->weights + (ky * w->kernel_w + kx) * w->out_c + channel;
            TK_UNROLLED
            for (int32_t c = 0; c < count; c++)
                sums[c] += (uint32_t)((in[(channel + c) / multiplier] - layer->input_zero) * weights[c]);
        }
    }
}

/* `count` channels of one output pixel. */
TK_KERNEL void tk_conv_block(const tk_conv *layer, const tk_call *call, int32_t is_depthwise, int32_t row,
                             int32_t x, int32_t channel, int32_t count, int8_t *out)
{
    const int32_t pool = layer->window.pool;
    int32_t largest[TK_CHANNEL_BLOCK] = {0};
    for (int32_t i = 0; i < pool * pool; i++) {
        uint32_t sums[TK_CHANNEL_BLOCK];
        if (is_depthwise)
            tk_depthwise_sums(layer, call, row, x, channel, count, sums);
        else
            tk_conv_sums(layer, call, row, i / 2, x * pool + i % 2, channel, count, sums);
        TK_UNROLLED
        for (int32_t c = 0; c < count; c++)
            largest[c] = i == 0 || (int32_t)sums[c] > largest[c] ? (int32_t)sums[c] : largest[c];
    }
    for (int32_t c = 0; c < count; c++)
        out[channel + c] =
            tk_finish_value(&layer->finish, tk_rescale(largest[c], layer->factors[channel + c]));
}

TK_KERNEL void tk_conv_rows(const tk_conv *layer, const tk_call *call, int32_t is_depthwise)
{
    const tk_window *w = &layer->window;
    const int32_t group = is_depthwise ? w->out_c : w->out_c / layer->groups; /* no block crosses one */
    const int32_t blocked = group / TK_CHANNEL_BLOCK * TK_CHANNEL_BLOCK;
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        int8_t *out = tk_window_output(w, call, row);
        for (int32_t x = 0; x < w->out_w; x++, out += w->out_c)
            for (int32_t first = 0; first < w->out_c; first += group) {
                for (int32_t c = 0; c < blocked; c += TK_CHANNEL_BLOCK)
                    tk_conv_block(layer, call, is_depthwise, row, x, first + c, TK_CHANNEL_BLOCK, out);
                for (int32_t c = blocked; c < group; c++)
                    tk_conv_block(layer, call, is_depthwise, row, x, first + c, 1, out);
            }
    }
}

TK_KERNEL void tk_conv_s8(const tk_conv *layer, const tk_call *call)
{
    tk_conv_rows(layer, call, 0);
}

TK_KERNEL void tk_depthwise_s8(const tk_conv *layer, const tk_call *call)
{
    tk_conv_rows(layer, call, 1);
}
