/* Generates the kernel of kernels/dsp_toeplitz.h, which multiplies two rows of two windows by two channels at
 * a time. Between one pair of windows and the next, only the sums' high registers are alive. */
#include "compiler/emit/dsp/dsp_blocks.h"

#include "base/numbers.h"
#include "compiler/emit/dsp/dsp_fields.h"

enum { BLOCK = 2, ROWS = 2, REACH = 4000 };
enum { MOST_WORDS = 56 }; /* of a filter, which is not looped over */
enum { PAIR_LOOP = TK_FIRST_OWN_LABEL };

typedef struct {
    const tk_step *step;
    const tk_window *window;
    tk_rescaling rescaling;
    int reach;      /* pairs of pixels under a window */
    int row_words;  /* of one pair of pixels in one row */
    int pair_bytes; /* of all its rows */
    int words;      /* of a filter */
    int chunk;
} layer;

/* A filter's words lie in columns, each of which is one word of the strip's rows. */
typedef struct {
    int tap, channel; /* the first of the two taps, which is past the last if the column is empty */
    int offset;       /* in the strip */
} column;

static column column_at(const layer *l, int index)
{
    const tk_window *w = l->window;
    const int pair = index / l->row_words, word = index % l->row_words;
    return (column){2 * w->stride_w * pair + word / w->in_c, word % w->in_c, pair * l->pair_bytes + 4 * word};
}

static int32_t weight_of(const layer *l, int channel, int ky, int kx, int c)
{
    const tk_window *w = l->window;
    return kx < w->kernel_w
               ? tk_rescaling_weight(&l->rescaling, l->step, channel, (ky * w->kernel_w + kx) * w->in_c + c)
               : 0;
}

static void add_block(const void *context, int first, int count, tk_stream *stream)
{
    const layer *l = context;
    const tk_window *w = l->window;
    for (int c = first; c < first + count; c++) {
        const int32_t start = tk_rescaling_raw_start(&l->rescaling, l->step, c);
        tk_fields_add_start(stream, 0, start, start); /* the low field carries on from a top one */
    }
    for (int index = 0; index < l->reach * l->row_words; index++) {
        const column at = column_at(l, index);
        for (int ky = 0; ky < w->kernel_h && at.tap < w->kernel_w; ky++)
            for (int c = first; c < first + count; c++)
                tk_stream_add(stream, tk_fields_of_two(weight_of(l, c, ky, at.tap + w->stride_w, at.channel),
                                                       weight_of(l, c, ky, at.tap, at.channel)));
    }
    for (int c = first; c < first + count; c++)
        tk_rescaling_add_constants(&l->rescaling, c, stream);
}

typedef struct {
    const layer *l;
    tk_thumb *t;
    int channels;
    tk_thumb_long sums[BLOCK][ROWS];
    tk_rescale_places places;
} tile;

/* Kernel rows a stride apart, so that what the second row of windows reads, the first reads next. */
static void emit_rows(tile *s, column at, int first)
{
    const tk_window *w = s->l->window;
    const int row_bytes = 4 * s->l->row_words;
    int values = tk_thumb_load(s->t, "ldr", TK_IN, at.offset + first * row_bytes);
    for (int ky = first; ky < w->kernel_h; ky += w->stride_h) {
        int weights[BLOCK] = {0};
        for (int c = 0; c < s->channels; c++) {
            weights[c] = tk_thumb_load(s->t, "ldr", TK_CONSTANTS, s->places.at + 4 * (ky * s->channels + c));
            tk_thumb_multiply_long(s->t, "smlal", s->sums[c][0], values, weights[c]);
        }
        const int below = tk_thumb_load(s->t, "ldr", TK_IN, at.offset + (ky + w->stride_h) * row_bytes);
        tk_thumb_give(s->t, values);
        values = below;
        for (int c = 0; c < s->channels; c++) {
            tk_thumb_multiply_long(s->t, "smlal", s->sums[c][1], values, weights[c]);
            tk_thumb_give(s->t, weights[c]);
        }
    }
    tk_thumb_give(s->t, values);
}

static void load_high(tile *s, int channel, int row)
{
    tk_thumb_load_into(s->t, "ldr", s->sums[channel][row].high, TK_CONSTANTS, 8 * channel + 4);
}

