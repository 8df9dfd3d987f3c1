/* Kernels for the DSP instructions of the Cortex-M4 and M7, generated for each layer. */
#pragma once

#include "compiler/emit/dsp/thumb.h"
#include "compiler/emit/target.h"

bool tk_dsp_offer(const tk_target *target, const tk_step *step, tk_savings savings, tk_code *code);

bool tk_dsp_winograd_offer(const tk_target *target, const tk_step *step, tk_savings savings, tk_code *code);
bool tk_dsp_conv_offer(const tk_target *target, const tk_step *step, tk_savings savings, tk_code *code);
bool tk_dsp_depthwise_offer(const tk_target *target, const tk_step *step, tk_savings savings, tk_code *code);
bool tk_dsp_line_offer(const tk_target *target, const tk_step *step, tk_code *code);

/* Ends the function and adds it to the step's definitions. Returns its name. */
const char *tk_dsp_define_kernel(tk_code *code, const char *name, tk_thumb *t);

/* Constants in the order that a kernel reads them. */
typedef struct {
    tk_pool *pool;
    int count;
    uint32_t *words;
} tk_stream;

void tk_stream_add(tk_stream *stream, uint32_t word);

static inline uint32_t tk_halfwords(int32_t low, int32_t high)
{
    return (uint16_t)low | (uint32_t)high << 16;
}
