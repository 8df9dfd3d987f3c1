/* Generates the kernel of kernels/dsp_kronecker.h, which multiplies three windows by four channels at a time.
 *
 * A filter whose sums span more than a field is cut into runs, whose sums are added up in the frame. */
#include "compiler/emit/dsp/dsp_blocks.h"

#include "base/numbers.h"
#include "compiler/emit/dsp/dsp_fields.h"

enum { WINDOWS = 3, PAIRS = TK_BLOCK / 2, MOST_KERNEL_ROWS = 12, REACH = 2000 };
enum { LEAST_DEPTH = 4, MOST_DEPTH = 4096 };
enum { LOOP_END = TK_FIRST_OWN_WORD, RUNS_END, TOTALS, FRAME_WORDS = TOTALS + WINDOWS * TK_BLOCK };
enum { TRIPLE_LOOP = TK_FIRST_OWN_LABEL, RUN_LOOP, DEPTH_LOOP };

typedef struct {
    const tk_step *step;
    tk_rescaling rescaling;
    int channels, depth;
    int runs, passes, unroll; /* runs in a filter, passes of the loop in a run, and weights in a pass */
    bool has_totals;          /* in the frame */
    bool is_crowded;          /* a middle field can overflow until the other product is taken out of it */
    int chunk;
} layer;

static int run_length(const layer *l)
{
    return l->passes * l->unroll;
}

static int32_t weight_of(const layer *l, int channel, int index)
{
    return channel < l->channels ? tk_rescaling_weight(&l->rescaling, l->step, channel, index) : 0;
}

/* Of a run's weights times any bytes. */
static tk_int_range run_range(const layer *l, int channel, int run)
{
    tk_int_range range = {0};
    for (int i = run * run_length(l); i < (run + 1) * run_length(l); i++) {
        const int32_t weight = weight_of(l, channel, i);
        range.low += weight * (weight > 0 ? INT8_MIN : INT8_MAX);
        range.high += weight * (weight > 0 ? INT8_MAX : INT8_MIN);
    }
    return range;
}

static int64_t run_start(const layer *l, int channel, int run)
{
    if (l->has_totals || channel >= l->channels)
        return -run_range(l, channel, run).low;
    return tk_rescaling_raw_start(&l->rescaling, l->step, channel);
}

/* The most that a field can reach with the sums of `together` neighbouring channels in it. */
static int64_t fullest_field(const layer *l, int together)
{
    int64_t most = 0;
    for (int first = 0; first < l->channels; first += together)
        for (int run = 0; run < l->runs; run++) {
            int64_t sum = 0;
            for (int c = first; c < first + together; c++)
                sum += run_start(l, c, run) + run_range(l, c, run).high;
            most = TK_MAX(most, sum);
        }
    return most;
}

/* As few runs as fit the fields. A pass of the loop should stay within a Cortex-M4's small flash cache. */
static void choose_runs(layer *l, const tk_target *target)
{
    const int most_unrolled = target->dual_issue ? 64 : 48;
    l->has_totals = true;
    for (l->runs = 1;; l->runs++) {
        const int length = TK_CEIL_DIV(l->depth, l->runs);
        l->passes = TK_CEIL_DIV(length, most_unrolled);
        l->unroll = TK_CEIL_DIV(length, l->passes);
        if (fullest_field(l, 1) < 1 << TK_FIELD_BITS)
            break;
    }
    l->rescaling.is_unsigned = l->runs == 1;
    tk_rescaling_choose(&l->rescaling);
    l->has_totals = l->runs > 1;
    l->has_totals |= fullest_field(l, 1) >= 1 << TK_FIELD_BITS; /* nudged by the rescaling */
    l->is_crowded = fullest_field(l, 2) >= 1 << TK_FIELD_BITS;
}

static void add_block(const void *context, int first, int count, tk_stream *stream)
{
    const layer *l = context;
    for (int c = first; c < first + count && l->has_totals; c++) {
        int64_t start = tk_rescaling_raw_start(&l->rescaling, l->step, c);
        for (int run = 0; run < l->runs; run++)
            start -= run_start(l, c, run);
        tk_stream_add(stream, (uint32_t)start);
    }
    for (int run = 0; run < l->runs; run++) {
        for (int c = first; c < first + count; c += 2) {
            const int64_t a = run_start(l, c, run), b = run_start(l, c + 1, run);
            tk_fields_add_start(stream, a, a + b, b);
        }
        for (int i = run * run_length(l); i < (run + 1) * run_length(l); i++)
            for (int c = first; c < first + count; c += 2)
                tk_stream_add(stream, tk_fields_of_two(weight_of(l, c, i), weight_of(l, c + 1, i)));
    }
    for (int c = first; c < first + count; c++)
        tk_rescaling_add_constants(&l->rescaling, c, stream);
}

