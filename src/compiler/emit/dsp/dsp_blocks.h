/* The outer loop of the convolution kernels, which go through their strip once for each block of output
 * channels. */
#pragma once

#include "compiler/emit/dsp/dsp_rescale.h"

enum { TK_BLOCK = 4 }; /* channels in the block of most kernels */

/* Registers: the kernel's arguments. Only the first two keep their meaning. */
enum { TK_IN, TK_CONSTANTS, TK_OUT_ARGUMENT, TK_MORE_ARGUMENT };
/* Words of the frame. A kernel's own words and labels follow these. */
enum { TK_STRIP, TK_STRIP_END, TK_OUT, TK_BLOCK_OUT, TK_BLOCKS_END, TK_TABLE, TK_FIRST_OWN_WORD };
enum { TK_BLOCK_LOOP = 1, TK_FIRST_OWN_LABEL };

typedef struct {
    const void *context;
    const tk_rescaling *rescaling;
    int channels, block; /* in all, and in each block but the last */
    /* Adds the constants of some channels. */
    void (*add)(const void *context, int first, int count, tk_stream *stream);
    /* Emits one pass over the strip, from TK_IN to TK_STRIP_END, that leaves TK_CONSTANTS where it was. */
    void (*emit)(const void *context, tk_thumb *t, int count);
    int block_bytes; /* of a whole block's constants; set by tk_dsp_add_blocks */
} tk_dsp_blocks;

/* All the constants for one call of the kernel, which does the channels from `first` on. */
void tk_dsp_add_blocks(tk_dsp_blocks *blocks, int first, tk_stream *stream);

/* Takes registers for the output and any table. */
void tk_dsp_recall_places(const tk_rescaling *rescaling, tk_thumb *t, tk_rescale_places *places);

/* Returns the kernel's name. */
const char *tk_dsp_define_blocks(const tk_dsp_blocks *blocks, const tk_target *target, tk_code *code,
                                 const char *name, int frame_words);
