/* Generates a convolution's kernels, which multiply two windows (or one) by four channels at a time.
 *
 * Weights stay one byte each, yet cost no more than widened ones would. A halfword holds 256 * b + a for two
 * channels a and b. Multiplying by it as it stands gives 256 times b's sum plus a's; one SXTB16 then leaves a
 * alone, and subtracting a's sum at the end leaves b's, raised by 8 bits. Where b's sums leave no room for
 * that, both bytes are widened. */
#include "compiler/emit/dsp/dsp_blocks.h"

#include "base/numbers.h"

enum { RAISE = 8, REACH = 3600 /* the furthest that a second window or output may lie */ };
enum { LOOP_END = TK_FIRST_OWN_WORD, LARGEST, FRAME_WORDS = LARGEST + TK_BLOCK };
enum { TILE_LOOP = TK_FIRST_OWN_LABEL, DEPTH_LOOP };

typedef struct {
    const tk_step *step;
    const tk_window *window;
    tk_rescaling rescaling;
    bool raises;
    int depth, channels;                                /* of a group */
    int pairs;                                          /* of values in a window */
    int separate, window_step, chunk, strip_size, copy; /* as in tk_dsp_conv */
    int windows;                                        /* in the longest line */
    bool has_pairs;
    int tile_windows, most_unrolled; /* of the kernel being made */
} layer;

/* One block of channels, for one or two windows. */
typedef struct {
    const layer *l;
    tk_thumb *t;
    int windows, channels, words;
    int head, unroll; /* pairs before the loop, and in each pass of it */
    int sums[TK_BLOCK][2];
    int in_at, constants_at; /* how far those registers have moved in this tile */
} tile;

static void move_to(tile *s, int in_at, int constants_at)
{
    tk_thumb_add_constant(s->t, TK_IN, TK_IN, in_at - s->in_at);
    tk_thumb_add_constant(s->t, TK_CONSTANTS, TK_CONSTANTS, constants_at - s->constants_at);
    s->in_at = in_at;
    s->constants_at = constants_at;
}

static int weights_offset(const tile *s, int pair)
{
    return 4 * (s->channels + pair * s->words);
}

static void multiply(tile *s, int channel, int window, int values, int weights, bool first)
{
    int *sums = s->sums[channel]; /* the last starts with the bias, and lends it to the other */
    tk_thumb_multiply(s->t, "smlad", sums[window], values, weights, sums[first ? s->windows - 1 : window]);
}

static int load_values(tile *s, int strip, int pair, int window)
{
    int offset = 2 * (strip + window * (s->l->window_step + s->l->copy)) + 4 * pair;
    return tk_thumb_load(s->t, "ldr", TK_IN, offset - s->in_at);
}

static int load_weights(tile *s, int pair, int word)
{
    return tk_thumb_load(s->t, "ldr", TK_CONSTANTS, weights_offset(s, pair) + 4 * word - s->constants_at);
}

/* The order frees each register just in time for the Cortex-M7 to reload it without a stall. */
static void emit_raising_pair(tile *s, int strip, int pair)
{
    int values[2] = {0}, weights[2] = {0};
    for (int i = 0; i < 2; i++) {
        if (i < s->windows)
            values[i] = load_values(s, strip, pair, i);
        if (i < s->words)
            weights[i] = load_weights(s, pair, i);
    }
    for (int word = 0; word < s->channels / 2; word++) {
        for (int window = 0; window < s->windows; window++)
            multiply(s, 2 * word + 1, window, values[window], weights[word], pair == 0);
        tk_thumb_widen(s->t, weights[word], weights[word], false);
    }
    for (int window = 0; window < s->windows; window++) {
        for (int word = 0; word < s->words; word++) {
            multiply(s, 2 * word, window, values[window], weights[word], pair == 0);
            if (word == s->words - 1)
                tk_thumb_give(s->t, values[window]);
            if (window == s->windows - 1)
                tk_thumb_give(s->t, weights[word]);
        }
    }
}

