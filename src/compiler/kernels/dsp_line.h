/* A depthwise convolution along one row, pixel by pixel. */
#pragma once

#include "compiler/kernels/dsp.h"

typedef struct {
    tk_window window;
    int32_t input_zero;
    int32_t padded_width; /* of a copy of the row in the scratch memory; 0 if it needs none */
    const int32_t *constants;
    tk_dsp_kernel *pixel;
} tk_dsp_line;

TK_KERNEL void tk_dsp_line_s8(const tk_dsp_line *layer, const tk_call *call)
{
    const tk_window *w = &layer->window;
    if (layer->padded_width)
        memset(call->scratch, layer->input_zero, (size_t)(layer->padded_width * w->in_c));
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        const int8_t *line = call->a + tk_row_offset(row, call->a_ring, w->in_w * w->in_c);
        if (layer->padded_width) {
            memcpy(call->scratch + w->pad_left * w->in_c, line, (size_t)(w->in_w * w->in_c));
            line = call->scratch;
        }
        for (int32_t x = 0; x < w->out_w; x++)
            layer->pixel(line + x * w->stride_w * w->in_c, layer->constants,
                         tk_window_output(w, call, row) + x * w->out_c, NULL);
    }
}
