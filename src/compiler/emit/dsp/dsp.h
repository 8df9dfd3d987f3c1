/* Kernels for the DSP instructions of the Cortex-M4 and M7, generated for each layer. */
#pragma once

#include "compiler/emit/dsp/thumb.h"
#include "compiler/emit/target.h"

bool tk_dsp_offer(const tk_target *target, const tk_step *step, tk_savings savings, tk_code *code);

/* Those that buy speed with flash or RAM. */
tk_offer tk_dsp_kronecker_offer, tk_dsp_toeplitz_offer;
tk_offer tk_dsp_winograd_offer, tk_dsp_wide_winograd_offer, tk_dsp_late_winograd_offer,
    tk_dsp_long_late_winograd_offer;
/* All of them, and NULL. */
extern tk_offer *const tk_dsp_large_offers[];

bool tk_dsp_dense_offer(const tk_target *target, const tk_step *step, tk_savings savings, tk_code *code);
bool tk_dsp_conv_offer(const tk_target *target, const tk_step *step, tk_savings savings, tk_code *code);
bool tk_dsp_depthwise_offer(const tk_target *target, const tk_step *step, tk_savings savings, tk_code *code);
bool tk_dsp_line_offer(const tk_target *target, const tk_step *step, tk_code *code);

/* Of its time on the Cortex-M4, what well-scheduled code takes on the Cortex-M7. */
static const double TK_DSP_DUAL_ISSUE_SHARE = 0.54;

/* The cycles that the Cortex-M7 waits for constants that it reads several times over. */
double tk_dsp_fetch_cycles(double bytes, double passes);

/* Whether 256 times each weight of a channel, plus that of the channel before, fits a halfword. */
bool tk_dsp_can_join(const tk_step *step, int channel);

/* Returns the name of the kernel that tk_dsp_winograd's `late.transform` describes. */
const char *tk_dsp_define_filter_transform(const tk_target *target, int depth, tk_code *code);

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
