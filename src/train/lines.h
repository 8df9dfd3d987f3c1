/* The lines of an architecture file or a recipe, as any editor saves them. */
#pragma once

#include "base/file.h"

enum { TK_TEXT_LIMIT = 1 << 20 };

typedef struct {
    char *rest;
    int number; /* of the line last given */
} tk_lines;

tk_lines tk_lines_start(tk_pool *pool, const char *text);

/* The next line that is not empty, without its comment and outer spaces, or NULL. The caller may change it.
 */
char *tk_lines_next(tk_lines *lines);

/* A finite number that fills the text. */
bool tk_number_parse(const char *text, double *value);
