/* The CDF 9/7 wavelet transform in integers, scaled to keep a picture's energy. Each level leaves its
 * low-pass band at the top left, ceil(width / 2) by ceil(height / 2), with the other three around it. */
#pragma once

#include <stdint.h>

enum { TK_WAVELET_LONGEST_SIDE = 80 };

/* The side of the low-pass band after `levels`. It must not fall below 2. */
static inline int tk_wavelet_side(int side, int levels)
{
    return (side + (1 << levels) - 1) >> levels;
}

/* In place, saturating. */
void tk_wavelet_forward(int16_t *values, int width, int height, int levels);
void tk_wavelet_inverse(int16_t *values, int width, int height, int levels);
