/* The plain copy and nearest-neighbour resize, with the usual short runs of bytes made constant so that each
 * is a move or two and not a call. */
#pragma once

#include "compiler/kernels/common.h"

void tk_copy_short_runs(const void *copy, const tk_call *call);
void tk_resize_short_runs(const void *resize, const tk_call *call);
