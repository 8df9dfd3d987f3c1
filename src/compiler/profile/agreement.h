#pragma once

#include "compiler/plan/plan.h"

/* Whether two processors have given the same outputs: byte for byte, unless the plan computes in float. Its
 * last bits depend on the C library and on fused multiply-adds. */
bool tk_outputs_agree(const tk_plan *plan, const void *a, const void *b, tk_error *error);