/* One block of channels, for three windows. */
typedef struct {
    const layer *l;
    tk_thumb *t;
    int channels, pairs;
    tk_thumb_long sums[PAIRS][2];
    tk_rescale_places places;
} tile;

/* The order frees each register just in time for the Cortex-M7 to reload it without a stall. */
static void emit_products(tile *s, int index)
{
    int values[2] = {tk_thumb_load(s->t, "ldr", TK_IN, 8 * index)};
    for (int pair = 0; pair < s->pairs; pair++) {
        int weights = tk_thumb_load(s->t, "ldr", TK_CONSTANTS, s->places.at + 4 * (index * s->pairs + pair));
        for (int i = 0; i < 2; i++) {
            const int word = i ^ pair;
            if (pair == 0 && word == 1)
                values[1] = tk_thumb_load(s->t, "ldr", TK_IN, 8 * index + 4);
            tk_thumb_multiply_long(s->t, "smlal", s->sums[pair][word], values[word], weights);
            if (pair == s->pairs - 1)
                tk_thumb_give(s->t, values[word]);
        }
        tk_thumb_give(s->t, weights);
    }
}

/* Leaves TK_IN past the run, and `places.at` past its constants. */
static void emit_run(tile *s)
{
    const layer *l = s->l;
    const int pass_bytes = 4 * s->pairs * l->unroll;
    if (l->passes > 1)
        tk_thumb_keep_address(s->t, LOOP_END, TK_CONSTANTS, l->passes * pass_bytes);
    for (int pair = 0; pair < s->pairs; pair++, s->places.at += 8)
        for (tk_thumb_long *sum = s->sums[pair]; sum < s->sums[pair] + 2; sum++) {
            *sum = (tk_thumb_long){tk_thumb_take_highest(s->t)};
            sum->high = tk_thumb_take_highest(s->t);
            tk_thumb_load_into(s->t, "ldr", sum->low, TK_CONSTANTS, s->places.at);
            tk_thumb_load_into(s->t, "ldr", sum->high, TK_CONSTANTS, s->places.at + 4);
        }
    if (l->passes > 1)
        tk_thumb_label(s->t, DEPTH_LOOP);
    for (int index = 0; index < l->unroll; index++)
        emit_products(s, index);
    tk_thumb_add_constant(s->t, TK_IN, TK_IN, 8 * l->unroll);
    if (l->passes == 1) {
        s->places.at += pass_bytes;
        return;
    }
    tk_thumb_add_constant(s->t, TK_CONSTANTS, TK_CONSTANTS, pass_bytes);
    tk_thumb_loop(s->t, DEPTH_LOOP, TK_CONSTANTS, LOOP_END);
}

/* Leaves the middle field, less the product in `other`, in the low register, and the top field in the high.
 */
static void part_upper_fields(const tile *s, tk_thumb_long sum, int other)
{
    if (s->l->is_crowded)
        tk_thumb_subtract_long(s->t, sum, other, TK_FIELD_BITS);
    tk_fields_lower_middle(s->t, sum);
    tk_thumb_shift(s->t, "lsr", sum.high, sum.high, TK_TOP_FIELD_AT);
    if (!s->l->is_crowded)
        tk_thumb_alu(s->t, "sub", sum.low, sum.low, other, "");
}

/* Gives the registers of a pair's sums, by channel and window. */
static void part_fields(const tile *s, int pair, int parts[2][WINDOWS])
{
    const tk_thumb_long *sums = s->sums[pair];
    for (int word = 1; word >= 0; word--)
        parts[0][word] = tk_fields_take_low(s->t, sums[word]);
    part_upper_fields(s, sums[0], parts[0][1]);
    part_upper_fields(s, sums[1], sums[0].high);
    parts[0][2] = sums[1].low;
    parts[1][0] = sums[0].low;
    parts[1][1] = sums[0].high;
    parts[1][2] = sums[1].high;
}

