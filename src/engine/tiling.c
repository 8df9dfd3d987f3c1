#include "engine/tiling.h"

#include "base/numbers.h"
#include "compiler/plan/step.h"

enum { WORD = 4, CACHE_LINE = 64, MOST_SPREAD = 16, MOST_BAND_BYTES = 1 << 28 };
/* A depthwise band is read once and should stay in the first cache; an ordinary one must repay its weights.
 */
enum { DEPTHWISE_BAND_BYTES = 16 << 10, ORDINARY_BAND_BYTES = 24 << 10, LEAST_ORDINARY_SITES = 96 };
/* Fewer do not repay a second set of weights. */
enum { LEAST_STACKED_SITES = 16 };
/* In eighths of a cycle, as measured on Zen 5. A lone vector waits for its loads. */
static const double DOT_COST = 4, LONE_DOT_COST = 5.5, TAP_COST = 0.25, SHUFFLE_COST = 2.5, PAIR_SUM_COST = 8,
                    VECTOR_ENDING_COST = 12, BLOCK_COST = 6;

tk_convolution tk_convolution_of(const tk_step *step)
{
    const tk_window *w = tk_step_window(step);
    const int32_t images = step->rows / w->out_h;
    if (step->kind == TK_STEP_CONV || step->kind == TK_STEP_DEPTHWISE)
        return (tk_convolution){*w, images, step->layer.conv.groups, step->kind == TK_STEP_DEPTHWISE,
                                step->layer.conv.weights};
    return (tk_convolution){*w, images, step->layer.window_f32.groups, step->kind == TK_STEP_DEPTHWISE_F32,
                            step->layer.window_f32.weights};
}

