/* Convolutions for cores whose only multiplier takes two 32-bit numbers.
 *
 * Two windows share each multiplication: their inputs lie in the halves of a word, x0 + x1 * 65536. The
 * compiler knows the weights, and cuts them into runs so short that neither half of a sum can overflow. After
 * each run the halves are added to 32-bit totals. */
#pragma once

#include "compiler/kernels/naked.h"
#include "compiler/kernels/scalar_layout.h"
#include "compiler/kernels/window.h"

#ifdef __GNUC__
#define TK_SHARED static __attribute__((noinline, unused))
#define TK_FALL __attribute__((fallthrough));
#define TK_FENCE __asm__ volatile("");
/* Without this, sums are regrouped into more registers than there are. */
#ifdef TK_THUMB1
#define TK_KEEP(value) __asm__ volatile("" : "+l"(value));
#else
#define TK_KEEP(value) __asm__ volatile("" : "+r"(value));
#endif
typedef uint32_t __attribute__((may_alias)) tk_pair;
#else
#define TK_SHARED static
#define TK_FALL
#define TK_FENCE
#define TK_KEEP(value)
typedef uint32_t tk_pair;
#endif

#if defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 8)
#define TK_WHOLLY_UNROLLED _Pragma("GCC unroll 9")
#else
#define TK_WHOLLY_UNROLLED
#endif

typedef struct {
    tk_window window;
    int32_t input_zero, channels_at_once; /* 1, or 2 where there are registers for it */
    tk_finish finish;
    const int8_t *runs; /* for each block of channels: a length and that many weights of each, until a 0 */
    const int32_t *biases;
    const tk_factor *factors;
} tk_scalar_conv;

/* clang-format off */
#define TK_MIDDLES 0x80008000u /* where both halves start, so that neither borrows from the other */
#define TK_WORDS(step, arg) step(0, arg) step(1, arg) step(2, arg) step(3, arg)
#define TK_RUN(tap) \
    switch (length) { \
    case 8: tap(7) TK_FALL case 7: tap(6) TK_FALL case 6: tap(5) TK_FALL case 5: tap(4) TK_FALL \
    case 4: tap(3) TK_FALL case 3: tap(2) TK_FALL case 2: tap(1) TK_FALL default: tap(0) \
    }
#define TK_START(i, sum) uint32_t sum##i = TK_MIDDLES;
#define TK_WORD(i, k) a##i += patch[4 * (k) + (i)] * first; TK_KEEP(a##i) \
    if (block == 2) { b##i += patch[4 * (k) + (i)] * second; TK_KEEP(b##i) }
#define TK_TAP(k) { \
    const uint32_t first = (uint32_t)runs[block * (k) + 1], second = (uint32_t)runs[block * (k) + block]; \
    TK_WORDS(TK_WORD, k) }
#define TK_ZERO(i, sum) uint32_t whole_##sum##i = 0, high_##sum##i = 0;
#define TK_END(i, sum) whole_##sum##i += sum##i; TK_KEEP(sum##i) \
    high_##sum##i += sum##i >> 16; TK_FENCE
#define TK_SPLIT(i, sum) *sums++ = whole_##sum##i - (high_##sum##i << 16); *sums++ = high_##sum##i;

/* Gives the eight windows' sums for each of `block` channels, and the next block's runs. */
TK_KERNEL const int8_t *tk_scalar_sums(const tk_pair *patch, const int8_t *runs, uint32_t *sums, uint32_t block)
{
    TK_WORDS(TK_ZERO, a) TK_WORDS(TK_ZERO, b)
    for (uint32_t length; (length = (uint8_t)*runs); runs += block * length + 1, patch += (size_t)4 * length) {
        TK_WORDS(TK_START, a) TK_WORDS(TK_START, b)
        TK_RUN(TK_TAP)
        TK_WORDS(TK_END, a) TK_WORDS(TK_END, b)
    }
    TK_WORDS(TK_SPLIT, a)
    if (block == 2) { TK_WORDS(TK_SPLIT, b) }
    return runs + 1;
}

TK_SHARED const int8_t *tk_scalar_two(const tk_pair *patch, const int8_t *runs, uint32_t *sums)
{
    return tk_scalar_sums(patch, runs, sums, 2);
}