static void emit_widening_pair(tile *s, int strip, int pair)
{
    int values[2] = {0};
    for (int window = 0; window < s->windows; window++)
        values[window] = load_values(s, strip, pair, window);
    for (int word = 0; word < s->words; word++) {
        int weights[2] = {load_weights(s, pair, word), TK_NO_REGISTER},
            count = TK_MIN(2, s->channels - 2 * word);
        if (count == 2) {
            tk_thumb_widen(s->t, weights[1] = tk_thumb_take(s->t), weights[0], true);
            tk_thumb_widen(s->t, weights[0], weights[0], false);
        }
        for (int i = count - 1; i >= 0; i--) {
            for (int window = 0; window < s->windows; window++)
                multiply(s, 2 * word + i, window, values[window], weights[i], pair == 0);
            tk_thumb_give(s->t, weights[i]);
        }
    }
    for (int window = 0; window < s->windows; window++)
        tk_thumb_give(s->t, values[window]);
}

static void emit_pairs(tile *s, int strip, int first, int count)
{
    for (int pair = first; pair < first + count; pair++)
        (s->l->raises ? emit_raising_pair : emit_widening_pair)(s, strip, pair);
}

static void emit_sums(tile *s, int strip)
{
    move_to(s, 2 * strip, 0);
    for (int c = 0; c < s->channels; c++)
        for (int window = 0; window < s->windows; window++)
            s->sums[c][window] = tk_thumb_take_highest(s->t);
    for (int c = 0; c < s->channels; c++)
        tk_thumb_load_into(s->t, "ldr", s->sums[c][s->windows - 1], TK_CONSTANTS, 4 * c);
    emit_pairs(s, strip, 0, s->head);
    if (s->head < s->l->pairs) {
        tk_thumb_label(s->t, DEPTH_LOOP);
        emit_pairs(s, strip, s->head, s->unroll);
        move_to(s, s->in_at + 4 * s->unroll, 4 * s->words * s->unroll);
        tk_thumb_loop(s->t, DEPTH_LOOP, TK_CONSTANTS, LOOP_END);
        s->in_at = 2 * strip + 4 * (s->l->pairs - s->head);
        s->constants_at = 4 * s->words * (s->l->pairs - s->head);
    }
    for (int c = 1; c < s->channels && s->l->raises; c += 2)
        for (int window = 0; window < s->windows; window++)
            tk_thumb_alu(s->t, "sub", s->sums[c][window], s->sums[c][window], s->sums[c - 1][window], "");
}

/* Leaves the largest of four windows in each channel's first sum. */
static void emit_pooled_sums(tile *s)
{
    for (int dy = 0; dy < 2; dy++) {
        tk_thumb_free_from(s->t, TK_CONSTANTS + 1);
        emit_sums(s, dy * s->l->strip_size);
        for (int c = 0; c < s->channels; c++) {
            tk_thumb_maximum(s->t, s->sums[c][0], s->sums[c][1]);
            tk_thumb_give(s->t, s->sums[c][1]);
            if (dy == 0) {
                tk_thumb_keep(s->t, s->sums[c][0], LARGEST + c);
                continue;
            }
            int above = tk_thumb_recall(s->t, LARGEST + c);
            tk_thumb_maximum(s->t, s->sums[c][0], above);
            tk_thumb_give(s->t, above);
        }
    }
}

static void emit_tile(tile *s)
{
    const layer *l = s->l;
    int outputs = s->windows / l->window->pool, out_step = l->window->out_c;
    tk_thumb_free_from(s->t, TK_CONSTANTS + 1);
    if (l->window->pool > 1)
        emit_pooled_sums(s);
    else
        emit_sums(s, 0);
    tk_rescale_places places = {TK_CONSTANTS, weights_offset(s, l->pairs) - s->constants_at};
    tk_dsp_recall_places(&l->rescaling, s->t, &places);
    for (int c = 0; c < s->channels; c++)
        tk_rescaling_emit(&l->rescaling, s->t, &places, l->raises && c % 2 ? RAISE : 0, s->sums[c],
                          (int[]){c, c + out_step}, outputs);
    tk_thumb_add_constant(s->t, places.out, places.out, outputs * out_step);
    tk_thumb_keep(s->t, places.out, TK_OUT);

    move_to(s, 2 * s->windows * l->window_step, 0);
}

/* A loop's passes should leave few pairs over, but at least one, which brings in the bias. */
static void choose_unrolling(tile *s, int most)
{
    int pairs = s->l->pairs;
    s->head = pairs;
    for (int unroll = most; pairs > most * 3 / 2 && unroll > most * 2 / 3; unroll--)
        if ((pairs - 1) % unroll + 1 < s->head) {
            s->head = (pairs - 1) % unroll + 1;
            s->unroll = unroll;
        }
}