static void finish_channel(tile *s, int channel, const int *sums)
{
    const tk_rescaling *r = &s->l->rescaling;
    const int step = s->l->channels, offsets[] = {channel, channel + step, channel + 2 * step};
    tk_rescaling_emit_scaling(r, s->t, &s->places, 0, sums, WINDOWS);
    if (channel == 0)
        tk_dsp_recall_places(r, s->t, &s->places);
    tk_rescaling_emit_stores(r, s->t, &s->places, 0, sums, offsets, WINDOWS);
}

static void add_to_totals(tile *s, int channel, const int *sums)
{
    for (int window = 0; window < WINDOWS; window++) {
        const int slot = TOTALS + WINDOWS * channel + window, total = tk_thumb_recall(s->t, slot);
        tk_thumb_alu(s->t, "add", total, total, sums[window], "");
        tk_thumb_keep(s->t, total, slot);
        tk_thumb_give(s->t, sums[window]);
        tk_thumb_give(s->t, total);
    }
}

/* Makes a run's sums, and hands over each channel's three. */
static void emit_sums(tile *s, void (*use)(tile *s, int channel, const int *sums))
{
    tk_thumb_free_from(s->t, TK_CONSTANTS + 1);
    emit_run(s);
    for (int c = 0, parts[2][WINDOWS]; c < s->channels; c++) {
        if (c % 2 == 0)
            part_fields(s, c / 2, parts);
        use(s, c, parts[c % 2]);
    }
}

static void emit_totals(tile *s, int run_bytes)
{
    for (int c = 0; c < s->channels; c++) {
        const int start = tk_thumb_load(s->t, "ldr", TK_CONSTANTS, 4 * c);
        for (int window = 0; window < WINDOWS; window++)
            tk_thumb_keep(s->t, start, TOTALS + WINDOWS * c + window);
        tk_thumb_give(s->t, start);
    }
    tk_thumb_add_constant(s->t, TK_CONSTANTS, TK_CONSTANTS, 4 * s->channels);
    tk_thumb_keep_address(s->t, RUNS_END, TK_CONSTANTS, s->l->runs * run_bytes);
    tk_thumb_label(s->t, RUN_LOOP);
    emit_sums(s, add_to_totals);
    tk_thumb_add_constant(s->t, TK_CONSTANTS, TK_CONSTANTS, s->places.at);
    s->places.at = 0;
    tk_thumb_loop(s->t, RUN_LOOP, TK_CONSTANTS, RUNS_END);
    for (int c = 0, sums[WINDOWS]; c < s->channels; c++) {
        for (int window = 0; window < WINDOWS; window++)
            sums[window] = tk_thumb_recall(s->t, TOTALS + WINDOWS * c + window);
        finish_channel(s, c, sums);
    }
}

static void emit_block(const void *context, tk_thumb *t, int channels)
{
    const layer *l = context;
    tile s = {l, t, channels, TK_CEIL_DIV(channels, 2), .places = {TK_CONSTANTS}};
    const int weight_bytes = 4 * s.pairs * run_length(l), run_bytes = 8 * s.pairs + weight_bytes;
    int moved = l->passes > 1 ? weight_bytes : 0; /* of TK_CONSTANTS */
    tk_thumb_free_from(t, TK_CONSTANTS + 1);
    tk_thumb_label(t, TRIPLE_LOOP);
    if (l->has_totals) {
        emit_totals(&s, run_bytes);
        moved = 4 * channels + l->runs * run_bytes;
    } else {
        emit_sums(&s, finish_channel);
    }
    tk_thumb_add_constant(t, s.places.out, s.places.out, WINDOWS * l->channels);
    tk_thumb_keep(t, s.places.out, TK_OUT);
    tk_thumb_add_constant(t, TK_CONSTANTS, TK_CONSTANTS, -moved);
    tk_thumb_loop(t, TRIPLE_LOOP, TK_IN, TK_STRIP_END);
}

/* Several triples spread the cost of starting each block, and of fetching weights that the cache cannot hold.
 */
static int choose_chunk(const layer *l, const tk_target *target, tk_savings savings, int triples)
{
    enum {
        STRIP_BYTES = 1024,
        CACHED_STRIP_BYTES = 1536,
        STREAMING_STRIP_BYTES = 9216,
        ENOUGH_STREAMING = 4
    };
    const int triple_bytes = 8 * l->runs * run_length(l);
    int wanted = (target->dual_issue ? CACHED_STRIP_BYTES : STRIP_BYTES) / triple_bytes;
    if (target->dual_issue && 2 * l->depth * l->channels > TK_USABLE_CACHE_BYTES)
        wanted = TK_MAX(wanted, TK_MIN(STREAMING_STRIP_BYTES / triple_bytes, ENOUGH_STREAMING));
    wanted = savings.saves_ram ? 1 : TK_MAX(wanted, 1);
    return TK_CEIL_DIV(triples, TK_CEIL_DIV(triples, wanted));
}

