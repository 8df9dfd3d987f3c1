/* What the kernels share for cores whose only multiplier takes two 32-bit numbers. Their inner loops are C,
 * but on Thumb-1, whose registers no compiler uses well, they are generated assembly. */
#pragma once

#include "compiler/kernels/naked.h"
#include "compiler/kernels/scalar_layout.h"
#include "compiler/kernels/window.h"

#ifdef __GNUC__
#define TK_SHARED static __attribute__((noinline, unused))
#define TK_FALL __attribute__((fallthrough));
#define TK_UNREACHABLE __builtin_unreachable();
#define TK_IS_RARE(condition) __builtin_expect(condition, 0)
/* Has a value worked out here, into a register. Else compilers regroup sums and addresses into more registers
 * than there are, repeat work, and branch round what is rare. */
#define TK_KEEP(value) __asm__ volatile("" : "+r"(value))
/* The same, but the compiler still knows the value, and need not keep it in the same register. */
#define TK_NEED(value) __asm__ volatile("" : : "r"(value))
typedef int32_t __attribute__((may_alias)) tk_int;
#else
#define TK_SHARED static
#define TK_FALL
#define TK_UNREACHABLE
#define TK_IS_RARE(condition) (condition)
#define TK_KEEP(value) (void)0
#define TK_NEED(value) (void)0
typedef int32_t tk_int;
#endif

#if defined(__GNUC__) && defined(__OPTIMIZE__) && (defined(__clang__) || __GNUC__ >= 8)
#ifdef __clang__
#define TK_WHOLLY_UNROLLED _Pragma("unroll")
#else
#define TK_WHOLLY_UNROLLED _Pragma("GCC unroll 18")
#endif
#else
#define TK_WHOLLY_UNROLLED
#endif

/* Each channel has a bias, from which whatever the kernel adds to its sums is taken, and a factor. */
enum { TK_CHANNEL_WORDS = 3 };

typedef struct {
    int32_t bias;
    tk_factor factor;
} tk_scalar_channel;

TK_KERNEL tk_scalar_channel tk_scalar_channel_at(const int32_t *channels, int32_t c)
{
    const int32_t *words = channels + TK_CHANNEL_WORDS * c;
    const tk_scalar_channel channel = {words[0], {words[1], words[2]}};
    return channel;
}

/* Sum i of channel c is sums[c * stride + i], and its byte goes to out[offsets[i] + c]. */
typedef struct {
    int8_t *out;
    const int32_t *channels;
    const tk_int *offsets;
    int32_t channel_count, count, stride;
} tk_scalar_places;

typedef struct {
    tk_window window;
    int32_t input_zero, pads, method;
    tk_finish finish;
    const int32_t *channels;
    void (*store)(const tk_int *sums, const tk_scalar_places *places, const int8_t *table); /* may be NULL */
} tk_scalar_layer;

/* The reference's two roundings make one: with a shift of -n, they add 1 + 2^n to sum * multiplier / 2^30, or
 * 2 less for a negative sum, and shift by n + 1. */
typedef struct {
    tk_factor factor;
    int32_t rounding, negative_rounding, bits; /* with the zero point */
} tk_scalar_rescaling;

TK_KERNEL tk_scalar_rescaling tk_scalar_prepare(const tk_finish *finish, int32_t method, tk_factor factor)
{
    tk_scalar_rescaling r = {factor, 0, 0, 1 - factor.shift};
    if (method == TK_SCALAR_ANY)
        return r;
    r.rounding = (int32_t)((uint32_t)(2 * finish->zero + 1) << -factor.shift) + 1;
    r.negative_rounding = r.rounding - 2;
    TK_KEEP(r.bits);
    if (method == TK_SCALAR_SIGNED)
        TK_KEEP(r.negative_rounding);
    return r;
}

