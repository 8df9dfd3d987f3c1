/* A set of names, numbered in the order they first come. A zeroed tk_names is empty.
 * Letter case, a closing full stop and how accents are encoded (macOS has its own way) make no difference. */
#pragma once

#include "base/pool.h"

typedef struct {
    const char **names; /* as first spelt */
    int count;
    const char **keys; /* in the one spelling that is compared */
    int key_count;
    int *slots, slot_count; /* a hash table of number + 1 */
} tk_names;

/* Adds the name, without copying it, if it is new. */
int tk_names_number(tk_pool *pool, tk_names *set, const char *name);
