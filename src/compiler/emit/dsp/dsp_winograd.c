/* Generates the products and the output transform of Winograd's convolution; see kernels/dsp_winograd.h.
 *
 * The filter transforms have fractions, so they are scaled to whole numbers, and the sums come out times that
 * scale, modulo 2^32. Multiplying by the inverse of its odd part modulo 2^32 divides exactly, and its power
 * of two is left to the rescaling. */
#include "compiler/emit/dsp/dsp_blocks.h"

#include "base/numbers.h"

#include <assert.h>
#include <stdlib.h>

enum { MOST_POINTS = 7, MOST_WINDOWS = 4, MOST_DEPTH = 128, REACH = 4000 };
enum { MOST_CHAINED_WORDS = 40 }; /* of a column; its code should fit a Cortex-M4's small flash cache */
/* Transforming a filter takes about as long as using it on two tiles. */
enum { FEW_LATE_TILES = 6, LATE_TILES = 10, MANY_LATE_TILES = 20 };
enum { SUMS = TK_FIRST_OWN_WORD, SUMS_END, CHANNELS_END, FRAME_WORDS };
enum { POINT_LOOP = TK_FIRST_OWN_LABEL, CHANNEL_LOOP };

/* The transforms along one axis. Every coefficient of `output` is a power of two or its negative, or 0. */
typedef struct {
    int windows, points;
    int odd_scale, raise; /* the scale is odd_scale * 2^raise */
    int8_t filter[MOST_POINTS][4], output[MOST_WINDOWS][MOST_POINTS];
} axis;

/* By whether it is wide, and by taps - 3. */
/* clang-format off */
static const axis axes[2][2] = {
    {{2, 4, 1, 1, {{2, 0, 0}, {1, 1, 1}, {1, -1, 1}, {0, 0, 2}},
      {{1, 1, 1, 0}, {0, 1, -1, 1}}},
     {2, 5, 3, 1, {{3, 0, 0, 0}, {-3, -3, -3, -3}, {-1, 1, -1, 1}, {1, 2, 4, 8}, {0, 0, 0, 6}},
      {{1, 1, 1, 1, 0}, {0, 1, -1, 2, 1}}}},
    {{4, 6, 3, 3, {{6, 0, 0}, {-4, -4, -4}, {-4, 4, -4}, {1, 2, 4}, {1, -2, 4}, {0, 0, 24}},
      {{1, 1, 1, 1, 1, 0}, {0, 1, -1, 2, -2, 0}, {0, 1, 1, 4, 4, 0}, {0, 1, -1, 8, -8, 1}}},
     {4, 7, 45, 3, {{-45, 0, 0, 0}, {-15, -15, -15, -15}, {5, -5, 5, -5}, {5, 10, 20, 40}, {-3, 6, -12, 24},
                    {32, 16, 8, 4}, {0, 0, 0, 45}},
      {{2, 4, 4, 1, 1, 8, 0}, {0, 4, -4, 2, -2, 4, 0}, {0, 4, 4, 4, 4, 2, 0}, {0, 4, -4, 8, -8, 1, 4}}}},
};
static const axis untransformed_axis = {1, 1, 1, 0, {{1}}, {{1}}};
/* With its factors of 2 moved to the output, three additions transform a filter at run time. */
static const axis late_axis = {2, 4, 1, 1, {{1, 0, 0}, {1, 1, 1}, {1, -1, 1}, {0, 0, 1}},
                               {{2, 1, 1, 0}, {0, 1, -1, 2}}};
/* clang-format on */

typedef enum {
    NARROW, /* tiles are 2 windows wide */
    WIDE,   /* 4 */
    LATE,   /* 2, and the filters stay as they are in flash, and are transformed for each chunk */
} variant;

/* Down a column of a tile, each point but the last can carry on from the sums of the one before, which does
 * most of the output transform for nothing. By taps - 3: their order, and the transform of the running sums.
 */
static const struct {
    int order[MOST_POINTS];
    int8_t output[2][MOST_POINTS];
} chains[2] = {
    {{1, 2, 0, 3}, {{0, 0, 1, 0}, {2, -1, 0, 1}}},
    {{3, 1, 2, 0, 4}, {{0, 0, 0, 1, 0}, {1, 2, -1, 0, 1}}},
};

