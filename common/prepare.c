#include "common/prepare.h"

#include <string.h>

/* One direction of the resize. Lengths are in units that make every edge a whole number. */
typedef struct {
    int source_first, source_count; /* the part of the frame that is used */
    int first, count;               /* the part of the picture that it fills */
    uint32_t source_step, step;     /* the length of a frame pixel and of a picture pixel */
    uint32_t window;                /* the length that one picture pixel averages: the longer of the two */
} axis;

/* The frame pixels under one window. All but the first and the last weigh source_step. */
typedef struct {
    int first, last;
    uint32_t first_weight, last_weight;
} span;

typedef struct {
    const tk_frame *frame;
    axis x, y;
    int planes;     /* values worked out for each picture pixel */
    bool make_grey; /* from colour */
    bool same_size;
} resizer;

enum { LUMA_RED = 77, LUMA_GREEN = 150, LUMA_BLUE = 29, LUMA_TOTAL = 256 }; /* ITU-R BT.601 */

static uint32_t common_divisor(uint32_t a, uint32_t b)
{
    while (b) {
        uint32_t rest = a % b;
        a = b;
        b = rest;
    }
    return a ? a : 1;
}

static int scaled_side(int side, int numerator, int denominator)
{
    int scaled = (side * numerator + denominator / 2) / denominator;
    return scaled > 0 ? scaled : 1;
}

/* `other_source` and `other_size` are the sides in the other direction. */
static axis make_axis(tk_fit fit, int source, int size, int other_source, int other_size)
{
    axis a = {.source_count = source, .count = size};
    if (fit == TK_FIT_CROP && source * other_size > size * other_source)
        a.source_count = scaled_side(other_source, size, other_size);
    if (fit == TK_FIT_PAD && source * other_size < size * other_source)
        a.count = scaled_side(other_size, source, other_source);
    a.source_first = (source - a.source_count) / 2;
    a.first = (size - a.count) / 2;
    uint32_t divisor = common_divisor((uint32_t)a.source_count, (uint32_t)a.count);
    a.source_step = 2 * (uint32_t)a.count / divisor;
    a.step = 2 * (uint32_t)a.source_count / divisor;
    a.window = a.step > a.source_step ? a.step : a.source_step;
    return a;
}

static inline span span_at(const axis *a, int index)
{
    uint32_t centre = (uint32_t)index * a->step + a->step / 2, length = (uint32_t)a->count * a->step;
    uint32_t start = centre > a->window / 2 ? centre - a->window / 2 : 0;
    if (start > length - a->window)
        start = length - a->window;
    uint32_t end = start + a->window, first = start / a->source_step, last = (end - 1) / a->source_step;
    return (span){a->source_first + (int)first, a->source_first + (int)last,
                  (first + 1) * a->source_step - start, first == last ? 0 : end - last * a->source_step};
}

static inline uint32_t sample(const tk_frame *frame, size_t at)
{
    return frame->white > 255 ? ((const uint16_t *)frame->pixels)[at] : ((const uint8_t *)frame->pixels)[at];
}

static inline uint64_t row_sum(const resizer *r, int y, const span *x, int channel)
{
    size_t stride = (size_t)r->frame->channels, row = (size_t)y * (size_t)r->frame->width * stride + channel;
    uint32_t inner = 0;
    for (int i = x->first + 1; i < x->last; i++)
        inner += sample(r->frame, row + i * stride);
    return (uint64_t)inner * r->x.source_step +
           (uint64_t)sample(r->frame, row + x->first * stride) * x->first_weight +
           (uint64_t)sample(r->frame, row + x->last * stride) * x->last_weight;
}

static inline uint64_t window_sum(const resizer *r, const span *x, const span *y, int channel)
{
    uint64_t inner = 0;
    for (int i = y->first + 1; i < y->last; i++)
        inner += row_sum(r, i, x, channel);
    return inner * r->y.source_step + row_sum(r, y->first, x, channel) * y->first_weight +
           row_sum(r, y->last, x, channel) * y->last_weight;
}

static inline uint64_t channel_value(const resizer *r, int column, const span *y, int channel)
{
    if (r->same_size) {
        size_t pixel = (size_t)y->first * (size_t)r->frame->width + (size_t)(r->x.source_first + column);
        return sample(r->frame, pixel * (size_t)r->frame->channels + channel);
    }
    span x = span_at(&r->x, column);
    return window_sum(r, &x, y, channel);
}

