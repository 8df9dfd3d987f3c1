/* The ground in front of a fixed camera. Where a subject's feet stand gives its distance, and so its box
 * gives its height in metres. No heap. Rows are shares of the picture's height, from its top. */
#pragma once

#include "common/boxes.h"

#include <stdbool.h>

/* Fields of view from top to bottom, from FLIR's data sheets: 51 and 57 degrees across, at 4:3. */
#define TK_LEPTON_2_VIEW_DEGREES 39.4f
#define TK_LEPTON_3_VIEW_DEGREES 44.3f

/* A subject that reaches from its feet up to the horizon is `metres` high. Zeroed, it measures nothing. */
typedef struct {
    float horizon; /* may lie outside the picture */
    float metres;
} tk_ground;

typedef struct {
    float height_m;
    float tilt_degrees; /* below level */
} tk_mount;

/* Zeroed if the height is not positive, or the tilt is over 45 degrees. */
tk_ground tk_ground_from_mount(tk_mount mount, float view_degrees);
tk_mount tk_ground_mount(const tk_ground *ground, float view_degrees);

/* Sums over the boxes of one person who walks about, near and far. Starts zeroed. */
typedef struct {
    int count;
    float feet, height, feet_feet, feet_height, height_height;
} tk_walk;

/* Returns false, and adds nothing, if the picture's edge cuts the box. */
bool tk_walk_add(tk_walk *walk, const tk_box *person);

/* False, leaving *ground alone, until there are enough boxes, at unlike distances, that agree on a plane. */
bool tk_ground_from_walk(const tk_walk *walk, float person_metres, tk_ground *ground);

/* The most that the subject can stand, allowing for the box's error. Infinite if that cannot be told: with no
 * ground, for a box that the picture's top cuts or a very wide one that its foot cuts, and for feet at the
 * horizon or above. */
float tk_ground_most_metres(const tk_ground *ground, const tk_box *box);
