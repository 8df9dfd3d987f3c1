/* ONNX files. */
#pragma once

#include "graph/graph.h"

typedef enum {
    TK_PORTS_NHWC,      /* images enter and leave with their channels last */
    TK_PORTS_AS_STORED, /* inputs and outputs keep the layout that the file gives them */
} tk_port_layout;

typedef struct {
    tk_port_layout layout;
    const char
        *input_shapes;  /* as in "1x3x96x96", with a comma between inputs; NULL: an open batch becomes 1 */
    const char *folder; /* for weights that are kept in files of their own; may be NULL */
} tk_onnx_reading;

/* Fills an empty graph, which the caller frees whatever the result. Constants are already folded, but unused
 * operators and tensors remain. A quantised model comes as tk_graph_fold_quantization() takes it. */
bool tk_onnx_parse(const void *data, size_t size, const tk_onnx_reading *reading, tk_graph *graph,
                   tk_error *error);

/* Opset 13, channels first, with the notes as metadata. */
bool tk_onnx_write(const char *path, const tk_graph *graph, tk_error *error);
