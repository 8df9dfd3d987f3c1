#include "engine/tiling.h"

#include "base/numbers.h"

enum { WORD = 4, CACHE_LINE = 64, MOST_SPREAD = 16, MOST_BAND_BYTES = 1 << 28 };
/* A depthwise band is read once and should stay in the first cache; an ordinary one must repay its weights.
 */
enum { DEPTHWISE_BAND_BYTES = 16 << 10, ORDINARY_BAND_BYTES = 24 << 10, LEAST_ORDINARY_SITES = 96 };

static int32_t common_divisor(int32_t a, int32_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

/* Whether a row of the kernel covers neighbouring input bytes. */
static bool has_whole_runs(const tk_conv *conv)
{
    return conv->groups == 1 && (conv->window.dilation_w == 1 || conv->window.kernel_w == 1);
}

static int32_t block_vectors(tk_vector_unit unit, int32_t channels)
{
    int32_t vectors = unit.block_vectors;
    while (vectors > TK_CEIL_DIV(channels, unit.lanes))
        vectors /= 2;
    return vectors;
}

static void count_taps(tk_tiling *t, const tk_conv *conv, tk_vector_unit unit)
{
    const tk_window *w = &t->window;
    if (t->depthwise) {
        t->runs = TK_CEIL_DIV(w->kernel_h, unit.group) * w->kernel_w;
        t->run_taps = 1;
    } else if (has_whole_runs(conv)) {
        t->runs = w->kernel_h;
        t->run_values = w->kernel_w * w->in_c;
        t->run_taps =
            TK_CEIL_DIV(t->run_values + (t->spread - 1) * w->pool * w->stride_w * w->in_c, unit.group);
    } else {
        t->runs = w->kernel_h * w->kernel_w;
        t->run_values = w->in_c / conv->groups;
        t->run_taps = TK_CEIL_DIV(t->run_values, unit.group);
    }
    t->tap_count = t->runs * t->run_taps;
}

/* In eighths of a cycle, roughly. Weights count as two more sites, since they must first be fetched. */
static double estimate_cost(const tk_tiling *t, tk_vector_unit unit)
{
    const tk_window *w = &t->window;
    double site = 0;
    for (int32_t rest = t->spread * w->out_c, vectors; rest > 0; rest -= vectors * unit.lanes) {
        vectors = block_vectors(unit, rest);
        site += (double)t->tap_count * w->pool * w->pool * (4 * vectors + 1) + 20 * vectors + 6;
    }
    const int32_t row_sites = TK_CEIL_DIV(w->out_w, t->spread);
    return site * ((double)row_sites * w->out_h + 2);
}

static void choose_spread(tk_tiling *t, const tk_conv *conv, tk_vector_unit unit)
{
    const tk_window *w = &t->window;
    const bool may_spread = (t->depthwise ? w->stride_w == 1 : has_whole_runs(conv)) &&
                            w->out_c % (unit.lanes * unit.block_vectors);
    int32_t best = 1;
    double least = 0;
    for (t->spread = 1; may_spread && t->spread <= TK_MIN(w->out_w, MOST_SPREAD); t->spread++) {
        count_taps(t, conv, unit);
        double cost = estimate_cost(t, unit);
        if (t->spread == 1 || cost < least * 0.97) {
            least = cost;
            best = t->spread;
        }
    }
    t->spread = best;
    t->row_sites = TK_CEIL_DIV(w->out_w, best);
    count_taps(t, conv, unit);
}

static bool measure_lines(tk_tiling *t, int32_t pixel_bytes, int32_t tap_rows, int32_t tap_row_step)
{
    const tk_window *w = &t->window;
    const int64_t columns =
        (int64_t)(w->out_w * w->pool - 1) * w->stride_w + (int64_t)(w->kernel_w - 1) * w->dilation_w + 1;
    t->line_step = common_divisor(w->stride_h, tap_rows > 1 ? tap_row_step : 0);
    const double row_lines = ((double)w->pool * w->stride_h + (tap_rows - 1.0) * tap_row_step) / t->line_step;
    if (((double)columns * pixel_bytes + CACHE_LINE) * row_lines > MOST_BAND_BYTES)
        return false;
    const int32_t left = (int32_t)TK_MIN(w->pad_left, columns),
                  used = (int32_t)TK_MIN(w->in_w, columns - left);
    t->extra_lines = (tap_rows - 1) * tap_row_step / t->line_step;
    t->line_bytes = TK_ROUND_UP((int32_t)columns * pixel_bytes, CACHE_LINE);
    t->left_bytes = left * pixel_bytes;
    t->right_bytes = ((int32_t)columns - left - used) * pixel_bytes;
    t->row_values = used * (t->depthwise ? w->out_c : w->in_c);
    return true;
}

static void choose_band(tk_tiling *t)
{
    const tk_window *w = &t->window;
    const int32_t row_bytes = w->pool * (w->stride_h / t->line_step) * t->line_bytes;
    int32_t rows = (t->depthwise ? DEPTHWISE_BAND_BYTES : ORDINARY_BAND_BYTES) / row_bytes;
    /* Extra lines are staged twice, so a band has at least as many of its own. */
    int32_t least =
        TK_MAX(t->extra_lines, t->depthwise ? 1 : TK_CEIL_DIV(LEAST_ORDINARY_SITES, t->row_sites));
    rows = TK_MAX(rows, TK_MIN(least, MOST_BAND_BYTES / row_bytes));
    rows = TK_CLAMP(rows, 1, w->out_h);
    t->band_rows = TK_CEIL_DIV(w->out_h, TK_CEIL_DIV(w->out_h, rows));
    t->band_bytes = (size_t)tk_tiling_lines(t, t->band_rows) * (size_t)t->line_bytes;
}

static void list_taps(tk_pool *pool, tk_tiling *t, int32_t pixel_bytes, int32_t tap_rows,
                      int32_t tap_row_step)
{
    int32_t *tap = t->taps = TK_NEW(pool, int32_t, t->tap_count);
    for (int32_t y = 0; y < tap_rows; y++)
        for (int32_t x = 0; x < t->runs / tap_rows; x++)
            for (int32_t i = 0, start = y * tap_row_step / t->line_step * t->line_bytes +
                                        x * t->window.dilation_w * pixel_bytes;
                 i < t->run_taps; i++)
                *tap++ = start + i * WORD;
}

static void list_sites(tk_pool *pool, tk_tiling *t, int32_t pixel_bytes)
{
    const tk_window *w = &t->window;
    const int32_t down = w->stride_h / t->line_step * t->line_bytes;
    tk_site *site = t->sites = TK_NEW(pool, tk_site, t->band_rows * t->row_sites);
    for (int32_t y = 0; y < t->band_rows; y++)
        for (int32_t i = 0; i < t->row_sites; i++) {
            const int32_t x = TK_MIN(i * t->spread, w->out_w - t->spread); /* the last may overlap */
            *site++ = (tk_site){(y * down + x * w->stride_w * pixel_bytes) * w->pool,
                                (y * w->out_w + x) * w->out_c};
        }
    for (int32_t i = 0; i < w->pool * w->pool; i++)
        t->corners[i] = i / 2 * down + i % 2 * w->stride_w * pixel_bytes;
}

static void list_blocks(tk_pool *pool, tk_tiling *t, int32_t groups, tk_vector_unit unit, int32_t pixel_bytes)
{
    const int32_t channels = t->spread * t->window.out_c / groups;
    t->blocks = TK_NEW(pool, tk_channel_block, groups * TK_CEIL_DIV(channels, unit.lanes));
    for (int32_t group = 0; group < groups; group++)
        for (int32_t done = 0; done < channels;) {
            const int32_t vectors = block_vectors(unit, channels - done);
            const int32_t count = TK_MIN(vectors * unit.lanes, channels - done);
            t->blocks[t->block_count++] =
                (tk_channel_block){group * channels + done, count, vectors,
                                   t->depthwise ? done * WORD : group * (pixel_bytes / groups)};
            done += count;
        }
}

bool tk_tiling_make(tk_pool *pool, const tk_step *step, tk_vector_unit unit, tk_tiling *t)
{
    const tk_conv *conv = &step->layer.conv;
    const tk_window *w = &conv->window;
    *t = (tk_tiling){.window = *w, .depthwise = step->kind == TK_STEP_DEPTHWISE};
    const int32_t line_rows = t->depthwise ? unit.group : 1;
    const int32_t pixel_bytes = t->depthwise ? w->out_c * WORD : w->in_c * (WORD / unit.group);
    const int32_t tap_rows = TK_CEIL_DIV(w->kernel_h, line_rows), tap_row_step = line_rows * w->dilation_h;
    if (!measure_lines(t, pixel_bytes, tap_rows, tap_row_step))
        return false;
    choose_spread(t, conv, unit);
    choose_band(t);
    list_taps(pool, t, pixel_bytes, tap_rows, tap_row_step);
    list_sites(pool, t, pixel_bytes);
    list_blocks(pool, t, t->depthwise ? 1 : conv->groups, unit, pixel_bytes);
    return true;
}

const int8_t *tk_tiling_filter(const tk_tiling *t, const tk_conv *conv, int32_t group, int32_t channel,
                               int8_t *spare, size_t room)
{
    const tk_window w = t->window;
    const int32_t pixel = channel / w.out_c, own = channel % w.out_c;
    const size_t size = (size_t)t->runs * (size_t)t->run_values;
    const int8_t *weights = conv->weights + (t->depthwise ? (size_t)own : (size_t)own * size);
    if (t->run_values == t->run_taps * group && (size_t)(w.out_c - own) * size >= room)
        return weights;
    memset(spare, 0, room);
    if (t->depthwise) {
        for (int32_t y = 0; y < w.kernel_h; y++) {
            int8_t *to = spare + (y & -group) * w.kernel_w + (y & (group - 1));
            for (const int8_t *end = to + w.kernel_w * group; to < end; to += group, weights += w.out_c)
                *to = *weights;
        }
        return spare;
    }
    for (int32_t run = 0; run < t->runs; run++)
        memcpy(spare + run * t->run_taps * group + pixel * w.pool * w.stride_w * w.in_c,
               weights + run * t->run_values, (size_t)t->run_values);
    return spare;
}
