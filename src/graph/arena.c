#include "graph/arena.h"

#include "base/numbers.h"

#include <stdlib.h>

typedef struct {
    tk_block *block;
    size_t rank, offset;
} entry;

static int by_rank(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank > b->rank ? -1 : 1;
    if (a->block->bytes != b->block->bytes)
        return a->block->bytes > b->block->bytes ? -1 : 1;
    return a->block < b->block ? -1 : 1;
}

/* Gives each block in turn the lowest free place. Those already placed are kept in order of offset. */
static size_t place_in_order(entry *entries, int count)
{
    size_t total = 0;
    qsort(entries, (size_t)count, sizeof *entries, by_rank);
    for (int n = 0; n < count; n++) {
        entry next = {entries[n].block};
        for (const entry *e = entries; e < entries + n && e->offset < next.offset + next.block->bytes; e++)
            if (e->block->first <= next.block->last && next.block->first <= e->block->last)
                next.offset = TK_MAX(next.offset, e->offset + e->block->bytes);
        int at = n;
        for (; at && entries[at - 1].offset > next.offset; at--)
            entries[at] = entries[at - 1];
        entries[at] = next;
        total = TK_MAX(total, next.offset + next.block->bytes);
    }
    return total;
}

/* No one order always packs best. */
enum { LARGEST_FIRST, LONGEST_LIVED_FIRST, BUSIEST_TIME_FIRST, ORDERS };

static entry *list_entries(tk_pool *pool, tk_block *blocks, int count, int *used)
{
    entry *entries = TK_NEW(pool, entry, count);
    *used = 0;
    for (int i = 0; i < count; i++)
        if (blocks[i].bytes)
            entries[(*used)++] = (entry){&blocks[i], (size_t)(count - i)};
    return entries;
}

size_t tk_arena_pack_in_order(tk_pool *pool, tk_block *blocks, int count)
{
    entry *entries = list_entries(pool, blocks, count, &count);
    size_t total = place_in_order(entries, count);
    for (int i = 0; i < count; i++)
        entries[i].block->offset = entries[i].offset;
    return total;
}

size_t tk_arena_pack(tk_pool *pool, tk_block *blocks, int count)
{
    int used, times = 0;
    entry *entries = list_entries(pool, blocks, count, &used);
    for (int i = 0; i < used; i++)
        times = TK_MAX(times, entries[i].block->last + 1);
    size_t *loads = TK_NEW(pool, size_t, times), best = SIZE_MAX, least = 0;
    for (const entry *e = entries; e < entries + used; e++)
        for (int time = e->block->first; time <= e->block->last; time++) {
            loads[time] += e->block->bytes;
            least = TK_MAX(least, loads[time]);
        }
    for (int order = 0; order < ORDERS && best > least; order++) {
        for (entry *e = entries; e < entries + used; e++) {
            e->rank = order == LONGEST_LIVED_FIRST ? (size_t)(e->block->last - e->block->first) : 0;
            for (int time = e->block->first; order == BUSIEST_TIME_FIRST && time <= e->block->last; time++)
                e->rank = TK_MAX(e->rank, loads[time]);
        }
        size_t total = place_in_order(entries, used);
        for (int i = 0; i < used && total < best; i++)
            entries[i].block->offset = entries[i].offset;
        best = TK_MIN(best, total);
    }
    return best;
}