typedef struct {
    const tk_step *step;
    const tk_window *window;
    variant variant;
    const axis *down, *across;
    int points, words; /* of a transformed tile, and of channels at each point */
    int height, width; /* of a tile in the output */
    int odd_scale, raise;
    bool is_chained;
    bool pools_first; /* the scaled sums do not wrap round, so the largest can be taken before dividing */
    tk_rescaling rescaling;
    int across_chunk, bands, chunk; /* tiles from each row of them, rows at a time, and room for tiles */
    bool has_single;
    int tiles_at_once; /* of the kernel being made */
} layer;

/* Adds the products at one point to the sums, which are in the order [channel][tile]. */
static void emit_point(const layer *l, tk_thumb *t, int channels, int point, bool starts, const int *sums)
{
    const int tiles = l->tiles_at_once;
    for (int word = 0; word < l->words; word++) {
        const bool adds = word || !starts;
        int values[2] = {0};
        for (int c = 0; c < channels; c++) {
            int weights =
                tk_thumb_load(t, "ldr", TK_CONSTANTS, 4 * ((point * l->words + word) * channels + c));
            for (int tile = 0; tile < tiles; tile++) {
                if (c == 0)
                    values[tile] = tk_thumb_load(t, "ldr", TK_IN, 4 * ((2 * point + tile) * l->words + word));
                const int sum = sums[tiles * c + tile];
                tk_thumb_multiply(t, adds ? "smlad" : "smuad", sum, values[tile], weights,
                                  adds ? sum : TK_NO_REGISTER);
                if (c == channels - 1)
                    tk_thumb_give(t, values[tile]);
            }
            tk_thumb_give(t, weights);
        }
    }
}

/* Stores the sums at every point. */
static void emit_points(const layer *l, tk_thumb *t, int channels)
{
    const int count = l->tiles_at_once * channels, points = l->is_chained ? l->down->points : 1;
    int sums[2 * TK_BLOCK] = {0}, to = TK_NO_REGISTER;
    tk_thumb_free_from(t, TK_CONSTANTS + 1);
    for (int i = count - 1; i >= 0; i--)
        sums[i] = tk_thumb_take_highest(t);
    for (int i = 0; i < points; i++) {
        tk_thumb_give(t, to);
        emit_point(l, t, channels, l->is_chained ? chains[l->window->kernel_h == 4].order[i] : 0,
                   i == 0 || i == points - 1, sums);
        to = tk_thumb_recall(t, SUMS);
        if (i == points - 1) {
            tk_thumb_add_constant(t, TK_IN, TK_IN, 8 * l->words * points);
            tk_thumb_add_constant(t, TK_CONSTANTS, TK_CONSTANTS, 4 * l->words * channels * points);
        }
        tk_thumb_store_many(t, to, sums, count);
        tk_thumb_keep(t, to, SUMS);
    }
    tk_thumb_loop(t, POINT_LOOP, to, SUMS_END);
}

static void add_multiple(tk_thumb *t, int reg, int from, int value, int coefficient)
{
    if (coefficient)
        tk_thumb_alu_shifted(t, coefficient < 0 ? "sub" : "add", reg, from, value,
                             __builtin_ctz((unsigned)abs(coefficient)));
}

/* One row of windows in one channel's tile. */
typedef struct {
    const layer *l;
    tk_thumb *t;
    int base, offset, step; /* of the sums */
    int row;
} tile_row;

/* The transform downwards, of one column. */
static int load_column(const tile_row *from, int column)
{
    const layer *l = from->l;
    const int8_t *coefficients =
        l->is_chained ? chains[l->window->kernel_h == 4].output[from->row] : l->down->output[from->row];
    const int offset = from->offset + column * l->down->points * from->step;
    int first = 0;
    while (coefficients[first] != 1)
        first++;
    const int sum = tk_thumb_load(from->t, "ldr", from->base, offset + first * from->step);
    for (int i = 0; i < l->down->points; i++) {
        if (i == first || !coefficients[i])
            continue;
        const int value = tk_thumb_load(from->t, "ldr", from->base, offset + i * from->step);
        add_multiple(from->t, sum, sum, value, coefficients[i]);
        tk_thumb_give(from->t, value);
    }
    return sum;
}

/* The sum and the difference of two columns whose points are opposite, times their first coefficient. */
static void load_opposites(const tile_row *from, int column, int results[2])
{
    const int scale = from->l->across->output[0][column];
    const int a = results[0] = load_column(from, column), b = results[1] = load_column(from, column + 1);
    if (scale > 1)
        tk_thumb_shift(from->t, "lsl", a, a, __builtin_ctz((unsigned)scale));
    add_multiple(from->t, a, a, b, scale);
    add_multiple(from->t, b, a, b, -2 * scale);
}

