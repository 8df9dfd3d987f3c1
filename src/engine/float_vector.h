/* The float layers that take nearly all the time, on vectors. Each may read up to TK_FLOAT_SLACK elements
 * past the end of its input. No multiply-add is fused, so every processor gives the same result. */
#pragma once

#include "base/pool.h"

enum { TK_FLOAT_SLACK = 16 };

/* A window sliding over NHWC images. */
typedef struct {
    int batch, in_h, in_w, in_c, out_h, out_w, out_c;
    int filter_h, filter_w, stride_h, stride_w, dilation_h, dilation_w, pad_top, pad_left;
    float low, high; /* results are clamped */
} tk_float_window;

typedef struct {
    tk_float_window window;
    int groups;
    const float *packed, *zeros;
} tk_float_filter;

/* `weights` is [out][h][w][in / groups], or [h][w][out] if `out_last`. `bias` may be NULL. */
tk_float_filter tk_float_pack(tk_pool *pool, const tk_float_window *window, int groups, const float *weights,
                              bool out_last, const float *bias);

void tk_float_convolve(const tk_float_filter *filter, const float *input, float *output);

/* These may also write up to TK_FLOAT_SLACK elements past the end. */
void tk_float_pool(const tk_float_window *window, bool largest, const float *input, float *output);
void tk_float_mish(const float *input, float *output, size_t count);
