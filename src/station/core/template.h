/* Texts with {fields}. A value that is put in is never looked at again, so it stays text. */
#pragma once

#include "base/pool.h"

typedef struct {
    const char *name, *value; /* a NULL name ends an array */
} tk_field;

char *tk_template_fill(tk_pool *pool, const char *text, const tk_field *fields);

/* `allowed` lists fields as they are written: "{node} {time}". */
bool tk_template_check(const char *text, const char *allowed, tk_error *error);
