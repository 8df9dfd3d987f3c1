/* Any elementwise operator on floats, by its formula in the operator table. */
#pragma once

#include "compiler/kernels/binary.h"
#include "compiler/kernels/elements.h"

#include <math.h>

typedef struct tk_map tk_map;
struct tk_map {
    tk_binary binary; /* only its axes, whose steps are in bytes; `operation` is the operator's number */
    tk_limits limits;
    float alpha;
    int32_t approximate;
    void (*run)(const tk_map *layer, const int8_t *a, const int8_t *b, tk_f32 *out); /* along the last axis */
};

#define TK_MAP_FUNCTION(name, formula)                                                                    \
    static inline void name(const tk_map *layer, const int8_t *a_at, const int8_t *b_at, tk_f32 *out)     \
    {                                                                                                     \
        const tk_binary_axis last = layer->binary.axes[layer->binary.rank - 1];                           \
        const tk_limits limits = layer->limits;                                                           \
        const float alpha = layer->alpha;                                                                 \
        const int32_t approximate = layer->approximate;                                                   \
        for (const tk_f32 *end = out + last.size; out != end; a_at += last.a_step, b_at += last.b_step) { \
            const float a = *TK_READ(tk_f32, a_at), b = *TK_READ(tk_f32, b_at);                           \
            (void)b, (void)alpha, (void)approximate;                                                      \
            *out++ = tk_limited(&limits, formula);                                                        \
        }                                                                                                 \
    }

TK_KERNEL void tk_map_f32(const tk_map *layer, const tk_call *call)
{
    const tk_binary *binary = &layer->binary;
    const int32_t length = binary->axes[binary->rank - 1].size;
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        tk_f32 *out = TK_WRITE(tk_f32, call->out) + tk_row_offset(row, call->out_ring, binary->row_size);
        for (int32_t run = 0; run < binary->row_size / length; run++, out += length) {
            const int8_t *a, *b;
            tk_binary_run(binary, call, row, run, &a, &b);
            layer->run(layer, a, b, out);
        }
    }
}
