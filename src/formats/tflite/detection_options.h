/* The options of TFLite_Detection_PostProcess, which are a FlexBuffer: a map from names to numbers. */
#pragma once

#include "graph/graph.h"

/* False if it is damaged. */
bool tk_detection_options_parse(const uint8_t *data, size_t size, tk_op_options *options);

enum { TK_DETECTION_OPTIONS_BYTES = 320 };
/* Returns how many of the bytes it took. */
size_t tk_detection_options_format(const tk_op_options *options, uint8_t bytes[TK_DETECTION_OPTIONS_BYTES]);
