#include "graph/arena.h"

#include "base/numbers.h"
#include "base/random.h"

#include <stdlib.h>
#include <string.h>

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

/* Where `next` must move to keep clear of a placed block. The arena is seen from its end, so that a chain of
 * blocks that each start before the last can grow from 0. */
static size_t place_beside(const entry *next, const entry *placed)
{
    const tk_block *a = next->block, *b = placed->block;
    if (a->first > b->last || b->first > a->last)
        return next->offset;
    /* Of a block that overwrites the other, only the lead needs a place of its own. */
    const size_t a_shared = a->overwrites == b ? a->bytes - TK_MIN(a->lead, a->bytes) : 0;
    const size_t b_shared = b->overwrites == a ? b->bytes - TK_MIN(b->lead, b->bytes) : 0;
    const size_t end = placed->offset + b->bytes;
    const bool is_clear =
        next->offset + a->bytes <= placed->offset + b_shared || next->offset + a_shared >= end;
    return is_clear ? next->offset : end - a_shared;
}

/* Gives each block in turn the lowest free place. Those already placed are kept in order of offset. */
static size_t place_in_order(entry *entries, int count)
{
    size_t total = 0;
    qsort(entries, (size_t)count, sizeof *entries, by_rank);
    for (int n = 0; n < count; n++) {
        entry next = {entries[n].block};
        for (size_t tried = SIZE_MAX; tried != next.offset;) {
            tried = next.offset;
            for (const entry *e = entries; e < entries + n && e->offset < next.offset + next.block->bytes;
                 e++)
                next.offset = place_beside(&next, e);
        }
        int at = n;
        for (; at && entries[at - 1].offset > next.offset; at--)
            entries[at] = entries[at - 1];
        entries[at] = next;
        total = TK_MAX(total, next.offset + next.block->bytes);
    }
    return total;
}

/* No one order always packs best. */
enum { LARGEST_FIRST, LONGEST_LIVED_FIRST, BUSIEST_TIME_FIRST, EARLIEST_FIRST, ORDERS };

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

/* Packs by the entries' ranks, and keeps the result if it is no larger than `best`. */
static bool try_ranks(entry *entries, int count, bool is_mirrored, size_t *best)
{
    const size_t total = place_in_order(entries, count);
    if (total > *best)
        return false;
    for (const entry *e = entries; e < entries + count && total < *best; e++)
        e->block->offset = is_mirrored ? total - e->offset - e->block->bytes : e->offset;
    *best = total;
    return true;
}

/* Blocks that overwrite others seldom pack well in any fixed order, so this moves one at a time in the order
 * of their places. */
static size_t search_orders(tk_pool *pool, entry *entries, int count, size_t best)
{
    enum { MOST_TRIES = 300, MOST_WORK = 400000 };
    for (entry *e = entries; e < entries + count; e++)
        e->offset = best - e->block->offset - e->block->bytes;
    entry *trial = TK_NEW(pool, entry, count);
    tk_random random = {1};
    for (int tries = TK_MIN(MOST_WORK / count / count, MOST_TRIES); tries; tries--) {
        for (int i = 0; i < count; i++)
            trial[i] = (entry){entries[i].block, 2 * best - entries[i].offset};
        entry *a = &trial[tk_random_below(&random, count)];
        entry *b = &trial[tk_random_below(&random, count)];
        (a->block->bytes > b->block->bytes ? a : b)->rank =
            best + best / 8 * (size_t)tk_random_below(&random, 10);
        if (try_ranks(trial, count, true, &best))
            memcpy(entries, trial, (size_t)count * sizeof *trial);
    }
    return best;
}

size_t tk_arena_pack(tk_pool *pool, tk_block *blocks, int count)
{
    int used, times = 0;
    entry *entries = list_entries(pool, blocks, count, &used);
    bool overlaps = false;
    for (int i = 0; i < used; i++) {
        times = TK_MAX(times, entries[i].block->last + 1);
        overlaps |= entries[i].block->overwrites != NULL;
    }
    size_t *loads = TK_NEW(pool, size_t, times), best = SIZE_MAX, least = 0;
    for (const entry *e = entries; e < entries + used; e++)
        for (int time = e->block->first; time <= e->block->last; time++) {
            loads[time] += e->block->bytes;
            least = TK_MAX(least, loads[time]);
        }
    for (int order = 0; order < ORDERS && (overlaps || best > least); order++) {
        for (entry *e = entries; e < entries + used; e++) {
            e->rank = order == LONGEST_LIVED_FIRST ? (size_t)(e->block->last - e->block->first) : 0;
            if (order == EARLIEST_FIRST)
                e->rank = (size_t)(times - e->block->first);
            for (int time = e->block->first; order == BUSIEST_TIME_FIRST && time <= e->block->last; time++)
                e->rank = TK_MAX(e->rank, loads[time]);
        }
        try_ranks(entries, used, overlaps, &best);
    }
    return overlaps ? search_orders(pool, entries, used, best) : best;
}