#if defined(TK_THUMB1) && defined(__GNUC__)
/* The same for one channel. A compiler cannot fit it into eight low registers: r0 patch, r1 runs, r2 and r3 a
 * product, r4 to r7 the sums. The totals of three words lie in high registers, and the fourth's on the stack. */
#define TK_ASM_WORD(k, i, sum) "ldr r3, [r0, #16*" #k "+4*" #i "]\n muls r3, r2, r3\n adds " #sum ", r3\n"
#define TK_ASM_TAP(k) "movs r2, #" #k "+1\n ldrsb r2, [r1, r2]\n" \
    TK_ASM_WORD(k, 0, r4) TK_ASM_WORD(k, 1, r5) TK_ASM_WORD(k, 2, r6) TK_ASM_WORD(k, 3, r7)
#define TK_ASM_END(sum, whole, high) "add " #whole ", " #sum "\n lsrs " #sum ", #16\n add " #high ", " #sum "\n"
#define TK_ASM_SPLIT(whole, high) "mov r3, " #whole "\n mov r4, " #high "\n lsls r5, r4, #16\n subs r3, r5\n stmia r2!, {r3, r4}\n"
TK_NAKED const int8_t *tk_scalar_one(const tk_pair *patch TK_UNUSED, const int8_t *runs TK_UNUSED, uint32_t *sums TK_UNUSED)
{
    __asm__(".syntax unified\n push {r4-r7, lr}\n mov r4, r8\n mov r5, r9\n mov r6, r10\n mov r7, r11\n push {r2, r4-r7}\n"
            "movs r3, #0\n movs r4, #0\n mov r8, r3\n mov r9, r3\n mov r10, r3\n mov r11, r3\n mov r12, r3\n mov lr, r3\n"
            "movs r5, #0x80\n lsls r6, r5, #16\n adds r5, r6\n lsls r5, #8\n push {r3-r5}\n ldrb r2, [r1]\n"
            "1: ldr r4, [sp, #8]\n movs r5, r4\n movs r6, r4\n movs r7, r4\n"
            "movs r3, #8\n subs r3, r2\n movs r2, #28\n muls r3, r2, r3\n add pc, r3\n nop\n" /* a tap has 28 bytes */
            TK_ASM_TAP(7) TK_ASM_TAP(6) TK_ASM_TAP(5) TK_ASM_TAP(4) TK_ASM_TAP(3) TK_ASM_TAP(2) TK_ASM_TAP(1) TK_ASM_TAP(0)
            TK_ASM_END(r4, r8, r9) TK_ASM_END(r5, r10, r11) TK_ASM_END(r6, r12, lr)
            "ldr r2, [sp]\n adds r2, r7\n str r2, [sp]\n ldr r2, [sp, #4]\n lsrs r7, #16\n adds r2, r7\n str r2, [sp, #4]\n"
            "ldrb r2, [r1]\n adds r1, r2\n lsls r2, #4\n adds r0, r2\n adds r1, #1\n ldrb r2, [r1]\n"
            "cmp r2, #0\n beq 2f\n b 1b\n"
            "2: pop {r6, r7}\n add sp, #4\n pop {r2}\n"
            TK_ASM_SPLIT(r8, r9) TK_ASM_SPLIT(r10, r11) TK_ASM_SPLIT(r12, lr) TK_ASM_SPLIT(r6, r7)
            "adds r0, r1, #1\n pop {r4-r7}\n mov r8, r4\n mov r9, r5\n mov r10, r6\n mov r11, r7\n pop {r4-r7, pc}\n");
}
#else
TK_SHARED const int8_t *tk_scalar_one(const tk_pair *patch, const int8_t *runs, uint32_t *sums)
{
    return tk_scalar_sums(patch, runs, sums, 1);
}
#endif
/* clang-format on */

/* Puts `count` inputs, or with no `in` as many of `zero`, into one lane of the patch. The low one goes first.
 */
