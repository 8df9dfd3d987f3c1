/* TensorFlow Lite's metadata tools append a model's label files to it as a ZIP archive, uncompressed. */
#pragma once

#include "graph/graph.h"

/* If the graph has no labels, takes those of the first packed file that has a line for each of its scores. */
void tk_tflite_read_packed_labels(const uint8_t *file, size_t size, tk_graph *graph);
