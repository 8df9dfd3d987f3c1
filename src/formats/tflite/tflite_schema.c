#include "formats/tflite/tflite_schema.h"

#include "base/numbers.h"

const uint8_t tk_tflite_types[TK_OTHER_TYPE] = {
    [TK_FLOAT32] = 0, [TK_FLOAT16] = 1, [TK_INT32] = 2, [TK_UINT8] = 3,
    [TK_INT64] = 4,   [TK_INT16] = 7,   [TK_INT8] = 9,  [TK_BOOL] = 6,
};

/* clang-format off */
#define BYTE(member) {1, offsetof(tk_op_options, member), 0}
#define WORD(member) {4, offsetof(tk_op_options, member), 0}
#define DILATIONS {4, offsetof(tk_op_options, dilation_w), 1}, {4, offsetof(tk_op_options, dilation_h), 1}
#define STRIDES BYTE(padding), WORD(stride_w), WORD(stride_h)
#define UNUSED {0}
#define LAYOUT(type, ...) {type, {__VA_ARGS__}}
#define WITH_END(...) LAYOUT(__VA_ARGS__, UNUSED)
#define ROW(name, number, operands, types, form, rule, lowering, gradient, onnx, options) [number] = WITH_END options,
/* clang-format on */

const tk_options_layout *tk_tflite_options_layout(tk_op_kind kind)
{
    static const tk_options_layout layouts[] = {TK_OPERATORS(ROW)};
    return (int)kind < TK_COUNT(layouts) && layouts[kind].union_type ? &layouts[kind] : NULL;
}
