/* Repeatable random numbers (SplitMix64). Not for secrets. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} tk_random;

static inline uint64_t tk_random_bits(tk_random *random)
{
    uint64_t z = random->state += 0x9e3779b97f4a7c15u;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9u;
    z = (z ^ z >> 27) * 0x94d049bb133111ebu;
    return z ^ z >> 31;
}

/* Streams of one seed are independent, so work can be shared between threads without changing the result. */
static inline tk_random tk_random_stream(uint64_t seed, uint64_t stream)
{
    tk_random mixer = {seed};
    mixer.state = tk_random_bits(&mixer) + stream;
    return (tk_random){tk_random_bits(&mixer)};
}

/* 0 to count - 1. */
static inline int tk_random_below(tk_random *random, int count)
{
    return (int)((tk_random_bits(random) >> 32) * (uint64_t)count >> 32);
}

static inline float tk_random_between(tk_random *random, float low, float high)
{
    return low + (high - low) * (float)(tk_random_bits(random) >> 40) * 0x1p-24f;
}

static inline bool tk_random_chance(tk_random *random, float probability)
{
    return tk_random_between(random, 0, 1) < probability;
}

static inline float tk_random_normal(tk_random *random)
{
    float radius = sqrtf(-2 * logf(1 - tk_random_between(random, 0, 1)));
    return radius * cosf(tk_random_between(random, 0, 2 * (float)M_PI));
}
