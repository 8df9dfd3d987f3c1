/* Nearest-neighbour and bilinear resizing, from source positions that were worked out beforehand. */
#pragma once

#include "compiler/kernels/common.h"

enum { TK_NEAREST, TK_BILINEAR, TK_BILINEAR_FLOAT };
enum { TK_RESIZE_ONE = 1 << 10 };

typedef struct {
    int32_t low, high;
    int32_t share; /* of `high`: out of TK_RESIZE_ONE, or the bits of a float */
} tk_resize_source;

typedef struct {
    int32_t method, in_h, in_w, out_h, out_w, pixel_bytes;
    const tk_resize_source *sources; /* of each output row, then of each column */
} tk_resize;

/* `corners` are upper left, lower left, upper right, lower right. */
TK_KERNEL void tk_blend_s8(const int8_t *const *corners, int32_t down, int32_t right, int32_t bytes,
                           int8_t *out)
{
    const int32_t up = TK_RESIZE_ONE - down, left = TK_RESIZE_ONE - right;
    for (int32_t c = 0; c < bytes; c++) {
        int32_t sum = corners[0][c] * (up * left) + corners[1][c] * (down * left) +
                      corners[2][c] * (up * right) + corners[3][c] * (down * right);
        out[c] = (int8_t)tk_shift_rounding(sum, 20);
    }
}

TK_KERNEL void tk_blend_f32(const int8_t *const *corners, int32_t down, int32_t right, int32_t bytes,
                            int8_t *out)
{
    float ys[2], xs[2];
    memcpy(&ys[1], &down, sizeof(float));
    memcpy(&xs[1], &right, sizeof(float));
    ys[0] = 1 - ys[1];
    xs[0] = 1 - xs[1];
    for (int32_t c = 0; c < bytes; c += (int32_t)sizeof(float)) {
        float sum = 0, value;
        for (int32_t i = 0; i < 4; i++) {
            memcpy(&value, corners[i] + c, sizeof value);
            volatile float term = value * ys[i % 2] * xs[i / 2]; /* a fused multiply-add would round less */
            sum += term;
        }
        memcpy(out + c, &sum, sizeof sum);
    }
}

TK_KERNEL void tk_resize_any(const tk_resize *layer, const tk_call *call)
{
    const int32_t bytes = layer->pixel_bytes;
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        const tk_resize_source y = layer->sources[row % layer->out_h];
        const int32_t top = row / layer->out_h * layer->in_h;
        const int8_t *upper = call->a + tk_row_offset(top + y.low, call->a_ring, layer->in_w * bytes);
        const int8_t *lower = call->a + tk_row_offset(top + y.high, call->a_ring, layer->in_w * bytes);
        int8_t *out = call->out + tk_row_offset(row, call->out_ring, layer->out_w * bytes);
        for (int32_t column = 0; column < layer->out_w; column++, out += bytes) {
            const tk_resize_source x = layer->sources[layer->out_h + column];
            const int8_t *corners[4] = {upper + x.low * bytes, lower + x.low * bytes, upper + x.high * bytes,
                                        lower + x.high * bytes};
            if (layer->method == TK_NEAREST)
                memcpy(out, corners[0], (size_t)bytes);
            else if (layer->method == TK_BILINEAR)
                tk_blend_s8(corners, y.share, x.share, bytes, out);
            else
                tk_blend_f32(corners, y.share, x.share, bytes, out);
        }
    }
}
