/* A model from a file of either format, for Tusker's own programs. */
#pragma once

#include "engine/model.h"
#include "formats/load/load.h"

tk_model *tk_runner_open_as(const char *path, tk_onnx_reading reading, tk_error *error);

static inline tk_model *tk_runner_open(const char *path, tk_error *error)
{
    return tk_runner_open_as(path, (tk_onnx_reading){TK_PORTS_NHWC}, error);
}
