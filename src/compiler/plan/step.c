#include "compiler/plan/step.h"

#include "base/numbers.h"

tk_finish *tk_step_finish(tk_step *step)
{
    switch (step->kind) {
    case TK_STEP_CONV:
    case TK_STEP_DEPTHWISE: return &step->layer.conv.finish;
    case TK_STEP_POOL: return &step->layer.pool.finish;
    case TK_STEP_BINARY: return &step->layer.binary.finish;
    case TK_STEP_QUANTIZE: return &step->layer.quantize.finish;
    case TK_STEP_REDUCE: return &step->layer.reduce.finish;
    default: return NULL;
    }
}

const tk_window *tk_step_window(const tk_step *step)
{
    switch (step->kind) {
    case TK_STEP_CONV:
    case TK_STEP_DEPTHWISE: return &step->layer.conv.window;
    case TK_STEP_CONV_S16:
    case TK_STEP_DEPTHWISE_S16: return &step->layer.wide.window;
    case TK_STEP_POOL_S16:
    case TK_STEP_POOL: return &step->layer.pool.window;
    case TK_STEP_CONV_F32:
    case TK_STEP_DEPTHWISE_F32:
    case TK_STEP_POOL_F32: return &step->layer.window_f32.window;
    default: return NULL;
    }
}

size_t tk_step_element_bytes(const tk_step *step, bool of_output)
{
#define SIZES(kind, kernel, file, in, out) {in, out},
    static const size_t sizes[][2] = {TK_STEP_KINDS(SIZES)};
    if (step->kind == TK_STEP_CONV_S16)
        return (size_t)(of_output ? step->layer.wide.out_bytes : step->layer.wide.in_bytes);
    if (step->kind == TK_STEP_ARITHMETIC)
        return (size_t)tk_element_bytes(of_output ? step->layer.arithmetic.out_type
                                                  : step->layer.arithmetic.a_type);
    return sizes[step->kind][of_output];
}

bool tk_step_is_float(const tk_step *step)
{
    switch (step->kind) {
    case TK_STEP_REDUCE_ANY: return step->layer.any_reduction.in_type == TK_F32;
    case TK_STEP_MATMUL: return step->layer.matmul.type == TK_F32;
    case TK_STEP_SVDF: return step->layer.svdf.type == TK_F32;
    default:
        return tk_step_element_bytes(step, false) == sizeof(float) &&
               tk_step_element_bytes(step, true) == sizeof(float) && step->kind != TK_STEP_ARITHMETIC;
    }
}

size_t tk_step_scratch_bytes(const tk_step *step)
{
    const tk_kernel_parameters *layer = &step->layer;
    switch (step->kind) {
    case TK_STEP_CONV_S16: return 4 * (size_t)tk_conv_wide_pairs(&layer->wide);
    case TK_STEP_LSTM:
        return 4 * (size_t)(TK_CEIL_DIV(layer->lstm.sequence.inputs, 2) +
                            TK_CEIL_DIV(layer->lstm.sequence.cells, 2));
    case TK_STEP_DETECT: return (size_t)layer->detection.anchor_count * sizeof(tk_candidate);
    default: return 0;
    }
}

size_t tk_step_weight_count(const tk_step *step)
{
    const tk_window *w = tk_step_window(step);
    int32_t groups;
    switch (step->kind) {
    case TK_STEP_CONV:
    case TK_STEP_DEPTHWISE: groups = step->layer.conv.groups; break;
    case TK_STEP_CONV_F32:
    case TK_STEP_DEPTHWISE_F32: groups = step->layer.window_f32.groups; break;
    case TK_STEP_CONV_S16:
    case TK_STEP_DEPTHWISE_S16: groups = step->layer.wide.groups; break;
    default: return 0;
    }
    return (size_t)(w->kernel_h * w->kernel_w) * (size_t)(w->in_c / groups) * (size_t)w->out_c;
}

uint64_t tk_step_multiply_adds(const tk_step *step)
{
    const tk_kernel_parameters *layer = &step->layer;
    const tk_window *w = tk_step_window(step);
    const tk_sequence *s = step->kind == TK_STEP_LSTM ? &layer->lstm.sequence : &layer->lstm_f32.sequence;
    switch (step->kind) {
    case TK_STEP_LSTM:
    case TK_STEP_LSTM_F32:
        return (uint64_t)(s->batches * s->times * s->cells) * TK_GATES * (uint64_t)(s->inputs + s->cells);
    case TK_STEP_SVDF:
        return (uint64_t)layer->svdf.batches * (uint64_t)(layer->svdf.filters * layer->svdf.memory);
    case TK_STEP_MATMUL: return (uint64_t)(step->rows * layer->matmul.width) * (uint64_t)layer->matmul.depth;
    default:
        return w ? (uint64_t)step->rows * (uint64_t)(w->out_w * w->pool * w->pool) *
                       tk_step_weight_count(step)
                 : 0;
    }
}

bool tk_window_pads(const tk_window *w)
{
    return w->pad_top || w->pad_left ||
           (w->out_h * w->pool - 1) * w->stride_h + (w->kernel_h - 1) * w->dilation_h >= w->in_h ||
           (w->out_w * w->pool - 1) * w->stride_w + (w->kernel_w - 1) * w->dilation_w >= w->in_w;
}

