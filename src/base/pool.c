#include "base/pool.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 64, FIRST_CAPACITY = 8 };

/* A block for each allocation, so that the sanitizers see overruns. */
struct tk_pool_block {
    struct tk_pool_block *next;
};

static _Noreturn void run_out(const tk_pool *pool)
{
    if (pool->out_of_memory)
        longjmp(*pool->out_of_memory, 1);
    fputs("tusker: out of memory\n", stderr);
    exit(1);
}

void *tk_pool_alloc(tk_pool *pool, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX - ALIGNMENT)
        run_out(pool);
    struct tk_pool_block *block = calloc(1, bytes + ALIGNMENT);
    if (!block)
        run_out(pool);
    block->next = pool->blocks;
    pool->blocks = block;
    return (char *)block + ALIGNMENT - (uintptr_t)block % ALIGNMENT;
}

void *tk_pool_copy(tk_pool *pool, const void *data, size_t bytes)
{
    void *copy = tk_pool_alloc(pool, bytes, 1);
    return bytes ? memcpy(copy, data, bytes) : copy;
}

char *tk_pool_printf(tk_pool *pool, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = tk_pool_alloc(pool, size, 1);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void *tk_pool_grow(tk_pool *pool, void *array, size_t count, size_t size)
{
    if (!array)
        return tk_pool_alloc(pool, FIRST_CAPACITY, size);
    bool full = count >= FIRST_CAPACITY && (count & (count - 1)) == 0;
    if (full)
        return memcpy(tk_pool_alloc(pool, 2 * count, size), array, count * size);
    memset((char *)array + count * size, 0, size);
    return array;
}

void tk_pool_free(tk_pool *pool)
{
    while (pool->blocks) {
        struct tk_pool_block *next = pool->blocks->next;
        free(pool->blocks);
        pool->blocks = next;
    }
}
