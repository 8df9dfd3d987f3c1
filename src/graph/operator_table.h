/* All that Tusker knows of each operator. Every folder expands the columns that it needs, so a row can name
 * code in folders that this one may not include. Names, numbers and the order of inputs are TensorFlow
 * Lite's.
 *
 * name, number  TK_OP_name, and its number in the .tflite schema
 * operands      a letter for each input: X values, W weights, B bias, K integers (constant, but for
 *               indices), S state, C conditions. Lower case may be left out, and + repeats. There is one
 *               output, unless > gives their number or +
 * types         that its first X may have; USUAL is int8, int16 and float32
 * form          its shape, and what it computes where that is short:
 *                 MAP(formula)  element by element, in float, from a, b, alpha and approximate
 *                 MOVES(f)      rearranges elements; f in graph/moves.c lists the copies
 *                 RESHAPES      changes no byte
 *                 SHAPE(f)      anything else; infer_f in graph/shapes.c. Its float kernel is its reference
 * rule          TK_RULE_rule: what its int8 form demands of scales
 * lowering      tk_lower_lowering in compiler/plan turns it into steps, for the host and every target
 * gradient      in src/train
 * onnx          NAMED(name, f) is read by tk_onnx_read_f and written by write_f in formats/onnx;
 *               SPELT(f) is only written, as other operators; ABSENT is neither
 * options       the .tflite table's type, then the member of tk_op_options for each of its fields */
#pragma once

/* clang-format off */
#define TK_OPERATORS(X) \
/* Layers with weights */ \
X(CONV_2D, 3, "XWb", USUAL, SHAPE(window), WEIGHTED, convolution, CONVOLUTION, \
  NAMED("Conv", convolution), (1, STRIDES, BYTE(activation), DILATIONS)) \
X(DEPTHWISE_CONV_2D, 4, "XWb", USUAL, SHAPE(window), WEIGHTED, convolution, DEPTHWISE, \
  NAMED("Conv", convolution), (2, STRIDES, WORD(depth_multiplier), BYTE(activation), DILATIONS)) \
X(FULLY_CONNECTED, 9, "XWb", USUAL, SHAPE(dense), WEIGHTED, convolution, CONVOLUTION, \
  NAMED("Gemm", dense), (8, BYTE(activation), BYTE(weights_format), BYTE(keep_dims))) \
X(TRANSPOSE_CONV, 67, "KWXb", USUAL, SHAPE(transposed), WEIGHTED, transposed, CONVOLUTION, \
  NAMED("ConvTranspose", transposed), (49, STRIDES, BYTE(activation))) \
X(BATCH_MATMUL, 126, "XX", USUAL, SHAPE(matmul), FREE, matmul, NONE, \
  NAMED("MatMul", product), (101, BYTE(adjoint_a), BYTE(adjoint_b))) \
\
/* State */ \
X(UNIDIRECTIONAL_SEQUENCE_LSTM, 44, "XWWWWWWWWwwwBBBBwbSSwwww", USUAL, SHAPE(lstm), \
  NONE, lstm, NONE, ABSENT, (71, BYTE(cell_activation), WORD(cell_clip), UNUSED, BYTE(time_major))) \
X(SVDF, 27, "XWWbS", I8 | F32, SHAPE(svdf), NONE, svdf, NONE, ABSENT, (6, WORD(rank), BYTE(activation))) \
X(READ_VARIABLE, 143, "S", ANY, SHAPE(variable), NONE, variable, NONE, ABSENT, (0)) \
X(ASSIGN_VARIABLE, 144, "SX", ANY, SHAPE(variable), NONE, variable, NONE, ABSENT, (0)) \
X(VAR_HANDLE, 142, "K", CONSTANTS, SHAPE(same), NONE, none, NONE, ABSENT, (0)) \
X(CALL_ONCE, 129, "K", CONSTANTS, SHAPE(same), NONE, none, NONE, ABSENT, (103, WORD(subgraph))) \
\
/* Pools, reductions and resizing */ \
X(AVERAGE_POOL_2D, 1, "X", USUAL, SHAPE(window), BLENDS, pool, MEAN, \
  NAMED("AveragePool", pool), (5, STRIDES, WORD(filter_w), WORD(filter_h), BYTE(activation))) \
X(MAX_POOL_2D, 17, "X", USUAL, SHAPE(window), SELECTS, pool, MAXIMUM, \
  NAMED("MaxPool", pool), (5, STRIDES, WORD(filter_w), WORD(filter_h), BYTE(activation))) \
