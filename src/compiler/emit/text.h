/* Text that grows in a pool. */
#pragma once

#include "base/pool.h"

typedef struct {
    tk_pool *pool;
    char *data; /* NULL until something is added */
    size_t length, capacity;
} tk_text;

TK_PRINTF(2) void tk_text_add(tk_text *text, const char *format, ...);
/* As a C string literal, whatever bytes it holds. */
void tk_text_add_literal(tk_text *text, const char *bytes);
/* As a C constant of type float that has exactly this value. */
void tk_text_add_float(tk_text *text, float value);

static inline const char *tk_text_string(const tk_text *text)
{
    return text->data ? text->data : "";
}
