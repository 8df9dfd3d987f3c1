#include "compiler/emit/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void tk_text_add(tk_text *text, const char *format, ...)
{
    for (;;) {
        size_t room = text->capacity - text->length;
        va_list arguments;
        va_start(arguments, format);
        size_t added = (size_t)vsnprintf(room ? text->data + text->length : NULL, room, format, arguments);
        va_end(arguments);
        if (added < room) {
            text->length += added;
            return;
        }
        text->capacity = 2 * (text->length + added) + 64;
        text->data = memcpy(TK_NEW(text->pool, char, text->capacity), tk_text_string(text), text->length);
    }
}

void tk_text_add_literal(tk_text *text, const char *bytes)
{
    tk_text_add(text, "\"");
    for (const unsigned char *c = (const unsigned char *)bytes; *c; c++)
        tk_text_add(text, *c < ' ' || *c > '~' || strchr("\"\\?", *c) ? "\\%03o" : "%c", *c);
    tk_text_add(text, "\"");
}

void tk_text_add_float(tk_text *text, float value)
{
    tk_text_add(text, value < 0 ? "(%#.9gf)" : "%#.9gf", value);
}
