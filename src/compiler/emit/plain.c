/* The layers of the plain kernels, as C. */
#include "compiler/emit/code.h"

#include "base/numbers.h"
#include "compiler/plan/step.h"

/* Estimates on the high side: of most kernels, and of those that are unrolled or call the C library. */
enum { PLAIN_CODE_BYTES = 700, LONG_CODE_BYTES = 4000 };

#define INTEGERS(member) tk_code_integers(code, &(member), sizeof(member))
/* The int32_t at the start of a structure. */
#define INTEGERS_BEFORE(layer, member) tk_code_integers(code, &(layer), offsetof(__typeof__(layer), member))

static const char *limits_of(tk_code *code, const tk_limits *limits)
{
    return tk_pool_printf(code->data.pool, "{%d, %d, %s, %s}", limits->has_low, limits->has_high,
                          tk_code_float(code, limits->low), tk_code_float(code, limits->high));
}

static void define_window_f32(tk_code *code, const tk_step *step)
{
    const tk_window_f32 *layer = &step->layer.window_f32;
    const char *weights =
        tk_code_add_array(code, "weights", TK_ARRAY_FLOATS, layer->weights, tk_step_weight_count(step));
    tk_code_define_layer(
        code, "tk_window_f32", "{%s},\n    %d, %d, %s, %s, %s", INTEGERS(layer->window), layer->groups,
        layer->averages, limits_of(code, &layer->limits), weights,
        tk_code_add_array(code, "biases", TK_ARRAY_FLOATS, layer->biases, (size_t)layer->window.out_c));
}

static void define_map(tk_code *code, const tk_map *map)
{
    tk_text_add(&code->definitions, "TK_MAP_FUNCTION(formula%d, %s)\n", code->number,
                tk_operator_of(map->binary.operation)->formula);
    tk_code_define_layer(code, "tk_map", "{%s},\n    %s, %s, %d, formula%d",
                         tk_code_binary(code, &map->binary), limits_of(code, &map->limits),
                         tk_code_float(code, map->alpha), map->approximate, code->number);
}

static void define_conv(tk_code *code, const tk_step *step)
{
    const tk_conv *conv = &step->layer.conv;
    size_t channels = (size_t)conv->window.out_c, count = tk_step_weight_count(step);
    const char *finish = tk_code_finish(code, &conv->finish);
    const char *weights = tk_code_add_array(code, "weights", TK_ARRAY_BYTES, conv->weights, count);
    const char *biases = tk_code_add_array(code, "biases", TK_ARRAY_WORDS, conv->biases, channels);
    tk_code_define_layer(code, "tk_conv", "{%s},\n    %d, %d, %s, %s, %s, %s", INTEGERS(conv->window),
                         conv->groups, conv->input_zero, finish, weights, biases,
                         tk_code_add_array(code, "factors", TK_ARRAY_FACTORS, conv->factors, channels));
}

static void define_wide(tk_code *code, const tk_step *step)
{
    const tk_conv_wide *layer = &step->layer.wide;
    const size_t channels = (size_t)layer->window.out_c;
    const size_t words = step->kind == TK_STEP_CONV_S16 ? tk_conv_wide_words(layer)
                                                        : TK_CEIL_DIV(tk_step_weight_count(step), 4);
    const char *weights = tk_code_add_array(code, "weights", TK_ARRAY_WORDS, layer->weights, words);
    const char *biases = tk_code_add_array(code, "biases", TK_ARRAY_WORDS, layer->biases,
                                           channels * (size_t)layer->bias_words);
    const char *sizes = tk_code_integers(code, (const char *)layer + offsetof(tk_conv_wide, groups),
                                         offsetof(tk_conv_wide, factor) - offsetof(tk_conv_wide, groups));
    tk_code_define_layer(code, "tk_conv_wide", "{%s},\n    %s, {%s}, %s, %s, %s, %s", INTEGERS(layer->window),
                         sizes, INTEGERS(layer->factor), tk_code_finish(code, &layer->finish), weights,
                         biases,
                         tk_code_add_array(code, "factors", TK_ARRAY_FACTORS, layer->factors, channels));
}

static void define_arithmetic(tk_code *code, const tk_arithmetic *layer)
{
    tk_code_define_layer(
        code, "tk_arithmetic", "{%s},\n    %d, %d, %d, %d, %d, %d, %s", tk_code_binary(code, &layer->binary),
        layer->a_type, layer->b_type, layer->out_type, layer->is_scaled, layer->headroom, layer->knot_count,
        tk_code_add_array(code, "knots", TK_ARRAY_HALFWORDS, layer->knots, (size_t)layer->knot_count));
}

