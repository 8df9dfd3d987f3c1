/* Generates a depthwise convolution's kernels: one for each kind of tile, since padding is built into the
 * code. Neighbouring columns are packed into one register, so that most multiplications go two at a time. */
#include "compiler/emit/dsp/dsp_rescale.h"

#include "base/numbers.h"

enum { MOST_KERNEL_ROWS = 16, MOST_WEIGHT_WORDS = 5, MOST_SUMS = 8, MOST_KINDS = 12, REACH = 4095 };
enum { IN, CONSTANTS, OUT_ARGUMENT, WAYS_ARGUMENT };
enum { OUT, END, TABLE, WAYS };
enum { CHANNEL_LOOP = 1 };

typedef struct {
    const tk_step *step;
    const tk_window *window;
    tk_rescaling rescaling;
    int tap_step; /* word k of a row's weights holds taps k * tap_step and the next */
    int words;
} layer;

/* Columns count from the first that the tile's windows cover. Those outside first to end - 1 are padding. */
typedef struct {
    int outputs, first, end;
} tile;

/* The tap that output `output` has on a column, or -1. */
static int tap_at(const tk_window *w, int output, int column)
{
    int distance = column - output * w->stride_w;
    return distance >= 0 && distance % w->dilation_w == 0 && distance / w->dilation_w < w->kernel_w
               ? distance / w->dilation_w
               : -1;
}

static int span_of(const tk_window *w, int outputs)
{
    return (outputs - 1) * w->stride_w + (w->kernel_w - 1) * w->dilation_w + 1;
}

static bool is_read(const tk_window *w, const tile *s, int column)
{
    for (int output = 0; output < s->outputs; output++)
        if (tap_at(w, output, column) >= 0)
            return true;
    return false;
}

/* Whether one multiplication can take both columns for this output. */
static bool takes_both(const layer *l, int output, int column)
{
    int tap = tap_at(l->window, output, column);
    return tap >= 0 && tap % l->tap_step == 0 && tap_at(l->window, output, column + 1) == tap + 1;
}

typedef struct {
    const layer *l;
    const tile *s;
    tk_thumb *t;
    int weights[MOST_WEIGHT_WORDS], sums[MOST_SUMS];
    bool started[MOST_SUMS];
} emitter;

static int load_column(const emitter *e, int column)
{
    if (column >= e->s->first && column < e->s->end)
        return tk_thumb_load(e->t, "ldrsb", IN, (column - e->s->first) * e->l->window->in_c);
    int reg = tk_thumb_take(e->t);
    tk_thumb_set(e->t, reg, (int8_t)e->l->step->layer.conv.input_zero);
    return reg;
}

/* The last sum starts with the bias, and is the last to be reached; the others start from it. */
static void accumulate(emitter *e, const char *op, int output, int values, int weights)
{
    tk_thumb_multiply(e->t, op, e->sums[output], values, weights,
                      e->sums[e->started[output] ? output : e->s->outputs - 1]);
    e->started[output] = true;
}

static void accumulate_half(emitter *e, int output, int column, int values, bool top)
{
    static const char *const ops[2][2] = {{"smlabb", "smlabt"}, {"smlatb", "smlatt"}};
    int tap = tap_at(e->l->window, output, column), word = TK_MIN(tap / e->l->tap_step, e->l->words - 1);
    if (tap >= 0)
        accumulate(e, ops[top][tap - word * e->l->tap_step], output, values, e->weights[word]);
}

static void emit_row(emitter *e, int ky)
{
    const layer *l = e->l;
    for (int word = 0; word < l->words; word++)
        e->weights[word] = tk_thumb_load(e->t, "ldr", CONSTANTS, 4 * (1 + ky * l->words + word));
    for (int column = 0; column < span_of(l->window, e->s->outputs); column++) {
        if (!is_read(l->window, e->s, column))
            continue;
        bool packs = false;
        for (int output = 0; output < e->s->outputs; output++)
            packs |= takes_both(l, output, column);
        int values = load_column(e, column);
        if (packs) {
            int next = load_column(e, column + 1);
            tk_thumb_pack(e->t, values, next);
            tk_thumb_give(e->t, next);
        }
        for (int output = 0; output < e->s->outputs; output++) {
            if (takes_both(l, output, column)) {
                accumulate(e, "smlad", output, values,
                           e->weights[tap_at(l->window, output, column) / l->tap_step]);
                continue;
            }
            accumulate_half(e, output, column, values, false);
            if (packs)
                accumulate_half(e, output, column + 1, values, true);
        }
        tk_thumb_give(e->t, values);
        column += packs;
    }
    int way = tk_thumb_recall(e->t, WAYS + ky);
    tk_thumb_alu(e->t, "add", IN, IN, way, "");
    tk_thumb_give(e->t, way);
    for (int word = 0; word < l->words; word++)
        tk_thumb_give(e->t, e->weights[word]);
}

