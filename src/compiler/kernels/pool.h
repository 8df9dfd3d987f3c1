/* Max and average pools. Padding takes no part in either. */
#pragma once

#include "compiler/kernels/window.h"

typedef struct {
    tk_window window;
    int32_t averages;
    tk_finish finish;
} tk_pooling;

/* Halves are rounded away from zero. */
TK_KERNEL int32_t tk_average(int32_t sum, int32_t count)
{
    return count ? (sum > 0 ? sum + count / 2 : sum - count / 2) / count : 0;
}

TK_KERNEL int32_t tk_pool_value(const tk_pooling *layer, const tk_call *call, int32_t row, int32_t x,
                                int32_t channel)
{
    const tk_window *w = &layer->window;
    const tk_taps taps = tk_window_taps(w, x);
    int32_t result = layer->averages ? 0 : INT8_MIN, count = 0;
    for (int32_t ky = 0; ky < w->kernel_h; ky++) {
        const int8_t *line = tk_window_row(w, call, row, 0, ky);
        if (!line)
            continue;
        for (int32_t column = taps.column + taps.first; column < taps.column + taps.end; column++) {
            int32_t in = line[column * w->in_c + channel];
            result = layer->averages ? result + in : in > result ? in : result;
        }
        count += taps.end - taps.first;
    }
    return layer->averages ? tk_average(result, count) : result;
}

TK_KERNEL void tk_pool_s8(const tk_pooling *layer, const tk_call *call)
{
    const tk_window *w = &layer->window;
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        int8_t *out = tk_window_output(w, call, row);
        for (int32_t x = 0; x < w->out_w; x++)
            for (int32_t channel = 0; channel < w->out_c; channel++)
                *out++ = tk_finish_value(&layer->finish, tk_pool_value(layer, call, row, x, channel));
    }
}