static void define_normalization(tk_code *code, const tk_normalization *layer)
{
    const char *exponentials =
        tk_code_add_array(code, "exponentials", TK_ARRAY_WORDS, layer->exponentials, 256);
    tk_code_define_layer(
        code, "tk_normalization", "%s, {%s}, %s, %s", INTEGERS_BEFORE(*layer, factor),
        INTEGERS(layer->factor), exponentials,
        tk_code_add_array(code, "knots", TK_ARRAY_HALFWORDS, layer->knots, 2 * (size_t)TK_CURVE_KNOTS));
}

static void define_detection(tk_code *code, const tk_detection *layer)
{
    const float *scales = layer->scales;
    tk_code_define_layer(
        code, "tk_detection", "%s, %s, %s,\n    {%s, %s, %s, %s}, %s", INTEGERS_BEFORE(*layer, least_score),
        tk_code_float(code, layer->least_score), tk_code_float(code, layer->most_overlap),
        tk_code_float(code, scales[0]), tk_code_float(code, scales[1]), tk_code_float(code, scales[2]),
        tk_code_float(code, scales[3]),
        tk_code_add_array(code, "anchors", TK_ARRAY_FLOATS, layer->anchors, 4 * (size_t)layer->anchor_count));
}

static void define_svdf(tk_code *code, const tk_svdf *layer)
{
    const bool floats = layer->type == TK_F32;
    const char *weights =
        tk_code_add_array(code, "weights", floats ? TK_ARRAY_FLOATS : TK_ARRAY_HALFWORDS, layer->weights,
                          2 * (size_t)layer->filters * (size_t)layer->memory);
    tk_code_define_layer(code, "tk_svdf", "%s, {%s}, %s, %s, %s, %s", INTEGERS_BEFORE(*layer, factor),
                         INTEGERS(layer->factor), tk_code_finish(code, &layer->finish),
                         limits_of(code, &layer->limits), weights,
                         tk_code_add_array(code, "biases", floats ? TK_ARRAY_FLOATS : TK_ARRAY_WORDS,
                                           layer->biases, (size_t)(layer->filters / layer->rank)));
}

static const char *gate_factors_of(tk_code *code, const tk_factor *f)
{
    return tk_pool_printf(code->data.pool, "{{%s}, {%s}, {%s}, {%s}}", INTEGERS(f[0]), INTEGERS(f[1]),
                          INTEGERS(f[2]), INTEGERS(f[3]));
}

static void define_lstm(tk_code *code, const tk_lstm *layer)
{
    const char *weights =
        tk_code_add_array(code, "weights", TK_ARRAY_WORDS, layer->weights,
                          (size_t)layer->sequence.cells * (size_t)tk_lstm_cell_words(layer));
    tk_code_define_layer(
        code, "tk_lstm",
        "{%s}, %d, %d, %d, %d, %d, %d,\n    {%s,\n     %s},\n    {%s}, {%s}, {%s}, {%s}, %s, %s, %s",
        INTEGERS(layer->sequence), layer->bytes, layer->input_zero, layer->method, layer->is_long,
        layer->lowest_cell, layer->highest_cell, gate_factors_of(code, layer->factors[0]),
        gate_factors_of(code, layer->factors[1]), INTEGERS(layer->kept), INTEGERS(layer->added),
        INTEGERS(layer->given), INTEGERS(layer->cell_to_tanh), tk_code_finish(code, &layer->finish), weights,
        tk_code_add_array(code, "knots", TK_ARRAY_HALFWORDS, layer->knots, TK_SIGMOID_KNOTS));
}

static void define_float_lstm(tk_code *code, const tk_float_lstm *layer)
{
    const tk_sequence *s = &layer->sequence;
    tk_code_define_layer(code, "tk_float_lstm", "{%s}, %s, %s", INTEGERS(*s),
                         limits_of(code, &layer->cell_limits),
                         tk_code_add_array(code, "weights", TK_ARRAY_FLOATS, layer->weights,
                                           (size_t)s->cells * (size_t)(1 + s->inputs + s->cells) * TK_GATES));
}