X(L2_POOL_2D, 12, "X", F32, SHAPE(window), NONE, l2_pool, NONE, \
  ABSENT, (5, STRIDES, WORD(filter_w), WORD(filter_h), BYTE(activation))) \
X(SUM, 74, "XK", USUAL, SHAPE(reduction), FREE, reduction, GATHER, \
  NAMED("ReduceSum", reduction), (27, BYTE(keep_dims))) \
X(MEAN, 40, "XK", USUAL, SHAPE(reduction), FREE, reduction, MEAN, \
  NAMED("ReduceMean", reduction), (27, BYTE(keep_dims))) \
X(REDUCE_MAX, 82, "XK", USUAL, SHAPE(reduction), SELECTS, reduction, MAXIMUM, \
  NAMED("ReduceMax", reduction), (27, BYTE(keep_dims))) \
X(REDUCE_MIN, 89, "XK", USUAL, SHAPE(reduction), SELECTS, reduction, NONE, \
  NAMED("ReduceMin", reduction), (27, BYTE(keep_dims))) \
X(REDUCE_ALL, 140, "XK", BOOL, SHAPE(reduction), NONE, reduction, NONE, ABSENT, (27, BYTE(keep_dims))) \
X(REDUCE_ANY, 91, "XK", BOOL, SHAPE(reduction), NONE, reduction, NONE, ABSENT, (27, BYTE(keep_dims))) \
X(ARG_MAX, 56, "XK", USUAL | U8 | I32, SHAPE(reduction), NONE, reduction, NONE, \
  ABSENT, (40, BYTE(index_type))) \
X(ARG_MIN, 79, "XK", USUAL | U8 | I32, SHAPE(reduction), NONE, reduction, NONE, \
  ABSENT, (57, BYTE(index_type))) \
X(CUMSUM, 128, "XK", I8 | F32, SHAPE(running), NONE, reduction, NONE, \
  ABSENT, (102, BYTE(exclusive), BYTE(reverse))) \
X(REDUCE_PROD, 81, "XK", CONSTANTS, SHAPE(reduction), NONE, none, NONE, \
  ABSENT, (27, BYTE(keep_dims))) \
X(SOFTMAX, 25, "X", USUAL, SHAPE(rows), PROBABILITY, softmax, NONE, \
  NAMED("Softmax", softmax), (9, WORD(beta))) \
X(LOG_SOFTMAX, 50, "X", I8 | F32, SHAPE(rows), NONE, softmax, NONE, ABSENT, (0)) \
X(L2_NORMALIZATION, 11, "X", I8 | F32, SHAPE(rows), SIGNED_UNIT, l2_norm, NONE, \
  ABSENT, (12, BYTE(activation))) \
X(TFLite_Detection_PostProcess, TK_OWN_OPERATORS - 1, "XXW>4", I8 | U8 | F32, SHAPE(detection), \
  NONE, detection, NONE, ABSENT, (0)) \
X(RESIZE_BILINEAR, 23, "XK", I8 | F32, SHAPE(resize), BLENDS, resize, GATHER, \
  NAMED("Resize", resize), (15, UNUSED, UNUSED, BYTE(align_corners), BYTE(half_pixel_centers))) \
X(RESIZE_NEAREST_NEIGHBOR, 97, "XK", USUAL, SHAPE(resize), SELECTS, resize, GATHER, \
  NAMED("Resize", resize), (74, BYTE(align_corners), BYTE(half_pixel_centers))) \
\
/* Two tensors, broadcast */ \
X(ADD, 0, "XX", USUAL | I32, MAP(a + b), FREE, elementwise, ELEMENTWISE, \
  NAMED("Add", binary), (11, BYTE(activation))) \
X(SUB, 41, "XX", USUAL | I32, MAP(a - b), FREE, elementwise, ELEMENTWISE, \
  NAMED("Sub", binary), (28, BYTE(activation))) \
X(MUL, 18, "XX", USUAL | I32, MAP(a * b), FREE, elementwise, ELEMENTWISE, \
  NAMED("Mul", binary), (21, BYTE(activation))) \
X(DIV, 42, "XX", I8 | I32 | F32, MAP(a / b), NONE, elementwise, ELEMENTWISE, \
  NAMED("Div", binary), (29, BYTE(activation))) \
X(MAXIMUM, 55, "XX", USUAL | I32, MAP(a > b ? a : b), SELECTS, elementwise, ELEMENTWISE, \
  NAMED("Max", binary), (0)) \
