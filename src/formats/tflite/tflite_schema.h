/* Where things are in a .tflite file, which is a FlatBuffer. The reader and the writer share this. */
#pragma once

#include "graph/graph.h"

#define TK_TFLITE_IDENTIFIER "TFL3"
enum { TK_TFLITE_VERSION = 3 };

/* The slots of each table's fields. */
enum {
    TK_MODEL_VERSION,
    TK_MODEL_OPCODES,
    TK_MODEL_SUBGRAPHS,
    TK_MODEL_DESCRIPTION,
    TK_MODEL_BUFFERS,
    TK_MODEL_METADATA = 6
};
enum { TK_SUBGRAPH_TENSORS, TK_SUBGRAPH_INPUTS, TK_SUBGRAPH_OUTPUTS, TK_SUBGRAPH_OPERATORS };
enum {
    TK_TENSOR_SHAPE,
    TK_TENSOR_TYPE,
    TK_TENSOR_BUFFER,
    TK_TENSOR_NAME,
    TK_TENSOR_QUANTIZATION,
    TK_TENSOR_IS_VARIABLE,
    TK_TENSOR_SPARSITY
};
enum { TK_QUANTIZATION_SCALE = 2, TK_QUANTIZATION_ZERO_POINT, TK_QUANTIZATION_AXIS = 6 };
enum { TK_BUFFER_DATA, TK_BUFFER_OFFSET, TK_BUFFER_SIZE };
enum {
    TK_OPERATOR_OPCODE,
    TK_OPERATOR_INPUTS,
    TK_OPERATOR_OUTPUTS,
    TK_OPERATOR_OPTIONS_TYPE,
    TK_OPERATOR_OPTIONS,
    TK_OPERATOR_CUSTOM_OPTIONS
};
enum { TK_OPCODE_SMALL_NUMBER, TK_OPCODE_CUSTOM_NAME, TK_OPCODE_VERSION, TK_OPCODE_NUMBER };
enum { TK_TFLITE_CUSTOM = 32 }; /* the number of every operator that goes by a name */
enum { TK_VARIABLE_CONTAINER, TK_VARIABLE_NAME };
enum { TK_METADATA_NAME, TK_METADATA_BUFFER };

/* The schema's number for each tk_type before TK_OTHER_TYPE. */
extern const uint8_t tk_tflite_types[TK_OTHER_TYPE];

/* One field of an options table. Its slot is its place in the list. */
typedef struct {
    uint8_t size;   /* 1 or 4 bytes in the file; 0 for a slot that Tusker does not use */
    uint8_t offset; /* of its four-byte member of tk_op_options */
    uint8_t absent; /* its value when the file leaves it out */
} tk_option_field;

typedef struct {
    uint8_t union_type;
    tk_option_field fields[8];
} tk_options_layout;

/* NULL for an operator whose options Tusker does not use. */
const tk_options_layout *tk_tflite_options_layout(tk_op_kind kind);

/* The options of TFLite_Detection_PostProcess are a FlexBuffer: a map from names to numbers. False if it is
 * damaged. */
bool tk_detection_options_parse(const uint8_t *data, size_t size, tk_op_options *options);
enum { TK_DETECTION_OPTIONS_BYTES = 320 };
/* Returns how many of the bytes it took. */
size_t tk_detection_options_format(const tk_op_options *options, uint8_t bytes[TK_DETECTION_OPTIONS_BYTES]);

/* TensorFlow Lite's metadata tools append a model's label files to it as a ZIP archive, uncompressed. If the
 * graph has no labels, this takes those of the first packed file that has a line for each of its scores. */
void tk_tflite_read_packed_labels(const uint8_t *file, size_t size, tk_graph *graph);