static void transform_row(const tile_row *from, int outputs[MOST_WINDOWS])
{
    const axis *across = from->l->across;
    load_opposites(from, 1, outputs);
    if (across->windows == MOST_WINDOWS) {
        int twos[2];
        load_opposites(from, 3, twos);
        for (int x = 0; x < 2; x++) {
            outputs[x + 2] = tk_thumb_take(from->t);
            add_multiple(from->t, outputs[x + 2], outputs[x], twos[x], across->output[x + 2][3]);
            add_multiple(from->t, outputs[x], outputs[x], twos[x], across->output[x][3]);
            tk_thumb_give(from->t, twos[x]);
        }
    }
    for (int column = 0; column < across->points; column += column ? 1 : across->windows + 1) {
        const int value = load_column(from, column);
        for (int x = 0; x < across->windows; x++)
            add_multiple(from->t, outputs[x], outputs[x], value, across->output[x][column]);
        tk_thumb_give(from->t, value);
    }
}

/* A channel's constants are the inverse of the odd scale, its start, and those of the rescaling. */
enum { INVERSE_AT = 0, START_AT = 4, RESCALING_AT = 8 };

static void divide_and_start(const layer *l, tk_thumb *t, const int *sums, int count)
{
    const int start = tk_thumb_load(t, "ldr", TK_CONSTANTS, START_AT);
    const int inverse =
        l->odd_scale == 1 ? TK_NO_REGISTER : tk_thumb_load(t, "ldr", TK_CONSTANTS, INVERSE_AT);
    for (const int *sum = sums; sum < sums + count; sum++)
        if (inverse == TK_NO_REGISTER)
            tk_thumb_alu(t, "add", *sum, *sum, start, "");
        else
            tk_thumb_multiply(t, "mla", *sum, *sum, inverse, start);
    tk_thumb_give(t, start);
    tk_thumb_give(t, inverse);
}

/* Takes a row's windows into the largest of each pool. */
static void pool_row(const tile_row *from, const int *outputs, int *largest)
{
    for (int x = 0; x < from->l->across->windows; x++)
        if (from->row == 0 && x % 2 == 0) {
            largest[x / 2] = outputs[x];
        } else {
            tk_thumb_maximum(from->t, largest[x / 2], outputs[x]);
            tk_thumb_give(from->t, outputs[x]);
        }
}

/* Writes one channel of a tile, from `offset` on. */
static void emit_tile(tile_row *from, tk_rescale_places *places, int offset)
{
    const layer *l = from->l;
    const bool pools = l->window->pool > 1;
    int outputs[MOST_WINDOWS] = {0}, largest[MOST_WINDOWS / 2] = {0}, offsets[MOST_WINDOWS];
    for (from->row = 0; from->row < l->down->windows; from->row++) {
        transform_row(from, outputs);
        if (!l->pools_first)
            divide_and_start(l, from->t, outputs, l->across->windows);
        if (pools)
            pool_row(from, outputs, largest);
        if (pools && from->row == 0)
            continue;
        if (l->pools_first)
            divide_and_start(l, from->t, largest, l->width);
        for (int x = 0; x < l->width; x++)
            offsets[x] = offset + (x + (pools ? 0 : from->row * l->width * l->chunk)) * l->window->out_c;
        places->at = RESCALING_AT;
        tk_rescaling_emit(&l->rescaling, from->t, places, l->raise, pools ? largest : outputs, offsets,
                          l->width);
    }
}

/* Returns how far it moves TK_CONSTANTS. */
static int emit_outputs(const layer *l, tk_thumb *t, int channels)
{
    tk_thumb_free_from(t, TK_CONSTANTS + 1);
    const int sums = tk_thumb_recall(t, TK_STRIP_END), tile_step = l->width * l->window->out_c;
    tk_rescale_places places = {TK_CONSTANTS};
    tk_dsp_recall_places(&l->rescaling, t, &places);
    tk_thumb_keep(t, sums, SUMS);
    tk_thumb_label(t, CHANNEL_LOOP);
    for (int tile = 0; tile < l->tiles_at_once; tile++)
        emit_tile(&(tile_row){l, t, sums, 4 * tile, 4 * l->tiles_at_once * channels}, &places,
                  tile * tile_step);
    tk_thumb_add_constant(t, sums, sums, 4 * l->tiles_at_once);
    tk_thumb_add_constant(t, places.out, places.out, 1);
    tk_thumb_add_constant(t, TK_CONSTANTS, TK_CONSTANTS, places.at);
    tk_thumb_loop(t, CHANNEL_LOOP, sums, CHANNELS_END);
    tk_thumb_add_constant(t, places.out, places.out, 2 * tile_step - channels);
    tk_thumb_keep(t, places.out, TK_OUT);
    return channels * places.at;
}

