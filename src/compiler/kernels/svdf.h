/* The part of an SVDF that follows its dense layer: a filter in time on each feature, summed `rank` at a
 * time. The second input is its state: the next place to fill as a word, then a ring of
 * [memory][batches][filters]. */
#pragma once

#include "compiler/kernels/elements.h"

typedef struct {
    int32_t batches, filters, memory, rank;
    int32_t type; /* of the features and the state: TK_S16, with bytes out, or TK_F32 */
    tk_factor factor;
    tk_finish finish;
    tk_limits limits;
    const void *weights; /* [2 * memory][filters]: from the oldest to the newest, twice, so that the ring is
                            read in order */
    const void *biases;  /* int32_t or float */
} tk_svdf;

enum { TK_SVDF_BLOCK = 4 };

TK_KERNEL void tk_svdf_place(const tk_svdf *layer, const int8_t *in, const int8_t *weights, int32_t count,
                             int32_t *sums, float *reals)
{
#ifdef TK_HAS_DSP
    if (layer->type == TK_S16 && layer->rank == 1 && count == TK_SVDF_BLOCK) {
        uint32_t a[2], b[2];
        TK_UNROLLED
        for (int32_t i = 0; i < 2; i++) {
            memcpy(&a[i], in + 4 * i, sizeof *a);
            memcpy(&b[i], weights + 4 * i, sizeof *b);
        }
        __asm__(
            "smlabb %0, %4, %5, %0\n\tsmlatt %1, %4, %5, %1\n\tsmlabb %2, %6, %7, %2\n\tsmlatt %3, %6, %7, %3"
            : "+&r"(sums[0]), "+&r"(sums[1]), "+&r"(sums[2]), "+r"(sums[3])
            : "r"(a[0]), "r"(b[0]), "r"(a[1]), "r"(b[1]));
        return;
    }
#endif
    for (int32_t r = 0; r < layer->rank; r++) {
        TK_UNROLLED
        for (int32_t c = 0; c < count; c++) {
            const int32_t i = c * layer->rank + r;
            if (layer->type == TK_F32)
                reals[c] += tk_product(TK_READ(tk_f32, in)[i], TK_READ(tk_f32, weights)[i]);
            else
                sums[c] = tk_plus(sums[c], TK_READ(tk_s16, in)[i] * TK_READ(tk_s16, weights)[i]);
        }
    }
}

/* `count` outputs from `unit` on. */
TK_KERNEL void tk_svdf_block(const tk_svdf *layer, const int8_t *ring, int32_t oldest, int32_t batch,
                             int32_t unit, int32_t count, int8_t *out)
{
    const int32_t bytes = tk_element_bytes(layer->type), line = layer->batches * layer->filters * bytes;
    const int32_t first = unit * layer->rank;
    const int8_t *weights =
        (const int8_t *)layer->weights + ((layer->memory - oldest) * layer->filters + first) * bytes;
    int32_t sums[TK_SVDF_BLOCK] = {0};
    float reals[TK_SVDF_BLOCK] = {0};
    ring += (batch * layer->filters + first) * bytes;
    TK_UNROLLED_BY_8
    for (int32_t place = 0; place < layer->memory; place++)
        tk_svdf_place(layer, ring + place * line, weights + place * layer->filters * bytes, count, sums,
                      reals);
    TK_UNROLLED
    for (int32_t c = 0; c < count; c++)
        if (layer->type != TK_F32)
            sums[c] = tk_rescale(tk_plus(sums[c], TK_READ(tk_s32, layer->biases)[unit + c]), layer->factor);
    TK_UNROLLED
    for (int32_t c = 0; c < count; c++) {
        if (layer->type == TK_F32)
            *TK_WRITE(tk_f32, out + 4 * (unit + c)) =
                tk_limited(&layer->limits, reals[c] + TK_READ(tk_f32, layer->biases)[unit + c]);
        else
            out[unit + c] = tk_finish_value(&layer->finish, sums[c]);
    }
}

TK_KERNEL void tk_svdf_any(const tk_svdf *layer, const tk_call *call)
{
    const int32_t line = layer->batches * layer->filters * tk_element_bytes(layer->type);
    const int32_t units = layer->filters / layer->rank, blocked = units / TK_SVDF_BLOCK * TK_SVDF_BLOCK;
    int8_t *state = tk_call_state(call), *ring = state + sizeof(int32_t);
    const int32_t newest = *TK_READ(tk_s32, state), oldest = newest + 1 < layer->memory ? newest + 1 : 0;
    memcpy(ring + newest * line, call->a, (size_t)line);
    *TK_WRITE(tk_s32, state) = oldest;
    for (int32_t batch = 0; batch < layer->batches; batch++) {
        int8_t *out = call->out + batch * units * (layer->type == TK_F32 ? 4 : 1);
        for (int32_t unit = 0; unit < blocked; unit += TK_SVDF_BLOCK)
            tk_svdf_block(layer, ring, oldest, batch, unit, TK_SVDF_BLOCK, out);
        for (int32_t unit = blocked; unit < units; unit++)
            tk_svdf_block(layer, ring, oldest, batch, unit, 1, out);
    }
}