TK_KERNEL void tk_scalar_pack(tk_pair *words, int32_t is_high, const int8_t *in, int32_t zero, int32_t count)
{
    if (!in) {
        for (int32_t i = 0; i < count; i++, words += 4)
            *words = is_high ? *words + ((uint32_t)zero << 16) : (uint32_t)zero;
    } else if (is_high) {
        TK_UNROLLED
        for (int32_t i = 0; i < count; i++)
            words[4 * i] += (uint32_t)in[i] << 16;
    } else {
        TK_UNROLLED
        for (int32_t i = 0; i < count; i++)
            words[4 * i] = (uint32_t)in[i];
    }
}

TK_KERNEL void tk_scalar_gather(const tk_scalar_conv *layer, const int8_t *const *lines, int32_t x,
                                int32_t lane, tk_pair *patch)
{
    const tk_window *w = &layer->window;
    const int32_t column = x * w->stride_w - w->pad_left, depth = w->in_c, line_size = w->kernel_w * depth;
    const int32_t is_inside = w->dilation_w == 1 && column >= 0 && column + w->kernel_w <= w->in_w;
    patch += lane >> 1;
    for (int32_t ky = 0; ky < w->kernel_h; ky++, patch += 4 * line_size) {
        if (is_inside || !lines[ky]) {
            tk_scalar_pack(patch, lane & 1, lines[ky] ? lines[ky] + column * depth : NULL, layer->input_zero,
                           line_size);
            continue;
        }
        for (int32_t kx = 0; kx < w->kernel_w; kx++) {
            const int32_t at = tk_window_column(w, x, kx);
            tk_scalar_pack(patch + 4 * kx * depth, lane & 1, at < 0 ? NULL : lines[ky] + at * depth,
                           layer->input_zero, depth);
        }
    }
}

/* All channels of the `count` outputs whose windows are in the patch. */
TK_KERNEL void tk_scalar_outputs(const tk_scalar_conv *layer, const tk_pair *patch, int8_t *const *outs,
                                 int32_t count)
{
    const int32_t windows = layer->window.pool * layer->window.pool, block = layer->channels_at_once;
    const int8_t *runs = layer->runs;
    uint32_t sums[2 * TK_LANES];
    for (int32_t c = 0; c < layer->window.out_c; c++) {
        if (block == 1)
            runs = tk_scalar_one(patch, runs, sums);
        else if (!(c & 1))
            runs = tk_scalar_two(patch, runs, sums);
        const uint32_t *sum = sums + (c & (block - 1)) * TK_LANES, bias = (uint32_t)layer->biases[c];
        const tk_factor factor = layer->factors[c];
        for (int8_t *const *out = outs; out != outs + count; out++, sum += windows) {
            int32_t largest = (int32_t)(sum[0] + bias);
            TK_UNROLLED
            for (int32_t i = 1; i < windows; i++)
                largest = (int32_t)(sum[i] + bias) > largest ? (int32_t)(sum[i] + bias) : largest;
            (*out)[c] = tk_finish_value(&layer->finish, tk_scalar_rescale(largest, factor));
        }
    }
}

TK_KERNEL void tk_scalar_conv_s8(const tk_scalar_conv *layer, const tk_call *call)
{
    const tk_window *w = &layer->window;
    const int32_t windows = w->pool * w->pool;
    tk_pair *patch = (tk_pair *)(void *)call->scratch;
    const int8_t *lines[TK_MOST_LINES];
    int8_t *outs[TK_LANES];
    int32_t count = 0;
    for (int32_t row = call->first_row; row < call->end_row; row++) {
        int8_t *out = tk_window_output(w, call, row);
        for (int32_t dy = 0; dy < w->pool; dy++)
            for (int32_t ky = 0; ky < w->kernel_h; ky++)
                lines[dy * w->kernel_h + ky] = tk_window_row(w, call, row, dy, ky);
        for (int32_t x = 0; x < w->out_w; x++, out += w->out_c) {
            for (int32_t i = 0; i < windows; i++)
                tk_scalar_gather(layer, lines + (i >> 1) * w->kernel_h, x * w->pool + (i & 1),
                                 count * windows + i, patch);
            outs[count++] = out;
            if (count * windows == TK_LANES || (x + 1 == w->out_w && row + 1 == call->end_row)) {
                tk_scalar_outputs(layer, patch, outs, count);
                count = 0;
            }
        }
    }
}
