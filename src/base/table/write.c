#include "base/table/table.h"

#include <csv.h>
#include <stdarg.h>
#include <string.h>

bool tk_table_looks_like_formula(const char *text)
{
    text += strspn(text, "' ");
    return *text && strchr("=+-@\t\r", *text);
}

static void start_cell(tk_table_writer *writer)
{
    if (writer->in_row)
        putc(writer->separator ? writer->separator : ',', writer->stream);
    writer->in_row = true;
}

void tk_table_put_text(tk_table_writer *writer, const char *text)
{
    tk_pool pool = {0};
    start_cell(writer);
    if (tk_table_looks_like_formula(text))
        text = tk_pool_printf(&pool, "'%s", text);
    size_t length = strlen(text);
    /* Some spreadsheets split at semicolons and tabs too. */
    if (strpbrk(text, ",;\t|\"\r\n") || (length && (text[0] == ' ' || text[length - 1] == ' ')))
        csv_fwrite(writer->stream, text, length);
    else
        fputs(text, writer->stream);
    tk_pool_free(&pool);
}

void tk_table_put_number(tk_table_writer *writer, const char *format, ...)
{
    start_cell(writer);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(writer->stream, format, arguments);
    va_end(arguments);
}

void tk_table_end_row(tk_table_writer *writer)
{
    putc('\n', writer->stream);
    writer->in_row = false;
}
