/* What can be known about a step before it runs. */
#pragma once

#include "compiler/plan/plan.h"

/* NULL for a kind of step that has none. */
tk_finish *tk_step_finish(tk_step *step);
const tk_window *tk_step_window(const tk_step *step);

/* Of its first input or its output; 0 for a kind that takes any. */
size_t tk_step_element_bytes(const tk_step *step, bool of_output);
/* Whether it computes in float, where processors may differ in the last bits. */
bool tk_step_is_float(const tk_step *step);
/* That its plain kernel needs. */
size_t tk_step_scratch_bytes(const tk_step *step);
/* Of a convolution; else 0. */
size_t tk_step_weight_count(const tk_step *step);
uint64_t tk_step_multiply_adds(const tk_step *step);

/* Whether a window ever reaches outside its input. */
bool tk_window_pads(const tk_window *window);

/* The weights of one output channel of a convolution or a depthwise one, in the order [h][w][in]. */
typedef struct {
    const int8_t *first;
    int32_t count, step;
} tk_filter;

tk_filter tk_step_filter(const tk_step *step, int channel);
/* One of them; 0 for a channel past the last, as kernels that work in blocks need. */
int8_t tk_step_weight(const tk_step *step, int channel, int32_t index);

typedef struct {
    int64_t low, high;
} tk_int_range;

/* The sums, bias included, that any input can give a channel. */
tk_int_range tk_step_sum_range(const tk_step *step, int channel);
/* The same from only the first `count` weights, which gives a part of that range. */
tk_int_range tk_step_partial_sum_range(const tk_step *step, int channel, int32_t count);
/* Whether a larger sum always rescales to at least as much: true unless the arithmetic wraps round. */
bool tk_range_is_monotone(tk_int_range sums, tk_factor factor);
/* The same for a channel's sums, mostly without reading its weights. */
bool tk_step_is_monotone(const tk_step *step, int channel, tk_factor factor);

/* The size of the rows in which a step reads an input; 0 if it needs the whole at once. */
size_t tk_step_input_row_bytes(const tk_step *step, int position);
/* The rows, both ends included, that one output row reads of such an input. They never move backwards. */
tk_int_range tk_step_input_rows(const tk_step *step, int32_t row);