X(MINIMUM, 57, "XX", USUAL | I32, MAP(a < b ? a : b), SELECTS, elementwise, ELEMENTWISE, \
  NAMED("Min", binary), (0)) \
X(POW, 78, "XX", F32, MAP(powf(a, b)), NONE, elementwise, ELEMENTWISE, \
  NAMED("Pow", binary), (0)) \
X(FLOOR_DIV, 90, "XX", F32, MAP(floorf(a / b)), NONE, elementwise, ELEMENTWISE, \
  SPELT(binary), (0)) \
X(FLOOR_MOD, 95, "XX", F32, \
  MAP(fmodf(a, b) != 0 && (a < 0) != (b < 0) ? fmodf(a, b) + b : fmodf(a, b)), NONE, elementwise, ELEMENTWISE, \
  NAMED("Mod", binary), (0)) \
X(SQUARED_DIFFERENCE, 99, "XX", USUAL | I32, MAP((a - b) * (a - b)), FREE, elementwise, ELEMENTWISE, ABSENT, (0)) \
X(PRELU, 54, "XX", USUAL, MAP(a < 0 ? a * b : a), FREE, elementwise, ELEMENTWISE, ABSENT, (0)) \
X(ADD_N, 106, "X+", I8 | F32, SHAPE(broadcast), NONE, add_n, NONE, ABSENT, (0)) \
\
/* Booleans */ \
X(LESS, 58, "XX", USUAL | I32, MAP(a < b), NONE, elementwise, NONE, ABSENT, (0)) \
X(LESS_EQUAL, 63, "XX", USUAL | I32, MAP(a <= b), NONE, elementwise, NONE, ABSENT, (0)) \
X(GREATER, 61, "XX", USUAL | I32, MAP(a > b), NONE, elementwise, NONE, ABSENT, (0)) \
X(GREATER_EQUAL, 62, "XX", USUAL | I32, MAP(a >= b), NONE, elementwise, NONE, ABSENT, (0)) \
X(EQUAL, 71, "XX", USUAL | I32 | BOOL, MAP(a == b), NONE, elementwise, NONE, ABSENT, (0)) \
X(NOT_EQUAL, 72, "XX", USUAL | I32 | BOOL, MAP(a != b), NONE, elementwise, NONE, ABSENT, (0)) \
X(LOGICAL_AND, 86, "XX", BOOL, MAP(a != 0 && b != 0), NONE, elementwise, NONE, ABSENT, (0)) \
X(LOGICAL_OR, 84, "XX", BOOL, MAP(a != 0 || b != 0), NONE, elementwise, NONE, ABSENT, (0)) \
X(LOGICAL_NOT, 87, "X", BOOL, MAP(a == 0), NONE, elementwise, NONE, ABSENT, (0)) \
X(SELECT_V2, 123, "CXX", USUAL | U8 | I32 | BOOL, SHAPE(broadcast), NONE, select, NONE, ABSENT, (0)) \
\
/* One tensor, element by element */ \
X(ABS, 101, "X", USUAL, MAP(fabsf(a)), NONE, elementwise, ELEMENTWISE, \
  NAMED("Abs", unary), (0)) \
X(CEIL, 104, "X", F32, MAP(ceilf(a)), NONE, elementwise, ELEMENTWISE, NAMED("Ceil", unary), (0)) \
X(COS, 108, "X", F32, MAP(cosf(a)), NONE, elementwise, ELEMENTWISE, \
  NAMED("Cos", unary), (0)) \
X(ELU, 111, "X", I8 | F32, MAP(a < 0 ? expm1f(a) : a), FREE, elementwise, ELEMENTWISE, \
  NAMED("Elu", elu), (0)) \
X(EXP, 47, "X", USUAL, MAP(expf(a)), NONE, elementwise, ELEMENTWISE, \
  NAMED("Exp", unary), (0)) \
X(FLOOR, 8, "X", F32, MAP(floorf(a)), NONE, elementwise, ELEMENTWISE, \
  NAMED("Floor", unary), (0)) \
X(GELU, 150, "X", I8 | F32, \
  MAP(approximate ? 0.5f * a * (1 + tanhf(0.797884561f * (a + 0.044715f * a * a * a))) \
                  : 0.5f * a * erfcf(a * -0.707106781f)), NONE, elementwise, ELEMENTWISE, \
  NAMED("Gelu", unary), (116, BYTE(approximate))) \
X(HARD_SWISH, 117, "X", I8 | F32, MAP(a * TK_LIMIT(a + 3, 0, 6) / 6), FREE, elementwise, ELEMENTWISE, \
  NAMED("HardSwish", unary), (0)) \
