#include "graph/graph.h"

#include "base/numbers.h"

#include <assert.h>
#include <ctype.h>
#include <string.h>

/* By number in the .tflite schema, so that operators which Tusker lacks can be refused by name. */
/* clang-format off */
static const char *const names[] = {
    "ADD", "AVERAGE_POOL_2D", "CONCATENATION", "CONV_2D", "DEPTHWISE_CONV_2D", "DEPTH_TO_SPACE",
    "DEQUANTIZE", "EMBEDDING_LOOKUP", "FLOOR", "FULLY_CONNECTED", "HASHTABLE_LOOKUP",
    "L2_NORMALIZATION", "L2_POOL_2D", "LOCAL_RESPONSE_NORMALIZATION", "LOGISTIC", "LSH_PROJECTION",
    "LSTM", "MAX_POOL_2D", "MUL", "RELU", "RELU_N1_TO_1", "RELU6", "RESHAPE", "RESIZE_BILINEAR", "RNN",
    "SOFTMAX", "SPACE_TO_DEPTH", "SVDF", "TANH", "CONCAT_EMBEDDINGS", "SKIP_GRAM", "CALL", "CUSTOM",
    "EMBEDDING_LOOKUP_SPARSE", "PAD", "UNIDIRECTIONAL_SEQUENCE_RNN", "GATHER", "BATCH_TO_SPACE_ND",
    "SPACE_TO_BATCH_ND", "TRANSPOSE", "MEAN", "SUB", "DIV", "SQUEEZE", "UNIDIRECTIONAL_SEQUENCE_LSTM",
    "STRIDED_SLICE", "BIDIRECTIONAL_SEQUENCE_RNN", "EXP", "TOPK_V2", "SPLIT", "LOG_SOFTMAX", "DELEGATE",
    "BIDIRECTIONAL_SEQUENCE_LSTM", "CAST", "PRELU", "MAXIMUM", "ARG_MAX", "MINIMUM", "LESS", "NEG",
    "PADV2", "GREATER", "GREATER_EQUAL", "LESS_EQUAL", "SELECT", "SLICE", "SIN", "TRANSPOSE_CONV",
    "SPARSE_TO_DENSE", "TILE", "EXPAND_DIMS", "EQUAL", "NOT_EQUAL", "LOG", "SUM", "SQRT", "RSQRT",
    "SHAPE", "POW", "ARG_MIN", "FAKE_QUANT", "REDUCE_PROD", "REDUCE_MAX", "PACK", "LOGICAL_OR",
    "ONE_HOT", "LOGICAL_AND", "LOGICAL_NOT", "UNPACK", "REDUCE_MIN", "FLOOR_DIV", "REDUCE_ANY",
    "SQUARE", "ZEROS_LIKE", "FILL", "FLOOR_MOD", "RANGE", "RESIZE_NEAREST_NEIGHBOR", "LEAKY_RELU",
    "SQUARED_DIFFERENCE", "MIRROR_PAD", "ABS", "SPLIT_V", "UNIQUE", "CEIL", "REVERSE_V2", "ADD_N",
    "GATHER_ND", "COS", "WHERE", "RANK", "ELU", "REVERSE_SEQUENCE", "MATRIX_DIAG", "QUANTIZE",
    "MATRIX_SET_DIAG", "ROUND", "HARD_SWISH", "IF", "WHILE", "NON_MAX_SUPPRESSION_V4",
    "NON_MAX_SUPPRESSION_V5", "SCATTER_ND", "SELECT_V2", "DENSIFY", "SEGMENT_SUM", "BATCH_MATMUL",
    "PLACEHOLDER_FOR_GREATER_OP_CODES", "CUMSUM", "CALL_ONCE", "BROADCAST_TO", "RFFT2D", "CONV_3D",
    "IMAG", "REAL", "COMPLEX_ABS", "HASHTABLE", "HASHTABLE_FIND", "HASHTABLE_IMPORT", "HASHTABLE_SIZE",
    "REDUCE_ALL", "CONV_3D_TRANSPOSE", "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE",
    "BROADCAST_ARGS", "RANDOM_STANDARD_NORMAL", "BUCKETIZE", "RANDOM_UNIFORM", "MULTINOMIAL", "GELU",
    "DYNAMIC_UPDATE_SLICE", "RELU_0_TO_1", "UNSORTED_SEGMENT_PROD", "UNSORTED_SEGMENT_MAX",
    "UNSORTED_SEGMENT_SUM", "ATAN2", "UNSORTED_SEGMENT_MIN", "SIGN", "BITCAST", "BITWISE_XOR",
    "RIGHT_SHIFT", "STABLEHLO_LOGISTIC", "STABLEHLO_ADD", "STABLEHLO_DIVIDE", "STABLEHLO_MULTIPLY",
    "STABLEHLO_MAXIMUM", "STABLEHLO_RESHAPE", "STABLEHLO_CLAMP", "STABLEHLO_CONCATENATE",
    "STABLEHLO_BROADCAST_IN_DIM", "STABLEHLO_CONVOLUTION", "STABLEHLO_SLICE", "STABLEHLO_CUSTOM_CALL",
    "STABLEHLO_REDUCE", "STABLEHLO_ABS", "STABLEHLO_AND", "STABLEHLO_COSINE", "STABLEHLO_EXPONENTIAL",
    "STABLEHLO_FLOOR", "STABLEHLO_LOG", "STABLEHLO_MINIMUM", "STABLEHLO_NEGATE", "STABLEHLO_OR",
    "STABLEHLO_POWER", "STABLEHLO_REMAINDER", "STABLEHLO_RSQRT", "STABLEHLO_SELECT",
    "STABLEHLO_SUBTRACT", "STABLEHLO_TANH", "STABLEHLO_SCATTER", "STABLEHLO_COMPARE",
    "STABLEHLO_CONVERT", "STABLEHLO_DYNAMIC_SLICE", "STABLEHLO_DYNAMIC_UPDATE_SLICE", "STABLEHLO_PAD",
    "STABLEHLO_IOTA", "STABLEHLO_DOT_GENERAL", "STABLEHLO_REDUCE_WINDOW", "STABLEHLO_SORT",
    "STABLEHLO_WHILE", "STABLEHLO_GATHER", "STABLEHLO_TRANSPOSE", "DILATE",
    "STABLEHLO_RNG_BIT_GENERATOR", "REDUCE_WINDOW", "STABLEHLO_COMPOSITE", "STABLEHLO_SHIFT_LEFT",
    "STABLEHLO_CBRT", "STABLEHLO_CASE"
};
/* clang-format on */