/* Leaves `places.at` on the rescaling's constants. */
static void emit_sums(tile *s)
{
    const layer *l = s->l;
    const tk_window *w = l->window;
    for (int c = 0; c < s->channels; c++) {
        const int start = tk_thumb_load(s->t, "ldr", TK_CONSTANTS, 8 * c);
        s->sums[c][0].low = tk_thumb_take_highest(s->t);
        s->sums[c][1].low = start;
        for (int row = 0; row < ROWS; row++) {
            tk_thumb_alu(s->t, "add", s->sums[c][row].low, start, s->sums[c][row].high,
                         tk_pool_printf(s->t->text.pool, ", lsr #%d", TK_TOP_FIELD_AT));
            load_high(s, c, row);
        }
    }
    s->places.at = 8 * s->channels;
    for (int index = 0; index < l->reach * l->row_words; index++) {
        const column at = column_at(l, index);
        if (at.tap >= w->kernel_w)
            continue;
        for (int first = 0; first < TK_MIN(w->stride_h, w->kernel_h); first++)
            emit_rows(s, at, first);
        s->places.at += 4 * w->kernel_h * s->channels;
    }
    tk_thumb_add_constant(s->t, TK_IN, TK_IN, l->pair_bytes);
}

static void finish_channel(tile *s, int channel)
{
    const layer *l = s->l;
    const int step = l->window->out_c, count = l->window->pool > 1 ? 1 : 2 * ROWS;
    int sums[2 * ROWS], offsets[2 * ROWS];
    for (int row = 0; row < ROWS; row++) {
        sums[2 * row] = tk_fields_take_low(s->t, s->sums[channel][row]);
        tk_fields_lower_middle(s->t, s->sums[channel][row]);
        sums[2 * row + 1] = s->sums[channel][row].low;
    }
    for (int i = 0; i < 2 * ROWS; i++)
        offsets[i] = channel + (i / 2 * 2 * l->chunk + i % 2) * step;
    for (int i = count; i < 2 * ROWS; i++) {
        tk_thumb_maximum(s->t, sums[0], sums[i]);
        tk_thumb_give(s->t, sums[i]);
    }
    tk_rescaling_emit_scaling(&l->rescaling, s->t, &s->places, 0, sums, count);
    if (channel == 0)
        tk_dsp_recall_places(&l->rescaling, s->t, &s->places);
    tk_rescaling_emit_stores(&l->rescaling, s->t, &s->places, 0, sums, offsets, count);
}

static void emit_block(const void *context, tk_thumb *t, int channels)
{
    const layer *l = context;
    tile s = {l, t, channels, .places = {TK_CONSTANTS}};
    tk_thumb_free_from(t, TK_CONSTANTS + 1);
    for (int c = 0; c < channels; c++)
        for (int row = 0; row < ROWS; row++) {
            s.sums[c][row].high = tk_thumb_take_highest(t);
            load_high(&s, c, row);
        }
    emit_sums(&s);
    for (int c = 0; c < channels; c++)
        for (int row = 0; row < ROWS; row++)
            tk_thumb_give(t, s.sums[c][row].low);
    tk_thumb_label(t, PAIR_LOOP);
    emit_sums(&s);
    for (int c = 0; c < channels; c++)
        finish_channel(&s, c);
    tk_thumb_add_constant(t, s.places.out, s.places.out, 2 / l->window->pool * l->window->out_c);
    tk_thumb_keep(t, s.places.out, TK_OUT);
    tk_thumb_loop(t, PAIR_LOOP, TK_IN, TK_STRIP_END);
}

static bool fits_fields(const tk_rescaling *r)
{
    for (const tk_dsp_channel *c = r->channels; c < r->channels + r->channel_count; c++)
        if (c->start + c->products.high >= 1 << TK_FIELD_BITS)
            return false;
    return true;
}

/* Each chunk makes one pair for nothing. 0 if the offsets reach too few. */
static int choose_chunk(const layer *l, tk_savings savings, int pairs)
{
    enum { SCRATCH_BYTES = 2560, LEAST_SCRATCH_BYTES = 512, FEWEST = 4 };
    const int result_bytes = l->window->pool > 1 ? 0 : 2 * ROWS * l->window->out_c;
    int wanted = (savings.saves_ram ? LEAST_SCRATCH_BYTES : SCRATCH_BYTES) / (l->pair_bytes + result_bytes);
    wanted = TK_MAX(wanted, FEWEST);
    if (result_bytes)
        wanted = TK_MIN(wanted, REACH / (2 * l->window->out_c) - 1);
    return wanted > 0 ? TK_CEIL_DIV(pairs, TK_CEIL_DIV(pairs, wanted)) : 0;
}