static void define_layer(tk_code *code, const tk_step *step)
{
    const tk_kernel_parameters *l = &step->layer;
    switch (step->kind) {
    case TK_STEP_CONV:
    case TK_STEP_DEPTHWISE: define_conv(code, step); break;
    case TK_STEP_POOL:
    case TK_STEP_POOL_S16:
        tk_code_define_layer(code, "tk_pooling", "{%s}, %d, %s", INTEGERS(l->pool.window), l->pool.averages,
                             tk_code_finish(code, &l->pool.finish));
        break;
    case TK_STEP_BINARY:
        tk_code_define_layer(code, "tk_binary", "%s", tk_code_binary(code, &l->binary));
        break;
    case TK_STEP_LOOKUP:
        tk_code_define_layer(code, "tk_lookup", "%d, %d, %s", l->lookup.row_size, l->lookup.entry_bytes,
                             tk_code_add_array(code, "table", TK_ARRAY_BYTES, l->lookup.table,
                                               256 * (size_t)l->lookup.entry_bytes));
        break;
    case TK_STEP_QUANTIZE:
        tk_code_define_layer(code, "tk_quantizing", "%d, %s, %s", l->quantize.row_size,
                             tk_code_finish(code, &l->quantize.finish),
                             tk_code_float(code, l->quantize.scale));
        break;
    case TK_STEP_REDUCE:
        tk_code_define_layer(code, "tk_reduction", "%s, {%s}, %s", INTEGERS_BEFORE(l->reduce, factor),
                             INTEGERS(l->reduce.factor), tk_code_finish(code, &l->reduce.finish));
        break;
    case TK_STEP_RESIZE:
        tk_code_define_layer(code, "tk_resize", "%s, %s", INTEGERS_BEFORE(l->resize, sources),
                             tk_code_add_array(code, "sources", TK_ARRAY_SOURCES, l->resize.sources,
                                               (size_t)l->resize.out_h + (size_t)l->resize.out_w));
        break;
    case TK_STEP_SOFTMAX:
    case TK_STEP_SOFTMAX_TO_S16:
        tk_code_define_layer(
            code, "tk_softmax", "%d, %s", l->softmax.row_size,
            tk_code_add_array(code, "exponentials", TK_ARRAY_WORDS, l->softmax.exponentials, 256));
        break;
    case TK_STEP_COPY:
        tk_code_define_layer(code, "tk_copy", "%s, {%s}", INTEGERS_BEFORE(l->copy, axes),
                             tk_code_axes(code, l->copy.axes, l->copy.rank));
        break;
    case TK_STEP_CONV_F32:
    case TK_STEP_DEPTHWISE_F32:
    case TK_STEP_POOL_F32: define_window_f32(code, step); break;
    case TK_STEP_MAP_F32: define_map(code, &l->map); break;
    case TK_STEP_SOFTMAX_F32:
        tk_code_define_layer(code, "tk_exponentials", "%s, %s", INTEGERS_BEFORE(l->exponentials, beta),
                             tk_code_float(code, l->exponentials.beta));
        break;
    case TK_STEP_CONV_S16:
    case TK_STEP_DEPTHWISE_S16: define_wide(code, step); break;
    case TK_STEP_ARITHMETIC: define_arithmetic(code, &l->arithmetic); break;
    case TK_STEP_CONVERT:
        tk_code_define_layer(code, "tk_conversion", "%s, %s, %s", INTEGERS_BEFORE(l->conversion, finish),
                             tk_code_finish(code, &l->conversion.finish),
                             tk_code_float(code, l->conversion.scale));
        break;
    case TK_STEP_REDUCE_ANY:
        tk_code_define_layer(code, "tk_any_reduction", "%s, {%s}, %s",
                             INTEGERS_BEFORE(l->any_reduction, factor), INTEGERS(l->any_reduction.factor),
                             tk_code_finish(code, &l->any_reduction.finish));
        break;
    case TK_STEP_SOFTMAX_S16:
    case TK_STEP_LOG_SOFTMAX:
    case TK_STEP_L2_NORM: define_normalization(code, &l->normalization); break;
    case TK_STEP_MATMUL:
        tk_code_define_layer(code, "tk_matmul", "%s, {%s}, %s", INTEGERS_BEFORE(l->matmul, factor),
                             INTEGERS(l->matmul.factor), tk_code_finish(code, &l->matmul.finish));
        break;
    case TK_STEP_GATHER:
        tk_code_define_layer(code, "tk_gather", "%s, {%s}", INTEGERS_BEFORE(l->gather, sizes),
                             INTEGERS(l->gather.sizes));
        break;
    case TK_STEP_DETECT: define_detection(code, &l->detection); break;
    case TK_STEP_HISTORY: tk_code_define_layer(code, "tk_history", "%s", INTEGERS(l->history)); break;
    case TK_STEP_SVDF: define_svdf(code, &l->svdf); break;
    case TK_STEP_LSTM: define_lstm(code, &l->lstm); break;
    case TK_STEP_LSTM_F32: define_float_lstm(code, &l->lstm_f32); break;
    case TK_STEP_FILL: tk_code_define_layer(code, "tk_fill", "%s", INTEGERS(l->fill)); break;
    }
}

void tk_code_plain(tk_code *code, const tk_step *step)
{
#define KERNEL(kind, kernel, file, ...) {#kernel, file},
    static const char *const kernels[][2] = {TK_STEP_KINDS(KERNEL)};
    code->kernel = kernels[step->kind][0];
    code->file = kernels[step->kind][1];
    code->scratch_bytes = tk_step_scratch_bytes(step);
    bool is_long = (tk_step_multiply_adds(step) && step->kind > TK_STEP_DEPTHWISE) || tk_step_is_float(step);
    code->code_bytes = is_long ? LONG_CODE_BYTES : PLAIN_CODE_BYTES;
    code->cycles = 8.0 * (double)tk_step_multiply_adds(step) + 12.0 * (double)tk_shape_elements(&step->shape);
    define_layer(code, step);
}
