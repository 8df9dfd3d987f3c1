/* The operators that a graph can hold, and the columns of their table that every folder reads. */
#pragma once

#include "graph/operator_table.h"

#include <stdbool.h>
#include <stdint.h>

/* A graph may also hold the number of an operator that is not listed; whatever runs it refuses it by name. */
typedef enum {
#define TK_OPERATOR_ENUM(name, number, ...) TK_OP_##name = (number),
    TK_OPERATORS(TK_OPERATOR_ENUM)
#undef TK_OPERATOR_ENUM
} tk_op_kind;

typedef enum { TK_FORM_OTHER, TK_FORM_MAP, TK_FORM_MOVES, TK_FORM_RESHAPES } tk_form;

/* What TensorFlow Lite's int8 operators demand of scales. */
typedef enum {
    TK_RULE_NONE,        /* the quantiser has no int8 form for it */
    TK_RULE_WEIGHTED,    /* weights per channel, and an int32 bias */
    TK_RULE_FREE,        /* any scale in, any scale out */
    TK_RULE_PROBABILITY, /* the output's range is 0 to 1 */
    TK_RULE_SIGNED_UNIT, /* the output's range is -1 to 1 */
    TK_RULE_SELECTS,     /* outputs are some of the inputs, so all have one scale */
    TK_RULE_BLENDS,      /* outputs lie between the inputs, and all have one scale */
} tk_rule;

typedef struct {
    const char *name, *operands;
    unsigned types; /* a bit for each tk_type; none if it works only on shapes and constants */
    tk_form form;
    const char *formula; /* of a TK_FORM_MAP, as C */
    tk_rule rule;
    const char *onnx_name; /* or NULL */
} tk_operator;

/* All zeros for a kind that has no row. */
const tk_operator *tk_operator_of(tk_op_kind kind);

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
    int32_t block_size;                  /* DEPTH_TO_SPACE, SPACE_TO_DEPTH */
    int32_t repeats_edge;                /* MIRROR_PAD */
    int32_t index_type;                  /* ARG_MAX, ARG_MIN; as the output's type */
    int32_t exclusive, reverse;          /* CUMSUM */
    int32_t adjoint_a, adjoint_b;        /* BATCH_MATMUL */
    int32_t rank;                        /* SVDF */
    int32_t subgraph;                    /* CALL_ONCE */
    int32_t cell_activation, time_major; /* LSTM */
    float cell_clip;
    int32_t classes, by_class, most_detections, classes_per_detection, detections_per_class; /* detectors */
    float least_score, most_overlap, box_scales[4];
    float alpha; /* LEAKY_RELU */
    float beta;  /* SOFTMAX */
    float rate;  /* DROPOUT */
} tk_op_options;

/* Strides, dilations, depth multiplier and beta of 1. */
static inline tk_op_options tk_op_default_options(void)
{
    return (tk_op_options){
        .stride_h = 1, .stride_w = 1, .dilation_h = 1, .dilation_w = 1, .depth_multiplier = 1, .beta = 1};
}
