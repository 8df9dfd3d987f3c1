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

static inline uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t most(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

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

/* Not yet divided by the weights: see unit_of(). */
static inline uint64_t value_at(const resizer *r, int column, const span *y, int plane)
{
    if (!r->make_grey)
        return channel_value(r, column, y, plane);
    return LUMA_RED * channel_value(r, column, y, 0) + LUMA_GREEN * channel_value(r, column, y, 1) +
           LUMA_BLUE * channel_value(r, column, y, 2);
}

/* One step of the frame's values, as value_at() gives it. */
static uint64_t unit_of(const resizer *r)
{
    uint64_t weight = r->same_size ? 1 : (uint64_t)r->x.window * r->y.window;
    return most(weight, 1) * (r->make_grey ? LUMA_TOTAL : 1);
}

/* The window of a stretch, in value_at()'s units. */
typedef struct {
    uint64_t low, high;
} window;

/* The least and the most of the values within the limits. */
static window find_range(const resizer *r, window limits)
{
    window range = {limits.high, limits.low};
    for (int row = 0; row < r->y.count; row++) {
        span y = span_at(&r->y, row);
        for (int column = 0; column < r->x.count; column++) {
            for (int plane = 0; plane < r->planes; plane++) {
                uint64_t value = value_at(r, column, &y, plane);
                if (value >= limits.low && value <= limits.high)
                    range = (window){least(range.low, value), most(range.high, value)};
            }
        }
    }
    return range;
}

/* A thermal frame's window follows the bulk of its pixels: it leaves out those beyond a fence on either side
 * of the median. The fences stand far enough off that a small, warm animal on even ground is inside them. */
enum {
    BINS = 128,
    FEWEST_PIXELS = 256,       /* that have a bulk */
    GRAIN_PARTS = 16,          /* the grain is measured in sixteenths */
    BULK_PERCENT = 97,         /* of the pixels; the upper fence is at least as far again from the median */
    REACH_CENTIKELVIN = 1500,  /* to each fence, at least; raw counts are of about this size too */
    REACH_GRAINS_DEEP = 48,    /* for 16-bit frames in other units */
    REACH_GRAINS_8_BIT = 256,  /* gain control has chosen their window already, so it is seldom overruled */
    FROST_CENTIKELVIN = 24315, /* a median above this means that the frame is radiometric */
    BLOOD_CENTIKELVIN = 31515, /* 42 C: no animal is left out, however cold the night */
};

typedef struct {
    uint64_t low;
    int shift; /* a bin is 1 << shift wide; the first and the last take all beyond them too */
    uint32_t counts[BINS], total;
    uint64_t grain; /* the mean step between neighbours, with sharp edges cut down */
} histogram;

static int bin_of(const histogram *h, uint64_t value)
{
    return value > h->low ? (int)least((value - h->low) >> h->shift, BINS - 1) : 0;
}

static uint64_t bin_start(const histogram *h, int bin)
{
    return h->low + ((uint64_t)bin << h->shift);
}

static void fill_histogram(const resizer *r, window range, histogram *h)
{
    *h = (histogram){.low = range.low, .total = (uint32_t)r->x.count * (uint32_t)r->y.count};
    while ((range.high - range.low) >> h->shift >= BINS)
        h->shift++;
    uint64_t sharp = (range.high - range.low) / 16, steps = 0;
    for (int row = 0; row < r->y.count; row++) {
        span y = span_at(&r->y, row);
        uint64_t left = 0;
        for (int column = 0; column < r->x.count; column++) {
            uint64_t value = value_at(r, column, &y, 0);
            h->counts[bin_of(h, value)]++;
            if (column > 0)
                steps += least(most(value, left) - least(value, left), sharp);
            left = value;
        }
    }
    h->grain = steps / (h->total / GRAIN_PARTS + 1);
}

/* The bin of the pixel that has `rank` colder ones. */
static int bin_at_rank(const histogram *h, uint32_t rank)
{
    int bin = 0;
    for (uint32_t seen = h->counts[0]; seen <= rank && bin < BINS - 1;)
        seen += h->counts[++bin];
    return bin;
}

static uint32_t count_between(const histogram *h, int first, int end)
{
    uint32_t count = 0;
    for (int bin = first; bin < end; bin++)
        count += h->counts[bin];
    return count;
}

typedef struct {
    window limits;
    uint64_t reach;
} fences;

static fences place_fences(const resizer *r, const histogram *h)
{
    bool deep = r->frame->white > 255;
    uint64_t unit = unit_of(r);
    uint64_t median = bin_start(h, bin_at_rank(h, h->total / 2));
    uint64_t warm = bin_start(h, bin_at_rank(h, (uint32_t)((uint64_t)h->total * BULK_PERCENT / 100)) + 1);
    uint64_t reach = h->grain * (deep ? REACH_GRAINS_DEEP : REACH_GRAINS_8_BIT) / GRAIN_PARTS;
    reach = most(reach, deep ? REACH_CENTIKELVIN * unit : unit);
    uint64_t below = most(reach, warm - median), top = median + most(reach, 2 * (warm - median));
    if (median > FROST_CENTIKELVIN * unit)
        top = most(top, BLOOD_CENTIKELVIN * unit);
    return (fences){{median - least(median, below), top}, reach};
}

/* The lens blurs a patch of outliers into the ring of pixels around it, so as many go with it. */
static uint32_t with_ring(uint32_t outliers, uint32_t total)
{
    uint32_t side = 0;
    while (side * side < outliers)
        side++;
    return (uint32_t)least(outliers + 4 * side + 4, total / 2);
}

static bool contains(window outer, window inner)
{
    return outer.low <= inner.low && outer.high >= inner.high;
}

static window find_bulk(const resizer *r, window range)
{
    histogram h;
    fill_histogram(r, range, &h);
    fences f = place_fences(r, &h);
    if (contains(f.limits, range))
        return range;
    uint64_t margin = (uint64_t)2 << h.shift; /* the outliers made those bins coarse: look again, closer */
    fill_histogram(
        r,
        (window){most(range.low + margin, f.limits.low) - margin, least(range.high, f.limits.high + margin)},
        &h);
    f = place_fences(r, &h);
    uint32_t cold = count_between(&h, 0, bin_of(&h, f.limits.low));
    uint32_t hot = count_between(&h, bin_of(&h, f.limits.high) + 1, BINS);
    window limits = {most(range.low, f.limits.low), least(range.high, f.limits.high)};
    if (limits.low > range.low)
        limits.low = most(limits.low, bin_start(&h, bin_at_rank(&h, with_ring(cold, h.total))));
    if (limits.high < range.high)
        limits.high =
            least(limits.high, bin_start(&h, bin_at_rank(&h, h.total - 1 - with_ring(hot, h.total)) + 1));
    window bulk = find_range(r, limits);
    /* If only even ground is left, its noise must not be stretched until it hides what was left out. */
    uint64_t narrowest = f.reach / 4;
    if (bulk.high >= bulk.low + narrowest)
        return bulk;
    if (limits.high < range.high)
        return (window){bulk.low, bulk.low + narrowest};
    return (window){most(bulk.high, narrowest) - narrowest, bulk.high};
}

static window find_whole_range(const resizer *r)
{
    const tk_frame *frame = r->frame;
    bool as_on_node = r->same_size && r->x.count == frame->width && r->y.count == frame->height &&
                      frame->channels == 1 && frame->white > 255;
    if (!as_on_node)
        return find_range(r, (window){0, UINT64_MAX});
    const uint16_t *pixels = frame->pixels;
    uint16_t low = UINT16_MAX, high = 0;
    for (int i = 0; i < frame->width * frame->height; i++) {
        low = pixels[i] < low ? pixels[i] : low;
        high = pixels[i] > high ? pixels[i] : high;
    }
    return (window){low, high};
}

static window find_window(const resizer *r)
{
    window range = find_whole_range(r);
    uint64_t unit = unit_of(r);
    bool narrow = r->frame->white > 255 && range.high - range.low <= REACH_CENTIKELVIN * unit;
    bool tiny = r->x.count * r->y.count < FEWEST_PIXELS;
    return r->planes > 1 || narrow || tiny ? range : find_bulk(r, range);
}

/* A camera that already has the model's size, as on the node. */
static void scale_grey(const tk_frame *frame, uint32_t low, uint32_t high, uint8_t *picture)
{
    uint32_t range = high > low ? high - low : 1;
    for (size_t i = 0; i < (size_t)frame->width * (size_t)frame->height; i++) {
        uint32_t value = sample(frame, i);
        value = value < high ? value : high;
        picture[i] = (uint8_t)(((value > low ? value - low : 0) * 255 + range / 2) / range);
    }
}

static void scale(const resizer *r, const tk_preparation *p, window w, uint8_t *picture)
{
    int shift = 0; /* keeps the division in 32 bits, which a microcontroller does in hardware */
    while ((w.high - w.low) >> shift >= 1u << 23)
        shift++;
    uint32_t range = w.high > w.low ? (uint32_t)((w.high - w.low) >> shift) : 1;

    if (r->x.count < p->width || r->y.count < p->height)
        memset(picture, 0, tk_prepared_bytes(p));
    for (int row = 0; row < r->y.count; row++) {
        span y = span_at(&r->y, row);
        uint8_t *out = picture + ((size_t)(r->y.first + row) * p->width + r->x.first) * p->channels;
        for (int column = 0; column < r->x.count; column++, out += p->channels) {
            for (int plane = 0; plane < r->planes; plane++) {
                uint64_t value = most(least(value_at(r, column, &y, plane), w.high), w.low);
                out[plane] = (uint8_t)(((uint32_t)((value - w.low) >> shift) * 255 + range / 2) / range);
            }
            for (int plane = r->planes; plane < p->channels; plane++)
                out[plane] = out[0];
        }
    }
}

tk_levels tk_prepare(const tk_preparation *preparation, const tk_frame *frame, uint8_t *picture)
{
    const tk_preparation *p = preparation;
    resizer r = {.frame = frame,
                 .x = make_axis(p->fit, frame->width, p->width, frame->height, p->height),
                 .y = make_axis(p->fit, frame->height, p->height, frame->width, p->width),
                 .planes = frame->channels < p->channels ? frame->channels : p->channels,
                 .make_grey = frame->channels > p->channels};
    r.same_size = r.x.step == r.x.source_step && r.y.step == r.y.source_step;

    window w = p->stretch ? find_window(&r) : (window){0, unit_of(&r) * frame->white};
    if (frame->width == p->width && frame->height == p->height && frame->channels == 1 && p->channels == 1)
        scale_grey(frame, (uint32_t)w.low, (uint32_t)w.high, picture);
    else
        scale(&r, p, w, picture);
    uint64_t unit = unit_of(&r);
    return (tk_levels){(uint16_t)least(w.low / unit, UINT16_MAX), (uint16_t)least(w.high / unit, UINT16_MAX)};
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
