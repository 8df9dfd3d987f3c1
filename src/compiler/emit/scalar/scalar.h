/* Kernels for cores with no SIMD instructions: the Cortex-M0+ and RV32IM. See kernels/scalar_conv.h. */
#pragma once

#include "compiler/emit/target.h"

tk_offer tk_scalar_offer;
