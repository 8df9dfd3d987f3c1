/* NAME_self_test.c, which holds the generated code to the answers that the host's engine gives. */
#pragma once

#include "compiler/emit/compile.h"

bool tk_self_test_add(const tk_graph *graph, const tk_program *program, tk_files *files, tk_error *error);