tk_filter tk_step_filter(const tk_step *step, int channel)
{
    const tk_conv *conv = &step->layer.conv;
    int32_t taps = conv->window.kernel_h * conv->window.kernel_w;
    if (step->kind == TK_STEP_DEPTHWISE)
        return (tk_filter){conv->weights + channel, taps, conv->window.out_c};
    int32_t count = taps * (conv->window.in_c / conv->groups);
    return (tk_filter){conv->weights + channel * count, count, 1};
}

int8_t tk_step_weight(const tk_step *step, int channel, int32_t index)
{
    if (channel >= step->layer.conv.window.out_c)
        return 0;
    const tk_filter filter = tk_step_filter(step, channel);
    return filter.first[(size_t)index * filter.step];
}

tk_int_range tk_step_sum_range(const tk_step *step, int channel)
{
    return tk_step_partial_sum_range(step, channel, INT32_MAX);
}

typedef struct {
    int64_t sum, positive;
} weight_totals;

/* Adds whole blocks from `done` on: a fixed count of unsigned bytes vectorises well at -O2. */
TK_KERNEL int32_t add_blocks(weight_totals *totals, tk_filter filter, int32_t done, int32_t block)
{
    for (; done + block <= filter.count; done += block) {
        uint16_t sum = 0, positive = 0;
        for (ptrdiff_t i = 0; i < block; i++) {
            const uint8_t raised = (uint8_t)filter.first[done + i] ^ 128;
            sum += raised;
            positive += TK_MAX(raised, 128);
        }
        totals->sum += sum - 128 * block;
        totals->positive += positive - 128 * block;
    }
    return done;
}

tk_int_range tk_step_partial_sum_range(const tk_step *step, int channel, int32_t count)
{
    const tk_conv *conv = &step->layer.conv;
    tk_filter filter = tk_step_filter(step, channel);
    filter.count = TK_MIN(filter.count, count);
    weight_totals totals = {0};
    int32_t done =
        filter.step == 1 ? add_blocks(&totals, filter, add_blocks(&totals, filter, 0, 128), 16) : 0;
    for (ptrdiff_t at = done, end = (ptrdiff_t)filter.count * filter.step; at < end; at += filter.step) {
        totals.sum += filter.first[at];
        totals.positive += TK_MAX(filter.first[at], 0);
    }
    int64_t sum = totals.sum, positive = totals.positive;
    int64_t least = INT8_MIN - conv->input_zero, most = INT8_MAX - conv->input_zero,
            negative = sum - positive;
    return (tk_int_range){conv->biases[channel] + positive * least + negative * most,
                          conv->biases[channel] + positive * most + negative * least};
}

bool tk_range_is_monotone(tk_int_range sums, tk_factor factor)
{
    int32_t limit = INT32_MAX >> TK_MAX(factor.shift, 0);
    return sums.low >= -limit && sums.high <= limit;
}

bool tk_step_is_monotone(const tk_step *step, int channel, tk_factor factor)
{
    int64_t bias = step->layer.conv.biases[channel];
    int64_t reach = (int64_t)tk_step_filter(step, channel).count * -INT8_MIN * UINT8_MAX;
    return tk_range_is_monotone((tk_int_range){bias - reach, bias + reach}, factor) ||
           tk_range_is_monotone(tk_step_sum_range(step, channel), factor);
}

size_t tk_step_input_row_bytes(const tk_step *step, int position)
{
    const tk_kernel_parameters *layer = &step->layer;
    const tk_window *window = tk_step_window(step);
    if (window)
        return (size_t)window->in_w * (size_t)window->in_c * tk_step_element_bytes(step, false);
    switch (step->kind) {
    case TK_STEP_BINARY:
    case TK_STEP_ARITHMETIC:
    case TK_STEP_MAP_F32: {
        int32_t row_step = position ? layer->binary.axes[0].b_step : layer->binary.axes[0].a_step;
        bool differs = position && step->kind == TK_STEP_ARITHMETIC;
        size_t bytes =
            differs ? (size_t)tk_element_bytes(layer->arithmetic.b_type) : tk_step_element_bytes(step, false);
        return (size_t)row_step == (size_t)layer->binary.row_size * bytes ? (size_t)row_step : 0;
    }
    case TK_STEP_LOOKUP: return (size_t)layer->lookup.row_size;
    case TK_STEP_QUANTIZE: return (size_t)layer->quantize.row_size * sizeof(float);
    case TK_STEP_RESIZE: return (size_t)layer->resize.in_w * (size_t)layer->resize.pixel_bytes;
    default: return 0;
    }
}

tk_int_range tk_step_input_rows(const tk_step *step, int32_t row)
{
    const tk_window *w = tk_step_window(step);
    if (w) {
        int32_t top = row / w->out_h * w->in_h, first = row % w->out_h * w->pool * w->stride_h - w->pad_top;
        int32_t last = first + (w->pool - 1) * w->stride_h + (w->kernel_h - 1) * w->dilation_h;
        return (tk_int_range){top + TK_CLAMP(first, 0, w->in_h - 1), top + TK_CLAMP(last, 0, w->in_h - 1)};
    }
    if (step->kind == TK_STEP_RESIZE) {
        const tk_resize *resize = &step->layer.resize;
        int32_t top = row / resize->out_h * resize->in_h;
        const tk_resize_source *source = &resize->sources[row % resize->out_h];
        return (tk_int_range){top + source->low, top + source->high};
    }
    return (tk_int_range){row, row};
}
