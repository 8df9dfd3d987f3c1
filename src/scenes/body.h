/* Animals and people as jointed solids, each built anew with its own build, pose and warmth.
 * Metres: x is forwards, y up from the ground, z to the side. */
#pragma once

#include "scenes/renderer.h"

typedef struct {
    float x, y, z;
} tk_vector;

/* Two spheres and the cone that joins them. */
typedef struct {
    tk_vector from, to;
    float from_radius, to_radius;
    float heat; /* 1 is the body's usual warmth above its surroundings, 0 none */
} tk_part;

enum { TK_MOST_PARTS = 80 };

typedef struct {
    tk_part parts[TK_MOST_PARTS];
    int count;
    float height;   /* of a usual adult of its kind, standing */
    float mottling; /* how uneven its surface temperature is */
} tk_body;

/* `stride` is the place in the walking cycle, in radians. */
void tk_body_elephant(tk_body *body, tk_renderer *renderer, float stride);
void tk_body_human(tk_body *body, tk_renderer *renderer, float stride);
/* `species` is any number; equal numbers give the same kind: cattle, goat, dog, pig, deer, horse... */
void tk_body_livestock(tk_body *body, tk_renderer *renderer, float stride, unsigned species);
/* Boulders, logs and tanks, so that being drawn as a solid does not mark a thing as alive. */
void tk_body_object(tk_body *body, tk_renderer *renderer);