X(LEAKY_RELU, 98, "X", USUAL, MAP(a > 0 ? a : a * alpha), FREE, elementwise, ELEMENTWISE, \
  NAMED("LeakyRelu", unary), (75, WORD(alpha))) \
X(LOG, 73, "X", I8 | F32, MAP(logf(a)), NONE, elementwise, ELEMENTWISE, \
  NAMED("Log", unary), (0)) \
X(LOGISTIC, 14, "X", USUAL, /* with the cut-offs of the reference kernel */ \
  MAP(a > 16.619047f ? 1 : a < -9 ? expf(a) : 1 / (1 + expf(-a))), PROBABILITY, elementwise, ELEMENTWISE, \
  NAMED("Sigmoid", unary), (0)) \
X(NEG, 59, "X", F32, MAP(-a), NONE, elementwise, ELEMENTWISE, \
  NAMED("Neg", unary), (0)) \
X(RELU, 19, "X", USUAL, MAP(a < 0 ? 0 : a), SELECTS, elementwise, ELEMENTWISE, \
  NAMED("Relu", unary), (0)) \
X(RELU6, 21, "X", USUAL, MAP(TK_LIMIT(a, 0, 6)), SELECTS, elementwise, ELEMENTWISE, \
  SPELT(unary), (0)) \
X(RELU_N1_TO_1, 20, "X", USUAL, MAP(TK_LIMIT(a, -1, 1)), NONE, elementwise, ELEMENTWISE, \
  SPELT(unary), (0)) \
X(ROUND, 116, "X", F32, MAP(rintf(a)), NONE, elementwise, ELEMENTWISE, NAMED("Round", unary), (0)) \
X(RSQRT, 76, "X", USUAL, MAP(1 / sqrtf(a)), NONE, elementwise, ELEMENTWISE, \
  SPELT(unary), (0)) \
X(SIN, 66, "X", F32, MAP(sinf(a)), NONE, elementwise, ELEMENTWISE, \
  NAMED("Sin", unary), (0)) \
X(SQRT, 75, "X", F32, MAP(sqrtf(a)), NONE, elementwise, ELEMENTWISE, \
  NAMED("Sqrt", unary), (0)) \
X(SQUARE, 92, "X", F32, MAP(a * a), NONE, elementwise, ELEMENTWISE, \
  SPELT(unary), (0)) \
X(TANH, 28, "X", USUAL, MAP(tanhf(a)), SIGNED_UNIT, elementwise, ELEMENTWISE, \
  NAMED("Tanh", unary), (0)) \
\
/* Changes of type */ \
X(QUANTIZE, 114, "X", USUAL | U8 | I32, SHAPE(same), NONE, conversion, NONE, ABSENT, (0)) \
X(DEQUANTIZE, 6, "X", I8 | U8 | I16, SHAPE(same), NONE, conversion, NONE, ABSENT, (0)) \
X(CAST, 53, "X", ANY, SHAPE(same), NONE, conversion, NONE, ABSENT, (0)) \
X(ZEROS_LIKE, 93, "X", CONSTANTS, SHAPE(same), NONE, none, NONE, ABSENT, (0)) \
X(BROADCAST_ARGS, 145, "KK", CONSTANTS, SHAPE(sizes), NONE, none, NONE, ABSENT, (0)) \
X(SHAPE, 77, "X", CONSTANTS, SHAPE(rank), NONE, none, NONE, ABSENT, (0)) \
\
/* Rearranging */ \
X(RESHAPE, 22, "Xk", ANY, RESHAPES, SELECTS, reshape, GATHER, NAMED("Reshape", reshape), (0)) \
X(SQUEEZE, 43, "X", ANY, RESHAPES, SELECTS, reshape, GATHER, SPELT(reshape), (0)) \
X(EXPAND_DIMS, 70, "XK", ANY, RESHAPES, SELECTS, reshape, GATHER, SPELT(reshape), (0)) \
X(CONCATENATION, 2, "X+", ANY, MOVES(join), SELECTS, moves, GATHER, \
  NAMED("Concat", concatenation), (10, WORD(axis), BYTE(activation))) \
