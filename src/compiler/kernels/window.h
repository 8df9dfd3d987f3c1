/* A window that slides over an image. */
#pragma once

#include "compiler/kernels/common.h"

typedef struct {
    int32_t in_h, in_w, in_c, out_h, out_w, out_c;
    int32_t kernel_h, kernel_w, stride_h, stride_w, dilation_h, dilation_w;
    int32_t pad_top, pad_left; /* whatever else lies outside the input is padding too */
    int32_t pool;              /* 1, or 2 when each output is the largest of 2x2 windows */
} tk_window;

/* The input row under kernel row `ky` for output row `row` (and row `dy` of its pool); NULL in the padding.
 */
TK_KERNEL const int8_t *tk_window_row(const tk_window *w, const tk_call *call, int32_t row, int32_t dy,
                                      int32_t ky)
{
    int32_t image = (int32_t)((uint32_t)row / (uint32_t)w->out_h);
    int32_t y = ((row - image * w->out_h) * w->pool + dy) * w->stride_h + ky * w->dilation_h - w->pad_top;
    if (y < 0 || y >= w->in_h)
        return NULL;
    return call->a + tk_row_offset(image * w->in_h + y, call->a_ring, w->in_w * w->in_c);
}

/* The input column under kernel column `kx` of window `x`; negative in the padding. */
TK_KERNEL int32_t tk_window_column(const tk_window *w, int32_t x, int32_t kx)
{
    int32_t column = x * w->stride_w + kx * w->dilation_w - w->pad_left;
    return column < w->in_w ? column : -1;
}

/* The kernel columns of a window that lie on the input. */
typedef struct {
    int32_t first, end;
    int32_t column; /* of the input under kernel column 0 */
} tk_taps;

TK_KERNEL tk_taps tk_window_taps(const tk_window *w, int32_t x)
{
    const int32_t column = x * w->stride_w - w->pad_left, spacing = w->dilation_w;
    const tk_taps taps = {tk_clamp((spacing - 1 - column) / spacing, 0, w->kernel_w),
                          tk_clamp((w->in_w - column + spacing - 1) / spacing, 0, w->kernel_w), column};
    return taps;
}

/* Whether each pixel is a window, so that whole rows run on into one long one. */
TK_KERNEL int32_t tk_window_is_pixel(const tk_window *w)
{
    return w->kernel_h == 1 && w->kernel_w == 1 && w->stride_h * w->stride_w * w->pool == 1 &&
           w->in_h == w->out_h && w->in_w == w->out_w && !w->pad_top && !w->pad_left;
}

TK_KERNEL int8_t *tk_window_output(const tk_window *w, const tk_call *call, int32_t row)
{
    return call->out + tk_row_offset(row, call->out_ring, w->out_w * w->out_c);
}
