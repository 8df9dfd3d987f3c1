#include "compiler/emit/code.h"

#include "base/numbers.h"

#include <stdarg.h>
#include <stdio.h>

enum { LINE_LENGTH = 100 };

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
    static const char *const types[] = {"int8_t",           "int32_t", "tk_factor",
                                        "tk_resize_source", "float",   "int16_t"};
    if (!data)
        return "NULL";
    const size_t members = kind >= TK_ARRAY_FLOATS ? 1 : TK_MAX((size_t)kind, 1);
    name = tk_pool_printf(code->data.pool, "%s%d", name, code->number);
    tk_text_add(&code->data, "WEIGHTS static const %s %s[%zu] = {\n", types[kind], name, count);
    char line[2 * LINE_LENGTH], *end = line;
    for (size_t i = 0; i < count * members; i++) {
        if (members > 1 && i % members == 0)
            *end++ = '{';
        if (kind == TK_ARRAY_FLOATS)
            end = put_float(end, ((const float *)data)[i]);
        else if (kind == TK_ARRAY_HALFWORDS)
            end = put_number(end, ((const int16_t *)data)[i]);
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
    const size_t size = kind == TK_ARRAY_HALFWORDS ? sizeof(int16_t) : members * sizeof(int32_t);
    code->data_bytes += TK_ROUND_UP(kind == TK_ARRAY_BYTES ? count : count * size, 4);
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

const char *tk_code_axes(tk_code *code, const void *axes, int32_t rank)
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
                          tk_code_axes(code, binary->axes, binary->rank));
}

const char *tk_code_float(tk_code *code, float value)
{
    char *text = TK_NEW(code->data.pool, char, 32);
    put_float(text, value);
    return text;
}
