/* Pools and reductions: the largest or the mean of a patch of pixels, a vector of channels at a time. */
#pragma once

typedef struct {
    const int8_t *first;
    ptrdiff_t row_bytes, pixel_bytes;
    int32_t rows, columns;
} patch;

INLINE bytes largest_of(const patch *p, ptrdiff_t channel)
{
    bytes largest = repeat_byte(INT8_MIN);
    for (int32_t y = 0; y < p->rows; y++)
        for (int32_t x = 0; x < p->columns; x++)
            largest =
                larger_bytes(largest, load_bytes(p->first + y * p->row_bytes + x * p->pixel_bytes + channel));
    return largest;
}

INLINE void sum_of(const patch *p, ptrdiff_t channel, int32_t start, ints sums[4], int vectors)
{
    UNROLLED_FOR (int k = 0; k < 4; k++)
        sums[k] = repeat_int(start);
    for (int32_t y = 0; y < p->rows; y++)
        for (int32_t x = 0; x < p->columns; x++)
            UNROLLED_FOR (int k = 0; k < vectors; k++)
                sums[k] += widen(p->first + y * p->row_bytes + x * p->pixel_bytes + channel + k * LANES);
}

/* Up to this many values, the rounded quotient of floats never crosses a whole number. */
enum { LARGEST_AVERAGE = 1 << 15 };

INLINE bytes average_of(const patch *p, ptrdiff_t channel, int vectors)
{
    const int32_t count = TK_MAX(p->rows * p->columns, 1);
    ints sums[4];
    sum_of(p, channel, 0, sums, vectors);
    UNROLLED_FOR (int k = 0; k < vectors; k++) {
        const ints sign = sums[k] >> 31, away = sums[k] + ((count / 2) ^ sign) - sign;
        sums[k] = __builtin_convertvector(__builtin_convertvector(away, floats) / (float)count, ints);
    }
    return narrow(sums, 0);
}

INLINE bytes pool_of(const patch *p, ptrdiff_t channel, bool averages)
{
    if (!averages)
        return largest_of(p, channel);
    return p->pixel_bytes - channel <= LANES ? average_of(p, channel, 1) : average_of(p, channel, 4);
}

/* `height` and `width` are 0, or else those of a max pool's windows, which all lie on the input. */
INLINE void pool_rows(const tk_pooling *given, const tk_call *call, int height, int width)
{
    tk_pooling layer = *given;
    layer.window.dilation_w = 1; /* as it is; a constant spares the divisions */
    const tk_window *w = &layer.window;
    const finisher finish = finisher_of(&layer.finish);
    patch p = {.row_bytes = w->in_w * w->in_c, .pixel_bytes = w->in_c};
    int8_t *out = call->out;
    for (int32_t row = 0; row < call->end_row; row++) {
        const int32_t top = row % w->out_h * w->stride_h - w->pad_top, y = TK_CLAMP(top, 0, w->in_h);
        const int8_t *line = call->a + (row / w->out_h * w->in_h + y) * p.row_bytes;
        p.rows = height ? height : TK_CLAMP(top + w->kernel_h, 0, w->in_h) - y;
        for (int32_t x = 0; x < w->out_w; x++, out += w->in_c) {
            const tk_taps taps = width ? (tk_taps){0, width, x * w->stride_w} : tk_window_taps(w, x);
            p.first = line + (taps.column + taps.first) * p.pixel_bytes;
            p.columns = taps.end - taps.first;
            for (ptrdiff_t c = 0; c < w->in_c; c += VECTOR_BYTES)
                store_within(out + c, clamp_bytes(&finish, pool_of(&p, c, !width && layer.averages)),
                             w->in_c - c);
        }
    }
    apply_table(&layer.finish, call->out, out - call->out);
}

static void run_pool(const void *given, const tk_call *call)
{
    const tk_pooling *layer = given;
    const tk_window *w = &layer->window;
    const bool takes_pairs = !layer->averages && w->kernel_w == 2 && !tk_window_pads(w);
    if (takes_pairs && w->kernel_h == 2)
        pool_rows(layer, call, 2, 2);
    else if (takes_pairs && w->kernel_h == 1)
        pool_rows(layer, call, 1, 2);
    else
        pool_rows(layer, call, 0, 0);
}

static tk_routine prepare_pool(const tk_pooling *layer)
{
    const tk_window *w = &layer->window;
    const int32_t largest = TK_MIN(w->kernel_h, w->in_h) * TK_MIN(w->kernel_w, w->in_w);
    return (tk_routine){layer->averages && largest > LARGEST_AVERAGE ? NULL : run_pool, layer};
}

typedef struct {
    rescaler factor;
    tk_reduction layer;
} packed_reduction;

static void run_reduction(const void *packed, const tk_call *call)
{
    const packed_reduction *reduction = packed;
    const tk_reduction layer = reduction->layer;
    const finisher finish = finisher_of(&layer.finish);
    patch p = {call->a, 0, layer.row_size, 1, layer.count};
    int8_t *out = call->out;
    for (int32_t row = 0; row < call->end_row; row++, p.first += layer.count * layer.row_size) {
        for (ptrdiff_t c = 0; c < layer.row_size; c += VECTOR_BYTES) {
            ints sums[4];
            if (layer.averages) {
                sum_of(&p, c, -layer.input_zero * layer.count, sums, 4);
                UNROLLED_FOR (int k = 0; k < 4; k++)
                    sums[k] = rescale(sums[k], &reduction->factor);
            }
            store_within(out + c,
                         layer.averages ? finish_ints(&finish, sums)
                                        : clamp_bytes(&finish, largest_of(&p, c)),
                         layer.row_size - c);
        }
        out += layer.row_size;
    }
    apply_table(&layer.finish, call->out, out - call->out);
}

static tk_routine prepare_reduction(tk_pool *pool, const tk_reduction *layer)
{
    const int64_t most = (int64_t)UINT8_MAX * layer->count;
    if (layer->row_size == 1 || (layer->averages ? !can_rescale((tk_int_range){-most, most}, layer->factor)
                                                 : layer->finish.zero != 0))
        return (tk_routine){0};
    packed_reduction *reduction = TK_NEW(pool, packed_reduction, 1);
    *reduction = (packed_reduction){rescaler_of(layer->factor), *layer};
    return (tk_routine){run_reduction, reduction};
}