enum { MOST_OPERANDS = 1024 };

enum {
    I8 = 1 << TK_INT8,
    U8 = 1 << TK_UINT8,
    I16 = 1 << TK_INT16,
    I32 = 1 << TK_INT32,
    F32 = 1 << TK_FLOAT32,
    BOOL = 1 << TK_BOOL,
    USUAL = I8 | I16 | F32,
    ANY = USUAL | U8 | I32 | 1 << TK_INT64 | BOOL,
    CONSTANTS = 0
};
#define TEXT(formula) #formula
#define MAP(formula) TK_FORM_MAP, TEXT(formula)
#define MOVES(function) TK_FORM_MOVES, NULL
#define RESHAPES TK_FORM_RESHAPES, NULL
#define SHAPE(function) TK_FORM_OTHER, NULL
#define NAMED(name, function) name
#define SPELT(function) NULL
#define ABSENT NULL
#define ROW(name, number, operands, types, form, rule, lowering, gradient, onnx, options) \
    [number] = {#name, operands, types, form, TK_RULE_##rule, onnx},

const tk_operator *tk_operator_of(tk_op_kind kind)
{
    static const tk_operator rows[TK_OPERATOR_NUMBERS + 1] = {TK_OPERATORS(ROW)};
    return &rows[TK_MIN((unsigned)kind, TK_OPERATOR_NUMBERS)];
}

const char *tk_op_name(const tk_op *op)
{
    if (op->custom_name)
        return op->custom_name;
    if (tk_op_is_known(op))
        return tk_operator_of(op->kind)->name;
    return (int)op->kind < TK_COUNT(names) ? names[op->kind] : "an operator newer than this Tusker";
}

bool tk_op_is_known(const tk_op *op)
{
    return tk_operator_of(op->kind)->name;
}

int tk_op_position(const tk_op *op, char role)
{
    const char *operands = tk_operator_of(op->kind)->operands;
    for (int i = 0; operands && operands[i]; i++)
        if (toupper(operands[i]) == role)
            return i;
    return role == 'X' ? 0 : MOST_OPERANDS;
}

bool tk_op_check_operands(const tk_op *op, tk_error *error)
{
    const char *operands = tk_operator_of(op->kind)->operands;
    assert(operands);
    const char *outputs = strchr(operands, '>');
    int listed = (int)strcspn(operands, "+>"), most = operands[listed] == '+' ? MOST_OPERANDS : listed;
    bool outputs_fit = op->output_count == 1;
    if (outputs)
        outputs_fit = outputs[1] == '+' ? op->output_count > 0 : op->output_count == outputs[1] - '0';
    if (op->input_count > most || !outputs_fit)
        return tk_fail(error, "it cannot have %d inputs and %d outputs", op->input_count, op->output_count);
    for (int i = 0; i < TK_MAX(listed, op->input_count); i++)
        if (isupper(operands[TK_MIN(i, listed - 1)]) &&
            (i >= op->input_count || op->inputs[i] == TK_NO_TENSOR))
            return tk_fail(error, "its input %d is missing", i);
    return true;
}
