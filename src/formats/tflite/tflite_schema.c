#include "formats/tflite/tflite_schema.h"

#include "base/numbers.h"

const uint8_t tk_tflite_types[TK_OTHER_TYPE] = {
    [TK_FLOAT32] = 0, [TK_FLOAT16] = 1, [TK_INT32] = 2, [TK_UINT8] = 3,
    [TK_INT64] = 4,   [TK_INT16] = 7,   [TK_INT8] = 9,
};

/* clang-format off */
#define BYTE(member) {1, offsetof(tk_op_options, member), 0}
#define WORD(member) {4, offsetof(tk_op_options, member), 0}
#define DILATIONS {4, offsetof(tk_op_options, dilation_w), 1}, {4, offsetof(tk_op_options, dilation_h), 1}
#define STRIDES BYTE(padding), WORD(stride_w), WORD(stride_h)
/* clang-format on */

static const tk_options_layout layouts[] = {
    {TK_OP_CONV_2D, 1, {STRIDES, BYTE(activation), DILATIONS}},
    {TK_OP_DEPTHWISE_CONV_2D, 2, {STRIDES, WORD(depth_multiplier), BYTE(activation), DILATIONS}},
    {TK_OP_AVERAGE_POOL_2D, 5, {STRIDES, WORD(filter_w), WORD(filter_h), BYTE(activation)}},
    {TK_OP_MAX_POOL_2D, 5, {STRIDES, WORD(filter_w), WORD(filter_h), BYTE(activation)}},
    {TK_OP_FULLY_CONNECTED, 8, {BYTE(activation), BYTE(weights_format), BYTE(keep_dims)}},
    {TK_OP_SOFTMAX, 9, {WORD(beta)}},
    {TK_OP_CONCATENATION, 10, {WORD(axis), BYTE(activation)}},
    {TK_OP_ADD, 11, {BYTE(activation)}},
    {TK_OP_RESIZE_BILINEAR, 15, {{0}, {0}, BYTE(align_corners), BYTE(half_pixel_centers)}},
    {TK_OP_MUL, 21, {BYTE(activation)}},
    {TK_OP_GATHER, 23, {WORD(axis), WORD(batch_dims)}},
    {TK_OP_MEAN, 27, {BYTE(keep_dims)}},
    {TK_OP_REDUCE_MAX, 27, {BYTE(keep_dims)}},
    {TK_OP_REDUCE_PROD, 27, {BYTE(keep_dims)}},
    {TK_OP_SUB, 28, {BYTE(activation)}},
    {TK_OP_DIV, 29, {BYTE(activation)}},
    {TK_OP_STRIDED_SLICE,
     32,
     {WORD(begin_mask), WORD(end_mask), WORD(ellipsis_mask), WORD(new_axis_mask), WORD(shrink_axis_mask),
      BYTE(end_is_offset)}},
    {TK_OP_SPLIT, 35, {WORD(count)}},
    {TK_OP_PACK, 59, {WORD(count), WORD(axis)}},
    {TK_OP_RESIZE_NEAREST_NEIGHBOR, 74, {BYTE(align_corners), BYTE(half_pixel_centers)}},
    {TK_OP_LEAKY_RELU, 75, {WORD(alpha)}},
    {TK_OP_SPLIT_V, 79, {WORD(count)}},
    {TK_OP_GELU, 116, {BYTE(approximate)}},
};

const tk_options_layout *tk_tflite_options_layout(tk_op_kind kind)
{
    for (int i = 0; i < TK_COUNT(layouts); i++)
        if (layouts[i].kind == kind)
            return &layouts[i];
    return NULL;
}