static void emit_block(const void *context, tk_thumb *t, int channels)
{
    const layer *l = context;
    const int sums = tk_thumb_recall(t, TK_STRIP_END), point_bytes = 4 * l->tiles_at_once * channels;
    tk_thumb_keep(t, sums, SUMS);
    tk_thumb_keep_address(t, SUMS_END, sums, point_bytes * l->points);
    tk_thumb_keep_address(t, CHANNELS_END, sums, point_bytes);

    tk_thumb_label(t, POINT_LOOP);
    emit_points(l, t, channels);
    const int moved = 4 * l->points * l->words * channels + emit_outputs(l, t, channels);
    tk_thumb_add_constant(t, TK_CONSTANTS, TK_CONSTANTS, -moved);
    tk_thumb_loop(t, POINT_LOOP, TK_IN, TK_STRIP_END);
}

/* The input channel of value `index` at a point; -1 if an earlier value has it. */
static int input_channel(int depth, int index)
{
    const int group = index / 4 * 4, place = index % 4;
    int c = depth - 2 + place;
    if (depth - group > 2)
        c = TK_MIN(group, depth - 4) + (place == 1 || place == 2 ? place ^ 3 : place);
    return c < group ? -1 : c;
}

static int32_t transformed_weight(const layer *l, int channel, int point, int index)
{
    const tk_window *w = l->window;
    const int c = input_channel(w->in_c, index);
    const int8_t *down = l->down->filter[point % l->down->points];
    const int8_t *across = l->across->filter[point / l->down->points];
    const int8_t *weights = tk_step_filter(l->step, channel).first;
    int32_t sum = 0;
    for (int ky = 0; ky < w->kernel_h && c >= 0 && !l->rescaling.channels[channel].silent; ky++)
        for (int kx = 0; kx < w->kernel_w; kx++)
            sum += down[ky] * across[kx] * weights[(ky * w->kernel_w + kx) * w->in_c + c];
    return sum;
}

/* Each step of Newton's method doubles the bits that are right, and an odd number starts with three. */
static uint32_t inverse_of(uint32_t odd)
{
    uint32_t inverse = odd;
    while (inverse * odd != 1)
        inverse *= 2 - inverse * odd;
    return inverse;
}

/* As [filter][four input channels][tap]. */
static void add_filters(const layer *l, int first, tk_stream *stream)
{
    const int depth = l->window->in_c, count = tk_step_filter(l->step, 0).count;
    for (int c = first; c < first + TK_BLOCK; c++)
        for (int group = 0; group < depth; group += 4)
            for (int index = group; index < count; index += depth) {
                uint32_t word = 0;
                for (int i = 0; i < 4; i++)
                    word |= (uint32_t)(uint8_t)tk_rescaling_weight(&l->rescaling, l->step, c, index + i)
                            << 8 * i;
                tk_stream_add(stream, word);
            }
}

static void add_block(const void *context, int first, int count, tk_stream *stream)
{
    const layer *l = context;
    if (l->variant == LATE)
        add_filters(l, first, stream);
    for (int point = 0; point < l->points && l->variant != LATE; point++)
        for (int word = 0; word < l->words; word++)
            for (int c = first; c < first + count; c++)
                tk_stream_add(stream, tk_halfwords(transformed_weight(l, c, point, 2 * word),
                                                   transformed_weight(l, c, point, 2 * word + 1)));
    for (int c = first; c < first + count; c++) {
        tk_stream_add(stream, inverse_of((uint32_t)l->odd_scale));
        tk_stream_add(stream, (uint32_t)l->rescaling.channels[c].start << l->raise);
        tk_rescaling_add_constants(&l->rescaling, c, stream);
    }
}

/* Wide tiles with four rows of taps would need more than 16 bits for their weights. */
static bool applies(const tk_step *step, variant kind)
{
    const tk_window *w = &step->layer.conv.window;
    if (step->kind != TK_STEP_CONV)
        return false;
    if (kind == LATE &&
        (w->kernel_h * w->kernel_w != 9 || w->in_c % 4 || w->out_c % TK_BLOCK || step->rows != w->out_h))
        return false;
    const bool is_line = w->kernel_h == 1 && w->pool == 1 && kind == WIDE;
    return (is_line || w->kernel_h == 3 || (w->kernel_h == 4 && kind != WIDE)) &&
           (w->kernel_w == 3 || w->kernel_w == 4) &&
           w->stride_h * w->stride_w * w->dilation_h * w->dilation_w * step->layer.conv.groups == 1 &&
           w->in_c >= 4 && w->in_c <= MOST_DEPTH && (kind == WIDE ? 16 : 8) * w->out_c < REACH &&
           (is_line || w->pool > 1 || w->out_h % 2 == 0 || step->rows == w->out_h);
}

