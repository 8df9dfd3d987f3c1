#include "common/ground.h"

#include <math.h>

#define RADIANS (3.14159265f / 180)
#define STEEPEST_DEGREES 45 /* beyond it a box's height says little of the subject's */
#define EDGE 0.025f         /* a box this near the picture's edge may be cut by it: 1.5 rows of 60 */
#define BOX_ERROR 0.025f    /* of each edge */

/* Where the picture's foot cuts a box, the subject is taken to be half as high again, or nearly as high as it
 * is wide (in a 4:3 picture), whichever is more; in a corner, more still. One that fills most of the width
 * may be an elephant's back, passing under the camera, and is not measured. */
#define HIDDEN_GROWTH 1.5f
#define HEIGHT_PER_WIDTH 1.2f
#define CORNER_GROWTH 1.3f
#define WIDEST_CUT 0.67f

enum { FEWEST_BOXES = 12 };
#define LEAST_SPREAD 0.12f      /* the standard deviation of a walker's heights, as a share of their mean */
#define LEAST_CORRELATION 0.85f /* between those heights and the rows of the feet */

static float focal_length(float view_degrees)
{
    return 0.5f / tanf(view_degrees / 2 * RADIANS);
}

/* A tilted camera foreshortens upright things; cos^2 is exact for one whose top is in the picture's middle.
 */
tk_ground tk_ground_from_mount(tk_mount mount, float view_degrees)
{
    if (!(mount.height_m > 0 && fabsf(mount.tilt_degrees) <= STEEPEST_DEGREES))
        return (tk_ground){0};
    float slope = tanf(mount.tilt_degrees * RADIANS);
    return (tk_ground){0.5f - focal_length(view_degrees) * slope, mount.height_m * (1 + slope * slope)};
}

tk_mount tk_ground_mount(const tk_ground *ground, float view_degrees)
{
    float slope = (0.5f - ground->horizon) / focal_length(view_degrees);
    return (tk_mount){ground->metres / (1 + slope * slope), atanf(slope) / RADIANS};
}

static bool is_whole(const tk_box *box)
{
    return box->y0 > EDGE && box->y1 < 1 - EDGE;
}

bool tk_walk_add(tk_walk *walk, const tk_box *person)
{
    if (!is_whole(person))
        return false;
    float feet = person->y1, height = person->y1 - person->y0;
    walk->count++;
    walk->feet += feet, walk->height += height;
    walk->feet_feet += feet * feet, walk->feet_height += feet * height,
        walk->height_height += height * height;
    return true;
}

/* On a plane, a person's height in the picture grows in step with the row of the feet, from 0 at the horizon.
 */
bool tk_ground_from_walk(const tk_walk *walk, float person_metres, tk_ground *ground)
{
    if (walk->count < FEWEST_BOXES || !(person_metres > 0))
        return false;
    float count = (float)walk->count, feet = walk->feet / count, height = walk->height / count;
    float feet_variance = walk->feet_feet / count - feet * feet;
    float height_variance = walk->height_height / count - height * height;
    float covariance = walk->feet_height / count - feet * height;
    if (!(feet_variance > 0 && height_variance > LEAST_SPREAD * LEAST_SPREAD * height * height &&
          covariance > LEAST_CORRELATION * sqrtf(feet_variance * height_variance)))
        return false;
    float growth = sqrtf(height_variance / feet_variance); /* both have errors, so neither is regressed on */
    *ground = (tk_ground){feet - height / growth, person_metres / growth};
    return true;
}

float tk_ground_most_metres(const tk_ground *ground, const tk_box *box)
{
    float height = box->y1 - box->y0;
    if (box->y1 >= 1 - EDGE) {
        if (box->x1 - box->x0 > WIDEST_CUT)
            return INFINITY;
        height = fmaxf(HIDDEN_GROWTH * height, HEIGHT_PER_WIDTH * (box->x1 - box->x0));
        if (box->x0 <= EDGE || box->x1 >= 1 - EDGE)
            height *= CORNER_GROWTH;
    }
    float below = box->y0 + height - BOX_ERROR - ground->horizon;
    if (!(ground->metres > 0 && below > 0 && box->y0 > EDGE))
        return INFINITY;
    return ground->metres * (height + BOX_ERROR) / below;
}
