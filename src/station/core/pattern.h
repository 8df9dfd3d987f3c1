/* POSIX extended regular expressions. */
#pragma once

#include "base/pool.h"

bool tk_pattern_valid(const char *pattern);

/* NULL if `text` has no match or there is no pattern; otherwise what the first group matched, or "". */
const char *tk_pattern_find(tk_pool *pool, const char *pattern, const char *text);
