#include "compiler/emit/code.h"

#include "base/numbers.h"
#include "compiler/plan/step.h"

#include <stdarg.h>
#include <stdio.h>

enum { LINE_LENGTH = 100, PLAIN_CODE_BYTES = 700 };

/* Faster than printf, which matters for millions of weights. */
static char *put_number(char *at, int32_t value)
{
    if (value == INT32_MIN)
        return stpcpy(at, "INT32_MIN");
    char digits[10];
    int count = 0;
    if (value < 0)
        *at++ = '-';
    for (int32_t rest = value < 0 ? -value : value; rest || !count; rest /= 10)
        digits[count++] = (char)('0' + rest % 10);
    while (count)
        *at++ = digits[--count];
    return at;
}

static char *put_float(char *at, float value)
{
    if (isfinite(value))
        return at + sprintf(at, "%#.9gf", value);
    return stpcpy(value < 0 ? stpcpy(at, "-") : at, isnan(value) ? "NAN" : "INFINITY");
}

const char *tk_code_add_array(tk_code *code, const char *name, tk_array_kind kind, const void *data,
                              size_t count)
{
    static const char *const types[] = {"int8_t", "int32_t", "tk_factor", "tk_resize_source", "float"};
    if (!data)
        return "NULL";
    const size_t members = kind == TK_ARRAY_FLOATS ? 1 : TK_MAX((size_t)kind, 1);
    name = tk_pool_printf(code->data.pool, "%s%d", name, code->number);
    tk_text_add(&code->data, "static const %s %s[%zu] = {\n", types[kind], name, count);
    char line[2 * LINE_LENGTH], *end = line;
    for (size_t i = 0; i < count * members; i++) {
        if (members > 1 && i % members == 0)
            *end++ = '{';
        if (kind == TK_ARRAY_FLOATS)
            end = put_float(end, ((const float *)data)[i]);
        else
            end = put_number(end,
                             kind == TK_ARRAY_BYTES ? ((const int8_t *)data)[i] : ((const int32_t *)data)[i]);
        end = stpcpy(end, members > 1 && (i + 1) % members == 0 ? "}," : ",");
        if (end - line >= LINE_LENGTH || i + 1 == count * members) {
            tk_text_add(&code->data, "%s\n", line);
            end = line;
        }
    }
    tk_text_add(&code->data, "};\n");
    code->data_bytes += kind == TK_ARRAY_BYTES ? TK_ROUND_UP(count, 4) : count * members * sizeof(int32_t);
    return name;
}

const char *tk_code_integers(tk_code *code, const void *values, size_t bytes)
{
    tk_text text = {code->data.pool};
    for (size_t i = 0; i < bytes / sizeof(int32_t); i++)
        tk_text_add(&text, "%s%d", i ? ", " : "", ((const int32_t *)values)[i]);
    return tk_text_string(&text);
}

const char *tk_code_finish(tk_code *code, const tk_finish *finish)
{
    return tk_pool_printf(code->data.pool, "{%d, %d, %d, %s}", finish->zero, finish->low, finish->high,
                          tk_code_add_array(code, "table", TK_ARRAY_BYTES, finish->table, 256));
}

