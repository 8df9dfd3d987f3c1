/* The options of train/options.h on the command line. */
#pragma once

#include "cli/command.h"
#include "train/options.h"

/* Those that shape the network, and all the rest. */
extern const struct poptOption tk_arch_option_table[], tk_run_option_table[];

/* The defaults, then the recipe unless it is NULL, then what the command line gave. */
bool tk_train_options_gather(tk_pool *pool, const char *recipe, tk_train_options *options, tk_error *error);
