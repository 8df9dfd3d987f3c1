#include "node/core/sketch.h"

uint16_t tk_median(const uint16_t *values, int count)
{
    uint16_t median = 0;
    for (uint16_t bit = 0x8000; bit; bit >>= 1) {
        int below = 0;
        for (int i = 0; i < count; i++)
            below += values[i] < (median | bit);
        median |= below <= count / 2 ? bit : 0;
    }
    return median;
}

void tk_sketch_make(tk_sketch *sketch, const uint16_t *pixels, int width)
{
    int side = width / TK_SKETCH_WIDTH;
    uint16_t means[TK_SKETCH_CELLS];
    for (int cell = 0; cell < TK_SKETCH_CELLS; cell++) {
        const uint16_t *corner = pixels + (cell / TK_SKETCH_WIDTH * width + cell % TK_SKETCH_WIDTH) * side;
        uint32_t sum = 0;
        for (int y = 0; y < side; y++)
            for (int x = 0; x < side; x++)
                sum += corner[y * width + x];
        means[cell] = (uint16_t)(sum / (uint32_t)(side * side));
    }
    sketch->median = tk_median(means, TK_SKETCH_CELLS);
    for (int cell = 0; cell < TK_SKETCH_CELLS; cell++) {
        int warmth = means[cell] - sketch->median;
        sketch->cells[cell] = (int16_t)(warmth > INT16_MAX   ? INT16_MAX
                                        : warmth < INT16_MIN ? INT16_MIN
                                                             : warmth);
    }
}
