/* Records in order of time, and delays in order of length. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Each record begins with its time, a uint64_t. Those of one time stay in the order that they had. */
#define TK_SORT_BY_TIME(records, count) tk_sort_by_time(records, count, sizeof *(records))
void tk_sort_by_time(void *records, int count, size_t size);

/* The first of the records whose time is `us` or later, or `count`. */
#define TK_FIRST_FROM(records, count, us) tk_first_from(records, count, sizeof *(records), us)
int tk_first_from(const void *records, int count, size_t size, uint64_t us);

void tk_delays_sort(double *delays_s, int count);
/* Of sorted ones. 0.5 is the median. NaN if there are none. */
double tk_delays_quantile(const double *delays_s, int count, double quantile);
