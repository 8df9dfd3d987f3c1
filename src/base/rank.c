#include "base/rank.h"

#include "base/numbers.h"

#include <stdlib.h>

static int by_falling_value(const void *left, const void *right, void *context)
{
    const int a = *(const int *)left, b = *(const int *)right;
    const double *values = context;
    return values[a] != values[b] ? TK_ORDER(values[b], values[a]) : a - b;
}

int *tk_rank(tk_pool *pool, const double *values, int count)
{
    int *order = TK_NEW(pool, int, count);
    for (int i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, (size_t)count, sizeof *order, by_falling_value, (void *)values);
    return order;
}

static int by_key(const void *left, const void *right, void *context)
{
    const int a = *(const int *)left, b = *(const int *)right, *keys = context;
    return keys[a] != keys[b] ? TK_ORDER(keys[a], keys[b]) : a - b;
}

void tk_sort_by_key(int *indices, int count, const int *keys)
{
    qsort_r(indices, (size_t)count, sizeof *indices, by_key, (void *)keys);
}
