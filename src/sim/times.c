#include "sim/times.h"

#include "base/rank.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static uint64_t time_of(const void *records, int index, size_t size)
{
    return *(const uint64_t *)((const char *)records + (size_t)index * size);
}

void tk_sort_by_time(void *records, int count, size_t size)
{
    tk_pool pool = {0};
    const char *unsorted = tk_pool_copy(&pool, records, (size_t)count * size);
    double *earliness = TK_NEW(&pool, double, count);
    for (int i = 0; i < count; i++)
        earliness[i] = -(double)time_of(records, i, size);
    const int *order = tk_rank(&pool, earliness, count);
    for (int i = 0; i < count; i++)
        memcpy((char *)records + (size_t)i * size, unsorted + (size_t)order[i] * size, size);
    tk_pool_free(&pool);
}

int tk_first_from(const void *records, int count, size_t size, uint64_t us)
{
    int low = 0, high = count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (time_of(records, middle, size) < us)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int by_size(const void *a, const void *b)
{
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

void tk_delays_sort(double *delays_s, int count)
{
    if (count)
        qsort(delays_s, (size_t)count, sizeof *delays_s, by_size);
}

double tk_delays_quantile(const double *delays_s, int count, double quantile)
{
    return count ? delays_s[lround(quantile * (count - 1))] : NAN;
}