static void emit_block(const void *context, tk_thumb *t, int channels)
{
    const layer *l = context;
    tile s = {l, t, l->tile_windows, channels, TK_CEIL_DIV(channels, 2)};
    choose_unrolling(&s, l->most_unrolled);
    if (s.head < l->pairs)
        tk_thumb_keep_address(t, LOOP_END, TK_CONSTANTS, 4 * s.words * (l->pairs - s.head));
    tk_thumb_label(t, TILE_LOOP);
    emit_tile(&s);
    tk_thumb_loop(t, TILE_LOOP, TK_IN, TK_STRIP_END);
}

/* The weight that meets value `index` of a window in the strip. */
static int32_t strip_weight(const layer *l, int channel, int index)
{
    const tk_window *w = l->window;
    int c = index % l->depth, ky = index / l->depth % w->kernel_h, kx = index / l->depth / w->kernel_h;
    if (l->depth % 2 == 0 && c < l->depth / 4 * 4 && (c % 4 == 1 || c % 4 == 2))
        c ^= 3;
    return kx < w->kernel_w
               ? tk_rescaling_weight(&l->rescaling, l->step, channel, (ky * w->kernel_w + kx) * l->depth + c)
               : 0;
}

static int32_t weight_halfword(const layer *l, int channel, bool has_partner, int index)
{
    int32_t weight = strip_weight(l, channel, index);
    if (!has_partner)
        return weight;
    return 256 * strip_weight(l, channel + 1, index) + (l->raises ? weight : (uint8_t)weight);
}

static void add_block(const void *context, int first, int count, tk_stream *stream)
{
    const layer *l = context;
    const tk_dsp_channel *channels = l->rescaling.channels;
    for (int c = first; c < first + count; c++)
        tk_stream_add(stream, ((uint32_t)channels[c].start << channels[c].raise) +
                                  (channels[c].raise ? (uint32_t)channels[c - 1].start : 0));
    for (int pair = 0; pair < l->pairs; pair++)
        for (int c = first; c < first + count; c += 2)
            tk_stream_add(stream, tk_halfwords(weight_halfword(l, c, c + 1 < first + count, 2 * pair),
                                               weight_halfword(l, c, c + 1 < first + count, 2 * pair + 1)));
    for (int c = first; c < first + count; c++)
        tk_rescaling_add_constants(&l->rescaling, c, stream);
}

static bool can_raise(const layer *l)
{
    for (int c = 0; c < l->window->out_c; c++)
        if (c % l->channels % 2 &&
            !(tk_dsp_can_join(l->step, c) && tk_rescaling_can_raise(&l->rescaling.channels[c], RAISE)))
            return false;
    return true;
}

static int strip_halfwords(const layer *l, int windows)
{
    return TK_ROUND_UP((windows - 1) * l->window_step + 2 * l->pairs + 1, 2);
}

/* Long strips spread the cost of each call, and of fetching the weights again through a cache. */
static void choose_strip(layer *l, const tk_target *target, tk_savings savings)
{
    const tk_window *w = l->window;
    bool odd = l->window_step % 2;
    l->windows = w->out_w * w->pool * (tk_window_is_pixel(w) ? l->step->rows : 1);
    int wanted = savings.saves_ram    ? 2
                 : target->dual_issue ? 16
                                      : 8,
        bytes_per_window = 2 * l->window_step * w->pool * (1 + odd);
    wanted = TK_MAX(wanted, (savings.saves_ram ? 256 : 2048) / bytes_per_window);
    wanted = TK_MIN(wanted, (odd ? REACH : 16384) / bytes_per_window) / 2 * 2;
    l->has_pairs = l->windows > 1 &&
                   2 * (l->window_step + (odd ? strip_halfwords(l, TK_MAX(wanted, 2)) : 0)) < REACH &&
                   w->out_c < REACH;
    wanted = l->has_pairs ? TK_MAX(wanted, 2) : odd ? 1 : TK_MAX(wanted, 1);
    l->chunk = TK_CEIL_DIV(l->windows, TK_CEIL_DIV(l->windows, wanted));
    if (l->has_pairs && l->chunk < l->windows)
        l->chunk = TK_ROUND_UP(l->chunk, 2);
    l->strip_size = strip_halfwords(l, l->chunk);
    if (odd && l->has_pairs) {
        l->copy = l->strip_size - 1;
        l->strip_size *= 2;
    }
}