static void emit_channel(const layer *l, const tile *s, tk_thumb *t)
{
    const tk_window *w = l->window;
    emitter e = {l, s, t};
    for (int output = 0; output < s->outputs; output++)
        e.sums[output] = tk_thumb_take_highest(t);
    tk_thumb_load_into(t, "ldr", e.sums[s->outputs - 1], CONSTANTS, 0);
    for (int ky = 0; ky < w->kernel_h; ky++)
        emit_row(&e, ky);
    tk_rescale_places places = {CONSTANTS, 4 * (1 + w->kernel_h * l->words), TK_NO_REGISTER,
                                tk_thumb_recall(t, OUT)};
    if (l->rescaling.has_table)
        places.table = tk_thumb_recall(t, TABLE);
    int offsets[MOST_SUMS];
    for (int output = 0; output < s->outputs; output++)
        offsets[output] = output * w->out_c;
    tk_rescaling_emit(&l->rescaling, t, &places, 0, e.sums, offsets, s->outputs);
    tk_thumb_add_constant(t, places.out, places.out, w->out_c / w->in_c);
    tk_thumb_keep(t, places.out, OUT);
    tk_thumb_add_constant(t, CONSTANTS, CONSTANTS, places.at);
}

static const char *define_kernel(const layer *l, const tile *s, const tk_target *target, tk_code *code,
                                 int kind, int group_words)
{
    tk_thumb t = tk_thumb_begin(code->data.pool, target->dual_issue, WAYS + l->window->kernel_h);
    tk_thumb_free_from(&t, WAYS_ARGUMENT + 1);
    tk_thumb_keep(&t, OUT_ARGUMENT, OUT);
    for (int ky = 0; ky < l->window->kernel_h; ky++) {
        int way = tk_thumb_load(&t, "ldr", WAYS_ARGUMENT, 4 * ky);
        tk_thumb_keep(&t, way, WAYS + ky);
        tk_thumb_give(&t, way);
    }
    tk_thumb_add_constant(&t, OUT_ARGUMENT, CONSTANTS, 4 * group_words);
    tk_thumb_keep(&t, OUT_ARGUMENT, END);
    tk_rescaling_keep_table(&l->rescaling, &t, CONSTANTS, TABLE);
    tk_thumb_label(&t, CHANNEL_LOOP);
    tk_thumb_free_from(&t, CONSTANTS + 1);
    emit_channel(l, s, &t);
    tk_thumb_loop(&t, CHANNEL_LOOP, CONSTANTS, END);
    return tk_dsp_define_kernel(code, tk_pool_printf(code->data.pool, "tile%c", 'A' + kind), &t);
}

static void add_channel(const layer *l, int channel, tk_stream *stream)
{
    const tk_window *w = l->window;
    tk_stream_add(stream, (uint32_t)tk_rescaling_raw_start(&l->rescaling, l->step, channel));
    for (int ky = 0; ky < w->kernel_h; ky++)
        for (int word = 0; word < l->words; word++) {
            int index = ky * w->kernel_w + word * l->tap_step;
            tk_stream_add(stream,
                          tk_halfwords(tk_rescaling_weight(&l->rescaling, l->step, channel, index),
                                       tk_rescaling_weight(&l->rescaling, l->step, channel, index + 1)));
        }
    tk_rescaling_add_constants(&l->rescaling, channel, stream);
}

