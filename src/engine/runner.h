/* A model from a file of either format, for Tusker's own programs. */
#pragma once

#include "engine/model.h"
#include "formats/load/load.h"

/* It lives in the pool. */
const tk_model *tk_runner_open_as(tk_pool *pool, const char *path, tk_onnx_reading reading, tk_error *error);

static inline const tk_model *tk_runner_open(tk_pool *pool, const char *path, tk_error *error)
{
    return tk_runner_open_as(pool, path, (tk_onnx_reading){TK_PORTS_NHWC}, error);
}
