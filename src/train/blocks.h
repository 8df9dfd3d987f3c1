/* The blocks that architecture files are made of. */
#pragma once

#include "train/builder.h"

/* Each continues from the builder's last layer. */
typedef void tk_block_builder(tk_builder *builder, const tk_arch_block *block);

tk_block_builder tk_block_conv, tk_block_depthwise, tk_block_separable, tk_block_residual,
    tk_block_inverted_residual, tk_block_harmonious, tk_block_derived_harmonious, tk_block_flipped_residual,
    tk_block_max_pool, tk_block_average_pool, tk_block_dense;

/* The nearest multiple of `step` that is not more than a tenth below `channels`. */
int tk_round_channels(double channels, int step);
