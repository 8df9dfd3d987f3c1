/* Who stands where in a simulated visit: at their true sizes on level ground, warm and in view. */
#pragma once

#include "scenes/renderer.h"
#include "scenes/scene.h"

/* The ground of a scene with that horizon, in scene units. */
tk_ground tk_visit_ground(float horizon);

/* The boxes take the subject as their label. */
void tk_visit_draw(tk_renderer *renderer, const tk_scene *scene);
