/* Generates the products and the output transform of Winograd's convolution; see kernels/dsp_winograd.h.
 *
 * The filter transform has fractions. Scaled by 2 for three taps and by 6 for four, it fits 16 bits, and the
 * sums come out times 4, 12 or 36, modulo 2^32. Multiplying by the inverse of 3 modulo 2^32 divides exactly,
 * and the factor 4 is left to the rescaling. */
#include "compiler/emit/dsp/dsp_blocks.h"

#include "base/numbers.h"

enum { RAISE = 2, MOST_POINTS = 5, MOST_DEPTH = 128, REACH = 4000 };
enum { SUMS = TK_FIRST_OWN_WORD, SUMS_END, FRAME_WORDS };
enum { POINT_LOOP = TK_FIRST_OWN_LABEL };
static const uint32_t INVERSE_OF_3 = 0xaaaaaaab;

/* By taps - 3, point and tap. */
static const int filter_transform[2][MOST_POINTS][4] = {
    {{2, 0, 0}, {1, 1, 1}, {1, -1, 1}, {0, 0, 2}},
    {{3, 0, 0, 0}, {-3, -3, -3, -3}, {-1, 1, -1, 1}, {1, 2, 4, 8}, {0, 0, 0, 6}},
};

typedef struct {
    const tk_step *step;
    const tk_window *window;
    tk_rescaling rescaling;
    int rows, columns, points; /* of a transformed tile */
    int words;                 /* of channels, at each point of a tile */
    int side;                  /* of a tile in the output */
    int chunk;
    uint32_t inverse;
} layer;

/* The sums of two tiles and a block of channels at one point, stored as [channel][tile]. */
static void emit_point(const layer *l, tk_thumb *t, int channels)
{
    int sums[2 * TK_BLOCK] = {0};
    tk_thumb_free_from(t, TK_CONSTANTS + 1);
    for (int i = 2 * channels - 1; i >= 0; i--)
        sums[i] = tk_thumb_take_highest(t);
    for (int word = 0; word < l->words; word++) {
        int values[2] = {0};
        for (int c = 0; c < channels; c++) {
            int weights = tk_thumb_load(t, "ldr", TK_CONSTANTS, 4 * (word * channels + c));
            for (int tile = 0; tile < 2; tile++) {
                if (c == 0)
                    values[tile] = tk_thumb_load(t, "ldr", TK_IN, 4 * (tile * l->words + word));
                int sum = sums[2 * c + tile];
                tk_thumb_multiply(t, word ? "smlad" : "smuad", sum, values[tile], weights,
                                  word ? sum : TK_NO_REGISTER);
                if (c == channels - 1)
                    tk_thumb_give(t, values[tile]);
            }
            tk_thumb_give(t, weights);
        }
    }
    tk_thumb_add_constant(t, TK_IN, TK_IN, 8 * l->words);
    tk_thumb_add_constant(t, TK_CONSTANTS, TK_CONSTANTS, 4 * l->words * channels);
    int to = tk_thumb_recall(t, SUMS), end = tk_thumb_recall(t, SUMS_END);
    tk_thumb_store_many(t, to, sums, 2 * channels);
    tk_thumb_keep(t, to, SUMS);
    tk_thumb_branch_unless_equal(t, POINT_LOOP, to, end);
}

/* The first point belongs to the first output and the last to the second. Adds one between them to both. */
static void add_middle_point(tk_thumb *t, int point, int value, int first, int second)
{
    tk_thumb_alu(t, "add", first, first, value, "");
    tk_thumb_alu(t, point == 2 ? "sub" : "add", second, second, value, point == 3 ? ", lsl #1" : "");
    tk_thumb_give(t, value);
}

/* Where one channel's sums for one tile lie. */
typedef struct {
    int base, offset, step;
} tile_sums;

static void transform_row(const layer *l, tk_thumb *t, tile_sums from, int row, int outputs[2])
{
    int values[MOST_POINTS] = {0};
    for (int i = 0; i < l->columns; i++)
        values[i] = tk_thumb_load(t, "ldr", from.base, from.offset + (row * l->columns + i) * from.step);
    outputs[0] = values[0];
    outputs[1] = values[l->columns - 1];
    for (int i = 1; i < l->columns - 1; i++)
        add_middle_point(t, i, values[i], outputs[0], outputs[1]);
}

