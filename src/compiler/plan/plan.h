/* A graph as steps, each one call of a kernel on buffers. The engine runs a plan; the compiler prints one.
 *
 * Invariants, which hold after lowering and after each pass, and which tk_plan_is_sound() tests:
 * - a step reads only constants, state, the model's input and what earlier steps have finished writing;
 * - no step writes a constant, the input or a buffer that it reads, but for the state of an LSTM or SVDF;
 * - only copies write a variable, and only one step writes a history;
 * - only copies and fills share an output buffer;
 * - the elements of a step's first input and of its output have the sizes that its kind gives. */
#pragma once

#include "compiler/kernels/arithmetic.h"
#include "compiler/kernels/binary.h"
#include "compiler/kernels/conv.h"
#include "compiler/kernels/copy.h"
#include "compiler/kernels/detect.h"
#include "compiler/kernels/gather.h"
#include "compiler/kernels/history.h"
#include "compiler/kernels/lookup.h"
#include "compiler/kernels/lstm_f32.h"
#include "compiler/kernels/map_f32.h"
#include "compiler/kernels/matmul.h"
#include "compiler/kernels/normalize.h"
#include "compiler/kernels/pool.h"
#include "compiler/kernels/quantize.h"
#include "compiler/kernels/reduce.h"
#include "compiler/kernels/reduce_any.h"
#include "compiler/kernels/resize.h"
#include "compiler/kernels/softmax.h"
#include "compiler/kernels/softmax_f32.h"
#include "compiler/kernels/svdf.h"
#include "compiler/kernels/window_f32.h"
#include "compiler/kernels/window_s16.h"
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
    X(SOFTMAX_F32, tk_softmax_f32, "softmax_f32.h", 4, 4)    \
    X(LSTM_F32, tk_lstm_f32, "lstm_f32.h", 4, 4)             \
    X(DETECT, tk_detect_f32, "detect.h", 4, 4)               \
    X(CONV_S16, tk_conv_s16, "window_s16.h", 0, 0)           \
    X(DEPTHWISE_S16, tk_depthwise_s16, "window_s16.h", 2, 2) \
    X(POOL_S16, tk_pool_s16, "window_s16.h", 2, 2)           \
    X(SOFTMAX_TO_S16, tk_softmax_s8_s16, "softmax.h", 1, 2)  \
    X(SOFTMAX_S16, tk_softmax_s16, "normalize.h", 2, 2)      \
    X(LOG_SOFTMAX, tk_log_softmax_s8, "normalize.h", 1, 1)   \
    X(L2_NORM, tk_l2_normalize_s8, "normalize.h", 1, 1)      \
    X(ARITHMETIC, tk_arithmetic_any, "arithmetic.h", 0, 0)   \
    X(CONVERT, tk_convert_any, "arithmetic.h", 0, 0)         \
    X(REDUCE_ANY, tk_reduce_any, "reduce_any.h", 0, 0)       \
    X(MATMUL, tk_matmul_any, "matmul.h", 0, 0)               \
    X(GATHER, tk_gather_any, "gather.h", 0, 0)               \
    X(HISTORY, tk_history_append, "history.h", 0, 0)         \
    X(SVDF, tk_svdf_any, "svdf.h", 0, 0)                     \
    X(LSTM, tk_lstm_s16, "lstm.h", 0, 0)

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
    tk_conv_wide wide;
    tk_arithmetic arithmetic;
    tk_conversion conversion;
    tk_any_reduction any_reduction;
    tk_normalization normalization;
    tk_matmul matmul;
    tk_gather gather;
    tk_detection detection;
    tk_history history;
    tk_svdf svdf;
    tk_lstm lstm;
    tk_float_lstm lstm_f32;
} tk_kernel_parameters;

enum { TK_NO_BUFFER = -1 };

typedef struct {
    tk_step_kind kind;
    const char *title; /* the operators it stands for */
    tk_shape shape;    /* of its output, for people */
    int inputs[2], output;
    int32_t rows; /* of its output; a call makes any run of them */
    /* Its first input is straight from a convolution, with no pool to thin out the zeros of a ReLU. */
    bool follows_conv;
    tk_kernel_parameters layer;
} tk_step;

typedef struct {
    size_t bytes;
    tk_type type;     /* TK_OTHER_TYPE if it holds several tensors */
    const void *data; /* a constant's bytes, else NULL */

    /* State lies outside the arena. A reset gives the first `bytes` of a variable, or the head and `bytes` of
     * a history, the value `initial`. */
    enum { TK_NO_STATE, TK_VARIABLE, TK_HISTORY } state;
    const void *initial;
    size_t state_offset;
} tk_buffer;

static inline size_t tk_buffer_arena_bytes(const tk_buffer *buffer)
{
    return buffer->data || buffer->state ? 0 : buffer->bytes;
}

static inline size_t tk_buffer_initial_bytes(const tk_buffer *buffer)
{
    return buffer->state ? buffer->bytes + (buffer->state == TK_HISTORY ? TK_HISTORY_HEAD : 0) : 0;
}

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
    size_t state_bytes;         /* a multiple of 4 */
    tk_description description; /* but for the workspace and state */
} tk_plan;

/* The graph must outlive the plan, whose own graph the caller frees whatever the result. A model that cannot
 * be run is refused with every operator at fault. */
bool tk_plan_build(const tk_graph *graph, unsigned flags, tk_plan *plan, tk_error *error);
bool tk_plan_is_sound(tk_plan *plan);
