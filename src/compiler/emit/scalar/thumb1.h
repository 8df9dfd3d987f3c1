/* The scalar kernels' inner loops in Thumb-1 assembly. Each call defines a function that the kernel files
 * describe, unless another layer has defined the same, and returns its name. */
#pragma once

#include "compiler/emit/code.h"

enum { TK_THUMB1_DENSE_WORDS = 3, TK_THUMB1_MOST_TAPS = 81 };

const char *tk_thumb1_conv(tk_code *code, int words);
const char *tk_thumb1_depthwise(tk_code *code, int block, int taps);
const char *tk_thumb1_dense(tk_code *code, int words);
const char *tk_thumb1_winograd(tk_code *code, int tiles, int depth);

/* With no long multiplication, a sum is multiplied by a few bits of the multiplier at a time. Whether that
 * many pieces will do for sums up to `largest`. */
bool tk_thumb1_can_rescale(int pieces, int64_t largest, tk_factor factor);
const char *tk_thumb1_store(tk_code *code, const tk_finish *finish, int pieces);
