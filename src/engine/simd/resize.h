/* Bilinear resizing of bytes, a row at a time: down, then across, then back to bytes. */
#pragma once

INLINE ints load_ints(const int32_t *from)
{
    return (ints)load_bytes(from);
}

INLINE void blend_rows(const int8_t *upper, const int8_t *lower, int32_t share, int32_t count, int32_t *out)
{
    for (ptrdiff_t i = 0; i < count; i += LANES) {
        const ints from = widen(upper + i);
        store_bytes(out + i, (bytes)(from * TK_RESIZE_ONE + (widen(lower + i) - from) * share));
    }
}

/* Lanes past a pixel's end hold anything, so they are unsigned; the next pixel covers them. */
INLINE void blend_columns(const tk_resize *layer, const int32_t *in, int32_t *out)
{
    const ptrdiff_t channels = layer->pixel_bytes;
    const tk_resize_source *x = layer->sources + layer->out_h, *end = x + layer->out_w;
    for (; x < end; x++, out += channels) {
        const int32_t *left = in + x->low * channels, *right = in + x->high * channels;
        const uint32_t share = (uint32_t)x->share;
        for (ptrdiff_t c = 0; c < channels; c += LANES) {
            const unsigned_ints from = (unsigned_ints)load_ints(left + c),
                                to = (unsigned_ints)load_ints(right + c);
            store_bytes(out + c, (bytes)(from * TK_RESIZE_ONE + (to - from) * share));
        }
    }
}

INLINE void round_blends(const int32_t *in, int32_t count, int8_t *out)
{
    for (ptrdiff_t i = 0; i < count; i += VECTOR_BYTES) {
        ints values[4];
        UNROLLED_FOR (int k = 0; k < 4; k++) {
            const ints sum = load_ints(in + i + k * LANES);
            values[k] = (ints)((unsigned_ints)sum + (unsigned_ints)(sum >> 31) + (1 << 19)) >> 20;
        }
        store_within(out + i, narrow(values, 0), count - i);
    }
}

static size_t blend_room(const tk_resize *layer, int32_t width)
{
    return TK_ROUND_UP((size_t)width * (size_t)layer->pixel_bytes + LANES, VECTOR_BYTES);
}

static void run_bilinear(const void *given, const tk_call *call)
{
    const tk_resize layer = *(const tk_resize *)given;
    const int32_t in_bytes = layer.in_w * layer.pixel_bytes, out_bytes = layer.out_w * layer.pixel_bytes;
    int32_t *down = (int32_t *)call->scratch, *across = down + blend_room(&layer, layer.in_w);
    for (int32_t row = 0; row < call->end_row; row++) {
        const tk_resize_source y = layer.sources[row % layer.out_h];
        const int8_t *image = call->a + row / layer.out_h * layer.in_h * in_bytes;
        blend_rows(image + y.low * in_bytes, image + y.high * in_bytes, y.share, in_bytes, down);
        blend_columns(&layer, down, across);
        round_blends(across, out_bytes, call->out + row * out_bytes);
    }
}

static tk_routine prepare_resize(const tk_resize *layer)
{
    if (layer->method != TK_BILINEAR)
        return (tk_routine){layer->method == TK_NEAREST ? tk_resize_short_runs : NULL, layer};
    return (tk_routine){run_bilinear, layer,
                        (blend_room(layer, layer->in_w) + blend_room(layer, layer->out_w)) * sizeof(int32_t)};
}
