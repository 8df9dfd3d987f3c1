/* The float layers that take nearly all the time, on vectors of any width. A file that includes this defines
 * VECTOR_BYTES, TILE_SUMS and BLOCK_VECTORS (see vector.h), FUSED_MULTIPLY_ADD(a, b, c), STORE_FIRST(to,
 * values, count), and its name as PREPARE_FLOATS.
 *
 * Without fusing, sums run in the plain kernels' order, so every width gives the same bits. Kernels read
 * whole vectors past the end of a tensor, but write none. */
#pragma once

#include "engine/simd/float_vector.h"

#include "engine/simd/conv_f32.h"
#include "engine/simd/map_f32.h"
#include "engine/simd/pool_f32.h"

tk_routine PREPARE_FLOATS(tk_pool *pool, const tk_step *step, bool fuses)
{
    switch (step->kind) {
    case TK_STEP_CONV_F32:
    case TK_STEP_DEPTHWISE_F32: return prepare_conv(pool, step, fuses);
    case TK_STEP_POOL_F32: return (tk_routine){run_pool, &step->layer.window_f32};
    case TK_STEP_MAP_F32: return prepare_map(pool, step->layer.map, fuses);
    case TK_STEP_REDUCE_ANY: return prepare_reduction(pool, &step->layer.any_reduction);
    default: return (tk_routine){0};
    }
}
