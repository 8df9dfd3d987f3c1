/* Convolutions for Helium. The biases already allow for the input's zero point, which padding therefore
 * holds. */
#pragma once

#include "compiler/kernels/helium.h"

typedef struct {
    tk_window window;
    int32_t input_zero, needs;
    tk_finish finish;
    const int8_t *weights;
    const int32_t *constants; /* for each four channels: biases, multipliers, shifts */
} tk_helium_conv;

TK_KERNEL int32x4_t tk_helium_end_sums(const tk_helium_conv *layer, int32x4_t sums, const int32_t *constants)
{
    return tk_helium_finish(&layer->finish, tk_helium_rescale(sums, vldrwq_s32(constants + 4),
                                                              vldrwq_s32(constants + 8), layer->needs));
}

/* Stores whole vectors: the next run covers the excess, and the scratch memory has room for the last. */
TK_KERNEL void tk_helium_copy_run(int8_t *to, const int8_t *from, int32_t count, int32_t zero)
{
    for (int32_t i = 0; i < count; i += 16)
        vstrbq_s8(to + i, from ? tk_helium_load16(from, i, count) : vdupq_n_s8((int8_t)zero));
}

/* The bytes of window `x` in the order of a filter. `lines` are the rows under the kernel. */
TK_KERNEL const int8_t *tk_helium_patch(const tk_helium_conv *layer, const int8_t *const *lines, int32_t x,
                                        int8_t *patch)
{
    const tk_window *w = &layer->window;
    const int32_t left = x * w->stride_w - w->pad_left, run = w->kernel_w * w->in_c;
    if (tk_helium_reads_in_place(w))
        return lines[0] + left * w->in_c;
    if (w->dilation_w == 1 && left >= 0 && left + w->kernel_w <= w->in_w) {
        for (int32_t ky = 0; ky < w->kernel_h; ky++)
            tk_helium_copy_run(patch + ky * run, lines[ky] ? lines[ky] + left * w->in_c : NULL, run,
                               layer->input_zero);
        return patch;
    }
    for (int32_t ky = 0; ky < w->kernel_h; ky++)
        for (int32_t kx = 0; kx < w->kernel_w; kx++) {
            const int32_t column = tk_window_column(w, x, kx);
            tk_helium_copy_run(patch + ky * run + kx * w->in_c,
                               lines[ky] && column >= 0 ? lines[ky] + column * w->in_c : NULL, w->in_c,
                               layer->input_zero);
        }
    return patch;
}

/* A patch times four filters, which take turns 16 bytes at a time and then with what is left of each. */
TK_KERNEL int32x4_t tk_helium_dot4(const int8_t *patch, const int8_t *weights, int32_t depth)
{
    int32_t a = 0, b = 0, c = 0, d = 0;
    const int32_t tail = depth % 16;
    if (depth >= 16)
        __asm__("dls lr, %[count]\n"
                "1: vldrb.8 q0, [%[patch]], #16\n"
                "vldrb.8 q1, [%[weights]], #16\n"
                "vmladava.s8 %[a], q0, q1\n"
                "vldrb.8 q1, [%[weights]], #16\n"
                "vmladava.s8 %[b], q0, q1\n"
                "vldrb.8 q1, [%[weights]], #16\n"
                "vmladava.s8 %[c], q0, q1\n"
                "vldrb.8 q1, [%[weights]], #16\n"
                "vmladava.s8 %[d], q0, q1\n"
                "le lr, 1b"
                : [a] "+&Te"(a), [b] "+&Te"(b), [c] "+&Te"(c), [d] "+&Te"(d), [patch] "+&r"(patch),
                  [weights] "+&r"(weights)
                : [count] "r"(depth / 16)
                : "q0", "q1", "lr", "memory");
    if (tail) {
        const int8x16_t in = tk_helium_load16(patch, 0, tail); /* zeros cancel the next filter's weights */
        a = depth < 16 ? vmladavq_s8(in, vldrbq_s8(weights)) : vmladavaq_s8(a, in, vldrbq_s8(weights));
        weights += tail;
        b = depth < 16 ? vmladavq_s8(in, vldrbq_s8(weights)) : vmladavaq_s8(b, in, vldrbq_s8(weights));
        weights += tail;
        c = depth < 16 ? vmladavq_s8(in, vldrbq_s8(weights)) : vmladavaq_s8(c, in, vldrbq_s8(weights));
        weights += tail;
        d = depth < 16 ? vmladavq_s8(in, vldrbq_s8(weights)) : vmladavaq_s8(d, in, vldrbq_s8(weights));
    }
    int32x4_t sums;
    __asm__("vmov %e0, %1, %2\n"
            "vmov %f0, %3, %4"
            : "=w"(sums)
            : "r"(a), "r"(b), "r"(c), "r"(d));
    return sums;
}