static double estimate_cycles(const layer *l, const tk_target *target, int pairs)
{
    const tk_window *w = l->window;
    const int blocks = TK_CEIL_DIV(w->out_c, BLOCK), chunks = TK_CEIL_DIV(pairs, l->chunk);
    const int rescaling = tk_rescaling_instructions(&l->rescaling), rows = w->kernel_h + w->stride_h;
    const double loads = 2 + (double)TK_MIN(w->stride_h, w->kernel_h) / w->kernel_h;
    const double sums = w->out_c * (3.0 * l->words + 6) + blocks * l->words * loads;
    const double finishing =
        w->out_c * (9 + (w->pool > 1 ? 6 + rescaling : 4 * (rescaling + 1))) + 9 * blocks;
    const double packing = rows * ((pairs + chunks * l->reach) * (4.5 * l->row_words + 5) + chunks * 50.0 +
                                   3 * 15.0 * l->row_words);
    const double cycles =
        (pairs + chunks) * sums + pairs * finishing + chunks * (100.0 + 20 * blocks) + packing;
    const int turns = TK_CEIL_DIV(l->step->rows * w->pool, ROWS);
    return turns * cycles * (target->dual_issue ? 0.5 : 1);
}

bool tk_dsp_toeplitz_offer(const tk_target *target, const tk_step *step, tk_savings savings, tk_code *code)
{
    const tk_conv *conv = &step->layer.conv;
    const tk_window *w = &conv->window;
    if (step->kind != TK_STEP_CONV || conv->groups * w->dilation_h * w->dilation_w > 1 ||
        w->kernel_w <= w->stride_w || w->stride_h > w->kernel_h ||
        tk_step_filter(step, 0).count > 2 * MOST_WORDS ||
        (w->pool == 1 && w->out_h % 2 && step->rows > w->out_h))
        return false;
    layer l = {step, w, .reach = TK_CEIL_DIV(w->kernel_w, 2 * w->stride_w),
               .row_words = w->stride_w * w->in_c};
    l.pair_bytes = 4 * l.row_words * (w->kernel_h + w->stride_h);
    for (int index = 0; index < l.reach * l.row_words; index++)
        l.words += column_at(&l, index).tap < w->kernel_w ? w->kernel_h : 0;
    const int pairs = TK_CEIL_DIV(w->out_w * w->pool, 2);
    l.chunk = choose_chunk(&l, savings, pairs);
    if (l.words > MOST_WORDS || !l.chunk || !tk_rescaling_start(code->data.pool, step, &l.rescaling))
        return false;
    l.rescaling.is_unsigned = true;
    tk_rescaling_choose(&l.rescaling);
    if (!fits_fields(&l.rescaling))
        return false;

    tk_stream stream = {code->data.pool};
    tk_dsp_blocks blocks = {&l, &l.rescaling, w->out_c, BLOCK, add_block, emit_block};
    tk_dsp_add_blocks(&blocks, 0, &stream);
    const char *kernel = tk_dsp_define_blocks(&blocks, target, code, "rows", TK_FIRST_OWN_WORD);
    const int result_at = (l.chunk + l.reach) * l.pair_bytes;
    tk_code_define_layer(
        code, "tk_dsp_toeplitz", "{%s},\n    %d, %d, %d, %s, %s", tk_code_integers(code, w, sizeof *w),
        conv->input_zero, l.chunk, result_at,
        tk_code_add_array(code, "constants", TK_ARRAY_WORDS, stream.words, (size_t)stream.count), kernel);
    code->file = "dsp_toeplitz.h";
    code->kernel = "tk_dsp_toeplitz_s8";
    code->rows_at_once = ROWS / w->pool;
    code->order = TK_ROWS_IN_ORDER;
    code->scratch_bytes = (size_t)(result_at + (w->pool > 1 ? 0 : 2 * ROWS * l.chunk * w->out_c));
    code->code_bytes += 900;
    code->cycles = estimate_cycles(&l, target, pairs);
    return true;
}
