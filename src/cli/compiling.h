/* What `compile` and `profile` share: the options that choose a plan, and the way from a file to a program.
 */
#pragma once

#include "cli/command.h"
#include "package/request.h"

extern struct poptOption tk_compiling_options[];

/* Filled by those options, and by the command's own. */
extern tk_compile_request tk_requested;

/* Returns the model's graph, or NULL. */
const tk_graph *tk_compile_requested(tk_pool *pool, const char *path, tk_program *program, tk_error *error);
