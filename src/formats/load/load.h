/* Model files of either format, and models of any number type. */
#pragma once

#include "formats/onnx/onnx.h"

/* Reads a .tflite or ONNX file, told apart by content, into an empty graph that the caller frees whatever the
 * result, and folds it. `reading` chooses the layout and sizes of an ONNX file's ports; its folder is the
 * file's. */
bool tk_graph_load(const char *path, tk_onnx_reading reading, tk_graph *graph, tk_error *error);
bool tk_graph_parse(const void *data, size_t size, const tk_onnx_reading *reading, tk_graph *graph,
                    tk_error *error);

/* Whether the graph computes in float, as against having at most float inputs and outputs. */
bool tk_graph_is_float(const tk_graph *graph);
