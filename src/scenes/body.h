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
} tk_body_part;

enum { TK_MOST_PARTS = 80 };

typedef struct {
    tk_body_part parts[TK_MOST_PARTS];
    int count;
    float height;   /* of a usual adult of its kind, standing */
    float mottling; /* how uneven its surface temperature is */
    float shaggy;   /* and its outline, as a share of its height */
} tk_body;

typedef struct {
    uint64_t number; /* any; equal numbers give the same kind: cattle, goat, dog, or one that is made up */
    bool unseen;     /* one of the kinds that are kept out of training */
} tk_species;

/* `stride` is the place in the walking cycle, in radians. An `unseen` build is kept out of training. */
void tk_body_elephant(tk_body *body, tk_renderer *renderer, float stride, bool unseen);
void tk_body_human(tk_body *body, tk_renderer *renderer, float stride);
void tk_body_animal(tk_body *body, tk_renderer *renderer, float stride, tk_species species);
/* Boulders, logs and tanks, so that being drawn as a solid does not mark a thing as alive. */
void tk_body_object(tk_body *body, tk_renderer *renderer);
