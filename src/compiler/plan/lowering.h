/* Turning operators into steps: what the files that do it share. */
#pragma once

#include "compiler/plan/plan.h"

/* A tensor is a buffer, or a function of a buffer's bytes that has not been applied yet. Elementwise
 * operators only change the function, so any number of them become one table. */
typedef struct {
    int buffer;          /* TK_NO_BUFFER for a constant that no step has needed yet */
    const float *values; /* the tensor's element for each byte of the buffer; NULL if it is that byte */
    const char *title;   /* the operators in `values` */
    int applied;         /* a buffer with `values` applied, or TK_NO_BUFFER */
    const tk_op *writer;
} tk_lowered;

typedef struct {
    tk_plan *plan;
    tk_graph *graph;
    tk_pool *pool;
    tk_lowered *tensors;
    int *roots; /* by tensor; see tk_chain_root() */
} tk_lowering;

int tk_lowering_add_buffer(tk_lowering *l, tk_type type, size_t bytes);
/* A buffer that holds the tensor, which may take a step. */
int tk_lowering_buffer(tk_lowering *l, int index);
/* A step without inputs that writes the tensor's buffer, which is made if need be. Get input buffers first.
 */
tk_step *tk_lowering_add_step(tk_lowering *l, tk_step_kind kind, const char *title, int tensor);

/* The same for an operator's output, from the buffer of one tensor. */
tk_step *tk_lowering_add_layer(tk_lowering *l, tk_step_kind kind, const tk_op *op, int tensor);

/* The rows of an image; 1 for any other shape. */
int32_t tk_shape_rows(const tk_shape *shape);
/* Whether it has a type of one byte and one usable scale. */
bool tk_tensor_is_quantized(const tk_tensor *tensor);
tk_limits tk_limits_of(int32_t activation);

/* Each returns NULL when done, or else what is wrong with the operator, as in "on float values". */
#define TK_LOWERING(name, number, operands, types, form, rule, lowering, ...) \
    const char *tk_lower_##lowering(tk_lowering *l, const tk_op *op);
TK_OPERATORS(TK_LOWERING)

/* The complaint about an operator whose values and output are not all of one type, with usable scales; else
 * NULL. */
const char *tk_lowering_check_types(const tk_lowering *l, const tk_op *op);

/* A step's copy of `dims` elements, with steps in elements. Axes that continue each other are merged. */
tk_copy tk_copy_of(const tk_shape *dims, const int32_t *from_steps, const int32_t *to_steps,
                   int32_t element_bytes);

/* Passes over the finished steps. Each keeps every output byte. */
void tk_plan_drop_unused(tk_plan *plan);
void tk_plan_fuse(tk_plan *plan);
void tk_plan_prune(tk_plan *plan);

/* For each buffer, the only step that reads it, or NULL if there are several or it is the model's output. */
tk_step **tk_plan_sole_readers(tk_plan *plan);
