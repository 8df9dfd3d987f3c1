/* Convolutions and pools on floats. Sums run in the order of the filter, from the bias on. */
#pragma once

#include "compiler/kernels/elements.h"

typedef struct {
    tk_window window;
    int32_t groups, averages;
    tk_limits limits;
    const float *weights, *biases; /* as in tk_conv; a pool has none */
} tk_window_f32;

enum { TK_F32_TILE = 4 }; /* channels and pixels whose sums are kept at once, in half of an FPU's registers */

/* Some channels of `pixels` outputs from `x` on, all of which have these taps. */
TK_KERNEL void tk_conv_tile_f32(const tk_window_f32 *layer, const tk_call *call, int32_t is_depthwise,
                                int32_t row, int32_t x, int32_t pixels, int32_t channel, int32_t channels)
{
    const tk_window *w = &layer->window;
    const tk_taps taps = tk_window_taps(w, x);
    const int32_t depth = w->in_c / layer->groups, each = w->out_c / layer->groups;
    const int32_t joined =
        !is_depthwise && layer->groups == 1 && w->dilation_w == 1 ? taps.end - taps.first : 1;
    const int32_t filter_step = is_depthwise ? 1 : w->kernel_h * w->kernel_w * depth;
    float sums[TK_F32_TILE][TK_F32_TILE] = {{0}};
    TK_UNROLLED
    for (int32_t p = 0; p < pixels; p++)
        TK_UNROLLED
    for (int32_t c = 0; c < channels; c++)
        sums[p][c] = layer->biases[channel + c];
    for (int32_t ky = 0; ky < w->kernel_h; ky++) {
        const tk_f32 *line = TK_READ(tk_f32, tk_window_wide_row(w, call, row, ky, 4));
        for (int32_t kx = taps.first; line && kx < taps.end; kx += joined) {
            const tk_f32 *in = line + (taps.column + kx * w->dilation_w) * w->in_c;
            const float *weights = layer->weights + channel * filter_step +
                                   (ky * w->kernel_w + kx) * (is_depthwise ? w->out_c : depth);
            for (const tk_f32 *end = in + joined * depth; in != end; in++, weights++)
                TK_UNROLLED
            for (int32_t p = 0; p < pixels; p++)
                TK_UNROLLED
            for (int32_t c = 0; c < channels; c++)
                sums[p][c] +=
                    tk_product(in[p * w->stride_w * w->in_c + (channel + is_depthwise * c) / each * depth],
                               weights[c * filter_step]);
        }
    }
    tk_f32 *out = TK_WRITE(tk_f32, tk_window_wide_output(w, call, row, 4)) + x * w->out_c + channel;
    TK_UNROLLED
    for (int32_t p = 0; p < pixels; p++)
        TK_UNROLLED
    for (int32_t c = 0; c < channels; c++)
        out[p * w->out_c + c] = tk_limited(&layer->limits, sums[p][c]);
}

TK_KERNEL void tk_conv_pixels_f32(const tk_window_f32 *layer, const tk_call *call, int32_t is_depthwise,
                                  int32_t row, int32_t x, int32_t pixels)
{
    const int32_t out_c = layer->window.out_c, group = is_depthwise ? out_c : out_c / layer->groups;
    const int32_t blocked = group / TK_F32_TILE * TK_F32_TILE;
    for (int32_t first = 0; first < out_c; first += group) {
        for (int32_t c = 0; c < blocked; c += TK_F32_TILE)
            tk_conv_tile_f32(layer, call, is_depthwise, row, x, pixels, first + c, TK_F32_TILE);
        if (blocked < group)
            tk_conv_tile_f32(layer, call, is_depthwise, row, x, pixels, first + blocked, group - blocked);
    }
}

TK_KERNEL void tk_conv_rows_f32(const tk_window_f32 *layer, const tk_call *call, int32_t is_depthwise)
{
    const tk_window *w = &layer->window;
    for (int32_t row = call->first_row; row < call->end_row; row++)
        for (int32_t x = 0; x < w->out_w;) {
            const int32_t last = x + TK_F32_TILE - 1;
            if (last < w->out_w && !tk_window_taps(w, x).first &&
                tk_window_taps(w, last).end == w->kernel_w) {
                tk_conv_pixels_f32(layer, call, is_depthwise, row, x, TK_F32_TILE);
                x = last + 1;
            } else {
                tk_conv_pixels_f32(layer, call, is_depthwise, row, x++, 1);
            }
        }
}

TK_KERNEL void tk_conv_f32(const tk_window_f32 *layer, const tk_call *call)
{
    tk_conv_rows_f32(layer, call, 0);
}

TK_KERNEL void tk_depthwise_f32(const tk_window_f32 *layer, const tk_call *call)
{
    tk_conv_rows_f32(layer, call, 1);
}

TK_KERNEL void tk_pool_f32(const tk_window_f32 *layer, const tk_call *call)
{
    const tk_window *w = &layer->window;
    for (int32_t row = call->first_row; row < call->end_row; row++)
        for (int32_t x = 0; x < w->out_w; x++) {
            const tk_taps taps = tk_window_taps(w, x);
            tk_f32 *out = TK_WRITE(tk_f32, tk_window_wide_output(w, call, row, 4)) + x * w->out_c;
            for (int32_t c = 0; c < w->out_c; c++) {
                float result = 0;
                int32_t count = 0;
                for (int32_t ky = 0; ky < w->kernel_h; ky++) {
                    const tk_f32 *line = TK_READ(tk_f32, tk_window_wide_row(w, call, row, ky, 4));
                    for (int32_t kx = taps.first; line && kx < taps.end; kx++, count++) {
                        const float in = line[(taps.column + kx) * w->in_c + c];
                        if (layer->averages)
                            result += in;
                        else if (!count || in > result)
                            result = in;
                    }
                }
                out[c] = tk_limited(&layer->limits, layer->averages ? result / (float)count : result);
            }
        }
}
