/* Generates the kernel of a dense layer on one vector. It widens the input as it goes, so it needs no
 * scratch.
 *
 * Channels are paired as in dsp_conv.c. Where the second's sums leave no room to be raised by 8 bits, they
 * are kept in 64. If the input is not whole words, the last word overlaps the one before. */
#include "compiler/emit/dsp/dsp_blocks.h"

#include "base/numbers.h"

enum { RAISE = 8, BLOCK = 6, LONG_BLOCK = 4 }; /* each takes half of the registers */
enum { LOOP_END = TK_FIRST_OWN_WORD, FRAME_WORDS };
enum { DEPTH_LOOP = TK_FIRST_OWN_LABEL };

typedef struct {
    const tk_step *step;
    tk_rescaling rescaling;
    int depth, words; /* of the input */
    bool is_long;
    int passes, unroll; /* of the loop, which leaves the last words out if they do not fill a pass */
} layer;

typedef struct {
    const layer *l;
    tk_thumb *t;
    int channels, pairs;
    int sums[BLOCK], highs[BLOCK];
    int at; /* the offset of the next constant */
} tile;

static int first_byte(const layer *l, int word)
{
    return TK_MIN(4 * word, l->depth - 4);
}

static void emit_pair(tile *s, int pair, int values)
{
    const int weights = tk_thumb_load(s->t, "ldr", TK_CONSTANTS, s->at), a = 2 * pair, b = a + 1;
    s->at += 4;
    if (b < s->channels) {
        if (s->l->is_long)
            tk_thumb_multiply_long(s->t, "smlald", (tk_thumb_long){s->sums[b], s->highs[b]}, values, weights);
        else
            tk_thumb_multiply(s->t, "smlad", s->sums[b], values, weights, s->sums[b]);
        tk_thumb_widen(s->t, weights, weights, false);
    }
    tk_thumb_multiply(s->t, "smlad", s->sums[a], values, weights, s->sums[a]);
    tk_thumb_give(s->t, weights);
}

static void emit_word(tile *s, int offset)
{
    const int bytes = tk_thumb_load(s->t, "ldr", TK_IN, offset);
    for (int odd = 0; odd < 2; odd++) {
        const int values = odd ? bytes : tk_thumb_take(s->t);
        tk_thumb_widen(s->t, values, bytes, odd);
        for (int pair = 0; pair < s->pairs; pair++)
            emit_pair(s, pair, values);
        tk_thumb_give(s->t, values);
    }
}

/* Takes the first channel of each pair out of the second. */
static void part_pairs(tile *s)
{
    for (int b = 1; b < s->channels; b += 2)
        if (s->l->is_long) {
            tk_thumb_subtract_long(s->t, (tk_thumb_long){s->sums[b], s->highs[b]}, s->sums[b - 1], 0);
            tk_thumb_shift(s->t, "lsr", s->sums[b], s->sums[b], RAISE);
            tk_thumb_alu_shifted(s->t, "orr", s->sums[b], s->sums[b], s->highs[b], 32 - RAISE);
            tk_thumb_give(s->t, s->highs[b]);
        } else {
            tk_thumb_alu(s->t, "sub", s->sums[b], s->sums[b], s->sums[b - 1], "");
        }
}

static void load_start(tile *s, int *reg)
{
    tk_thumb_load_into(s->t, "ldr", *reg = tk_thumb_take_highest(s->t), TK_CONSTANTS, s->at);
    s->at += 4;
}

static void emit_block(const void *context, tk_thumb *t, int channels)
{
    const layer *l = context;
    tile s = {l, t, channels, TK_CEIL_DIV(channels, 2)};
    const int looped = l->passes * l->unroll, pass_bytes = 8 * s.pairs * l->unroll;
    tk_thumb_free_from(t, TK_CONSTANTS + 1);
    for (int c = 0; c < channels; c++) {
        load_start(&s, &s.sums[c]);
        if (l->is_long && c % 2)
            load_start(&s, &s.highs[c]);
    }
    if (l->passes) {
        tk_thumb_keep_address(t, LOOP_END, TK_IN, 4 * looped);
        tk_thumb_label(t, DEPTH_LOOP);
        for (int word = 0; word < l->unroll; word++)
            emit_word(&s, 4 * word);
        s.at -= pass_bytes;
        tk_thumb_add_constant(t, TK_IN, TK_IN, 4 * l->unroll);
        tk_thumb_add_constant(t, TK_CONSTANTS, TK_CONSTANTS, pass_bytes);
        tk_thumb_loop(t, DEPTH_LOOP, TK_IN, LOOP_END);
    }
    for (int word = looped; word < l->words; word++)
        emit_word(&s, first_byte(l, word) - 4 * looped);
    part_pairs(&s);
    tk_rescale_places places = {TK_CONSTANTS, s.at};
    tk_dsp_recall_places(&l->rescaling, t, &places);
    for (int c = 0; c < channels; c++)
        tk_rescaling_emit(&l->rescaling, t, &places, !l->is_long && c % 2 ? RAISE : 0, &s.sums[c], &c, 1);
    tk_thumb_add_constant(t, TK_CONSTANTS, TK_CONSTANTS, -l->passes * pass_bytes);
}