/* A fused pool never has sums that wrap round, so its bias can be added last. */
TK_KERNEL void tk_helium_conv_pixel(const tk_helium_conv *layer, const int8_t *const *patches, int8_t *out)
{
    const tk_window *w = &layer->window;
    const int32_t depth = w->kernel_h * w->kernel_w * w->in_c;
    const int32_t *constants = layer->constants;
    const int8_t *weights = layer->weights;
    for (int32_t c = 0; c < w->out_c; c += 4, weights += 4 * depth, constants += TK_HELIUM_CONSTANTS) {
        int32x4_t sums = tk_helium_dot4(patches[0], weights, depth);
#pragma GCC unroll 3
        for (int32_t i = 1; i < w->pool * w->pool; i++)
            sums = vmaxq_s32(sums, tk_helium_dot4(patches[i], weights, depth));
        sums = vaddq_s32(sums, vldrwq_s32(constants));
        tk_helium_store4(out, c, w->out_c, tk_helium_end_sums(layer, sums, constants));
    }
}

TK_KERNEL void tk_helium_conv_s8(const tk_helium_conv *layer, const tk_call *call)
{
    const tk_window *w = &layer->window;
    const int32_t depth = w->kernel_h * w->kernel_w * w->in_c;
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        const int8_t *lines[2][TK_HELIUM_TALLEST], *patches[4];
        for (int32_t dy = 0; dy < w->pool; dy++)
            for (int32_t ky = 0; ky < w->kernel_h; ky++)
                lines[dy][ky] = tk_window_row(w, call, row, dy, ky);
        int8_t *out = tk_window_output(w, call, row);
        for (int32_t x = 0; x < w->out_w; x++, out += w->out_c) {
            for (int32_t i = 0; i < w->pool * w->pool; i++)
                patches[i] =
                    tk_helium_patch(layer, lines[i / 2], x * w->pool + i % 2, call->scratch + i * depth);
            tk_helium_conv_pixel(layer, patches, out);
        }
    }
}

/* Eight channels from `first`: the even ones in one vector of sums and the odd in another. The weights are
 * [tap][8]. `inside` promises that no tap lies in the padding. */
TK_KERNEL void tk_helium_depthwise_block(const tk_helium_conv *layer, const int8_t *const *lines, int32_t x,
                                         int32_t first, const int8_t *weights, const int32_t *constants,
                                         int32_t inside, int8_t *out)
{
    const tk_window *w = &layer->window;
    const mve_pred16_t used = vctp16q((uint32_t)w->in_c);
    int32x4_t even = vldrwq_s32(constants), odd = vldrwq_s32(constants + TK_HELIUM_CONSTANTS);
#pragma GCC unroll 3
    for (int32_t ky = 0; ky < w->kernel_h; ky++)
#pragma GCC unroll 5
        for (int32_t kx = 0; kx < w->kernel_w; kx++, weights += 8) {
            const int32_t column = x * w->stride_w + kx * w->dilation_w - w->pad_left;
            int16x8_t in = vdupq_n_s16((int16_t)layer->input_zero);
            if (inside || (lines[ky] && column >= 0 && column < w->in_w)) {
                const int8_t *from = lines[ky] + column * w->in_c + first;
                in = w->in_c < 8 ? vldrbq_z_s16(from, used) : vldrbq_s16(from);
            }
            even = vaddq_s32(even, vmullbq_int_s16(in, vldrbq_s16(weights)));
            odd = vaddq_s32(odd, vmulltq_int_s16(in, vldrbq_s16(weights)));
            /* Or GCC loads every tap first, and keeps them on the stack. */
            __asm__ volatile("" : "+w"(even), "+w"(odd)::"memory");
        }
    even = tk_helium_end_sums(layer, even, constants);
    odd = tk_helium_end_sums(layer, odd, constants + TK_HELIUM_CONSTANTS);
    const int16x8_t both = vmovntq_s32(vreinterpretq_s16_s32(even), odd);
    if (w->in_c < 8)
        vstrbq_p_s16(out, both, used);
    else
        vstrbq_s16(out + first, both);
}

TK_KERNEL void tk_helium_depthwise_pixel(const tk_helium_conv *layer, const int8_t *const *lines, int32_t x,
                                         int32_t inside, int8_t *out)
{
    const tk_window *w = &layer->window;
    for (int32_t c = 0; c < w->out_c; c += 8)
        tk_helium_depthwise_block(layer, lines, x, tk_helium_block_start(c, w->out_c),
                                  layer->weights + c * w->kernel_h * w->kernel_w,
                                  layer->constants + c * (TK_HELIUM_CONSTANTS / 4), inside, out);
}

TK_KERNEL void tk_helium_depthwise_s8(const tk_helium_conv *layer, const tk_call *call)
{
    const tk_window *w = &layer->window;
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        const int8_t *lines[TK_HELIUM_TALLEST];
        for (int32_t ky = 0; ky < w->kernel_h; ky++)
            lines[ky] = tk_window_row(w, call, row, 0, ky);
        int8_t *out = tk_window_output(w, call, row);
        for (int32_t x = 0; x < w->out_w; x++, out += w->out_c)
            if (lines[0] && lines[w->kernel_h - 1] && tk_window_column(w, x, 0) >= 0 &&
                tk_window_column(w, x, w->kernel_w - 1) >= 0)
                tk_helium_depthwise_pixel(layer, lines, x, 1, out);
            else
                tk_helium_depthwise_pixel(layer, lines, x, 0, out);
    }
}
