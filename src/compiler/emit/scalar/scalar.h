/* Kernels for cores with only a 32-bit multiplier: the Cortex-M0+ and RV32IM. */
#pragma once

#include "compiler/emit/target.h"

bool tk_scalar_offer(const tk_target *target, const tk_step *step, tk_savings savings, tk_code *code);
extern tk_offer *const tk_scalar_large_offers[];
