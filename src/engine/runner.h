/* A model from a file of either format, for Tusker's own programs. */
#pragma once

#include "engine/model.h"
#include "formats/load/load.h"

/* It is libtusker's model, under the names that the tools use. */
typedef tk_model tk_runner;
#define tk_runner_from_graph tk_model_from_graph
#define tk_runner_describe tk_model_describe
#define tk_runner_graph tk_model_graph
#define tk_runner_run tk_model_run_afresh
#define tk_runner_close tk_model_close

tk_runner *tk_runner_open_as(const char *path, tk_onnx_reading reading, tk_error *error);

static inline tk_runner *tk_runner_open(const char *path, tk_error *error)
{
    return tk_runner_open_as(path, (tk_onnx_reading){TK_PORTS_NHWC}, error);
}
