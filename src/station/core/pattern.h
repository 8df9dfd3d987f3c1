/* POSIX extended regular expressions. */
#pragma once

#include "base/error.h"
#include "base/pool.h"

bool tk_pattern_check(const char *pattern, tk_error *error);

/* NULL if `text` has no match or there is no pattern; otherwise what the first group matched, or "". */
const char *tk_pattern_find(tk_pool *pool, const char *pattern, const char *text);
