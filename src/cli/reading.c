#include "cli/reading.h"

static const char *input_shapes;

const struct poptOption tk_reading_options[] = {
    {"input-shape", 0, POPT_ARG_STRING, &input_shapes, 0, "fix an ONNX model's open sizes, as in 1x3x96x96",
     "SHAPE,..."},
    POPT_TABLEEND,
};

tk_onnx_reading tk_reading(tk_port_layout layout)
{
    return (tk_onnx_reading){layout, input_shapes};
}
