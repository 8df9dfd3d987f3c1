/* A frame in coarse cells, each as its warmth above the median cell's. */
#pragma once

#include <stdint.h>

enum { TK_SKETCH_WIDTH = 20, TK_SKETCH_HEIGHT = 15, TK_SKETCH_CELLS = TK_SKETCH_WIDTH * TK_SKETCH_HEIGHT };

typedef struct {
    uint16_t median;
    int16_t cells[TK_SKETCH_CELLS];
} tk_sketch;

void tk_sketch_make(tk_sketch *sketch, const uint16_t *pixels, int width);

/* Needs no room to sort in. */
uint16_t tk_median(const uint16_t *values, int count);
