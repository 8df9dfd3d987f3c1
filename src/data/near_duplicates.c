#include "data/near_duplicates.h"

#include "base/numbers.h"
#include "base/random.h"
#include "base/rank.h"

#include <stdlib.h>
#include <string.h>

enum {
    CELLS = sizeof(tk_fingerprint),
    ALIKE = 9 * CELLS, /* nine grey levels apart on average */
    ORDERS = 8,
    NEIGHBOURS = 48,
};

tk_fingerprint tk_fingerprint_make(const tk_frame *frame)
{
    tk_fingerprint fingerprint;
    tk_preparation small = {TK_FINGERPRINT_WIDTH, TK_FINGERPRINT_HEIGHT, 1, TK_FIT_SQUASH, true};
    tk_prepare(&small, frame, fingerprint.pixels);
    return fingerprint;
}

static int distance(const tk_fingerprint *a, const tk_fingerprint *b)
{
    int sum = 0;
    for (int i = 0; i < CELLS; i++)
        sum += abs(a->pixels[i] - b->pixels[i]);
    return sum;
}

static int root_of(int *groups, int i)
{
    while (groups[i] != i)
        i = groups[i] = groups[groups[i]];
    return i;
}

/* Pictures that are alike lie about equally far from any third picture. Without one, they keep their order.
 */
static const int *order_by_distance(tk_pool *pool, const tk_fingerprint *fingerprints, int count,
                                    const tk_fingerprint *pivot)
{
    double *nearness = TK_NEW(pool, double, count);
    for (int i = 0; pivot && i < count; i++)
        nearness[i] = -distance(&fingerprints[i], pivot);
    return tk_rank(pool, nearness, count);
}

void tk_group_alike(const tk_fingerprint *fingerprints, int count, int *groups)
{
    tk_pool pool = {0};
    tk_random random = {1};
    for (int i = 0; i < count; i++)
        groups[i] = i;
    for (int round = 0; round < ORDERS && count > 1; round++) {
        /* The first order is that of the files, which is often that of time. */
        const tk_fingerprint *pivot = round > 0 ? &fingerprints[tk_random_below(&random, count)] : NULL;
        const int *order = order_by_distance(&pool, fingerprints, count, pivot);
        for (int i = 0; i < count; i++) {
            for (int j = TK_MAX(0, i - NEIGHBOURS); j < i; j++) {
                if (distance(&fingerprints[order[i]], &fingerprints[order[j]]) > ALIKE)
                    continue;
                int a = root_of(groups, order[i]), b = root_of(groups, order[j]);
                groups[TK_MAX(a, b)] = TK_MIN(a, b);
            }
        }
    }
    for (int i = 0; i < count; i++)
        groups[i] = root_of(groups, i);
    tk_pool_free(&pool);
}

uint64_t tk_hash_bytes(uint64_t hash, const void *data, size_t size)
{
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        memcpy(&word, (const uint8_t *)data + at, TK_MIN(size - at, 8));
        hash = tk_random_bits(&(tk_random){hash ^ word});
    }
    return hash;
}
