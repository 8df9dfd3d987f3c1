/* A graph as steps, each one call of a kernel on buffers. The engine runs a plan; the compiler prints one.
 *
 * Invariants, which hold after lowering and after each pass, and which tk_plan_is_sound() tests:
 * - a step reads only constants, the model's input and what earlier steps have finished writing;
 * - no step writes a constant, the input or a buffer that it reads;
 * - only copies and fills share an output buffer;
 * - the elements of a step's first input and of its output have the sizes that its kind gives. */
#pragma once

#include "compiler/kernels/binary.h"
#include "compiler/kernels/conv.h"
#include "compiler/kernels/copy.h"
#include "compiler/kernels/lookup.h"
#include "compiler/kernels/map_f32.h"
#include "compiler/kernels/pool.h"
#include "compiler/kernels/quantize.h"
#include "compiler/kernels/reduce.h"
#include "compiler/kernels/reduce_f32.h"
#include "compiler/kernels/resize.h"
#include "compiler/kernels/softmax.h"
#include "compiler/kernels/window_f32.h"
#include "graph/graph.h"

/* X(kind, plain kernel, its file, bytes in an element of its input, and of its output); 0 is any size. */
#define TK_STEP_KINDS(X)                                     \
    X(CONV, tk_conv_s8, "conv.h", 1, 1)                      \
    X(DEPTHWISE, tk_depthwise_s8, "conv.h", 1, 1)            \
    X(POOL, tk_pool_s8, "pool.h", 1, 1)                      \
    X(BINARY, tk_binary_s8, "binary.h", 1, 1)                \
    X(LOOKUP, tk_lookup_s8, "lookup.h", 1, 0)                \
    X(QUANTIZE, tk_quantize_f32, "quantize.h", 4, 1)         \
    X(REDUCE, tk_reduce_s8, "reduce.h", 1, 1)                \
    X(RESIZE, tk_resize_any, "resize.h", 0, 0)               \
    X(SOFTMAX, tk_softmax_s8, "softmax.h", 1, 1)             \
    X(COPY, tk_copy_any, "copy.h", 0, 0)                     \
    X(FILL, tk_fill_any, "copy.h", 0, 0)                     \
    X(CONV_F32, tk_conv_f32, "window_f32.h", 4, 4)           \
    X(DEPTHWISE_F32, tk_depthwise_f32, "window_f32.h", 4, 4) \
    X(POOL_F32, tk_pool_f32, "window_f32.h", 4, 4)           \
    X(MAP_F32, tk_map_f32, "map_f32.h", 4, 4)                \
    X(REDUCE_F32, tk_reduce_f32, "reduce_f32.h", 4, 4)       \
    X(SOFTMAX_F32, tk_softmax_f32, "reduce_f32.h", 4, 4)

typedef enum {
#define TK_STEP_ENUM(kind, ...) TK_STEP_##kind,
    TK_STEP_KINDS(TK_STEP_ENUM)
#undef TK_STEP_ENUM
} tk_step_kind;

typedef union {
    tk_conv conv;
    tk_pooling pool;
    tk_binary binary;
    tk_lookup lookup;
    tk_quantizing quantize;
    tk_reduction reduce;
    tk_resize resize;
    tk_softmax softmax;
    tk_copy copy;
    tk_fill fill;
    tk_window_f32 window_f32;
    tk_map map;
    tk_exponentials exponentials;
} tk_kernel_parameters;

enum { TK_NO_BUFFER = -1 };

typedef struct {
    tk_step_kind kind;
    const char *title; /* the operators it stands for */
    tk_shape shape;    /* of its output, for people */
    int inputs[2], output;
    int32_t rows; /* of its output; a call makes any run of them */
    tk_kernel_parameters layer;
} tk_step;

typedef struct {
    size_t bytes;
    tk_type type;     /* TK_OTHER_TYPE if it holds several tensors */
    const void *data; /* a constant's bytes, else NULL */
} tk_buffer;

/* What the tools ask of a plan beyond the reference's results. */
enum {
    TK_PLAN_WIDENS_WEIGHTS = 1, /* float layers may have quantised weights */
    TK_PLAN_KEEPS_TENSORS = 2,  /* every tensor that is needed gets a buffer, except within Mish */
};

typedef struct {
    tk_graph graph; /* folded; its pool holds the plan, and its constants are the original graph's */
    int step_count, buffer_count;
    tk_step *steps;
    tk_buffer *buffers;
    int input, output;   /* two buffers, which hold all the model's inputs and outputs */
    int *tensor_buffers; /* by tensor, with TK_PLAN_KEEPS_TENSORS */
    unsigned flags;
    tk_description description; /* but for workspace_bytes */
} tk_plan;

/* The graph must outlive the plan, which the caller frees whatever the result. A model that cannot be run is
 * refused with every operator at fault. */
bool tk_plan_build(const tk_graph *graph, tk_plan *plan, tk_error *error);
bool tk_plan_build_with(const tk_graph *graph, unsigned flags, tk_plan *plan, tk_error *error);
bool tk_plan_is_sound(tk_plan *plan);
void tk_plan_free(tk_plan *plan);
