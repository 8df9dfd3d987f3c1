/* The options that describe a simulated node, shared by `simulate` and `battery`. */
#pragma once

#include "cli/command.h"
#include "sim/view.h"

extern const struct poptOption tk_hardware_options[];

/* Fills *setup with the hardware and the inference time: that of the options, else the cycle model's for
 * `model`, else the most that the shipped model may take. If it fails and the usage is not to blame, only the
 * cycle model is missing, and *setup has that most. */
bool tk_hardware_setup(bool two_chip, const tk_sim_model *model, tk_sim_setup *setup, tk_error *error);