static double estimate_cycles(const layer *l, const tk_target *target, tk_savings savings)
{
    const tk_window *w = l->window;
    const double windows = (double)l->step->rows * w->out_w * w->pool * w->pool;
    const double singles = l->has_pairs ? (double)(l->windows % 2) / l->windows : 1;
    const double per_product = (savings.saves_flash ? 1.04 : 0.95) + (l->raises ? 0 : 0.13) + 0.3 * singles;
    const double per_sum = 2 * l->pairs * per_product + (w->pool > 1 ? 4.3 : 3.3) + 4.0 / l->chunk +
                           (double)tk_rescaling_instructions(&l->rescaling) / (w->pool * w->pool);
    const double per_value = l->depth % 4 ? 4.0 + 3 * (l->copy > 0) + 3 * (l->depth == 1) : 2.6;
    const double widening = per_value * l->window_step + (60.0 + 50.0 * w->kernel_h) / l->chunk;
    const double cycles = windows * (w->out_c * per_sum + widening * l->step->layer.conv.groups);
    if (!target->dual_issue)
        return cycles;
    return TK_DSP_DUAL_ISSUE_SHARE * cycles +
           tk_dsp_fetch_cycles((double)tk_step_weight_count(l->step), windows / w->pool / l->chunk);
}

bool tk_dsp_conv_offer(const tk_target *target, const tk_step *step, tk_savings savings, tk_code *code)
{
    const tk_conv *conv = &step->layer.conv;
    const tk_window *w = &conv->window;
    layer l = {step,
               w,
               .depth = w->in_c / conv->groups,
               .channels = w->out_c / conv->groups,
               .pairs = TK_CEIL_DIV(tk_step_filter(step, 0).count, 2),
               .separate = (w->dilation_w > 1 && w->kernel_w > 1) || w->stride_w > w->kernel_w};
    l.window_step = (l.separate ? w->kernel_w : w->stride_w) * w->kernel_h * l.depth;
    choose_strip(&l, target, savings);
    if ((w->pool > 1 && !l.has_pairs) || !tk_rescaling_start(code->data.pool, step, &l.rescaling))
        return false;
    l.raises = can_raise(&l);
    for (int c = 0; c < w->out_c; c++)
        l.rescaling.channels[c].raise = l.raises && c % l.channels % 2 ? RAISE : 0;
    tk_rescaling_choose(&l.rescaling);

    tk_stream stream = {code->data.pool};
    tk_dsp_blocks blocks = {&l, &l.rescaling, l.channels, TK_BLOCK, add_block, emit_block};
    for (int group = 0; group < conv->groups; group++)
        tk_dsp_add_blocks(&blocks, group * l.channels, &stream);
    l.tile_windows = 2;
    l.most_unrolled = savings.saves_flash ? 4 : 24;
    const char *pairs =
        l.has_pairs ? tk_dsp_define_blocks(&blocks, target, code, "pairs", FRAME_WORDS) : "NULL";
    l.tile_windows = 1;
    l.most_unrolled = l.has_pairs && l.windows > 16 ? 4 : l.most_unrolled;
    bool has_singles = !l.has_pairs || w->out_w * w->pool % 2;
    const char *singles =
        has_singles ? tk_dsp_define_blocks(&blocks, target, code, "singles", FRAME_WORDS) : "NULL";
    tk_code_define_layer(
        code, "tk_dsp_conv", "{%s},\n    %d, %d, %d, %d, %d, %d, %d, %s, %s, %s",
        tk_code_integers(code, w, sizeof *w), conv->groups, conv->input_zero, l.chunk, l.separate,
        l.strip_size, l.copy, stream.count / conv->groups,
        tk_code_add_array(code, "constants", TK_ARRAY_WORDS, stream.words, (size_t)stream.count), pairs,
        singles);
    code->file = "dsp_conv.h";
    code->kernel = "tk_dsp_conv_s8";
    code->scratch_bytes = 2 * (size_t)l.strip_size * (size_t)w->pool;
    code->code_bytes += 600;
    if (conv->groups == 1)
        code->order = tk_window_is_pixel(w) ? TK_READS_BEFORE_WRITING : TK_ROWS_IN_ORDER;
    code->cycles = estimate_cycles(&l, target, savings);
    return true;
}
