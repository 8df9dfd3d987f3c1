/* Sets of stretches of time. */
#pragma once

#include "base/pool.h"

#include <stdint.h>

typedef struct {
    uint64_t start_us, end_us;
} tk_span;

/* In order, and none touches another. A zeroed one is empty. */
typedef struct {
    tk_span *at;
    int count;
} tk_spans;

/* `span` starts no earlier than the last one added. */
void tk_spans_add(tk_pool *pool, tk_spans *spans, tk_span span);
tk_spans tk_spans_union(tk_pool *pool, tk_spans a, tk_spans b);
tk_spans tk_spans_intersection(tk_pool *pool, tk_spans a, tk_spans b);

/* The first that shares a moment with `span`, or NULL. */
const tk_span *tk_spans_find(tk_spans spans, tk_span span);
/* When `length_us` has passed since `start_us`, not counting the pauses. */
uint64_t tk_spans_elapse(tk_spans pauses, uint64_t start_us, uint64_t length_us);
