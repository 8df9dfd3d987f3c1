/* Pools and reductions on the DSP instructions, four channels at a time. The last four may overlap the ones
 * before, so there must be at least four. */
#pragma once

#include "compiler/kernels/dsp.h"
#include "compiler/kernels/pool.h"
#include "compiler/kernels/reduce.h"

typedef struct {
    uint32_t largest; /* four bytes */
    int32_t sums[4];
} tk_dsp_four;

/* Takes in `count` words that lie `step` apart. */
TK_KERNEL void tk_dsp_gather(tk_dsp_four *four, int32_t averages, const int8_t *in, int32_t count,
                             int32_t step)
{
    for (int32_t done = 0; done < count; done += 256) { /* as many as a halfword can sum */
        uint32_t even = 0, odd = 0, bytes;
#pragma GCC unroll 2
        for (int32_t left = tk_clamp(count - done, 1, 256); left; left--, in += step) {
            memcpy(&bytes, in, sizeof bytes);
            if (averages) {
                even = tk_dsp_widen(bytes, even, 0);
                odd = tk_dsp_widen(bytes, odd, 1);
            } else {
                four->largest = tk_dsp_extremes(four->largest, bytes, 1);
            }
        }
        four->sums[0] += (int16_t)even;
        four->sums[1] += (int16_t)odd;
        four->sums[2] += (int32_t)even >> 16;
        four->sums[3] += (int32_t)odd >> 16;
    }
}

TK_KERNEL void tk_dsp_store_largest(const tk_dsp_four *four, const tk_finish *finish, int8_t *out)
{
    memcpy(out, &four->largest, sizeof four->largest);
    for (int32_t c = 0; c < 4 && (finish->table || finish->high - finish->low < 255); c++)
        out[c] = tk_finish_byte(finish, out[c]);
}

TK_KERNEL void tk_dsp_pool_s8(const tk_pooling *layer, const tk_call *call)
{
    const tk_window *w = &layer->window;
    for (int32_t row = call->first_row; row < call->end_row; row++)
        for (int32_t x = 0; x < w->out_w; x++) {
            const tk_taps taps = tk_window_taps(w, x);
            const int32_t first = taps.column + taps.first, columns = taps.end - taps.first;
            for (int32_t next = 0; next < w->in_c; next += 4) {
                const int32_t channel = tk_clamp(next, 0, w->in_c - 4);
                int8_t *out = tk_window_output(w, call, row) + x * w->out_c + channel;
                tk_dsp_four four = {0x80808080u, {0, 0, 0, 0}};
                int32_t count = 0;
#pragma GCC unroll 3
                for (int32_t ky = 0; ky < w->kernel_h; ky++) {
                    const int8_t *line = tk_window_row(w, call, row, 0, ky);
                    if (line)
                        tk_dsp_gather(&four, layer->averages, line + first * w->in_c + channel, columns,
                                      w->in_c);
                    count += line ? columns : 0;
                }
                if (!layer->averages)
                    tk_dsp_store_largest(&four, &layer->finish, out);
#pragma GCC unroll 4
                for (int32_t c = 0; c < 4 * layer->averages; c++)
                    out[c] = tk_finish_byte(&layer->finish, tk_average(four.sums[c], count));
            }
        }
}

TK_KERNEL void tk_dsp_reduce_s8(const tk_reduction *layer, const tk_call *call)
{
    for (int32_t row = call->first_row; row < call->end_row; row++)
        for (int32_t next = 0; next < layer->row_size; next += 4) {
            const int32_t channel = tk_clamp(next, 0, layer->row_size - 4),
                          start = -layer->input_zero * layer->count;
            int8_t *out = call->out + tk_row_offset(row, call->out_ring, layer->row_size) + channel;
            tk_dsp_four four = {0x80808080u, {start, start, start, start}};
            tk_dsp_gather(&four, layer->averages, call->a + row * layer->count * layer->row_size + channel,
                          layer->count, layer->row_size);
            if (!layer->averages)
                tk_dsp_store_largest(&four, &layer->finish, out);
#pragma GCC unroll 4
            for (int32_t c = 0; c < 4 * layer->averages; c++)
                out[c] = tk_finish_value(&layer->finish, tk_rescale(four.sums[c], layer->factor));
        }
}
