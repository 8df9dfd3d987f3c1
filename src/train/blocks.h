/* The blocks that architecture files are made of, as layers. */
#pragma once

#include "train/network.h"

typedef struct {
    tk_pool *pool;
    tk_network *network;
    tk_error *error;
    bool failed; /* once a layer is refused, later ones are ignored */
    int line;
    tk_edge edge;
    tk_activation activation;
    bool norm;
    const tk_network *base; /* the network of --init, or NULL */
} tk_builder;

typedef struct {
    int channels, height, width, stride; /* c, k and s */
    int factor;                          /* t */
    bool full, shortcut;                 /* of FIR and DH */
    float dropout;
} tk_block;

/* Each continues from the network's last layer. */
typedef void tk_block_builder(tk_builder *builder, const tk_block *block);

tk_block_builder tk_block_conv, tk_block_depthwise, tk_block_separable, tk_block_inverted_residual,
    tk_block_harmonious, tk_block_derived_harmonious, tk_block_flipped_residual, tk_block_max_pool,
    tk_block_average_pool, tk_block_dense, tk_block_dropout, tk_block_head;

int tk_builder_add(tk_builder *builder, tk_layer_spec spec);

static inline int tk_builder_last(const tk_builder *builder)
{
    return builder->network->layer_count - 1;
}

/* The nearest multiple of `step` that is not more than a tenth below `channels`. */
int tk_round_channels(double channels, int step);
