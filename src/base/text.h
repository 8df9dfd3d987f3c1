/* Text that grows in a pool, and words as people type them. */
#pragma once

#include "base/pool.h"

typedef struct {
    tk_pool *pool;
    char *data; /* NULL until something is added */
    size_t length, capacity;
} tk_text;

TK_PRINTF(2) void tk_text_add(tk_text *text, const char *format, ...);

static inline const char *tk_text_string(const tk_text *text)
{
    return text->data ? text->data : "";
}

/* Cuts the white space off both ends, in place. */
char *tk_text_trim(char *text);

/* The index of the first of the words that it is in any letter case, or -1. */
int tk_word_find(const char *word, const char *const *words, int count);

/* As in "a, b, c". */
const char *tk_words_join(tk_pool *pool, const char *const *words, int count);

/* As in 16M or 64 KiB, where K is `kilo`. 0 for NULL, and NAN if it is not an amount. */
double tk_amount_parse(const char *text, double kilo);
