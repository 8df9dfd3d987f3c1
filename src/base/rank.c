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