/* As many outputs as the registers hold and the offsets reach, evened out over the row; 0 if not even one. */
static int tile_width(const layer *l, tk_savings savings)
{
    const tk_window *w = l->window;
    int most = savings.saves_flash ? 2 : TK_MIN(8 - l->words, MOST_SUMS);
    while (most && (TK_MIN(span_of(w, most), w->in_w) - 1) * w->in_c > REACH)
        most--;
    while (most && (most - 1) * w->out_c > REACH)
        most--;
    return most ? TK_CEIL_DIV(w->out_w, TK_CEIL_DIV(w->out_w, most)) : 0;
}

static tile tile_at(const tk_window *w, int x, int width)
{
    int outputs = TK_MIN(width, w->out_w - x), left = x * w->stride_w - w->pad_left,
        span = span_of(w, outputs);
    return (tile){outputs, TK_CLAMP(-left, 0, span), TK_CLAMP(w->in_w - left, 0, span)};
}

static bool same_kind(tile a, tile b)
{
    return a.outputs == b.outputs && a.first == b.first && a.end == b.end;
}

bool tk_dsp_depthwise_offer(const tk_target *target, const tk_step *step, tk_savings savings, tk_code *code)
{
    const tk_conv *conv = &step->layer.conv;
    const tk_window *w = &conv->window;
    layer l = {step, w,
               .tap_step =
                   w->stride_w % 2 && w->dilation_w == 1 && w->kernel_w > 1 && w->kernel_w <= 5 ? 1 : 2};
    l.words = l.tap_step == 1 ? w->kernel_w - 1 : TK_CEIL_DIV(w->kernel_w, 2);
    int width = l.words <= MOST_WEIGHT_WORDS && w->kernel_h <= MOST_KERNEL_ROWS ? tile_width(&l, savings) : 0,
        kinds = 0;
    for (int x = 0; width && x < w->out_w; x += width)
        kinds += !x || !same_kind(tile_at(w, x, width), tile_at(w, x - width, width));
    if (!width || kinds > MOST_KINDS || !tk_rescaling_start(code->data.pool, step, &l.rescaling))
        return false;
    tk_rescaling_choose(&l.rescaling);

    tk_stream stream = {code->data.pool};
    int groups = w->out_c / w->in_c, tile_count = TK_CEIL_DIV(w->out_w, width);
    for (int group = 0; group < groups; group++) {
        tk_rescaling_add_table(&l.rescaling, &stream);
        for (int channel = group; channel < w->out_c; channel += groups)
            add_channel(&l, channel, &stream);
    }
    tk_text tiles = {code->data.pool};
    const char *kernel = NULL;
    for (int x = 0, kind = 0; x < w->out_w; x += width) {
        tile s = tile_at(w, x, width);
        if (!x || !same_kind(s, tile_at(w, x - width, width)))
            kernel = define_kernel(&l, &s, target, code, kind++, stream.count / groups);
        tk_text_add(&tiles, "    {%s, %d, %d},\n", kernel,
                    TK_CLAMP(x * w->stride_w - w->pad_left, 0, w->in_w - 1) * w->in_c, x * w->out_c);
    }
    bool pads_rows =
        w->pad_top || (w->out_h - 1) * w->stride_h + (w->kernel_h - 1) * w->dilation_h >= w->in_h;
    tk_text_add(&code->definitions, "static const tk_dsp_tile tiles%d[] = {\n%s};\n", code->number,
                tiles.data);
    tk_code_define_layer(
        code, "tk_dsp_depthwise", "{%s},\n    %d, %d, %d, %d, %s, tiles%d",
        tk_code_integers(code, w, sizeof *w), conv->input_zero, pads_rows, tile_count, stream.count / groups,
        tk_code_add_array(code, "constants", TK_ARRAY_WORDS, stream.words, (size_t)stream.count),
        code->number);
    code->file = "dsp_depthwise.h";
    code->kernel = "tk_dsp_depthwise_s8";
    code->scratch_bytes = pads_rows ? (size_t)w->in_w * (size_t)w->in_c : 0;
    code->order = TK_ROWS_IN_ORDER;
    code->code_bytes += 400 + 12 * (size_t)tile_count;
    code->cycles = (double)tk_step_multiply_adds(step) * (1.6 + 4.0 / width) * (target->dual_issue ? 0.6 : 1);
    return true;
}