/* Not yet divided by the weights: see full_scale(). */
static inline uint64_t value_at(const resizer *r, int column, const span *y, int plane)
{
    if (!r->make_grey)
        return channel_value(r, column, y, plane);
    return LUMA_RED * channel_value(r, column, y, 0) + LUMA_GREEN * channel_value(r, column, y, 1) +
           LUMA_BLUE * channel_value(r, column, y, 2);
}

static uint64_t full_scale(const resizer *r)
{
    uint64_t weight = r->same_size ? 1 : (uint64_t)r->x.window * r->y.window;
    return weight * r->frame->white * (r->make_grey ? LUMA_TOTAL : 1);
}

static void find_range(const resizer *r, uint64_t *low, uint64_t *high)
{
    uint64_t least = UINT64_MAX, most = 0;
    for (int row = 0; row < r->y.count; row++) {
        span y = span_at(&r->y, row);
        for (int column = 0; column < r->x.count; column++) {
            for (int plane = 0; plane < r->planes; plane++) {
                uint64_t value = value_at(r, column, &y, plane);
                least = value < least ? value : least;
                most = value > most ? value : most;
            }
        }
    }
    *low = least;
    *high = most;
}

/* A camera that already has the model's size, as on the node. */
static void scale_grey(const tk_frame *frame, bool stretch, uint8_t *picture)
{
    size_t size = (size_t)frame->width * (size_t)frame->height;
    uint32_t low = stretch ? UINT16_MAX : 0, high = stretch ? 0 : frame->white;
    for (size_t i = 0; stretch && i < size; i++) {
        uint32_t value = sample(frame, i);
        low = value < low ? value : low;
        high = value > high ? value : high;
    }
    uint32_t range = high > low ? high - low : 1;
    for (size_t i = 0; i < size; i++) {
        uint32_t value = sample(frame, i);
        picture[i] = (uint8_t)((((value < high ? value : high) - low) * 255 + range / 2) / range);
    }
}

void tk_prepare(const tk_preparation *preparation, const tk_frame *frame, uint8_t *picture)
{
    const tk_preparation *p = preparation;
    if (frame->width == p->width && frame->height == p->height && frame->channels == 1 && p->channels == 1) {
        scale_grey(frame, p->stretch, picture);
        return;
    }
    resizer r = {.frame = frame,
                 .x = make_axis(p->fit, frame->width, p->width, frame->height, p->height),
                 .y = make_axis(p->fit, frame->height, p->height, frame->width, p->width),
                 .planes = frame->channels < p->channels ? frame->channels : p->channels,
                 .make_grey = frame->channels > p->channels};
    r.same_size = r.x.step == r.x.source_step && r.y.step == r.y.source_step;

    uint64_t low = 0, high = full_scale(&r);
    if (p->stretch)
        find_range(&r, &low, &high);
    int shift = 0; /* keeps the division in 32 bits, which a microcontroller does in hardware */
    while ((high - low) >> shift >= 1u << 23)
        shift++;
    uint32_t range = high > low ? (uint32_t)((high - low) >> shift) : 1;

    if (r.x.count < p->width || r.y.count < p->height)
        memset(picture, 0, tk_prepared_bytes(p));
    for (int row = 0; row < r.y.count; row++) {
        span y = span_at(&r.y, row);
        uint8_t *out = picture + ((size_t)(r.y.first + row) * p->width + r.x.first) * p->channels;
        for (int column = 0; column < r.x.count; column++, out += p->channels) {
            for (int plane = 0; plane < r.planes; plane++) {
                uint64_t value = value_at(&r, column, &y, plane);
                uint32_t level = (uint32_t)(((value < high ? value : high) - low) >> shift);
                out[plane] = (uint8_t)((level * 255 + range / 2) / range);
            }
            for (int plane = r.planes; plane < p->channels; plane++)
                out[plane] = out[0];
        }
    }
}

void tk_prepare_int8(const tk_input_coding *coding, const uint8_t *picture, size_t bytes, int8_t *input)
{
    int8_t table[256];
    for (int level = 0; level < 256; level++) {
        /* Divisions stand between the products and the sums, so no compiler can fuse them. */
        float steps = (coding->low + (coding->high - coding->low) * (float)level / 255) / coding->scale;
        steps = steps > 512 ? 512 : steps > -512 ? steps : -512;
        int32_t q = (int32_t)(steps < 0 ? steps - 0.5f : steps + 0.5f) + coding->zero_point;
        table[level] = (int8_t)(q > 127 ? 127 : q < -128 ? -128 : q);
    }
    for (size_t i = 0; i < bytes; i++)
        input[i] = table[picture[i]];
}
