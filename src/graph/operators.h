/* The operators a graph can hold. Names, numbers and the meaning of inputs are TensorFlow Lite's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* X(name, number in the .tflite schema, fewest inputs, most inputs) */
#define TK_OPERATORS(X)                  \
    X(ADD, 0, 2, 2)                      \
    X(AVERAGE_POOL_2D, 1, 1, 1)          \
    X(CONCATENATION, 2, 1, 1024)         \
    X(CONV_2D, 3, 2, 3)                  \
    X(DEPTHWISE_CONV_2D, 4, 2, 3)        \
    X(DEQUANTIZE, 6, 1, 1)               \
    X(FLOOR, 8, 1, 1)                    \
    X(FULLY_CONNECTED, 9, 2, 3)          \
    X(LOGISTIC, 14, 1, 1)                \
    X(MAX_POOL_2D, 17, 1, 1)             \
    X(MUL, 18, 2, 2)                     \
    X(RELU, 19, 1, 1)                    \
    X(RELU_N1_TO_1, 20, 1, 1)            \
    X(RELU6, 21, 1, 1)                   \
    X(RESHAPE, 22, 1, 2)                 \
    X(RESIZE_BILINEAR, 23, 2, 2)         \
    X(SOFTMAX, 25, 1, 1)                 \
    X(TANH, 28, 1, 1)                    \
    X(PAD, 34, 2, 2)                     \
    X(GATHER, 36, 2, 2)                  \
    X(BATCH_TO_SPACE_ND, 37, 3, 3)       \
    X(SPACE_TO_BATCH_ND, 38, 3, 3)       \
    X(TRANSPOSE, 39, 2, 2)               \
    X(MEAN, 40, 2, 2)                    \
    X(SUB, 41, 2, 2)                     \
    X(DIV, 42, 2, 2)                     \
    X(SQUEEZE, 43, 1, 1)                 \
    X(STRIDED_SLICE, 45, 4, 4)           \
    X(EXP, 47, 1, 1)                     \
    X(SPLIT, 49, 2, 2)                   \
    X(CAST, 53, 1, 1)                    \
    X(MAXIMUM, 55, 2, 2)                 \
    X(MINIMUM, 57, 2, 2)                 \
    X(NEG, 59, 1, 1)                     \
    X(PADV2, 60, 3, 3)                   \
    X(SLICE, 65, 3, 3)                   \
    X(SIN, 66, 1, 1)                     \
    X(EXPAND_DIMS, 70, 2, 2)             \
    X(LOG, 73, 1, 1)                     \
    X(SQRT, 75, 1, 1)                    \
    X(RSQRT, 76, 1, 1)                   \
    X(SHAPE, 77, 1, 1)                   \
    X(POW, 78, 2, 2)                     \
    X(REDUCE_PROD, 81, 2, 2)             \
    X(REDUCE_MAX, 82, 2, 2)              \
    X(PACK, 83, 1, 1024)                 \
    X(FLOOR_DIV, 90, 2, 2)               \
    X(SQUARE, 92, 1, 1)                  \
    X(FLOOR_MOD, 95, 2, 2)               \
    X(RESIZE_NEAREST_NEIGHBOR, 97, 2, 2) \
    X(LEAKY_RELU, 98, 1, 1)              \
    X(ABS, 101, 1, 1)                    \
    X(SPLIT_V, 102, 3, 3)                \
    X(COS, 108, 1, 1)                    \
    X(ELU, 111, 1, 1)                    \
    X(QUANTIZE, 114, 1, 1)               \
    X(HARD_SWISH, 117, 1, 1)             \
    X(GELU, 150, 1, 1)

/* A graph may also hold the number of an operator that is not listed; whatever runs it refuses it by name. */
typedef enum {
#define TK_OPERATOR_ENUM(name, number, fewest, most) TK_OP_##name = (number),
    TK_OPERATORS(TK_OPERATOR_ENUM)
#undef TK_OPERATOR_ENUM
} tk_op_kind;

typedef enum { TK_PADDING_SAME, TK_PADDING_VALID } tk_padding;
typedef enum { TK_FUSED_NONE, TK_FUSED_RELU, TK_FUSED_RELU_N1_TO_1, TK_FUSED_RELU6 } tk_fused_activation;

/* The options of all operators; each reads its own. */
typedef struct {
    int32_t activation; /* tk_fused_activation */
    int32_t padding;    /* tk_padding */
    int32_t stride_h, stride_w, dilation_h, dilation_w;
    int32_t filter_h, filter_w; /* pools */
    int32_t depth_multiplier;
    int32_t axis;      /* CONCATENATION, PACK, GATHER */
    int32_t count;     /* SPLIT, SPLIT_V, PACK */
    int32_t keep_dims; /* reductions, FULLY_CONNECTED */
    int32_t align_corners, half_pixel_centers;
    int32_t begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask, end_is_offset;
    int32_t weights_format, batch_dims, approximate;
    float alpha; /* LEAKY_RELU */
    float beta;  /* SOFTMAX */
} tk_op_options;
