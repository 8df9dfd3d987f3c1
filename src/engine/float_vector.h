/* The float layers that take nearly all the time, on vectors. No multiply-add is fused, and sums run in the
 * plain kernels' order, so every processor gives the same result. */
#pragma once

#include "engine/routine.h"

/* `run` is NULL for any other step. */
tk_routine tk_float_routine(tk_pool *pool, const tk_step *step);
