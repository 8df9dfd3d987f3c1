/* Whether the camera still sees the view that it was installed with, and where the ground lies in it.
 *
 * Day and night reverse a thermal picture's contrast, but leave its edges where they are. So a view is known
 * by where its edges lie. It counts as learnt once it has been seen three times in a row; a place that never
 * looks the same twice is never called moved. The ground belongs to one view: it is not used while the
 * view is strange or moved, and is dropped when another is learnt. */
#pragma once

#include "common/ground.h"
#include "node/core/look.h"
#include "node/core/sketch.h"

/* Stored in flash as it is. A zeroed one has learnt nothing. */
typedef struct {
    uint8_t edges[TK_SKETCH_CELLS];
    uint8_t matches, misses; /* each in a row, until the view is learnt or moved */
    uint8_t unused[2];
    tk_ground ground;
    tk_walk walk; /* of the latest walk test */
} tk_aim;

/* Zeroed if size must not be judged. */
static inline tk_ground tk_aim_ground(const tk_aim *aim)
{
    return aim->misses ? (tk_ground){0} : aim->ground;
}

/* For the view as it is now, which the next checks learn. */
void tk_aim_calibrate(tk_aim *aim, tk_ground ground);
/* The installer may have turned the camera, so the next check takes another view for the right one. */
void tk_aim_allow_change(tk_aim *aim);

bool tk_aim_is_flat(const tk_sketch *sketch);

/* For any frame: what a correction would remove can spoil a match, but cannot make one. */
bool tk_aim_recognises(const tk_aim *aim, const tk_sketch *sketch);

/* For a corrected frame in which the model has found nothing. */
tk_aim_result tk_aim_check(tk_aim *aim, const tk_sketch *sketch);
