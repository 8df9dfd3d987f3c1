/* From a convolution's sums to its output bytes, in as few instructions as give exactly the reference's. */
#pragma once

#include "compiler/emit/dsp/dsp.h"
#include "compiler/plan/step.h"

typedef enum {
    /* One multiply-add and a saturating shift. The reference is a staircase with at most 255 steps; this is
     * any straight line that crosses each at the same sum. Layers that end in a ReLU nearly always have one.
     */
    TK_RESCALE_LINE,
    TK_RESCALE_ROUNDED, /* the reference's two roundings, for factors below one half */
    TK_RESCALE_ANY,
} tk_rescale_method;

typedef struct {
    bool silent; /* its output is constant, and its weights are to be taken as zero */
    int raise;   /* the kernel's sum has this many zero bits below it */
    int32_t bias;
    tk_factor factor;
    tk_int_range products; /* the sums without the bias */
    int32_t start;         /* of the sum, before any raising */
    int32_t slope, offset;
} tk_dsp_channel;

typedef struct {
    tk_rescale_method method;
    int shift; /* of the line */
    tk_finish finish;
    bool has_table;   /* which also does any clamping that saturation does not */
    bool is_unsigned; /* the kernel needs each `start` to keep its sums from being negative */
    int channel_count;
    tk_dsp_channel *channels;
} tk_rescaling;

/* False if a sum can overflow, which only the plain kernels reproduce. */
bool tk_rescaling_start(tk_pool *pool, const tk_step *step, tk_rescaling *r);
/* Whether a channel's sums leave room to be raised. */
bool tk_rescaling_can_raise(const tk_dsp_channel *channel, int bits);
/* Once `raise` and `is_unsigned` are set: picks the method, and each channel's `start`. */
void tk_rescaling_choose(tk_rescaling *r);

int32_t tk_rescaling_weight(const tk_rescaling *r, const tk_step *step, int channel, int index);

/* A channel's `start`, for a kernel that leaves the zero point in its inputs. */
int32_t tk_rescaling_raw_start(const tk_rescaling *r, const tk_step *step, int channel);

/* About how many it takes for each output. */
int tk_rescaling_instructions(const tk_rescaling *r);

void tk_rescaling_add_table(const tk_rescaling *r, tk_stream *stream);
void tk_rescaling_add_constants(const tk_rescaling *r, int channel, tk_stream *stream);

/* Notes in a word of the frame where the table is, if there is one, and moves the register past it. */
void tk_rescaling_keep_table(const tk_rescaling *r, tk_thumb *t, int constants, int slot);

/* Where a kernel finds those, and where it stores its bytes. */
typedef struct {
    int constants, at; /* a register and an offset, which is moved on */
    int table, out;    /* registers */
} tk_rescale_places;

/* Rescales `count` sums of one channel, stores sum i at out + offsets[i], and frees their registers.
 * Needs two free registers. */
void tk_rescaling_emit(const tk_rescaling *r, tk_thumb *t, tk_rescale_places *places, int raise,
                       const int *sums, const int *offsets, int count);
/* The same in two halves, for a kernel that has no registers for `table` and `out` until the second. */
void tk_rescaling_emit_scaling(const tk_rescaling *r, tk_thumb *t, tk_rescale_places *places, int raise,
                               const int *sums, int count);
void tk_rescaling_emit_stores(const tk_rescaling *r, tk_thumb *t, const tk_rescale_places *places, int raise,
                              const int *sums, const int *offsets, int count);
