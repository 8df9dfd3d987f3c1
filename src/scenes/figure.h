/* Putting a body or a cut-out in the scene. It is first drawn into the renderer's cover and heat, then
 * blended in at a temperature that is set against whatever lies behind it. */
#pragma once

#include "scenes/body.h"
#include "scenes/cutouts.h"

typedef struct {
    tk_point feet;
    float scale;           /* scene units for each metre of a body, or for each pixel of a cut-out */
    float yaw, pitch;      /* a yaw of 0 faces right; pitch is how far the camera looks down */
    float contrast;        /* kelvin above what is behind it; negative on ground hotter than itself */
    int label;             /* of its box; -1 for a thing that gets none */
    const tk_cutout *hide; /* a body takes its markings from this, if it is not NULL */
} tk_pose;

void tk_figure_body(tk_renderer *renderer, const tk_body *body, tk_pose pose);

/* Mirrored if the yaw faces left, and turned about its middle by `roll` radians. A side that was cut off is
 * moved to the frame's edge. */
void tk_figure_cutout(tk_renderer *renderer, const tk_cutout *cutout, tk_pose pose, float roll);

/* The boxes of the scene's subjects. One that is mostly hidden by others, or tiny, has a score of 0. */
void tk_figure_boxes(const tk_renderer *renderer, tk_boxes *boxes);
