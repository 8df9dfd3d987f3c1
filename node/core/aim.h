/* Whether the camera still sees the view that it was installed with.
 *
 * Day and night reverse a thermal picture's contrast, but leave its edges where they are. So a view is known
 * by where its edges lie. It counts as learnt once it has been seen three times in a row; a place that never
 * looks the same twice is never called moved. */
#pragma once

#include "node/core/look.h"
#include "node/core/sketch.h"

/* Stored in flash as it is. A zeroed one has learnt nothing. */
typedef struct {
    uint8_t edges[TK_SKETCH_CELLS];
    uint8_t matches, misses; /* each in a row, until the view is learnt or moved */
    uint8_t unused[2];
} tk_aim;

bool tk_aim_is_flat(const tk_sketch *sketch);

/* For a corrected frame in which the model has found nothing. */
tk_aim_result tk_aim_check(tk_aim *aim, const tk_sketch *sketch);
