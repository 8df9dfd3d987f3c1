/* A model from a file of either format, for Tusker's own programs. */
#pragma once

#include "formats/load/load.h"

/* An int8 or a float model. Used like libtusker's tk_model. */
typedef struct tk_runner tk_runner;

tk_runner *tk_runner_open(const char *path, tk_error *error);
tk_runner *tk_runner_open_as(const char *path, tk_port_layout layout, tk_error *error);
/* Takes over the graph, whatever the result, and leaves *graph empty. */
tk_runner *tk_runner_from_graph(tk_graph *graph, tk_error *error);
const tk_description *tk_runner_describe(const tk_runner *runner);
const tk_graph *tk_runner_graph(const tk_runner *runner);
void tk_runner_run(const tk_runner *runner, const void *input, void *output, void *workspace);
void tk_runner_close(tk_runner *runner);