static void transform_tile(const layer *l, tk_thumb *t, tile_sums from, int outputs[4])
{
    transform_row(l, t, from, 0, outputs);
    transform_row(l, t, from, l->rows - 1, outputs + 2);
    for (int row = 1; row < l->rows - 1; row++) {
        int values[2];
        transform_row(l, t, from, row, values);
        for (int x = 0; x < 2; x++)
            add_middle_point(t, row, values[x], outputs[x], outputs[2 + x]);
    }
    for (int i = 1; i < 4 && l->side == 1; i++) {
        tk_thumb_maximum(t, outputs[0], outputs[i]);
        tk_thumb_give(t, outputs[i]);
    }
}

static void finish_tile(const layer *l, tk_thumb *t, tk_rescale_places *places, const int *outputs,
                        int offset)
{
    int start = tk_thumb_load(t, "ldr", TK_CONSTANTS, places->at), channels = l->window->out_c;
    int inverse = l->inverse == 1 ? TK_NO_REGISTER : tk_thumb_load(t, "ldr", TK_CONSTANTS, 0);
    for (const int *sum = outputs; sum < outputs + l->side * l->side; sum++)
        if (inverse == TK_NO_REGISTER)
            tk_thumb_alu(t, "add", *sum, *sum, start, "");
        else
            tk_thumb_multiply(t, "mla", *sum, *sum, inverse, start);
    tk_thumb_give(t, start);
    tk_thumb_give(t, inverse);
    places->at += 4;
    const int below = offset + l->side * l->chunk * channels;
    const int offsets[] = {offset, offset + channels, below, below + channels};
    tk_rescaling_emit(&l->rescaling, t, places, RAISE, outputs, offsets, l->side * l->side);
}

static void emit_outputs(const layer *l, tk_thumb *t, int channels)
{
    tk_thumb_free_from(t, TK_CONSTANTS + 1);
    int sums = tk_thumb_recall(t, TK_STRIP_END), tile_step = l->side * l->window->out_c;
    tk_rescale_places places = {TK_CONSTANTS, 4, TK_NO_REGISTER, tk_thumb_recall(t, TK_OUT)};
    if (l->rescaling.has_table)
        places.table = tk_thumb_recall(t, TK_TABLE);
    tk_thumb_keep(t, sums, SUMS);
    for (int c = 0; c < channels; c++)
        for (int tile = 0, at = places.at; tile < 2; tile++) {
            int outputs[4];
            transform_tile(l, t, (tile_sums){sums, 4 * (2 * c + tile), 8 * channels}, outputs);
            places.at = at;
            finish_tile(l, t, &places, outputs, tile * tile_step + c);
        }
    tk_thumb_add_constant(t, places.out, places.out, 2 * tile_step);
    tk_thumb_keep(t, places.out, TK_OUT);
}

static void emit_block(const void *context, tk_thumb *t, int channels)
{
    const layer *l = context;
    int sums = tk_thumb_recall(t, TK_STRIP_END), weight_bytes = 4 * l->points * l->words * channels;
    tk_thumb_keep(t, sums, SUMS);
    tk_thumb_keep_address(t, SUMS_END, sums, 8 * channels * l->points);

    tk_thumb_label(t, POINT_LOOP);
    emit_point(l, t, channels);
    emit_outputs(l, t, channels);
    tk_thumb_add_constant(t, TK_CONSTANTS, TK_CONSTANTS, -weight_bytes);
    tk_thumb_loop(t, POINT_LOOP, TK_IN, TK_STRIP_END);
}

/* For value `index` of the channels at a point. */
static int32_t transformed_weight(const layer *l, int channel, int point, int index)
{
    const tk_window *w = l->window;
    int group = index / 4 * 4,
        c = TK_MIN(group, w->in_c - 4) + (index % 4 == 1 || index % 4 == 2 ? index % 4 ^ 3 : index % 4);
    const int *down = filter_transform[w->kernel_h == 4][point / l->columns];
    const int *across = filter_transform[w->kernel_w == 4][point % l->columns];
    int32_t sum = 0;
    for (int ky = 0; ky < w->kernel_h && c >= group; ky++)
        for (int kx = 0; kx < w->kernel_w; kx++)
            sum +=
                down[ky] * across[kx] *
                tk_rescaling_weight(&l->rescaling, l->step, channel, (ky * w->kernel_w + kx) * w->in_c + c);
    return sum;
}

static void add_block(const void *context, int first, int count, tk_stream *stream)
{
    const layer *l = context;
    for (int point = 0; point < l->points; point++)
        for (int word = 0; word < l->words; word++)
            for (int c = first; c < first + count; c++)
                tk_stream_add(stream, tk_halfwords(transformed_weight(l, c, point, 2 * word),
                                                   transformed_weight(l, c, point, 2 * word + 1)));
    tk_stream_add(stream, l->inverse);
    for (int c = first; c < first + count; c++) {
        tk_stream_add(stream, (uint32_t)l->rescaling.channels[c].start << RAISE);
        tk_rescaling_add_constants(&l->rescaling, c, stream);
    }
}

