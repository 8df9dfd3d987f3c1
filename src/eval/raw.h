#pragma once

#include "engine/runner.h"

/* Runs the model on every input in a file or pipe, on all cores, and writes the outputs back to back.
 * Fails, leaving no output, unless the file holds a whole number of inputs. */
bool tk_run_raw(tk_pool *pool, const tk_model *runner, const char *input_path, const char *output_path,
                tk_error *error);
