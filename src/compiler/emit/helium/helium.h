/* Kernels for Helium. What they do not cover goes to the DSP kernels, which the same cores run. */
#pragma once

#include "compiler/emit/target.h"

bool tk_helium_offer(const tk_target *target, const tk_step *step, tk_savings savings, tk_code *code);
