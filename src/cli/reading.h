/* The option that fixes an ONNX model's open sizes. */
#pragma once

#include "formats/onnx/onnx.h"

#include <popt.h>

extern const struct poptOption tk_reading_options[];

tk_onnx_reading tk_reading(tk_port_layout layout);