static int32_t weight_halfword(const layer *l, int channel, int word, int byte)
{
    const int index = first_byte(l, word) + byte;
    if (index < 4 * word)
        return 0;
    const bool has_partner = channel + 1 < l->rescaling.channel_count;
    return tk_rescaling_weight(&l->rescaling, l->step, channel, index) +
           (has_partner ? 256 * tk_rescaling_weight(&l->rescaling, l->step, channel + 1, index) : 0);
}

static void add_block(const void *context, int first, int count, tk_stream *stream)
{
    const layer *l = context;
    for (int64_t c = first, before = 0; c < first + count; c++) {
        const int64_t own = tk_rescaling_raw_start(&l->rescaling, l->step, (int)c);
        const uint64_t start = (uint64_t)(c % 2 ? own * 256 + before : own);
        tk_stream_add(stream, (uint32_t)start);
        if (l->is_long && c % 2)
            tk_stream_add(stream, (uint32_t)(start >> 32));
        before = own;
    }
    for (int word = 0; word < l->words; word++)
        for (int odd = 0; odd < 2; odd++)
            for (int c = first; c < first + count; c += 2)
                tk_stream_add(stream, tk_halfwords(weight_halfword(l, c, word, odd),
                                                   weight_halfword(l, c, word, odd + 2)));
    for (int c = first; c < first + count; c++)
        tk_rescaling_add_constants(&l->rescaling, c, stream);
}

/* The passes that leave the fewest words over, and more than an overlapping one. */
static void choose_unrolling(layer *l, int most)
{
    const int loopable = l->depth % 4 ? l->words - 2 : l->words;
    for (int unroll = most; l->words > most * 3 / 2 && unroll > most / 2; unroll--)
        if (loopable / unroll * unroll > l->passes * l->unroll) {
            l->passes = loopable / unroll;
            l->unroll = unroll;
        }
}

static bool has_one_run(const tk_step *step)
{
    const tk_window *w = &step->layer.conv.window;
    return step->rows * w->out_w * w->pool * step->layer.conv.groups * w->dilation_h * w->dilation_w == 1 &&
           !tk_window_pads(w) && (w->kernel_h == 1 || w->kernel_w == w->in_w);
}

bool tk_dsp_dense_offer(const tk_target *target, const tk_step *step, tk_savings savings, tk_code *code)
{
    const int channels = step->layer.conv.window.out_c, depth = tk_step_filter(step, 0).count;
    layer l = {step, .depth = depth, .words = TK_CEIL_DIV(depth, 4)};
    if (!has_one_run(step) || depth < 4 || !tk_rescaling_start(code->data.pool, step, &l.rescaling))
        return false;
    for (int c = 1; c < channels; c += 2) {
        if (!tk_dsp_can_join(step, c))
            return false;
        l.is_long |= !tk_rescaling_can_raise(&l.rescaling.channels[c], RAISE);
    }
    for (int c = 1; c < channels && !l.is_long; c += 2)
        l.rescaling.channels[c].raise = RAISE;
    tk_rescaling_choose(&l.rescaling);
    /* Code that runs once is fetched from flash like the weights, so a small layer is not unrolled far. */
    const bool is_small = savings.saves_flash || (target->dual_issue && channels * depth < 8192);
    choose_unrolling(&l, is_small ? 4 : 16);

    tk_stream stream = {code->data.pool};
    tk_dsp_blocks blocks = {&l,        &l.rescaling, channels, l.is_long ? LONG_BLOCK : BLOCK,
                            add_block, emit_block};
    tk_dsp_add_blocks(&blocks, 0, &stream);
    const char *kernel = tk_dsp_define_blocks(&blocks, target, code, "dense", FRAME_WORDS);
    tk_code_define_layer(
        code, "tk_dsp_dense", "%s, %s",
        tk_code_add_array(code, "constants", TK_ARRAY_WORDS, stream.words, (size_t)stream.count), kernel);
    code->file = "dsp_dense.h";
    code->kernel = "tk_dsp_dense_s8";
    code->code_bytes += 40;
    code->cycles = channels * (1.2 * depth + 10) * (target->dual_issue ? 0.75 : 1);
    return true;
}
