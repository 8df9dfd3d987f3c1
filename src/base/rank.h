#pragma once

#include "base/pool.h"

/* The indices of the values from the largest down; of equal ones, the earlier comes first. */
int *tk_rank(tk_pool *pool, const double *values, int count);

/* Sorts indices by their keys, from the smallest up, and then by themselves. */
void tk_sort_by_key(int *indices, int count, const int *keys);
