/* What `compile` and `profile` share: the options that choose a plan, and the way from a file to a program.
 */
#pragma once

#include "cli/command.h"
#include "compiler/emit/compile.h"

extern struct poptOption tk_compiling_options[];
#define TK_COMPILING_OPTIONS                                                          \
    {                                                                                 \
        NULL, 0, POPT_ARG_INCLUDE_TABLE, tk_compiling_options, 0, "The target:", NULL \
    }

/* A zeroed one can be freed. */
typedef struct {
    tk_graph graph;
    tk_plan plan;
    tk_program program;
} tk_compilation;

tk_exit tk_compilation_start(tk_compilation *c, const char *model_path, const char *name, tk_error *error);
void tk_compilation_free(tk_compilation *c);
