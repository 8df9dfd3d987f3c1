/* A dense layer on one vector, or a convolution whose one window is a run of the input. */
#pragma once

#include "compiler/kernels/dsp.h"

typedef struct {
    const int32_t *constants;
    tk_dsp_kernel *kernel;
} tk_dsp_dense;

TK_KERNEL void tk_dsp_dense_s8(const tk_dsp_dense *layer, const tk_call *call)
{
    layer->kernel(call->a, layer->constants, call->out, NULL);
}
