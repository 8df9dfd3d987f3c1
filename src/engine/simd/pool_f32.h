/* Pools and reductions on floats, a vector of channels at a time. */
#pragma once

/* `side` is 0, or else that of windows which all lie on the input. */
INLINE void pool_rows(const tk_window_f32 *layer, const tk_call *call, bool averages, int side)
{
    const bounds limits = bounds_of(&layer->limits);
    tk_window w = layer->window;
    w.dilation_w = 1; /* as it is; a constant spares the divisions */
    const ptrdiff_t across = w.in_c, down = w.in_w * across;
    float *out = TK_WRITE(float, call->out);
    for (int32_t row = 0, end = call->end_row; row < end; row++) {
        const int32_t top = row % w.out_h * w.stride_h - w.pad_top, first = TK_CLAMP(top, 0, w.in_h),
                      rows = side ? side : TK_CLAMP(top + w.kernel_h, 0, w.in_h) - first;
        const float *line = TK_READ(float, call->a) + (row / w.out_h * w.in_h + first) * down;
        for (int32_t x = 0; x < w.out_w; x++, out += across) {
            const tk_taps taps = side ? (tk_taps){0, side, x * w.stride_w} : tk_window_taps(&w, x);
            for (ptrdiff_t c = 0; c < across; c += LANES) {
                floats result = repeat(averages ? 0 : -INFINITY);
                for (ptrdiff_t y = 0; y < rows; y++)
                    for (ptrdiff_t kx = taps.first; kx < taps.end; kx++) {
                        const floats value = load(line + y * down + (taps.column + kx) * across + c);
                        result = averages ? result + value : larger(value, result);
                    }
                if (averages)
                    result /= (float)(rows * (taps.end - taps.first));
                store(out + c, limit(result, limits.low, limits.high), across - c);
            }
        }
    }
}

static void run_pool(const void *given, const tk_call *call)
{
    const tk_window_f32 *layer = given;
    const tk_window *w = &layer->window;
    if (layer->averages)
        pool_rows(layer, call, true, 0);
    else if (w->kernel_h == 2 && w->kernel_w == 2 && !tk_window_pads(w))
        pool_rows(layer, call, false, 2);
    else
        pool_rows(layer, call, false, 0);
}

static tk_routine prepare_reduction(tk_pool *pool, const tk_any_reduction *r)
{
    if (r->in_type != TK_F32 || r->row_size == 1 || (r->operation != TK_MEAN && r->operation != TK_LARGEST))
        return (tk_routine){0};
    const tk_window_f32 whole = {{1, r->count, r->row_size, 1, 1, r->row_size, 1, r->count, 1, 1, 1, 1},
                                 .averages = r->operation == TK_MEAN};
    return (tk_routine){run_pool, tk_pool_copy(pool, &whole, sizeof whole)};
}
