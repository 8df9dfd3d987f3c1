#include "sim/times.h"

#include <math.h>
#include <stdlib.h>

int tk_first_from(const void *records, int count, size_t size, uint64_t us)
{
    int low = 0, high = count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (*(const uint64_t *)((const char *)records + (size_t)middle * size) < us)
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
