/* .tflite files. */
#pragma once

#include "graph/graph.h"

enum { TK_MODEL_FILE_LIMIT = 512 << 20 };

/* Fills an empty graph, which the caller frees whatever the result. In a graph that was read, every index is
 * in range, every constant has its full size, and each tensor is written once, before it is read. */
bool tk_tflite_parse(const void *data, size_t size, tk_graph *graph, tk_error *error);
bool tk_tflite_read(const char *path, tk_graph *graph, tk_error *error);
/* As tk_tflite_parse, but int8 constants are not copied: they point into `data`. */
bool tk_tflite_borrow(const void *data, size_t size, tk_graph *graph, tk_error *error);

/* The bytes of the file, in `pool`. The graph must have no resource variables. */
const void *tk_tflite_serialize(tk_pool *pool, const tk_graph *graph, size_t *size);
bool tk_tflite_write(const char *path, const tk_graph *graph, tk_error *error);
