/* The kernels of one set. See vector.h. */
#pragma once

#include "engine/simd/finish.h"

#include "engine/simd/conv.h"

static tk_routine prepare_step(tk_pool *pool, const tk_step *step)
{
    switch (step->kind) {
    case TK_STEP_CONV:
    case TK_STEP_DEPTHWISE: return prepare_conv(pool, step);
    default: return (tk_routine){0};
    }
}
