/* Big-endian numbers of one to four bytes. */
#pragma once

#include <stdint.h>

static inline uint32_t tk_big_endian_get(const uint8_t *bytes, int size)
{
    uint32_t value = 0;
    for (int i = 0; i < size; i++)
        value = value << 8 | bytes[i];
    return value;
}

static inline void tk_big_endian_put(uint8_t *bytes, int size, uint32_t value)
{
    for (int i = size - 1; i >= 0; i--, value >>= 8)
        bytes[i] = (uint8_t)value;
}