static bool start_rescaling(layer *l, tk_pool *pool)
{
    if (!tk_rescaling_start(pool, l->step, &l->rescaling))
        return false;
    l->pools_first = l->window->pool > 1;
    for (tk_dsp_channel *c = l->rescaling.channels; c < l->rescaling.channels + l->window->out_c; c++) {
        if (!tk_rescaling_can_raise(c, l->raise))
            return false;
        c->raise = l->raise;
        l->pools_first &=
            TK_MAX(-c->products.low, c->products.high) <= (INT32_MAX >> l->raise) / l->odd_scale;
    }
    tk_rescaling_choose(&l->rescaling);
    return true;
}

static int tile_bytes(const layer *l)
{
    return 4 * l->points * l->words;
}

static int weight_bytes(const layer *l)
{
    return l->variant == LATE ? (int)tk_step_weight_count(l->step) : tile_bytes(l) * l->window->out_c;
}

/* Every chunk reads all the weights, which a cache seldom holds, and a late one transforms them too. */
static void choose_chunk(layer *l, const tk_target *target, tk_savings savings, int tiles, int late_tiles)
{
    enum { STRIP_BYTES = 1536, STREAMING_TILES = 6 };
    const bool streams = target->dual_issue && weight_bytes(l) > TK_USABLE_CACHE_BYTES;
    int wanted = savings.saves_ram ? 2 : TK_MAX(STRIP_BYTES / tile_bytes(l), streams ? STREAMING_TILES : 2);
    if (l->variant == LATE)
        wanted = late_tiles;
    wanted = TK_MIN(wanted, REACH / (l->width * l->window->out_c) - 2) / 2 * 2;
    assert(wanted >= 2 && tiles > 0);
    l->across_chunk =
        tiles <= wanted ? tiles : TK_ROUND_UP(TK_CEIL_DIV(tiles, TK_CEIL_DIV(tiles, wanted)), 2);
    l->bands = 1;
    if ((l->variant == LATE || streams) && tiles < wanted && l->step->rows == l->window->out_h)
        l->bands = TK_MIN(wanted / tiles, TK_CEIL_DIV(l->step->rows, l->height));
    l->chunk = TK_ROUND_UP(l->bands * l->across_chunk, 2);
    l->has_single = tiles % 2 && tiles < 16 && l->variant != LATE && !streams && !savings.saves_flash;
}

static double estimate_cycles(const layer *l, const tk_target *target, int tiles)
{
    const int channels = l->window->out_c, bands = TK_CEIL_DIV(l->step->rows, l->height);
    const int across = TK_CEIL_DIV(tiles, l->across_chunk), down = TK_CEIL_DIV(bands, l->bands);
    const double paid_tiles = bands * tiles + down * (l->bands * tiles % 2) * (l->has_single ? 0.3 : 1);
    const double finishing = l->height * l->width * (tk_rescaling_instructions(&l->rescaling) + 3) +
                             (l->window->pool > 1 ? 6 * l->width : 0);
    const double per_channel = l->points * (2 * l->words + (l->is_chained ? 4.2 : 5.9)) + finishing + 10;
    const double inputs =
        l->words * (l->points * 9.5 * tiles + 18.0 * l->down->points * across) + 250 * across;
    const double filters = l->variant == LATE ? channels * (62.0 * l->words + 40) * across * down : 0;
    const double cycles = paid_tiles * channels * per_channel + bands * inputs + filters;
    if (!target->dual_issue)
        return cycles;
    return TK_DSP_DUAL_ISSUE_SHARE * cycles + tk_dsp_fetch_cycles(weight_bytes(l), down * across);
}

