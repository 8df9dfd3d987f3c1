/* A thermal scene being painted, in kelvin above the ground's temperature.
 * Places are in scene units whatever the resolution: the frame is 60 high, and y grows downwards. */
#pragma once

#include "common/boxes.h"
#include "data/canvas.h"

#define TK_SCENE_UNITS_HIGH 60.0f
#define TK_SCENE_FOCAL_LENGTH 86.0f /* a Lepton's, in scene units */

typedef struct {
    tk_canvas canvas;
    float width, scale; /* in scene units; pixels for each unit */
    float horizon;      /* may lie outside the frame */
    tk_random random;
    float *coarse, *fine;        /* textures of about unit strength, two frames high */
    float *backdrop;             /* the canvas as tk_renderer_keep_backdrop() last found it */
    float *source;               /* a real frame that is being painted in */
    float *cover, *heat, *depth; /* the figure being drawn; see figure.h */
    tk_boxes boxes; /* of the subjects so far; each score is the area in view when it was drawn */
    uint8_t *owner; /* for each pixel, the box of the subject that shows there, from 1 */
} tk_renderer;

typedef struct {
    float x, y;
} tk_point;

typedef struct {
    float level;
    float rough, grain; /* how much of the coarse and of the fine texture */
    float slope;        /* the change from the shape's top to its bottom */
} tk_ink;

typedef struct {
    int left, top, right, bottom; /* pixels; right and bottom are past the end */
} tk_pixel_box;

tk_renderer tk_renderer_make(tk_pool *pool, int width, int height);

/* The horizon that a scene begun with these random numbers has. */
float tk_renderer_horizon(tk_random *random);

/* Starts a scene: new textures and a new horizon. */
void tk_renderer_begin(tk_renderer *renderer, tk_random random);

/* The pixels of the frame that a rectangle touches. */
tk_pixel_box tk_renderer_pixels(const tk_renderer *renderer, float left, float top, float right,
                                float bottom);

void tk_renderer_keep_backdrop(const tk_renderer *renderer);

/* The mean and the standard deviation of the backdrop inside a box; 0 if it is empty. */
void tk_renderer_measure(const tk_renderer *renderer, tk_pixel_box box, float *mean, float *spread);

/* A random place to start reading a texture. */
int tk_renderer_texture_offset(tk_renderer *renderer);

/* Adds smooth noise with that many cells across and down the frame to `rows` rows of a plane.
 * Each row lies `slant` pixels to the side of the last. */
void tk_renderer_add_noise(tk_renderer *renderer, float *plane, int rows, tk_point cells, float slant,
                           float strength);

/* The corners of a convex shape, in order either way round. */
void tk_paint_quad(tk_renderer *renderer, const tk_point corners[4], tk_ink ink);
void tk_paint_rectangle(tk_renderer *renderer, float left, float top, float right, float bottom, tk_ink ink);
void tk_paint_line(tk_renderer *renderer, tk_point from, tk_point to, float thickness, tk_ink ink);

typedef struct {
    tk_point centre, radius;
    float lumpy,
        leafy;      /* how far the coarse and the fine texture bend the outline, as shares of the radius */
    float softness; /* the width of the edge; 0 is sharp */
    float floor;    /* nothing is painted this far or more below the centre; 0: no floor */
} tk_blob;

void tk_paint_blob(tk_renderer *renderer, tk_blob blob, tk_ink ink);

static inline float tk_any(tk_renderer *renderer, float low, float high)
{
    return tk_random_between(&renderer->random, low, high);
}

/* Each doubling between the two is equally likely. */
static inline float tk_any_scale(tk_renderer *renderer, float low, float high)
{
    return low * powf(high / low, tk_any(renderer, 0, 1));
}

static inline int tk_any_count(tk_renderer *renderer, int fewest, int most)
{
    return fewest + tk_random_below(&renderer->random, most - fewest + 1);
}

static inline bool tk_maybe(tk_renderer *renderer, float chance)
{
    return tk_random_chance(&renderer->random, chance);
}
