/* Depthwise convolution on the DSP instructions, straight from the bytes. A row is cut into tiles of a few
 * outputs, and a tile's kernel goes through all the channels. */
#pragma once

#include "compiler/kernels/dsp.h"

enum { TK_DSP_MOST_KERNEL_ROWS = 16 };

typedef struct {
    tk_dsp_kernel
        *kernel;     /* `more` holds the way from each input row to the next, and back to the next channel */
    int32_t in, out; /* offsets in the rows */
} tk_dsp_tile;

typedef struct {
    tk_window window;
    int32_t input_zero, pads_rows, tile_count;
    int32_t group_words; /* of `constants`, which has a group for each output of an input channel */
    const int32_t *constants;
    const tk_dsp_tile *tiles;
} tk_dsp_depthwise;

TK_KERNEL void tk_dsp_depthwise_s8(const tk_dsp_depthwise *layer, const tk_call *call)
{
    const tk_window *w = &layer->window;
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        const int8_t *first = NULL, *last = NULL;
        uintptr_t ways[TK_DSP_MOST_KERNEL_ROWS];
        int32_t pads = 0;
#pragma GCC unroll 3
        for (int32_t ky = 0; ky < w->kernel_h; ky++) {
            const int8_t *line = tk_window_row(w, call, row, 0, ky);
            if (!line) {
                line = call->scratch;
                pads = layer->pads_rows;
            }
            if (ky)
                ways[ky - 1] = (uintptr_t)line - (uintptr_t)last;
            else
                first = line;
            last = line;
        }
        ways[w->kernel_h - 1] = (uintptr_t)first + 1 - (uintptr_t)last;
        if (pads)
            memset(call->scratch, layer->input_zero, (size_t)(w->in_w * w->in_c));
        int8_t *out = tk_window_output(w, call, row);
        for (int32_t group = 0; group < w->out_c / w->in_c; group++)
            for (const tk_dsp_tile *tile = layer->tiles; tile < layer->tiles + layer->tile_count; tile++)
                tile->kernel(first + tile->in, layer->constants + group * layer->group_words,
                             out + tile->out + group, ways);
    }
}
