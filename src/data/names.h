/* A set of names, numbered in the order they first come. A zeroed tk_names is empty. */
#pragma once

#include "base/pool.h"

typedef struct {
    const char **names;
    int count;
    bool any_case;
    int *slots, slot_count; /* a hash table of number + 1 */
} tk_names;

/* Adds the name, without copying it, if it is new. */
int tk_names_number(tk_pool *pool, tk_names *set, const char *name);
