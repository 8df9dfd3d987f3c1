/* Float ONNX files. */
#pragma once

#include "graph/graph.h"

typedef enum {
    TK_PORTS_NHWC,      /* images enter and leave with their channels last */
    TK_PORTS_AS_STORED, /* inputs and outputs keep the layout that the file gives them */
} tk_port_layout;

/* Fills an empty graph, which the caller frees whatever the result. A dynamic batch becomes 1. Constants are
 * already folded, but unused operators and tensors remain. Weights that are kept in files of their own are
 * looked for in `folder`, which may be NULL. */
bool tk_onnx_parse(const void *data, size_t size, const char *folder, tk_port_layout layout, tk_graph *graph,
                   tk_error *error);

/* Opset 13, channels first, with the notes as metadata. */
bool tk_onnx_write(const char *path, const tk_graph *graph, tk_error *error);
