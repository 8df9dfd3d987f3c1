/* Memory, and whatever else must be given back, freed all at once. A zeroed tk_pool is empty. One thread uses
 * a pool at a time. */
#pragma once

#include "base/error.h"

#include <setjmp.h>

typedef struct {
    struct tk_pool_block *blocks;
    struct tk_pool_cleanup *cleanups;
    jmp_buf *out_of_memory; /* where to go when memory runs out; NULL ends the program with a message */
} tk_pool;

/* Zeroed, aligned to 64 bytes, never NULL. Check sizes that come from a file against a limit first. */
__attribute__((returns_nonnull, malloc)) void *tk_pool_alloc(tk_pool *pool, size_t count, size_t size);
__attribute__((returns_nonnull)) void *tk_pool_copy(tk_pool *pool, const void *data, size_t bytes);
__attribute__((returns_nonnull)) TK_PRINTF(2) char *tk_pool_printf(tk_pool *pool, const char *format, ...);
/* Has tk_pool_free() call release(object): the latest first, and before any memory goes. */
void tk_pool_defer(tk_pool *pool, void (*release)(void *object), void *object);
/* Has it free another pool, which must stay where it is until then. */
void tk_pool_adopt(tk_pool *pool, tk_pool *child);
void tk_pool_free(tk_pool *pool);

#define TK_NEW(pool, type, count) ((type *)tk_pool_alloc(pool, (size_t)(count), sizeof(type)))

/* Appends a zeroed element to an array that started as NULL and grew only this way, and gives its address.
 * The array may move. */
#define TK_APPEND(pool, array, count) \
    ((array) = tk_pool_grow(pool, array, (size_t)(count), sizeof(__typeof__(*(array)))), &(array)[(count)++])
__attribute__((returns_nonnull)) void *tk_pool_grow(tk_pool *pool, void *array, size_t count, size_t size);
