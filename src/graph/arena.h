/* Packs blocks of memory, each in use for a while, into one arena. */
#pragma once

#include "base/pool.h"

typedef struct tk_block {
    size_t bytes;    /* a multiple of the alignment that is wanted; 0 takes no place */
    int first, last; /* times from 0 on, both included */
    size_t offset;
    /* A block that this one may overlap, if it starts at least `lead` bytes before it; or NULL. */
    const struct tk_block *overwrites;
    size_t lead; /* a multiple of the alignment too */
} tk_block;

/* Sets the offsets so that blocks in use at one time do not overlap, and returns the arena's size. */
size_t tk_arena_pack(tk_pool *pool, tk_block *blocks, int count);

/* The same, but each block in turn takes the lowest free place, and none may overwrite another. */
size_t tk_arena_pack_in_order(tk_pool *pool, tk_block *blocks, int count);
