/* Everything in a scene that is not alive. None of it depends on the scene's class. */
#pragma once

#include "scenes/renderer.h"

/* Fills the scene with ground, sky, roads, trees, buildings and fences. */
void tk_landscape_paint(tk_renderer *renderer);

/* Adds a few things that are as warm as an animal: rocks, bushes, vehicles, huts, lamps and fires. */
void tk_landscape_clutter(tk_renderer *renderer);

/* Sometimes adds grass, leaves, trunks or bars in front of the subjects. */
void tk_landscape_foreground(tk_renderer *renderer);

/* A warmth for a subject or for clutter, from barely visible in this scene to glaring. */
float tk_landscape_contrast(tk_renderer *renderer);