static bool applies(const tk_step *step)
{
    const tk_window *w = &step->layer.conv.window;
    return step->kind == TK_STEP_CONV && (w->kernel_h == 3 || w->kernel_h == 4) &&
           (w->kernel_w == 3 || w->kernel_w == 4) &&
           w->stride_h * w->stride_w * w->dilation_h * w->dilation_w * step->layer.conv.groups == 1 &&
           w->in_c >= 4 && w->in_c <= MOST_DEPTH && 8 * w->out_c < REACH &&
           (w->pool > 1 || w->out_h % 2 == 0 || step->rows == w->out_h);
}

/* Every chunk reads all the weights, which on a core with a cache they seldom stay in. */
static int choose_chunk(const layer *l, const tk_target *target, tk_savings savings, int tiles)
{
    int wanted = savings.saves_ram ? 2 : target->dual_issue ? 10 : 6;
    wanted = TK_MIN(wanted, REACH / (2 * l->window->out_c) - 2) / 2 * 2;
    return TK_ROUND_UP(TK_CEIL_DIV(tiles, TK_CEIL_DIV(tiles, wanted)), 2);
}

static double estimate_cycles(const layer *l, const tk_target *target, int tiles)
{
    double products = 2.0 * l->points * l->words * l->window->out_c;
    double per_tile = products + l->window->out_c * (5.3 * l->points + 8 * l->side * l->side) +
                      l->words * l->points * (7.0 + 10.0 / l->chunk) + 500.0 / l->chunk;
    if (target->dual_issue)
        per_tile = 0.55 * per_tile + (products > 6000 ? 0.5 * products / l->chunk : 0);
    int all_tiles = TK_ROUND_UP(tiles, 2) * TK_CEIL_DIV(l->step->rows, l->side);
    return per_tile * all_tiles;
}

bool tk_dsp_winograd_offer(const tk_target *target, const tk_step *step, tk_savings savings, tk_code *code)
{
    const tk_window *w = &step->layer.conv.window;
    if (!applies(step))
        return false;
    layer l = {step,
               w,
               .rows = w->kernel_h + 1,
               .columns = w->kernel_w + 1,
               .words = TK_CEIL_DIV(w->in_c, 4) * 2,
               .side = 2 / w->pool};
    if (!tk_rescaling_start(code->data.pool, step, &l.rescaling))
        return false;
    l.points = l.rows * l.columns;
    l.inverse = (w->kernel_h == 4 ? INVERSE_OF_3 : 1) * (w->kernel_w == 4 ? INVERSE_OF_3 : 1);
    for (int c = 0; c < w->out_c; c++) {
        if (!tk_rescaling_can_raise(&l.rescaling.channels[c], 6)) /* 36 is below 2^6 */
            return false;
        l.rescaling.channels[c].raise = RAISE;
    }
    tk_rescaling_choose(&l.rescaling);
    int tiles = TK_CEIL_DIV(w->out_w, l.side);
    l.chunk = choose_chunk(&l, target, savings, tiles);

    tk_stream stream = {code->data.pool};
    tk_dsp_blocks blocks = {&l, &l.rescaling, w->out_c, add_block, emit_block};
    tk_dsp_add_blocks(&blocks, 0, &stream);
    const char *kernel = tk_dsp_define_blocks(&blocks, target, code, "tiles", FRAME_WORDS);
    /* The kernel's sums take the place of the columns, and a row of padding that of the result. */
    int span = 2 * l.chunk + w->kernel_w - 1, columns_at = 4 * l.chunk * l.points * l.words;
    int result_at = columns_at + TK_MAX(8 * l.rows * span, 8 * TK_BLOCK * l.points);
    tk_code_define_layer(
        code, "tk_dsp_winograd", "{%s},\n    %d, %d, %d, %d, %s, %s", tk_code_integers(code, w, sizeof *w),
        step->layer.conv.input_zero, l.chunk, columns_at, result_at,
        tk_code_add_array(code, "constants", TK_ARRAY_WORDS, stream.words, (size_t)stream.count), kernel);
    code->file = "dsp_winograd.h";
    code->kernel = "tk_dsp_winograd_s8";
    code->rows_at_once = l.side;
    code->scratch_bytes =
        (size_t)result_at + (size_t)TK_MAX(span * w->in_c, l.side * l.side * l.chunk * w->out_c);
    code->code_bytes += 1100;
    code->cycles = estimate_cycles(&l, target, tiles);
    return true;
}
