/* The other steps that Helium speeds up. They take the layers of the plain kernels. */
#pragma once

#include "compiler/kernels/binary.h"
#include "compiler/kernels/helium.h"
#include "compiler/kernels/lookup.h"
#include "compiler/kernels/pool.h"
#include "compiler/kernels/reduce.h"

TK_KERNEL int32x4_t tk_helium_combine(const tk_binary *layer, int32x4_t a, int32x4_t b)
{
    if (layer->operation == TK_MINIMUM || layer->operation == TK_MAXIMUM)
        return layer->operation == TK_MINIMUM ? vminq_s32(a, b) : vmaxq_s32(a, b);
    a = vsubq_n_s32(a, layer->a_zero);
    b = vsubq_n_s32(b, layer->b_zero);
    if (layer->operation == TK_MULTIPLY)
        return tk_helium_rescale_all(vmulq_s32(a, b), layer->factor);
    a = tk_helium_rescale_all(vshlq_n_s32(a, TK_ADD_HEADROOM), layer->a_factor);
    b = tk_helium_rescale_all(vshlq_n_s32(b, TK_ADD_HEADROOM), layer->b_factor);
    return tk_helium_rescale_all(layer->operation == TK_ADD ? vaddq_s32(a, b) : vsubq_s32(a, b),
                                 layer->factor);
}

TK_KERNEL void tk_helium_binary_s8(const tk_binary *layer, const tk_call *call)
{
    const tk_binary_axis last = layer->axes[layer->rank - 1];
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        int8_t *out = call->out + tk_row_offset(row, call->out_ring, layer->row_size);
        for (int32_t run = 0; run < layer->row_size / last.size; run++, out += last.size) {
            const int8_t *a, *b;
            tk_binary_run(layer, call, row, run, &a, &b);
            for (int32_t i = 0; i < last.size; i += 4) {
                const int32x4_t values =
                    tk_helium_combine(layer, last.a_step ? tk_helium_load4(a, i, last.size) : vdupq_n_s32(*a),
                                      last.b_step ? tk_helium_load4(b, i, last.size) : vdupq_n_s32(*b));
                tk_helium_store4(out, i, last.size, tk_helium_finish(&layer->finish, values));
            }
        }
    }
}

/* Only for tables of bytes. */
TK_KERNEL void tk_helium_lookup_s8(const tk_lookup *layer, const tk_call *call)
{
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        const int8_t *in = call->a + tk_row_offset(row, call->a_ring, layer->row_size);
        int8_t *out = call->out + tk_row_offset(row, call->out_ring, layer->row_size);
        for (int32_t i = 0; i < layer->row_size; i += 16) {
            const uint8x16_t indices = vreinterpretq_u8_s8(tk_helium_load16(in, i, layer->row_size));
            tk_helium_store16(out, i, layer->row_size, vldrbq_gather_offset_s8(layer->table, indices));
        }
    }
}

/* Takes channels `at` to `at + 3` of `count` neighbouring pixels into their sums or their largest. */
TK_KERNEL int32x4_t tk_helium_gather(int32x4_t result, int32_t averages, const int8_t *pixel, int32_t count,
                                     int32_t at, int32_t channels)
{
    for (; count > 0; count--, pixel += channels) {
        const int32x4_t in = tk_helium_load4(pixel, at, channels);
        result = averages ? vaddq_s32(result, in) : vmaxq_s32(result, in);
    }
    return result;
}

TK_KERNEL int32x4_t tk_helium_pool_values(const tk_pooling *layer, const tk_call *call, int32_t row,
                                          int32_t x, int32_t channel)
{
    const tk_window *w = &layer->window;
    const tk_taps taps = tk_window_taps(w, x);
    const int32_t first = taps.column + taps.first, columns = taps.end - taps.first;
    int32x4_t result = vdupq_n_s32(layer->averages ? 0 : INT8_MIN);
    int32_t count = 0, sums[4];
    for (int32_t ky = 0; ky < w->kernel_h; ky++) {
        const int8_t *line = tk_window_row(w, call, row, 0, ky);
        if (line) {
            result =
                tk_helium_gather(result, layer->averages, line + first * w->in_c, columns, channel, w->in_c);
            count += columns;
        }
    }
    if (!layer->averages || !count)
        return result;
    vstrwq_s32(sums, vaddq_n_s32(vabsq_s32(result), count / 2));
    for (int32_t i = 0; i < 4; i++)
        sums[i] /= count;
    return vnegq_m_s32(vldrwq_s32(sums), vldrwq_s32(sums), vcmpltq_n_s32(result, 0));
}

TK_KERNEL void tk_helium_pool_s8(const tk_pooling *layer, const tk_call *call)
{
    const tk_window *w = &layer->window;
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        int8_t *out = tk_window_output(w, call, row);
        for (int32_t x = 0; x < w->out_w; x++, out += w->out_c)
            for (int32_t c = 0; c < w->out_c; c += 4)
                tk_helium_store4(
                    out, c, w->out_c,
                    tk_helium_finish(&layer->finish, tk_helium_pool_values(layer, call, row, x, c)));
    }
}

TK_KERNEL void tk_helium_reduce_s8(const tk_reduction *layer, const tk_call *call)
{
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        const int8_t *in = call->a + (size_t)row * (size_t)(layer->count * layer->row_size);
        int8_t *out = call->out + tk_row_offset(row, call->out_ring, layer->row_size);
        for (int32_t c = 0; c < layer->row_size; c += 4) {
            int32x4_t result = vdupq_n_s32(layer->averages ? -layer->input_zero * layer->count : INT8_MIN);
            result = tk_helium_gather(result, layer->averages, in, layer->count, c, layer->row_size);
            if (layer->averages)
                result = tk_helium_rescale_all(result, layer->factor);
            tk_helium_store4(out, c, layer->row_size, tk_helium_finish(&layer->finish, result));
        }
    }
}
