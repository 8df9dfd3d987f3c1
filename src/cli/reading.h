/* The option that fixes an ONNX model's open sizes. */
#pragma once

#include "formats/onnx/onnx.h"

#include <popt.h>

extern const struct poptOption tk_reading_options[];
#define TK_READING_OPTIONS                                                         \
    {                                                                              \
        NULL, 0, POPT_ARG_INCLUDE_TABLE, (void *)tk_reading_options, 0, NULL, NULL \
    }

tk_onnx_reading tk_reading(tk_port_layout layout);
