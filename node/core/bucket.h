/* A token bucket, counted in the seconds that it takes to earn back what was spent. One that is `depth_s`
 * deep allows at most depth_s + T in any T seconds. A zeroed one is full. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t full_at_s;
} tk_bucket;

static inline uint32_t tk_earlier(uint32_t a_s, uint32_t b_s)
{
    return a_s < b_s ? a_s : b_s;
}

static inline uint32_t tk_later(uint32_t a_s, uint32_t b_s)
{
    return a_s > b_s ? a_s : b_s;
}

/* When it can next pay. The cost is at most the depth. */
static inline uint32_t tk_bucket_ready_s(const tk_bucket *bucket, uint32_t cost_s, uint32_t depth_s)
{
    return tk_later(bucket->full_at_s + cost_s, depth_s) - depth_s;
}

static inline void tk_bucket_spend(tk_bucket *bucket, uint32_t now_s, uint32_t cost_s)
{
    bucket->full_at_s = tk_later(bucket->full_at_s, now_s) + cost_s;
}

/* For a burst, and then one in each period. */
static inline bool tk_bucket_allows(const tk_bucket *bucket, uint32_t now_s, uint32_t burst,
                                    uint32_t period_s)
{
    return tk_bucket_ready_s(bucket, period_s, burst * period_s) <= now_s;
}

static inline bool tk_bucket_take(tk_bucket *bucket, uint32_t now_s, uint32_t burst, uint32_t period_s)
{
    bool allowed = tk_bucket_allows(bucket, now_s, burst, period_s);
    if (allowed)
        tk_bucket_spend(bucket, now_s, period_s);
    return allowed;
}
