/* Pictures in floats, and the changes that augmentation makes to them. */
#pragma once

#include "base/random.h"
#include "common/boxes.h"
#include "common/prepare.h"
#include "data/augment.h"

/* Compiles a function's loops for wider vectors too. Nothing is fused, so every copy gives the same result.
 */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__)
#define TK_WIDE_LOOPS __attribute__((target_clones("default", "avx2")))
#else
#define TK_WIDE_LOOPS
#endif

typedef struct {
    float *pixels;
    int width, height, channels;
} tk_canvas;

static inline int tk_canvas_size(const tk_canvas *canvas)
{
    return canvas->width * canvas->height * canvas->channels;
}

/* Copies an 8-bit picture of the canvas's shape, shifted, mirrored, zoomed and turned, with black 0 and
 * white 1. Beyond its edges the picture is reflected. `boxes`, unless NULL, move with it: one that leaves the
 * canvas is dropped, and one that mostly does gets a score of 0. */
void tk_canvas_warp(const tk_canvas *canvas, const uint8_t *picture, const tk_augment *augment,
                    tk_random *random, tk_boxes *boxes);

void tk_canvas_vary_intensity(const tk_canvas *canvas, float strength, tk_random *random);
void tk_canvas_vary_colour(const tk_canvas *canvas, float strength, tk_random *random);
void tk_canvas_cut_out(const tk_canvas *canvas, float share, tk_random *random);

/* To the range 0..1, as preparation does. */
void tk_canvas_stretch(const tk_canvas *canvas);

enum { TK_CURVE_POINTS = 32 };

/* Clamps to 0..1 and maps through a curve given at 0, 1/32... 1. */
void tk_canvas_apply_curve(const tk_canvas *canvas, const float curve[TK_CURVE_POINTS + 1]);
