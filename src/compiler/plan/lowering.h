/* Turning operators into steps: what the files that do it share. */
#pragma once

#include "compiler/plan/plan.h"
#include "graph/strided_copy.h"

/* A tensor is a buffer, or a function of a buffer's bytes that has not been applied yet. Elementwise
 * operators only change the function, so any number of them become one table. */
typedef struct {
    int buffer;          /* TK_NO_BUFFER for a constant that no step has needed yet */
    const float *values; /* the tensor's element for each byte of the buffer; NULL if it is that byte */
    const char *title;   /* the operators in `values` */
    int applied;         /* a buffer with `values` applied, or TK_NO_BUFFER */
    const tk_op *writer;
    const struct tk_stream_end *history; /* if it is the latest rows of a stream */
} tk_lowered;

typedef struct tk_lowering tk_lowering;
struct tk_lowering {
    tk_plan *plan;
    tk_graph *graph;
    tk_pool *pool;
    tk_lowered *tensors;
    int *roots, *readers; /* by tensor; see tk_chain_root() and tk_count_readers() */
    const char *(*lower)(tk_lowering *l, const tk_op *op); /* any operator */
    const char *fault; /* of one that tk_lowering_emit() made for the operator in hand */
};

#define TK_HYBRID_FAULT "with quantised weights on float values"

/* Tensors for the way from an operator's inputs to its outputs. Pointers to others go stale, though they stay
 * readable. */
int tk_lowering_add_tensor(tk_lowering *l, tk_tensor tensor);
/* With another's type and scale. */
int tk_lowering_like(tk_lowering *l, int tensor);
int tk_lowering_constant(tk_lowering *l, tk_type type, int32_t count, const void *data);
/* Lowers an operator that the graph does not have, and returns its output, whose shape it sets. `options` may
 * be NULL. */
int tk_lowering_emit(tk_lowering *l, tk_op_kind kind, const tk_op_options *options, int output, int count,
                     const int *inputs);
#define TK_LOWER(l, kind, options, output, ...)                                            \
    tk_lowering_emit(l, kind, options, output, sizeof((int[]){__VA_ARGS__}) / sizeof(int), \
                     (int[]){__VA_ARGS__})

/* A variable; NULL starts it as zeros. */
int tk_lowering_add_state(tk_lowering *l, size_t bytes, const void *initial);

int tk_lowering_add_buffer(tk_lowering *l, tk_type type, size_t bytes);
/* A buffer that holds the tensor, which may take a step. */
int tk_lowering_buffer(tk_lowering *l, int index);
/* A step without inputs that writes the tensor's buffer, which is made if need be. Get input buffers first.
 */
tk_step *tk_lowering_add_step(tk_lowering *l, tk_step_kind kind, const char *title, int tensor);

/* The same for an operator's output, from the buffer of one tensor. */
tk_step *tk_lowering_add_layer(tk_lowering *l, tk_step_kind kind, const tk_op *op, int tensor);

/* A step that makes the move from a buffer into the move's output. */
tk_step *tk_lowering_add_move(tk_lowering *l, const char *title, const tk_move *move, int buffer,
                              size_t element_bytes);
/* A step that fills a tensor from one run of bytes. */
tk_step *tk_lowering_add_copy(tk_lowering *l, const char *title, int buffer, int tensor);

/* The rows of an image; 1 for any other shape. */
int32_t tk_shape_rows(const tk_shape *shape);
/* Whether it has an integer type and one usable scale. */
bool tk_tensor_is_quantized(const tk_tensor *tensor);
tk_limits tk_limits_of(int32_t activation);

/* Each returns NULL when done, or else what is wrong with the operator, as in "on float values". */
#define TK_LOWERING(name, number, operands, types, form, rule, lowering, ...) \
    const char *tk_lower_##lowering(tk_lowering *l, const tk_op *op);
TK_OPERATORS(TK_LOWERING)

/* The complaint about an operator whose values and output are not all of one type, with usable scales; else
 * NULL. */
const char *tk_lowering_check_types(const tk_lowering *l, const tk_op *op);

/* The same, but the output may also have the other type. */
const char *tk_lowering_check_types_to(const tk_lowering *l, const tk_op *op, tk_type other);

/* Passes over the finished steps. Each keeps every output byte. */
void tk_plan_drop_unused(tk_plan *plan);
void tk_plan_fuse(tk_plan *plan);
void tk_plan_prune(tk_plan *plan);

/* For each buffer, the only step that reads it, or NULL if there are several or it is the model's output. */
tk_step **tk_plan_sole_readers(tk_plan *plan);