static void define_layer(layer *l, const tk_target *target, tk_code *code)
{
    const tk_window *w = l->window;
    tk_stream stream = {code->data.pool};
    tk_dsp_blocks blocks = {l, &l->rescaling, w->out_c, TK_BLOCK, add_block, emit_block};
    tk_dsp_add_blocks(&blocks, 0, &stream);
    blocks.channels = l->variant == LATE ? TK_BLOCK : w->out_c;
    l->tiles_at_once = 2;
    const char *pairs = tk_dsp_define_blocks(&blocks, target, code, "tiles", FRAME_WORDS);
    l->tiles_at_once = 1;
    const char *single =
        l->has_single ? tk_dsp_define_blocks(&blocks, target, code, "tile", FRAME_WORDS) : "NULL";
    /* The kernel's sums take the place of the columns, and a row of padding that of the result. */
    const int span = l->across->windows * l->across_chunk + w->kernel_w - 1,
              columns_at = l->chunk * tile_bytes(l);
    const int result_at = columns_at + TK_MAX(8 * l->down->points * span, 8 * TK_BLOCK * l->points);
    const int end = result_at + TK_MAX(span * w->in_c, l->height * l->width * l->chunk * w->out_c);
    const char *late = "0, 0, 0, NULL";
    code->scratch_bytes = (size_t)end;
    if (l->variant == LATE) {
        const int table_bytes = 4 * stream.count - w->out_c / TK_BLOCK * blocks.block_bytes;
        const int tail_bytes = blocks.block_bytes - TK_BLOCK * tk_step_filter(l->step, 0).count;
        late = tk_pool_printf(code->data.pool, "%d, %d, %d, %s", end, table_bytes, tail_bytes,
                              tk_dsp_define_filter_transform(target, w->in_c, code));
        code->scratch_bytes += (size_t)(table_bytes + TK_BLOCK * tile_bytes(l) + tail_bytes);
    }
    tk_code_define_layer(
        code, "tk_dsp_winograd", "{%s},\n    %d, %d, %d, %d, %d, %d, {%s}, %s, %s, %s",
        tk_code_integers(code, w, sizeof *w), l->step->layer.conv.input_zero, l->across->windows,
        l->across_chunk, l->bands, columns_at, result_at, late,
        tk_code_add_array(code, "constants", TK_ARRAY_WORDS, stream.words, (size_t)stream.count), pairs,
        single);
}

static bool offer(const tk_target *target, const tk_step *step, tk_savings savings, variant kind,
                  int late_tiles, tk_code *code)
{
    const tk_window *w = &step->layer.conv.window;
    if (!applies(step, kind))
        return false;
    layer l = {step, w, kind, &axes[0][w->kernel_h == 4], &axes[kind == WIDE][w->kernel_w == 4]};
    if (kind == LATE)
        l.down = l.across = &late_axis;
    if (w->kernel_h == 1)
        l.down = &untransformed_axis;
    l.points = l.down->points * l.across->points;
    l.words = TK_CEIL_DIV(w->in_c, 2);
    l.height = l.down->windows / w->pool;
    l.width = l.across->windows / w->pool;
    l.odd_scale = l.down->odd_scale * l.across->odd_scale;
    l.raise = l.down->raise + l.across->raise;
    l.is_chained = kind != LATE && w->kernel_h > 1 && l.down->points * l.words <= MOST_CHAINED_WORDS;
    if (!start_rescaling(&l, code->data.pool))
        return false;
    const int tiles = TK_CEIL_DIV(w->out_w, l.width);
    choose_chunk(&l, target, savings, tiles, late_tiles);
    define_layer(&l, target, code);
    code->file = "dsp_winograd.h";
    code->kernel = "tk_dsp_winograd_s8";
    code->rows_at_once = l.height * l.bands;
    code->order = TK_ROWS_IN_ORDER;
    code->code_bytes += 1700;
    code->cycles = estimate_cycles(&l, target, tiles);
    return true;
}

bool tk_dsp_winograd_offer(const tk_target *target, const tk_step *step, tk_savings savings, tk_code *code)
{
    return offer(target, step, savings, NARROW, 0, code);
}

bool tk_dsp_wide_winograd_offer(const tk_target *target, const tk_step *step, tk_savings savings,
                                tk_code *code)
{
    return offer(target, step, savings, WIDE, 0, code);
}

bool tk_dsp_late_winograd_offer(const tk_target *target, const tk_step *step, tk_savings savings,
                                tk_code *code)
{
    return offer(target, step, savings, LATE, savings.saves_ram ? FEW_LATE_TILES : LATE_TILES, code);
}

bool tk_dsp_long_late_winograd_offer(const tk_target *target, const tk_step *step, tk_savings savings,
                                     tk_code *code)
{
    return savings.spends_ram && offer(target, step, savings, LATE, MANY_LATE_TILES, code);
}
