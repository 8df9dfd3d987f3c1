/* The kernels of one set. See vector.h. */
#pragma once

#include "engine/short_runs.h"
#include "engine/simd/finish.h"
#include "engine/simd/gather.h"

#include "engine/simd/binary.h"
#include "engine/simd/conv_s8.h"
#include "engine/simd/convert.h"
#include "engine/simd/resize.h"

static tk_routine prepare_step(tk_pool *pool, const tk_step *step)
{
    const tk_kernel_parameters *layer = &step->layer;
    switch (step->kind) {
    case TK_STEP_CONV:
    case TK_STEP_DEPTHWISE: return prepare_conv(pool, step);
    case TK_STEP_POOL: return prepare_pool(&layer->pool);
    case TK_STEP_BINARY: return prepare_binary(pool, step);
    case TK_STEP_LOOKUP: return (tk_routine){layer->lookup.entry_bytes == 1 ? run_lookup : NULL, layer};
    case TK_STEP_QUANTIZE:
        return (tk_routine){layer->quantize.finish.high <= INT8_MAX ? run_quantize : NULL, layer};
    case TK_STEP_REDUCE: return prepare_reduction(pool, &layer->reduce);
    case TK_STEP_RESIZE: return prepare_resize(&layer->resize);
    case TK_STEP_COPY: return (tk_routine){tk_copy_short_runs, layer};
    default: return (tk_routine){0};
    }
}