TK_KERNEL void tk_scalar_put(const tk_finish *finish, int32_t method, tk_scalar_rescaling r, int32_t sum,
                             int8_t *place)
{
    int32_t value = finish->low;
    if (method == TK_SCALAR_ANY) {
        *place = tk_finish_value(finish, tk_rescale(sum, r.factor));
        return;
    }
    if (sum >= 0) {
        value = (int32_t)((uint64_t)((uint32_t)sum * 4) * (uint32_t)r.factor.multiplier >> 32);
        value = (value + r.rounding) >> r.bits;
        if (TK_IS_RARE(value > finish->high)) {
            value = finish->high;
            TK_KEEP(value);
        }
    } else if (method == TK_SCALAR_SIGNED) {
        value = (int32_t)((int64_t)(sum * 4) * r.factor.multiplier >> 32);
        value = (value + r.negative_rounding) >> r.bits;
        if (TK_IS_RARE(value < finish->low)) {
            value = finish->low;
            TK_KEEP(value);
        }
    }
    TK_KEEP(value);
    *place = finish->table ? finish->table[(uint8_t)value] : (int8_t)value;
}

TK_KERNEL void tk_scalar_store(const tk_scalar_layer *layer, const tk_int *sums, tk_scalar_places places)
{
    if (layer->store) {
        const tk_scalar_places copy = places;
        layer->store(sums, &copy, layer->finish.table);
        return;
    }
    for (int32_t c = 0; c < places.channel_count; c++, sums += places.stride) {
        const tk_scalar_channel channel = tk_scalar_channel_at(places.channels, c);
        const tk_scalar_rescaling r = tk_scalar_prepare(&layer->finish, layer->method, channel.factor);
        for (int32_t i = 0; i < places.count; i++)
            tk_scalar_put(&layer->finish, layer->method, r, sums[i] + channel.bias,
                          places.out + c + places.offsets[i]);
    }
}

TK_KERNEL int32_t tk_scalar_pooled(int32_t a, int32_t b, int32_t c, int32_t d)
{
    a = a > b ? a : b;
    c = c > d ? c : d;
    return a > c ? a : c;
}

/* How many of `total`, from `first` on, go into one part of `most`. */
TK_KERNEL int32_t tk_scalar_part(int32_t first, int32_t most, int32_t total)
{
    return total % most && first + most > total ? total % most : most;
}

/* Whether column `first + i` lies on the input, where `first` is between -pad_left and `last_first`. For most
 * constant i that needs no test. */
TK_KERNEL int32_t tk_scalar_is_inside(const tk_window *w, int32_t first, int32_t last_first, int32_t i)
{
    return (i >= w->pad_left || first + i >= 0) && (last_first + i < w->in_w || first + i < w->in_w);
}

/* line + offset, which may lie in the padding before the line. */
TK_KERNEL const int8_t *tk_scalar_address(const int8_t *line, int32_t offset)
{
    uintptr_t address = (uintptr_t)line + (uintptr_t)(intptr_t)offset;
    TK_KEEP(address);
    return (const int8_t *)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* Goes through the output pixels of a call, and stays on the last. */
typedef struct {
    int32_t row, x;
    int32_t offset;       /* of the pixel from call->out */
    const int8_t **lines; /* as [row of the pool][kernel row]; those of the row before stay valid too */
} tk_cursor;

typedef const int8_t *tk_cursor_lines[2][TK_MOST_LINES];

/* Just before the first pixel. */
TK_KERNEL tk_cursor tk_cursor_start(const tk_window *w, const tk_call *call)
{
    const tk_cursor cursor = {call->first_row - 1, w->out_w - 1, 0, NULL};
    return cursor;
}

TK_KERNEL int32_t tk_cursor_is_last(const tk_cursor *cursor, const tk_window *w, const tk_call *call)
{
    return cursor->x == w->out_w - 1 && cursor->row == call->end_row - 1;
}

TK_KERNEL void tk_cursor_next(tk_cursor *cursor, const tk_window *w, const tk_call *call,
                              tk_cursor_lines room)
{
    if (cursor->x < w->out_w - 1) {
        cursor->x++;
        cursor->offset += w->out_c;
    } else if (cursor->row < call->end_row - 1) {
        cursor->row++;
        cursor->x = 0;
        cursor->offset = (int32_t)(tk_window_output(w, call, cursor->row) - call->out);
        cursor->lines = room[cursor->row & 1];
        for (int32_t dy = 0; dy < w->pool; dy++)
            for (int32_t ky = 0; ky < w->kernel_h; ky++)
                cursor->lines[dy * w->kernel_h + ky] = tk_window_row(w, call, cursor->row, dy, ky);
    }
}
