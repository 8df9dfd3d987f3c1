/* Faster ADD, SUB and MUL, in C that suits any microcontroller. */
#pragma once

#include "compiler/emit/target.h"

bool tk_binary_offer(const tk_step *step, tk_savings savings, tk_code *code);
