#include "compiler/emit/dsp/dsp_rescale.h"

#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>

enum { LARGEST_NUDGE = 1 << 19, LARGEST_LINE_SHIFT = 13, SLOPES_TRIED = 9 };

/* The output before the zero point and any table. */
static int32_t level_of(const tk_finish *finish, const tk_dsp_channel *channel, int64_t products)
{
    int32_t level = tk_rescale((int32_t)(products + channel->bias), channel->factor);
    return tk_clamp(level, finish->low - finish->zero, finish->high - finish->zero);
}

bool tk_rescaling_start(tk_pool *pool, const tk_step *step, tk_rescaling *r)
{
    const tk_conv *conv = &step->layer.conv;
    const tk_finish *finish = &conv->finish;
    *r = (tk_rescaling){.finish = *finish,
                        .has_table = finish->table || finish->low > INT8_MIN || finish->high < INT8_MAX,
                        .channel_count = conv->window.out_c,
                        .channels = TK_NEW(pool, tk_dsp_channel, conv->window.out_c)};
    for (int c = 0; c < r->channel_count; c++) {
        tk_int_range sums = tk_step_sum_range(step, c);
        if (!tk_range_is_monotone(sums, conv->factors[c]))
            return false;
        tk_dsp_channel *channel = &r->channels[c];
        *channel = (tk_dsp_channel){.bias = conv->biases[c], .factor = conv->factors[c]};
        channel->products = (tk_int_range){sums.low - channel->bias, sums.high - channel->bias};
        int32_t lowest = level_of(finish, channel, channel->products.low);
        if (lowest == level_of(finish, channel, channel->products.high))
            *channel = (tk_dsp_channel){.silent = true, .bias = 4 * lowest, .factor = {1 << 30, -1}};
        else if (channel->factor.shift > -2 &&
                 TK_MAX(-sums.low, sums.high) > 1 << 30 >> TK_MAX(channel->factor.shift, 0))
            return false;
    }
    return true;
}

bool tk_rescaling_can_raise(const tk_dsp_channel *channel, int bits)
{
    return TK_MAX(-channel->products.low, channel->products.high) + LARGEST_NUDGE < INT32_MAX >> bits;
}

int32_t tk_rescaling_weight(const tk_rescaling *r, const tk_step *step, int channel, int index)
{
    tk_filter filter = tk_step_filter(step, channel);
    return r->channels[channel].silent || index >= filter.count ? 0 : filter.first[index * filter.step];
}

int32_t tk_rescaling_raw_start(const tk_rescaling *r, const tk_step *step, int channel)
{
    uint32_t start = (uint32_t)r->channels[channel].start;
    for (int i = 0, count = tk_step_filter(step, channel).count; i < count; i++)
        start -= (uint32_t)(tk_rescaling_weight(r, step, channel, i) * step->layer.conv.input_zero);
    return (int32_t)start;
}

int tk_rescaling_instructions(const tk_rescaling *r)
{
    static const int by_method[] = {[TK_RESCALE_LINE] = 3, [TK_RESCALE_ROUNDED] = 7, [TK_RESCALE_ANY] = 11};
    return by_method[r->method] + 2 * r->has_table;
}

static int32_t least_start(const tk_rescaling *r, const tk_dsp_channel *channel)
{
    return r->is_unsigned ? (int32_t)-channel->products.low : 0;
}

/* Whether rounding has to add the bias, because the sum could not start with it. */
static bool adds_bias(const tk_rescaling *r, int raise)
{
    return raise || r->is_unsigned;
}

/* The least products that reach each level above the lowest. */
typedef struct {
    int32_t lowest, count;
    int64_t edges[255];
} staircase;

static void find_staircase(const tk_finish *finish, const tk_dsp_channel *channel, staircase *stairs)
{
    stairs->lowest = level_of(finish, channel, channel->products.low);
    stairs->count = level_of(finish, channel, channel->products.high) - stairs->lowest;
    double width = ldexp(1.0 / channel->factor.multiplier, 31 - channel->factor.shift);
    for (int32_t i = 0, level = stairs->lowest + 1; i < stairs->count; i++, level++) {
        double guess = (level - 0.5) * width - channel->bias;
        int64_t edge =
            (int64_t)TK_CLAMP(guess, (double)channel->products.low + 1, (double)channel->products.high);
        while (level_of(finish, channel, edge - 1) >= level)
            edge--;
        while (level_of(finish, channel, edge) < level)
            edge++;
        stairs->edges[i] = edge;
    }
}