static double cycles_per_triple(const layer *l, const tk_target *target)
{
    const tk_window *w = &l->step->layer.conv.window;
    const int blocks = TK_CEIL_DIV(l->channels, TK_BLOCK), pairs = TK_CEIL_DIV(l->channels, 2);
    const double steps = l->runs * run_length(l), loops = l->runs * (l->passes > 1 ? l->passes : 0);
    const double per_run = pairs * (l->is_crowded ? 16.5 : 14.5) + (l->has_totals ? 11 * l->channels : 0);
    const double gathered = tk_window_is_pixel(w) ? 0 : TK_MIN((tk_window_pads(w) ? 5.0 : 2.0) / w->out_w, 1);
    const double packing = 8.0 * l->depth + gathered * (4.0 * l->depth + 90 * w->kernel_h + 90) + 30;
    const double others = l->runs * per_run + packing + 80.0 / l->chunk +
                          l->channels * (3 * tk_rescaling_instructions(&l->rescaling) + 3) +
                          blocks * (10 + 14.0 / l->chunk + (l->has_totals ? 35 : 0));
    if (!target->dual_issue)
        return steps * (3 * pairs + 3 * blocks) + 7 * loops * blocks + others;
    return steps * (pairs + 2 * blocks) + (7 * loops + 7 * l->runs) * blocks + 0.62 * others;
}

bool tk_dsp_kronecker_offer(const tk_target *target, const tk_step *step, tk_savings savings, tk_code *code)
{
    const tk_conv *conv = &step->layer.conv;
    const tk_window *w = &conv->window;
    if (step->kind != TK_STEP_CONV)
        return false;
    layer l = {step, .channels = w->out_c, .depth = tk_step_filter(step, 0).count};
    const int pixels = step->rows * w->out_w;
    if (conv->groups > 1 || w->pool > 1 || pixels < WINDOWS || w->kernel_h > MOST_KERNEL_ROWS ||
        w->out_c > REACH || l.depth < LEAST_DEPTH || l.depth > MOST_DEPTH ||
        !tk_rescaling_start(code->data.pool, step, &l.rescaling))
        return false;
    choose_runs(&l, target);
    l.chunk = choose_chunk(&l, target, savings, pixels / WINDOWS);

    tk_stream stream = {code->data.pool};
    tk_dsp_blocks blocks = {&l, &l.rescaling, w->out_c, TK_BLOCK, add_block, emit_block};
    tk_dsp_add_blocks(&blocks, 0, &stream);
    const char *kernel =
        tk_dsp_define_blocks(&blocks, target, code, "triples", l.has_totals ? FRAME_WORDS : TOTALS);
    const int triple_words = 2 * l.runs * run_length(&l), is_pixel = tk_window_is_pixel(w);
    tk_code_define_layer(
        code, "tk_dsp_kronecker", "{%s},\n    %d, %d, %d, %s, %s", tk_code_integers(code, w, sizeof *w),
        conv->input_zero, l.chunk, triple_words,
        tk_code_add_array(code, "constants", TK_ARRAY_WORDS, stream.words, (size_t)stream.count), kernel);
    code->file = "dsp_kronecker.h";
    code->kernel = "tk_dsp_kronecker_s8";
    const int spare = w->out_w % WINDOWS ? TK_MAX(l.depth, w->out_c) : !is_pixel * l.depth;
    code->scratch_bytes = (size_t)(4 * l.chunk * triple_words + WINDOWS * spare);
    code->order = is_pixel ? TK_READS_BEFORE_WRITING : TK_ROWS_IN_ORDER;
    code->code_bytes += is_pixel ? 900 : 2000;
    const double each = cycles_per_triple(&l, target);
    const int triples = TK_CEIL_DIV(pixels, WINDOWS);
    code->cycles = each * triples;
    const int passes = TK_CEIL_DIV(pixels / WINDOWS, l.chunk) + (pixels % WINDOWS > 0);
    const int wasted = TK_ROUND_UP(w->out_w, WINDOWS) - w->out_w;
    if (target->dual_issue)
        code->cycles += tk_dsp_fetch_cycles(4.0 * stream.count, passes);
    code->turn_cycles = each * wasted / WINDOWS;
    return true;
}
