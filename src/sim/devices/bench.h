/* What the device models share. They are told the time with every call, by the simulator or by Renode. */
#pragma once

#include "base/random.h"
#include "sim/devices/meter.h"

#define TK_NEVER UINT64_MAX

typedef struct {
    tk_random random;
    tk_meter *meter; /* may be NULL */
    /* Things the firmware did that a real part or network forbids: */
    int violations;
    const char *first_violation;
    uint64_t first_violation_us;
} tk_bench;

static inline void tk_bench_violate(tk_bench *bench, uint64_t now_us, const char *what)
{
    if (bench->violations++ == 0) {
        bench->first_violation = what;
        bench->first_violation_us = now_us;
    }
}

/* Flips one bit, with the given chance. */
static inline bool tk_bench_damage(tk_bench *bench, float chance, uint8_t *bytes, int size)
{
    if (chance <= 0 || size <= 0 || !tk_random_chance(&bench->random, chance))
        return false;
    int bit = tk_random_below(&bench->random, 8 * size);
    bytes[bit / 8] ^= 1 << bit % 8;
    return true;
}
