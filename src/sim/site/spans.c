#include "sim/site/spans.h"

#include "base/numbers.h"

#include <assert.h>

void tk_spans_add(tk_pool *pool, tk_spans *spans, tk_span span)
{
    tk_span *last = spans->count ? &spans->at[spans->count - 1] : NULL;
    assert(!last || last->start_us <= span.start_us);
    if (last && span.start_us <= last->end_us)
        last->end_us = TK_MAX(last->end_us, span.end_us);
    else if (span.start_us < span.end_us)
        *TK_APPEND(pool, spans->at, spans->count) = span;
}

tk_spans tk_spans_union(tk_pool *pool, tk_spans a, tk_spans b)
{
    tk_spans both = {0};
    for (int i = 0, j = 0; i < a.count || j < b.count;) {
        bool from_a = j == b.count || (i < a.count && a.at[i].start_us < b.at[j].start_us);
        tk_spans_add(pool, &both, from_a ? a.at[i++] : b.at[j++]);
    }
    return both;
}

tk_spans tk_spans_intersection(tk_pool *pool, tk_spans a, tk_spans b)
{
    tk_spans shared = {0};
    for (int i = 0, j = 0; i < a.count && j < b.count;) {
        tk_spans_add(
            pool, &shared,
            (tk_span){TK_MAX(a.at[i].start_us, b.at[j].start_us), TK_MIN(a.at[i].end_us, b.at[j].end_us)});
        if (a.at[i].end_us < b.at[j].end_us)
            i++;
        else
            j++;
    }
    return shared;
}

const tk_span *tk_spans_find(tk_spans spans, tk_span span)
{
    int low = 0, high = spans.count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (spans.at[middle].end_us <= span.start_us)
            low = middle + 1;
        else
            high = middle;
    }
    return low < spans.count && spans.at[low].start_us < span.end_us ? &spans.at[low] : NULL;
}

uint64_t tk_spans_elapse(tk_spans pauses, uint64_t start_us, uint64_t length_us)
{
    for (const tk_span *pause; (pause = tk_spans_find(pauses, (tk_span){start_us, start_us + length_us}));) {
        length_us -= TK_MAX(pause->start_us, start_us) - start_us;
        start_us = pause->end_us;
    }
    return start_us + length_us;
}
