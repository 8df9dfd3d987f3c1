/* The one representation in which importers, the trainer and the compiler meet.
 *
 * Images are NHWC with fixed shapes. Operators stand in running order and take what TensorFlow Lite's take:
 * CONV_2D filters are [out][h][w][in / groups], depthwise ones [1][h][w][out], dense ones [out][in]; axes,
 * paddings and sizes are constant int32 tensors. Everything lives in the graph's pool.
 *
 * Invariants, which tk_graph_is_sound() tests:
 * - every index names a tensor, but for operator inputs that are left out;
 * - a tensor is a constant, a state, an input of the graph or the output of one operator, never two of these;
 * - whatever is read has been written by then;
 * - a tensor has no scale, one, or one for each index along its scale_axis. */
#pragma once

#include "base/pool.h"
#include "graph/notes.h"
#include "graph/operators.h"

typedef struct {
    int rank;
    int32_t dims[TK_MAX_RANK];
} tk_shape;

#define TK_SHAPE(...) ((tk_shape){sizeof((int32_t[]){__VA_ARGS__}) / sizeof(int32_t), {__VA_ARGS__}})

typedef struct {
    const char *name;
    tk_type type;
    tk_shape shape;
    const void *data;    /* a constant's elements, else NULL */
    int scale_count;     /* 0: not quantised; 1: per tensor; more: one for each index along scale_axis */
    const float *scales; /* q stands for (q - zero_point) * scale */
    int scale_axis;
    int32_t zero_point;
    bool is_state;       /* it keeps its elements from one run to the next */
    const void *initial; /* a state's elements after a reset; NULL: all stand for zero */
} tk_tensor;

enum { TK_MOST_ELEMENTS = 1 << 27 };
enum { TK_NO_TENSOR = -1 }; /* an optional input that is left out */

typedef struct {
    tk_op_kind kind;
    const char *custom_name; /* of a custom operator */
    int input_count, output_count;
    int *inputs, *outputs; /* indices of tensors */
    tk_op_options options;
} tk_op;

/* A zeroed tk_graph is empty. */
typedef struct {
    tk_pool pool;
    int tensor_count, op_count, input_count, output_count;
    tk_tensor *tensors;
    tk_op *ops;
    int *inputs, *outputs;
    tk_notes notes;
} tk_graph;

size_t tk_type_size(tk_type type);
const char *tk_type_name(tk_type type);
size_t tk_shape_elements(const tk_shape *shape);
/* The size of the last axis; 1 if there is none. */
int32_t tk_shape_channels(const tk_shape *shape);
bool tk_shape_equal(const tk_shape *a, const tk_shape *b);
/* Refuses negative sizes, and more than TK_MOST_ELEMENTS. */
bool tk_shape_check(const tk_shape *shape, tk_error *error);
/* The distance, in elements, between neighbours along each axis. */
void tk_shape_steps(const tk_shape *shape, int32_t steps[TK_MAX_RANK]);
/* The same along each axis of `whole`, to which `part` is broadcast: 0 where `part` repeats. */
void tk_broadcast_steps(const tk_shape *part, const tk_shape *whole, int32_t steps[TK_MAX_RANK]);
bool tk_shape_insert(tk_shape *shape, int axis, int32_t size, tk_error *error);
/* Negative axes count from the end. */
bool tk_axis_resolve(int32_t given, int rank, int *axis, tk_error *error);

size_t tk_tensor_bytes(const tk_tensor *tensor);
/* An element of a constant of any type but TK_OTHER_TYPE, as it is stored. */
double tk_tensor_element(const tk_tensor *tensor, size_t index);

/* The real number that an element of a constant stands for. */
float tk_tensor_real(const tk_tensor *tensor, size_t index);
/* The real values of a float32, float16 or quantised constant; NULL for any other tensor. */
const float *tk_float_constant(tk_pool *pool, const tk_tensor *tensor);
/* Whether the tensor is a float32 constant that holds just this number. */
bool tk_is_number(const tk_tensor *tensor, float number);

const char *tk_op_name(const tk_op *op);
/* Whether it has a row in the table. */
bool tk_op_is_known(const tk_op *op);
/* Whether a known operator has the inputs and outputs that it needs. */
bool tk_op_check_operands(const tk_op *op, tk_error *error);
/* NULL if the input is left out. */
const tk_tensor *tk_op_input(const tk_graph *graph, const tk_op *op, int position);
/* Where the first input with one of the table's capital letters stands; past the last if there is none, but 0
 * for X. */
int tk_op_position(const tk_op *op, char role);
/* That input, or NULL. */
const tk_tensor *tk_op_operand(const tk_graph *graph, const tk_op *op, char role);

/* An input that must be a constant of `count` integers. Values are clamped, so that a few can be added. */
bool tk_op_integers(const tk_graph *graph, const tk_op *op, int position, int count, int32_t *values,
                    tk_error *error);

/* The same for a list of sizes or axes, whose length becomes the rank. */
bool tk_op_list(const tk_graph *graph, const tk_op *op, int position, tk_shape *list, tk_error *error);

/* Each returns the new tensor's index and copies what it is given. Pointers into graph->tensors go stale. */
int tk_graph_add_tensor(tk_graph *graph, const char *name, tk_type type, tk_shape shape);
int tk_graph_add_constant(tk_graph *graph, const char *name, tk_type type, tk_shape shape, const void *data);

/* Appends an operator with the default options. The pointer is good until the next one is added. */
tk_op *tk_graph_add_op(tk_graph *graph, tk_op_kind kind, int input_count, const int *inputs, int output_count,
                       const int *outputs);

/* The same with one new output, which it returns. That is shaped as the first input until shapes are
 * inferred. */
int tk_graph_add_result(tk_graph *graph, const char *name, tk_type type, tk_op_kind kind, int input_count,
                        const int *inputs);
void tk_graph_add_input(tk_graph *graph, int tensor);
void tk_graph_add_output(tk_graph *graph, int tensor);
/* For each tensor of a graph, its place in another: at first TK_NO_TENSOR. */
int *tk_tensor_map(tk_pool *pool, const tk_graph *from);
/* Appends another graph's operator, with new outputs, which it enters in `map`, and its own copy of each
 * constant. */
tk_op *tk_graph_copy_op(tk_graph *to, const tk_graph *from, const tk_op *op, int *map);

bool tk_graph_is_sound(const tk_graph *graph);
/* For each tensor, how many operator inputs and graph outputs it is. */
int *tk_count_readers(tk_pool *pool, const tk_graph *graph);
/* For each tensor, the index of the operator that writes it, or -1. */
int *tk_graph_producers(tk_pool *pool, const tk_graph *graph);
/* Whether the model ends in neither a softmax nor a logistic function, so that its outputs are no
 * probabilities. */
bool tk_graph_gives_logits(const tk_graph *graph);
/* A hash of the quantised constants, the scales and the notes, by which a node tells which model it runs. */
uint32_t tk_graph_identity(const tk_graph *graph);
/* An empty graph that is freed with the pool. */
tk_graph *tk_graph_new(tk_pool *pool);
void tk_graph_free(tk_graph *graph);
