/* A graph as steps, each one call of a kernel on buffers. The engine runs a plan; the compiler prints one. */
#pragma once

#include "compiler/kernels/binary.h"
#include "compiler/kernels/conv.h"
#include "compiler/kernels/copy.h"
#include "compiler/kernels/lookup.h"
#include "compiler/kernels/pool.h"
#include "compiler/kernels/quantize.h"
#include "compiler/kernels/reduce.h"
#include "compiler/kernels/resize.h"
#include "compiler/kernels/softmax.h"
#include "graph/graph.h"

/* X(kind, member of tk_kernel_parameters, plain kernel, its file) */
#define TK_STEP_KINDS(X)                                 \
    X(CONV, conv, tk_conv_s8, "conv.h")                  \
    X(DEPTHWISE, conv, tk_depthwise_s8, "conv.h")        \
    X(POOL, pool, tk_pool_s8, "pool.h")                  \
    X(BINARY, binary, tk_binary_s8, "binary.h")          \
    X(LOOKUP, lookup, tk_lookup_s8, "lookup.h")          \
    X(QUANTIZE, quantize, tk_quantize_f32, "quantize.h") \
    X(REDUCE, reduce, tk_reduce_s8, "reduce.h")          \
    X(RESIZE, resize, tk_resize_any, "resize.h")         \
    X(SOFTMAX, softmax, tk_softmax_s8, "softmax.h")      \
    X(COPY, copy, tk_copy_any, "copy.h")                 \
    X(FILL, fill, tk_fill_any, "copy.h")

typedef enum {
#define TK_STEP_ENUM(kind, member, kernel, file) TK_STEP_##kind,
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
    const void *data; /* a constant's bytes, else NULL */
} tk_buffer;

/* Only copies and fills share an output buffer. No step writes a buffer that it reads. */
typedef struct {
    tk_graph graph; /* folded; its pool holds the plan, and its constants are the original graph's */
    int step_count, buffer_count;
    tk_step *steps;
    tk_buffer *buffers;
    int input, output;          /* two buffers, which hold all the model's inputs and outputs */
    tk_description description; /* but for workspace_bytes */
} tk_plan;

/* The graph must outlive the plan, which the caller frees whatever the result. A model that cannot be run is
 * refused with every operator at fault. */
bool tk_plan_build(const tk_graph *graph, tk_plan *plan, tk_error *error);
void tk_plan_free(tk_plan *plan);