static int32_t common_divisor(int32_t a, int32_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

/* Whether a row of the kernel covers neighbouring input values. */
static bool has_whole_runs(const tk_convolution *layer)
{
    return !layer->depthwise && layer->groups == 1 &&
           (layer->window.dilation_w == 1 || layer->window.kernel_w == 1);
}

int32_t tk_block_vectors(int32_t vectors, int32_t most)
{
    const int32_t blocks = TK_CEIL_DIV(vectors, most);
    return TK_CEIL_DIV(vectors, blocks);
}

double tk_tap_cost(int32_t vectors, int32_t most)
{
    const int32_t blocks = TK_CEIL_DIV(vectors, most);
    return TK_MAX(DOT_COST * vectors, LONE_DOT_COST * blocks) + TAP_COST * blocks;
}

/* A pointwise layer's pixels may lie in rows of any length, and each row costs something. */
static void join_rows(tk_convolution *layer, int32_t pixel_bytes)
{
    tk_window *w = &layer->window;
    const int32_t rows = layer->images * w->out_h;
    int32_t joined = TK_CLAMP(ORDINARY_BAND_BYTES / pixel_bytes / w->out_w, 1, rows);
    while (rows % joined)
        joined--;
    w->in_w = w->out_w *= joined;
    w->in_h = w->out_h = rows / joined;
    layer->images = 1;
}

/* A signal is the same in memory as one row or as one column. An ordinary filter's words run along a row, and
 * a depthwise one's down a column, which leaves only channels for the lanes. */
static void turn_signal(tk_convolution *layer, tk_vector_unit unit)
{
    tk_window *w = &layer->window;
    const tk_window was = *w;
    const bool wants_column = layer->depthwise && unit.group > 1 && 2 * w->out_c >= 3 * unit.lanes;
    if (wants_column ? w->in_h * w->out_h * w->kernel_h > 1 : w->in_w * w->out_w * w->kernel_w > 1)
        return;
    w->in_h = was.in_w, w->in_w = was.in_h;
    w->out_h = was.out_w, w->out_w = was.out_h;
    w->kernel_h = was.kernel_w, w->kernel_w = was.kernel_h;
    w->stride_h = was.stride_w, w->stride_w = was.stride_h;
    w->dilation_h = was.dilation_w, w->dilation_w = was.dilation_h;
    w->pad_top = was.pad_left, w->pad_left = was.pad_top;
}

/* The end of the outputs whose windows do not pass the end of the input. */
static int32_t inner_end(int32_t size, int32_t pad, int32_t kernel, int32_t stride, int32_t outputs)
{
    return size + pad < kernel ? 0 : TK_MIN((size + pad - kernel) / stride + 1, outputs);
}

static void choose_staging(tk_tiling *t, tk_vector_unit unit)
{
    const tk_window *w = &t->layer.window;
    const bool converts = unit.converts || (t->layer.depthwise && unit.group > 1), pads = tk_window_pads(w);
    t->clips = pads && !converts && t->layer.depthwise && w->out_c >= unit.lanes && w->dilation_h == 1 &&
               w->dilation_w == 1;
    t->stages = converts || (pads && !t->clips);
    t->inner = (tk_region){0, 0, w->out_h, w->out_w};
    if (!t->clips)
        return;
    const int32_t top = TK_CEIL_DIV(w->pad_top, w->stride_h), left = TK_CEIL_DIV(w->pad_left, w->stride_w);
    t->inner =
        (tk_region){top, left, inner_end(w->in_h, w->pad_top, w->kernel_h, w->stride_h, w->out_h) - top,
                    inner_end(w->in_w, w->pad_left, w->kernel_w, w->stride_w, w->out_w) - left};
    if (t->inner.rows <= 0 || t->inner.columns <= 0)
        t->inner = (tk_region){.columns = 1};
}

static void choose_stack(tk_tiling *t, tk_vector_unit unit)
{
    const tk_window *w = &t->layer.window;
    t->stack = 1;
    if (!t->layer.depthwise || w->dilation_h > 1)
        return;
    const int32_t spare_rows = TK_ROUND_UP(w->kernel_h, unit.group) - w->kernel_h;
    for (int32_t stack = 2; stack - 1 <= spare_rows / w->stride_h; stack *= 2)
        if (w->out_h / stack * w->out_w >= LEAST_STACKED_SITES)
            t->stack = stack;
}

static void count_taps(tk_tiling *t, tk_vector_unit unit)
{
    const tk_window *w = &t->layer.window;
    if (t->layer.depthwise) {
        t->runs = TK_CEIL_DIV(w->kernel_h, unit.group) * w->kernel_w;
        t->run_taps = 1;
    } else if (has_whole_runs(&t->layer)) {
        t->runs = w->kernel_h;
        t->run_values = w->kernel_w * w->in_c;
        const int32_t later = t->operands == TK_PIXEL_WORD ? 0 : t->spread - 1; /* pixels that lengthen it */
        t->run_taps = TK_CEIL_DIV(t->run_values + later * w->pool * w->stride_w * w->in_c,
                                  unit.group * tk_channel_lanes(t->operands));
    } else {
        t->runs = w->kernel_h * w->kernel_w;
        t->run_values = w->in_c / t->layer.groups;
        t->run_taps = TK_CEIL_DIV(t->run_values, unit.group);
    }
    t->tap_count = t->runs * t->run_taps;
}

static int32_t site_vectors(const tk_tiling *t, tk_vector_unit unit)
{
    return TK_CEIL_DIV(t->spread * t->layer.window.out_c * tk_channel_lanes(t->operands), unit.lanes);
}

static bool operands_suit(const tk_tiling *t, tk_vector_unit unit)
{
    const tk_window *w = &t->layer.window;
    if (t->layer.depthwise)
        return t->operands == TK_LANE_WORD;
    if (unit.in_order || !has_whole_runs(&t->layer))
        return t->operands == TK_SAME_WORD;
    switch (t->operands) {
    case TK_WORD_PAIR:
        /* A float past the end of a run may be anything, which a weight of zero would not cancel. */
        if (unit.value_bytes > 1 && w->in_c % 2 && (w->kernel_w + (t->spread - 1) * w->stride_w) % 2)
            return false;
        return unit.lanes >= TK_LEAST_PAIRED_LANES &&
               site_vectors(t, unit) <= TK_MIN(unit.block_vectors, TK_MOST_PAIRED_VECTORS);
    case TK_PIXEL_WORD:
        return unit.value_bytes == 1 &&
               (int64_t)(t->spread - 1) * t->pixel_step + WORD <= TK_SHUFFLED_BYTES &&
               site_vectors(t, unit) <= TK_MOST_SHUFFLED_VECTORS;
    default: return t->operands == TK_SAME_WORD;
    }
}

/* Weights count as two more sites, since they must first be fetched. */
static double estimate_cost(const tk_tiling *t, tk_vector_unit unit)
{
    const tk_window *w = &t->layer.window;
    const int32_t vectors = site_vectors(t, unit), blocks = TK_CEIL_DIV(vectors, unit.block_vectors),
                  row_sites = TK_CEIL_DIV(t->inner.columns, t->spread);
    const double results = (double)vectors / tk_channel_lanes(t->operands);
    double window = t->tap_count * tk_tap_cost(vectors, unit.block_vectors);
    if (t->operands == TK_WORD_PAIR)
        window += PAIR_SUM_COST * results;
    else if (t->operands == TK_PIXEL_WORD)
        window += SHUFFLE_COST * (vectors + 1) * t->tap_count;
    return (window * w->pool * w->pool + VECTOR_ENDING_COST * results + BLOCK_COST * blocks) *
           ((double)row_sites * w->out_h + 2);
}

static void choose_sites(tk_tiling *t, tk_vector_unit unit)
{
    const tk_window *w = &t->layer.window;
    const bool may_spread =
        t->layer.depthwise ? w->stride_w == 1 : has_whole_runs(&t->layer) && !unit.in_order;
    const int32_t most = may_spread && w->out_c % (unit.lanes * unit.block_vectors) ? MOST_SPREAD : 1;
    int32_t spread = 1;
    tk_operand_kind operands = TK_SAME_WORD;
    for (t->spread = 1; t->spread <= TK_MIN(t->inner.columns, most); t->spread++)
        for (t->operands = TK_SAME_WORD; t->operands <= TK_LANE_WORD; t->operands++) {
            if (!operands_suit(t, unit))
                continue;
            count_taps(t, unit);
            const double cost = estimate_cost(t, unit);
            if (t->cost == 0 || cost < t->cost * 0.97) {
                t->cost = cost;
                spread = t->spread;
                operands = t->operands;
            }
        }
    t->spread = spread;
    t->operands = operands;
    t->row_sites = TK_CEIL_DIV(t->inner.columns, spread);
    count_taps(t, unit);
}

static bool measure_lines(tk_tiling *t, int32_t pixel_bytes, int32_t tap_rows, int32_t tap_row_step)
{
    const tk_window *w = &t->layer.window;
    const int32_t stride = w->stride_h * t->stack;
    int64_t columns = w->in_w;
    t->line_step = 1;
    if (t->stages) {
        columns =
            (int64_t)(w->out_w * w->pool - 1) * w->stride_w + (int64_t)(w->kernel_w - 1) * w->dilation_w + 1;
        t->line_step = common_divisor(stride, tap_rows > 1 ? tap_row_step : 0);
    }
    const double row_lines = ((double)w->pool * stride + (tap_rows - 1.0) * tap_row_step) / t->line_step;
    if (((double)columns * pixel_bytes + CACHE_LINE) * row_lines > MOST_BAND_BYTES)
        return false;
    const int32_t left = (int32_t)TK_MIN(w->pad_left, columns),
                  used = (int32_t)TK_MIN(w->in_w, columns - left);
    t->site_lines = stride / t->line_step;
    t->extra_lines = (tap_rows - 1) * tap_row_step / t->line_step;
    t->line_bytes = (int32_t)columns * pixel_bytes;
    if (t->stages)
        t->line_bytes = TK_ROUND_UP(t->line_bytes, CACHE_LINE);
    t->left_bytes = left * pixel_bytes;
    t->right_bytes = ((int32_t)columns - left - used) * pixel_bytes;
    t->row_values = used * (t->layer.depthwise ? w->out_c : w->in_c);
    return true;
}

static void choose_band(tk_tiling *t)
{
    const tk_window *w = &t->layer.window;
    const bool depthwise = t->layer.depthwise;
    const int32_t row_bytes = w->pool * t->site_lines * t->line_bytes,
                  all = TK_CEIL_DIV(TK_MAX(t->inner.rows, 1), t->stack);
    int32_t rows = (depthwise ? DEPTHWISE_BAND_BYTES : ORDINARY_BAND_BYTES) / row_bytes;
    /* Extra lines are staged twice, so a band has at least as many of its own. */
    int32_t least = TK_MAX(t->extra_lines, depthwise ? 1 : TK_CEIL_DIV(LEAST_ORDINARY_SITES, t->row_sites));
    rows = TK_MAX(rows, TK_MIN(least, MOST_BAND_BYTES / row_bytes));
    rows = TK_CLAMP(rows, 1, all);
    t->band_rows = TK_CEIL_DIV(all, TK_CEIL_DIV(all, rows)) * t->stack;
    t->band_bytes = t->stages ? (size_t)tk_tiling_lines(t, t->band_rows) * (size_t)t->line_bytes : 0;
}

static void list_taps(tk_pool *pool, tk_tiling *t, int32_t pixel_bytes, int32_t tap_rows,
                      int32_t tap_row_step)
{
    int32_t *tap = t->taps = TK_NEW(pool, int32_t, t->tap_count);
    for (int32_t y = 0; y < tap_rows; y++)
        for (int32_t x = 0; x < t->runs / tap_rows; x++)
            for (int32_t i = 0, start = y * tap_row_step / t->line_step * t->line_bytes +
                                        x * t->layer.window.dilation_w * pixel_bytes;
                 i < t->run_taps; i++)
                *tap++ = start + i * WORD * tk_channel_lanes(t->operands);
}

static void list_sites(tk_pool *pool, tk_tiling *t, int32_t pixel_bytes)
{
    const tk_window *w = &t->layer.window;
    const int32_t down = t->site_lines * t->line_bytes, rows = t->band_rows / t->stack;
    const int32_t unstaged = t->clips ? w->pad_left : 0;
    tk_tile_place *site = t->sites = TK_NEW(pool, tk_tile_place, rows * t->row_sites);
    for (int32_t y = 0; y < rows; y++)
        for (int32_t i = 0; i < t->row_sites; i++) {
            /* The last may overlap. */
            const int32_t x = t->inner.left + TK_MIN(i * t->spread, t->inner.columns - t->spread);
            *site++ = (tk_tile_place){(y * down + (x * w->stride_w - unstaged) * pixel_bytes) * w->pool,
                                      (y * t->stack * w->out_w + x) * w->out_c};
        }
    for (int32_t i = 0; i < w->pool * w->pool; i++)
        t->corners[i] = i / 2 * down + i % 2 * w->stride_w * pixel_bytes;
}

static void list_blocks(tk_pool *pool, tk_tiling *t, tk_vector_unit unit, int32_t pixel_bytes)
{
    const int32_t groups = t->layer.depthwise ? 1 : t->layer.groups,
                  each = unit.lanes / tk_channel_lanes(t->operands),
                  channels = t->spread * t->layer.window.out_c / groups;
    t->blocks = TK_NEW(pool, tk_channel_block, groups * t->stack * TK_CEIL_DIV(channels, unit.lanes));
    for (int32_t group = 0; group < groups; group++)
        for (int32_t done = 0; done < channels;) {
            const int32_t vectors = tk_block_vectors(TK_CEIL_DIV(channels - done, each), unit.block_vectors);
            const int32_t count = TK_MIN(vectors * each, channels - done),
                          from = t->layer.depthwise ? done * WORD : group * (pixel_bytes / groups);
            for (int32_t row = 0; row < t->stack; row++)
                t->blocks[t->block_count++] =
                    (tk_channel_block){group * channels + done, count, vectors, from, row};
            done += count;
        }
    t->adjoins = t->block_count == 1 && !t->clips && t->layer.window.out_w % t->spread == 0;
}

bool tk_tiling_make(tk_pool *pool, const tk_convolution *layer, tk_vector_unit unit, tk_tiling *t)
{
    *t = (tk_tiling){*layer};
    turn_signal(&t->layer, unit);
    const tk_window *w = &t->layer.window;
    const int32_t line_rows = layer->depthwise ? unit.group : 1;
    const int32_t pixel_bytes = layer->depthwise ? w->out_c * WORD : w->in_c * (WORD / unit.group);
    const int32_t tap_rows = TK_CEIL_DIV(w->kernel_h, line_rows), tap_row_step = line_rows * w->dilation_h;
    if (!layer->depthwise && tk_window_is_pixel(w))
        join_rows(&t->layer, pixel_bytes);
    choose_staging(t, unit);
    choose_stack(t, unit);
    if (!measure_lines(t, pixel_bytes, tap_rows, tap_row_step))
        return false;
    t->pixel_step = w->out_w > 1 && !t->clips ? w->pool * w->stride_w * pixel_bytes : 0;
    choose_sites(t, unit);
    choose_band(t);
    list_taps(pool, t, pixel_bytes, tap_rows, tap_row_step);
    list_sites(pool, t, pixel_bytes);
    list_blocks(pool, t, unit, pixel_bytes);
    return true;
}

/* The kernel's rows lie `above` rows down in their words. */
static void gather_depthwise(const tk_window *w, tk_vector_unit unit, const int8_t *weights, int32_t above,
                             int8_t *filter)
{
    const ptrdiff_t size = unit.value_bytes, group = unit.group, step = w->out_c * size, width = w->kernel_w;
    for (ptrdiff_t y = above, end = above + w->kernel_h; y < end; y++) {
        int8_t *to = filter + ((y & -group) * width + (y & (group - 1))) * size;
        for (ptrdiff_t x = 0; x < width; x++, weights += step)
            if (size == 1)
                to[x * group] = *weights;
            else
                memcpy(to + x * WORD, weights, WORD);
    }
}

const void *tk_tiling_filter(const tk_tiling *t, tk_vector_unit unit, const tk_channel_block *block,
                             int32_t channel, void *spare, size_t room)
{
    const tk_window *w = &t->layer.window;
    const size_t pixel = t->operands == TK_PIXEL_WORD ? 0 : (size_t)(channel / w->out_c),
                 own = (size_t)(channel % w->out_c), size = (size_t)unit.value_bytes;
    const int8_t *weights = t->layer.weights;
    if (t->layer.depthwise) {
        gather_depthwise(w, unit, weights + own * size, block->row * w->stride_h, memset(spare, 0, room));
        return spare;
    }
    const size_t run_bytes = (size_t)t->run_values * size, filter_bytes = (size_t)t->runs * run_bytes,
                 padded_run_bytes =
                     (size_t)t->run_taps * (size_t)(unit.group * tk_channel_lanes(t->operands)) * size;
    weights += own * filter_bytes;
    if (t->spread == 1 && run_bytes == padded_run_bytes && ((size_t)w->out_c - own) * filter_bytes >= room)
        return weights;
    int8_t *to = (int8_t *)memset(spare, 0, room) + pixel * (size_t)(w->pool * w->stride_w * w->in_c) * size;
    for (size_t run = 0; run < (size_t)t->runs; run++)
        memcpy(to + run * padded_run_bytes, weights + run * run_bytes, run_bytes);
    return spare;
}