/* The heights h for which (products * slope + h) >> bits is the staircase; high is past the end. */
static tk_int_range line_heights(const tk_rescaling *r, const tk_dsp_channel *channel,
                                 const staircase *stairs, int64_t slope)
{
    int64_t one = INT64_C(1) << (32 + r->shift), top = stairs->lowest + stairs->count;
    tk_int_range heights = {INT64_MIN / 2, INT64_MAX / 2};
    if (stairs->lowest + r->finish.zero > r->finish.low)
        heights.low = stairs->lowest * one - channel->products.low * slope;
    if (top + r->finish.zero < r->finish.high)
        heights.high = (top + 1) * one - channel->products.high * slope;
    for (int32_t i = 0; i < stairs->count; i++) {
        int64_t height = (stairs->lowest + 1 + i) * one - stairs->edges[i] * slope;
        heights.low = TK_MAX(heights.low, height);
        heights.high = TK_MIN(heights.high, height + slope);
    }
    return heights;
}

/* The zero point as saturation leaves it: a table is indexed from 0 rather than -128. */
static int32_t saturated_zero(const tk_rescaling *r)
{
    return r->finish.zero + (r->has_table ? 128 : 0);
}

/* SMMLA adds only whole words to the product's upper half; nudging the sum supplies the rest of the height.
 */
static bool fit_height(const tk_rescaling *r, tk_dsp_channel *channel, int64_t slope, tk_int_range heights)
{
    int raise = channel->raise, unit_bits = 32 - raise;
    int64_t zero = saturated_zero(r) * (INT64_C(1) << (r->shift + raise));
    const int32_t least = least_start(r, channel);
    for (int32_t nudge = least; nudge < least + LARGEST_NUDGE && heights.low < heights.high; nudge++) {
        int64_t units = (heights.high - 1 - nudge * slope) >> unit_bits;
        if (units * (INT64_C(1) << unit_bits) + nudge * slope < heights.low)
            continue;
        if (llabs(units + zero) >= 1 << 30)
            return false;
        channel->start = nudge;
        channel->slope = (int32_t)slope;
        channel->offset = (int32_t)(units + zero);
        return true;
    }
    return false;
}

static bool fit_line(const tk_rescaling *r, tk_dsp_channel *channel)
{
    if (channel->silent) {
        int64_t height = level_of(&r->finish, channel, 0) * (INT64_C(1) << (32 + r->shift));
        return fit_height(r, channel, 0, (tk_int_range){height, height + 1});
    }
    if (TK_MAX(-channel->products.low, channel->products.high) >= 1 << 29)
        return false;
    staircase stairs;
    find_staircase(&r->finish, channel, &stairs);
    int64_t ideal = llround(ldexp(channel->factor.multiplier, channel->factor.shift + 1 + r->shift));
    for (int i = 0; i < SLOPES_TRIED; i++) {
        int64_t slope = ideal + (i % 2 ? 1 : -1) * ((1 << (i + 1) / 2) >> 1); /* 0, 1, -1, 2, -2, 4... */
        if (slope > 0 && slope <= INT32_MAX &&
            fit_height(r, channel, slope, line_heights(r, channel, &stairs, slope)))
            return true;
    }
    return false;
}

void tk_rescaling_choose(tk_rescaling *r)
{
    r->shift = LARGEST_LINE_SHIFT;
    for (int c = 0; c < r->channel_count; c++)
        if (!r->channels[c].silent)
            r->shift = TK_MIN(r->shift, -r->channels[c].factor.shift - 1);
    r->method = r->shift < 0 ? TK_RESCALE_ANY : TK_RESCALE_LINE;
    for (int c = 0; c < r->channel_count && r->method == TK_RESCALE_LINE; c++)
        if (!fit_line(r, &r->channels[c]))
            r->method = TK_RESCALE_ROUNDED;
    for (int c = 0; c < r->channel_count && r->method != TK_RESCALE_LINE; c++) {
        tk_dsp_channel *channel = &r->channels[c];
        channel->start = adds_bias(r, channel->raise) ? least_start(r, channel) : channel->bias;
    }
}

void tk_rescaling_add_table(const tk_rescaling *r, tk_stream *stream)
{
    tk_finish finish = r->finish;
    finish.zero = 0;
    for (int value = INT8_MIN; r->has_table && value <= INT8_MAX; value += 4) {
        uint32_t word = 0;
        for (int i = 0; i < 4; i++)
            word |= (uint32_t)(uint8_t)tk_finish_value(&finish, value + i) << 8 * i;
        tk_stream_add(stream, word);
    }
}

void tk_rescaling_keep_table(const tk_rescaling *r, tk_thumb *t, int constants, int slot)
{
    if (r->has_table) {
        tk_thumb_keep(t, constants, slot);
        tk_thumb_add_constant(t, constants, constants, 256);
    }
}

