#pragma once

#include "common/lorawan.h"

/* RUI3's number for a region. */
static inline int tk_rak3172_band(tk_region region)
{
    static const uint8_t bands[TK_REGION_COUNT] = {3, 4, 5, 6, 8, 9, 10};
    return bands[region];
}
