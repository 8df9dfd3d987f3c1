#include "base/pool.h"

#include "base/numbers.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 64, FIRST_CAPACITY = 8, FIRST_SHARED_BLOCK = 16 << 10, LARGEST_SHARED_BLOCK = 4 << 20 };

/* Small allocations share the first block, except where a sanitizer is there to see overruns. */
#if defined(__SANITIZE_ADDRESS__) || defined(__clang_analyzer__)
#define MOST_SHARED 0
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define MOST_SHARED 0
#endif
#endif
#ifndef MOST_SHARED
#define MOST_SHARED (256 << 10)
#endif

struct tk_pool_block {
    struct tk_pool_block *next;
    uint32_t size, used; /* zero unless it is shared */
};

struct tk_pool_cleanup {
    struct tk_pool_cleanup *next;
    void (*release)(void *object);
    void *object;
};

static _Noreturn void run_out(const tk_pool *pool)
{
    if (pool->out_of_memory)
        longjmp(*pool->out_of_memory, 1);
    fputs("tusker: out of memory\n", stderr);
    exit(1);
}

static char *contents(struct tk_pool_block *block)
{
    char *start = (char *)(block + 1);
    return start + -(uintptr_t)start % ALIGNMENT;
}

static void *allocate_alone(tk_pool *pool, size_t bytes)
{
    struct tk_pool_block **place = pool->blocks ? &pool->blocks->next : &pool->blocks;
    struct tk_pool_block *block = calloc(1, bytes + ALIGNMENT);
    if (!block)
        run_out(pool);
    block->next = *place;
    return contents(*place = block);
}

/* Blocks grow fast, since what is not handed out is never touched. */
static void *allocate_shared(tk_pool *pool, size_t bytes)
{
    const uint32_t taken = TK_ROUND_UP((uint32_t)bytes + !bytes, ALIGNMENT);
    struct tk_pool_block *block = pool->blocks;
    if (!block || block->size - block->used < taken) {
        const uint32_t size =
            TK_CLAMP(4 * TK_MAX(block ? block->size : 0, taken), FIRST_SHARED_BLOCK, LARGEST_SHARED_BLOCK);
        if (!(block = malloc(size + ALIGNMENT)))
            run_out(pool);
        *block = (struct tk_pool_block){pool->blocks, size};
        pool->blocks = block;
    }
    block->used += taken;
    return memset(contents(block) + block->used - taken, 0, bytes);
}

void *tk_pool_alloc(tk_pool *pool, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX - ALIGNMENT)
        run_out(pool);
    return bytes + 1 > MOST_SHARED ? allocate_alone(pool, bytes) : allocate_shared(pool, bytes);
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

void tk_pool_defer(tk_pool *pool, void (*release)(void *object), void *object)
{
    struct tk_pool_cleanup cleanup = {pool->cleanups, release, object};
    pool->cleanups = tk_pool_copy(pool, &cleanup, sizeof cleanup);
}

static void free_child(void *child)
{
    tk_pool_free(child);
}

void tk_pool_adopt(tk_pool *pool, tk_pool *child)
{
    tk_pool_defer(pool, free_child, child);
}

void tk_pool_free(tk_pool *pool)
{
    for (; pool->cleanups; pool->cleanups = pool->cleanups->next)
        pool->cleanups->release(pool->cleanups->object);
    while (pool->blocks) {
        struct tk_pool_block *next = pool->blocks->next;
        free(pool->blocks);
        pool->blocks = next;
    }
}
