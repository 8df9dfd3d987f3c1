/* Keeps a command from writing over what it reads. */
#pragma once

#include "base/error.h"

#include <popt.h>

/* Declares the files that the parsed options name as outputs (see base/file.h), and fails if another option
 * or an argument names one of them too. `arguments` ends with NULL. */
bool tk_outputs_declare(const struct poptOption *options, const char *const *arguments, tk_error *error);
