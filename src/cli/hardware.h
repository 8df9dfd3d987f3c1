/* The options that describe a simulated node, shared by `simulate` and `battery`. */
#pragma once

#include "cli/command.h"
#include "sim/view.h"

extern const struct poptOption tk_hardware_options[];

/* Gives TK_EXIT_DONE once *setup has the hardware and the inference time: that of the options, else the cycle
 * model's for `model`, else the most that the shipped model may take. After TK_EXIT_FAILED only the
 * cycle model is missing, and *setup has that most. */
tk_exit tk_hardware_setup(bool two_chip, const tk_sim_model *model, tk_sim_setup *setup, tk_error *error);
