/* The manual page and the shell completion, made from the commands' own descriptions. Each list ends with
 * NULL. */
#pragma once

#include "cli/command.h"

void tk_print_manual(const tk_command *const *commands);
void tk_print_completion(const tk_command *const *commands);