void tk_code_define_layer(tk_code *code, const char *type, const char *format, ...)
{
    char members[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(members, sizeof members, format, arguments);
    va_end(arguments);
    tk_text_add(&code->definitions, "static const %s layer%d = {\n    %s};\n", type, code->number, members);
}

#define INTEGERS(member) tk_code_integers(code, &(member), sizeof(member))

/* The axes of a tk_binary or a tk_copy, which have three members each. */
static const char *axes_of(tk_code *code, const void *axes, int32_t rank)
{
    tk_text text = {code->data.pool};
    for (int32_t i = 0; i < rank; i++)
        tk_text_add(&text, "%s{%s}", i ? ", " : "", INTEGERS(((const tk_copy_axis *)axes)[i]));
    return tk_text_string(&text);
}

const char *tk_code_binary(tk_code *code, const tk_binary *binary)
{
    return tk_pool_printf(code->data.pool, "%d, %d, %d, {%s}, {%s}, {%s}, %s,\n    %d, %d, {%s}",
                          binary->operation, binary->a_zero, binary->b_zero, INTEGERS(binary->a_factor),
                          INTEGERS(binary->b_factor), INTEGERS(binary->factor),
                          tk_code_finish(code, &binary->finish), binary->row_size, binary->rank,
                          axes_of(code, binary->axes, binary->rank));
}

static const char *float_of(tk_code *code, float value)
{
    char *text = TK_NEW(code->data.pool, char, 32);
    put_float(text, value);
    return text;
}

static const char *limits_of(tk_code *code, const tk_limits *limits)
{
    return tk_pool_printf(code->data.pool, "{%d, %d, %s, %s}", limits->has_low, limits->has_high,
                          float_of(code, limits->low), float_of(code, limits->high));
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
                         float_of(code, map->alpha), map->approximate, code->number);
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

static void define_layer(tk_code *code, const tk_step *step)
{
    const tk_kernel_parameters *l = &step->layer;
    switch (step->kind) {
    case TK_STEP_CONV:
    case TK_STEP_DEPTHWISE: define_conv(code, step); break;
    case TK_STEP_POOL:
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
                             tk_code_finish(code, &l->quantize.finish), float_of(code, l->quantize.scale));
        break;
    case TK_STEP_REDUCE:
    case TK_STEP_REDUCE_F32:
        tk_code_define_layer(code, "tk_reduction", "%s, {%s}, %s",
                             tk_code_integers(code, l, offsetof(tk_reduction, factor)),
                             INTEGERS(l->reduce.factor), tk_code_finish(code, &l->reduce.finish));
        break;
    case TK_STEP_RESIZE:
        tk_code_define_layer(code, "tk_resize", "%s, %s",
                             tk_code_integers(code, l, offsetof(tk_resize, sources)),
                             tk_code_add_array(code, "sources", TK_ARRAY_SOURCES, l->resize.sources,
                                               (size_t)l->resize.out_h + (size_t)l->resize.out_w));
        break;
    case TK_STEP_SOFTMAX:
        tk_code_define_layer(
            code, "tk_softmax", "%d, %s", l->softmax.row_size,
            tk_code_add_array(code, "exponentials", TK_ARRAY_WORDS, l->softmax.exponentials, 256));
        break;
    case TK_STEP_COPY:
        tk_code_define_layer(code, "tk_copy", "%s, {%s}", tk_code_integers(code, l, offsetof(tk_copy, axes)),
                             axes_of(code, l->copy.axes, l->copy.rank));
        break;
    case TK_STEP_CONV_F32:
    case TK_STEP_DEPTHWISE_F32:
    case TK_STEP_POOL_F32: define_window_f32(code, step); break;
    case TK_STEP_MAP_F32: define_map(code, &l->map); break;
    case TK_STEP_SOFTMAX_F32:
        tk_code_define_layer(code, "tk_exponentials", "%d, %s", l->exponentials.row_size,
                             float_of(code, l->exponentials.beta));
        break;
    case TK_STEP_FILL: tk_code_define_layer(code, "tk_fill", "%s", INTEGERS(l->fill)); break;
    }
}

void tk_code_plain(tk_code *code, const tk_step *step)
{
#define KERNEL(kind, kernel, file, ...) {#kernel, file},
    static const char *const kernels[][2] = {TK_STEP_KINDS(KERNEL)};
    code->kernel = kernels[step->kind][0];
    code->file = kernels[step->kind][1];
    code->code_bytes = PLAIN_CODE_BYTES;
    code->cycles = 8.0 * (double)tk_step_multiply_adds(step) + 12.0 * (double)tk_shape_elements(&step->shape);
    define_layer(code, step);
}
