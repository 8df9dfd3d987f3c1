/* Generates the transform of four 3x3 filters at run time, for dsp_winograd.c's late variant: from bytes as
 * [filter][four input channels][tap] to halfwords as [column][row][word][filter]. Along each axis, three taps
 * give their values at 0, 1, -1 and infinity. */
#include "compiler/emit/dsp/dsp.h"

enum { TAPS = 3, POINTS = 4, FILTERS = 4 };
enum { FROM, COLUMNS, OUT_ARGUMENT }; /* registers; from COLUMNS on, one for each column */
enum { FILTER_END, END, FRAME_WORDS };
enum { FILTER_LOOP = 1, WORD_LOOP };

static int load_tap(tk_thumb *t, int y, int x, bool odd)
{
    const int reg = tk_thumb_load(t, "ldr", FROM, 4 * (TAPS * y + x));
    tk_thumb_widen(t, reg, reg, odd);
    return reg;
}

/* Transforms a row across and stores it. It leaves the taps as they are. */
static void store_row(tk_thumb *t, const int *taps, int offset)
{
    const int sum = tk_thumb_take(t), difference = tk_thumb_take(t);
    tk_thumb_halfwords(t, "sadd16", difference, taps[0], taps[2]);
    tk_thumb_halfwords(t, "sadd16", sum, difference, taps[1]);
    tk_thumb_halfwords(t, "ssub16", difference, difference, taps[1]);
    const int values[POINTS] = {taps[0], sum, difference, taps[2]};
    for (int column = 0; column < POINTS; column++)
        tk_thumb_store(t, "str", values[column], COLUMNS + column, offset);
    tk_thumb_give(t, sum);
    tk_thumb_give(t, difference);
}

static void emit_word(tk_thumb *t, bool odd, int row_bytes)
{
    const int offset = 4 * FILTERS * odd;
    int upper[TAPS], lower[TAPS];
    for (int x = 0; x < TAPS; x++) {
        upper[x] = load_tap(t, 0, x, odd);
        lower[x] = load_tap(t, 2, x, odd);
    }
    store_row(t, upper, offset);
    store_row(t, lower, offset + 3 * row_bytes);
    for (int x = 0; x < TAPS; x++) {
        const int middle = load_tap(t, 1, x, odd);
        tk_thumb_halfwords(t, "sadd16", lower[x], lower[x], upper[x]);
        tk_thumb_halfwords(t, "sadd16", upper[x], lower[x], middle);
        tk_thumb_halfwords(t, "ssub16", lower[x], lower[x], middle);
        tk_thumb_give(t, middle);
    }
    store_row(t, upper, offset + row_bytes);
    for (int x = 0; x < TAPS; x++)
        tk_thumb_give(t, upper[x]);
    store_row(t, lower, offset + 2 * row_bytes);
    for (int x = 0; x < TAPS; x++)
        tk_thumb_give(t, lower[x]);
}

static void move_columns(tk_thumb *t, int bytes)
{
    for (int column = 0; column < POINTS; column++)
        tk_thumb_add_constant(t, COLUMNS + column, COLUMNS + column, bytes);
}

const char *tk_dsp_define_filter_transform(const tk_target *target, int depth, tk_code *code)
{
    const int row_bytes = 2 * FILTERS * depth, filter_bytes = TAPS * TAPS * depth;
    tk_thumb t = tk_thumb_begin(code->data.pool, target->dual_issue, FRAME_WORDS);
    tk_thumb_free_from(&t, COLUMNS + POINTS);
    tk_thumb_keep_address(&t, END, FROM, FILTERS * filter_bytes);
    for (int column = 0; column < POINTS; column++)
        tk_thumb_add_constant(&t, COLUMNS + column, column ? COLUMNS : OUT_ARGUMENT,
                              column * POINTS * row_bytes);
    tk_thumb_label(&t, FILTER_LOOP);
    tk_thumb_keep_address(&t, FILTER_END, FROM, filter_bytes);
    tk_thumb_label(&t, WORD_LOOP);
    emit_word(&t, false, row_bytes);
    emit_word(&t, true, row_bytes);
    tk_thumb_add_constant(&t, FROM, FROM, 4 * TAPS * TAPS);
    move_columns(&t, 2 * 4 * FILTERS);
    tk_thumb_loop(&t, WORD_LOOP, FROM, FILTER_END);
    move_columns(&t, 4 - row_bytes);
    tk_thumb_loop(&t, FILTER_LOOP, FROM, END);
    return tk_dsp_define_kernel(code, "filters", &t);
}