X(PACK, 83, "X+", ANY, MOVES(join), SELECTS, moves, GATHER, ABSENT, (59, WORD(count), WORD(axis))) \
X(SPLIT, 49, "KX>+", ANY, MOVES(split), SELECTS, moves, GATHER, SPELT(slice), (35, WORD(count))) \
X(SPLIT_V, 102, "XKK>+", ANY, MOVES(split), SELECTS, moves, GATHER, SPELT(slice), (79, WORD(count))) \
X(SLICE, 65, "XKK", ANY, MOVES(slice), SELECTS, moves, GATHER, SPELT(slice), (0)) \
X(STRIDED_SLICE, 45, "XKKK", ANY, MOVES(strided_slice), SELECTS, moves, GATHER, NAMED("Slice", slice), \
  (32, WORD(begin_mask), WORD(end_mask), WORD(ellipsis_mask), WORD(new_axis_mask), WORD(shrink_axis_mask), \
   BYTE(end_is_offset))) \
X(GATHER, 36, "XK", ANY, MOVES(gather), SELECTS, moves, GATHER, \
  NAMED("Gather", gather), (23, WORD(axis), WORD(batch_dims))) \
X(PAD, 34, "XK", ANY, MOVES(pad), SELECTS, moves, GATHER, NAMED("Pad", pad), (0)) \
X(PADV2, 60, "XKX", ANY, MOVES(pad), SELECTS, moves, GATHER, NAMED("Pad", pad), (0)) \
X(TRANSPOSE, 39, "XK", ANY, MOVES(transpose), SELECTS, moves, GATHER, NAMED("Transpose", transpose), (0)) \
X(SPACE_TO_BATCH_ND, 38, "XKK", ANY, MOVES(exchange_space_and_batch), SELECTS, moves, GATHER, ABSENT, (0)) \
X(BATCH_TO_SPACE_ND, 37, "XKK", ANY, MOVES(exchange_space_and_batch), SELECTS, moves, GATHER, ABSENT, (0)) \
X(UNPACK, 88, "X>+", ANY, MOVES(unpack), SELECTS, moves, GATHER, ABSENT, (64, WORD(count), WORD(axis))) \
X(TILE, 69, "XK", ANY, MOVES(tile), SELECTS, moves, GATHER, ABSENT, (0)) \
X(BROADCAST_TO, 130, "XK", ANY, MOVES(broadcast), SELECTS, moves, GATHER, ABSENT, (0)) \
X(FILL, 94, "KX", ANY, MOVES(broadcast), NONE, moves, NONE, ABSENT, (0)) \
X(REVERSE_V2, 105, "XK", ANY, MOVES(reverse), SELECTS, moves, GATHER, ABSENT, (0)) \
X(MIRROR_PAD, 100, "XK", ANY, MOVES(mirror), SELECTS, moves, GATHER, ABSENT, (77, BYTE(repeats_edge))) \
X(DEPTH_TO_SPACE, 5, "X", ANY, MOVES(exchange_space_and_depth), SELECTS, moves, GATHER, \
  ABSENT, (94, WORD(block_size))) \
X(SPACE_TO_DEPTH, 26, "X", ANY, MOVES(exchange_space_and_depth), SELECTS, moves, GATHER, \
  ABSENT, (19, WORD(block_size))) \
X(DYNAMIC_UPDATE_SLICE, 151, "XXK", ANY, MOVES(update_slice), SELECTS, moves, NONE, ABSENT, (0)) \
X(GATHER_ND, 107, "XK", ANY, MOVES(gather), NONE, moves, NONE, ABSENT, (0)) \
X(EMBEDDING_LOOKUP, 7, "KX", ANY, MOVES(gather), NONE, moves, NONE, ABSENT, (0)) \
\
/* Tusker's own, which no model file holds */ \
X(HISTORY, TK_OPERATOR_NUMBERS - 1, "SX", ANY, SHAPE(nothing), NONE, history, NONE, ABSENT, (0)) \
X(MISH, TK_OWN_OPERATORS, "X", F32, MAP(a * tanhf(logf(expf(a) + 1))), NONE, elementwise, ELEMENTWISE, \
  SPELT(unary), (0)) \
X(BATCH_NORM, TK_OWN_OPERATORS + 1, "XWWWW", F32, SHAPE(same), NONE, none, NONE, ABSENT, (0)) \
X(DROPOUT, TK_OWN_OPERATORS + 2, "X", F32, SHAPE(same), NONE, none, DROPOUT, ABSENT, (75, WORD(rate)))
/* clang-format on */

enum { TK_OWN_OPERATORS = 256, TK_OPERATOR_NUMBERS = 288 };

/* Clamps, and lets NaN through. */
#define TK_LIMIT(value, low, high) ((value) < (low) ? (low) : (value) > (high) ? (high) : (value))
