/* What `compile` and `profile` share: the options that choose a plan, and the way from a file to a program.
 */
#pragma once

#include "cli/command.h"
#include "package/request.h"

extern struct poptOption tk_compiling_options[];
#define TK_COMPILING_OPTIONS                                                          \
    {                                                                                 \
        NULL, 0, POPT_ARG_INCLUDE_TABLE, tk_compiling_options, 0, "The target:", NULL \
    }

/* Filled by those options, and by the command's own. */
extern tk_compile_request tk_requested;

tk_exit tk_compilation_start(tk_compilation *c, const char *model_path, tk_error *error);