void tk_rescaling_add_constants(const tk_rescaling *r, int c, tk_stream *stream)
{
    const tk_dsp_channel *channel = &r->channels[c];
    if (r->method == TK_RESCALE_LINE) {
        tk_stream_add(stream, (uint32_t)channel->slope);
        tk_stream_add(stream, (uint32_t)channel->offset);
        return;
    }
    uint32_t left = (uint32_t)TK_MAX(channel->factor.shift, 0),
             right = (uint32_t)TK_MAX(-channel->factor.shift, 0);
    if (adds_bias(r, channel->raise))
        tk_stream_add(stream, (uint32_t)channel->bias - (uint32_t)channel->start);
    if (r->method == TK_RESCALE_ANY)
        tk_stream_add(stream, left);
    /* Doubled, it reads as 2^32 too little, which adding the sum again makes up. */
    tk_stream_add(stream, (uint32_t)channel->factor.multiplier * 2);
    if (r->method == TK_RESCALE_ANY) {
        tk_stream_add(stream, right > 0);
        tk_stream_add(stream, right ? right - 1 : 0);
    }
    tk_stream_add(stream, r->method == TK_RESCALE_ANY ? !right : right - 1);
}

typedef struct {
    tk_thumb *t;
    tk_rescale_places *places;
    const int *sums;
    int count;
} emitter;

static int next_constant(const emitter *e)
{
    e->places->at += 4;
    return tk_thumb_load(e->t, "ldr", e->places->constants, e->places->at - 4);
}

static void shift_by_constant(const emitter *e, const char *op)
{
    int bits = next_constant(e);
    for (int i = 0; i < e->count; i++)
        tk_thumb_alu(e->t, op, e->sums[i], e->sums[i], bits, "");
    tk_thumb_give(e->t, bits);
}

/* Takes one from negative values, so that halves round away from zero. TK_RESCALE_ANY can turn that off. */
static void emit_sign_correction(const emitter *e, tk_rescale_method method)
{
    int wanted = method == TK_RESCALE_ANY ? next_constant(e) : TK_NO_REGISTER;
    for (const int *sum = e->sums; sum < e->sums + e->count; sum++) {
        if (method != TK_RESCALE_ANY) {
            tk_thumb_alu(e->t, "add", *sum, *sum, *sum, ", asr #31");
            continue;
        }
        int one = tk_thumb_take(e->t);
        tk_thumb_alu(e->t, "and", one, wanted, *sum, ", lsr #31");
        tk_thumb_alu(e->t, "sub", *sum, *sum, one, "");
        tk_thumb_give(e->t, one);
    }
    tk_thumb_give(e->t, wanted);
}

/* Leaves twice the output, plus one for rounding. */
static void emit_rounding(const emitter *e, const tk_rescaling *r, int raise)
{
    if (adds_bias(r, raise)) {
        int bias = next_constant(e);
        for (int i = 0; i < e->count; i++)
            tk_thumb_alu(e->t, "add", e->sums[i], bias, e->sums[i],
                         raise ? tk_pool_printf(e->t->text.pool, ", asr #%d", raise) : "");
        tk_thumb_give(e->t, bias);
    }
    if (r->method == TK_RESCALE_ANY)
        shift_by_constant(e, "lsl");
    int multiplier = next_constant(e);
    for (int i = 0; i < e->count; i++)
        tk_thumb_multiply(e->t, "smmlar", e->sums[i], e->sums[i], multiplier, e->sums[i]);
    tk_thumb_give(e->t, multiplier);
    emit_sign_correction(e, r->method);
    shift_by_constant(e, "asr");
    if (r->method == TK_RESCALE_ANY)
        shift_by_constant(e, "lsl");
    for (int i = 0; i < e->count; i++)
        tk_thumb_add_constant(e->t, e->sums[i], e->sums[i], 2 * saturated_zero(r) + 1);
}

void tk_rescaling_emit_scaling(const tk_rescaling *r, tk_thumb *t, tk_rescale_places *places, int raise,
                               const int *sums, int count)
{
    const emitter e = {t, places, sums, count};
    if (r->method != TK_RESCALE_LINE) {
        emit_rounding(&e, r, raise);
        return;
    }
    int slope = next_constant(&e), height = next_constant(&e);
    for (int i = 0; i < count; i++)
        tk_thumb_multiply(t, "smmla", sums[i], sums[i], slope, height);
    tk_thumb_give(t, slope);
    tk_thumb_give(t, height);
}

void tk_rescaling_emit_stores(const tk_rescaling *r, tk_thumb *t, const tk_rescale_places *places, int raise,
                              const int *sums, const int *offsets, int count)
{
    for (int i = 0; i < count; i++) {
        tk_thumb_saturate(t, sums[i], r->has_table, r->method == TK_RESCALE_LINE ? r->shift + raise : 1);
        if (r->has_table)
            tk_thumb_look_up(t, sums[i], places->table);
        tk_thumb_store(t, "strb", sums[i], places->out, offsets[i]);
        tk_thumb_give(t, sums[i]);
    }
}

void tk_rescaling_emit(const tk_rescaling *r, tk_thumb *t, tk_rescale_places *places, int raise,
                       const int *sums, const int *offsets, int count)
{
    tk_rescaling_emit_scaling(r, t, places, raise, sums, count);
    tk_rescaling_emit_stores(r, t, places, raise, sums, offsets, count);
}
