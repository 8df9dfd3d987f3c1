/* What the Helium kernels and the compiler, which packs their constants, must agree on. */
#pragma once

#include "compiler/kernels/window.h"

enum { TK_HELIUM_CONSTANTS = 12 }; /* words for each four channels */
enum { TK_HELIUM_TALLEST = 16 };   /* rows of a kernel */

/* What a layer's factors need of tk_helium_rescale(). */
enum {
    TK_SHIFTS_LEFT = 1,   /* some factor is 1 or more */
    TK_KEEPS_NEGATIVE = 2 /* results below zero are not all clamped away */
};

/* Whether every window is one run of input bytes, which needs no copy. */
TK_KERNEL int32_t tk_helium_reads_in_place(const tk_window *w)
{
    return w->kernel_h == 1 && w->kernel_w == 1 && !w->pad_top && !w->pad_left &&
           (w->out_h * w->pool - 1) * w->stride_h < w->in_h &&
           (w->out_w * w->pool - 1) * w->stride_w < w->in_w;
}

/* Where a block of eight starts. The last goes back over the one before rather than past the end. */
TK_KERNEL int32_t tk_helium_block_start(int32_t first, int32_t channels)
{
    return channels < 8 ? 0 : channels % 8 && first > channels - 8 ? channels - 8 : first;
}
