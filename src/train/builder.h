/* Appends layers to a graph that will be trained. Each function returns the tensor of its layer's output.
 * Weights are left zero. Once a layer is refused, later ones are ignored. */
#pragma once

#include "train/layers.h"

/* TensorFlow's SAME puts an odd row of padding at the bottom; symmetric is (k - 1) / 2 on every side. */
typedef enum { TK_EDGE_VALID, TK_EDGE_SAME, TK_EDGE_SYMMETRIC } tk_edge;

typedef struct {
    tk_graph *graph;
    tk_error *error;
    tk_edge edge;
    bool norm;
    const tk_trainable *base; /* the graph of --init, or NULL */
    int matched;              /* its layer that matched the last filter; -1 once one has differed */
    bool failed;
    int last;
    int layers;
    size_t values, weights;
} tk_builder;

typedef struct {
    int channels, height, width, stride; /* c, k and s */
    int factor;                          /* t */
    bool full, shortcut;                 /* of FIR and DH */
    bool gives_logits;
    tk_activation activation;
} tk_arch_block;

int tk_build_input(tk_builder *builder, int height, int width, int channels, bool normalised);

/* CONV_2D, which on features is a dense layer, or DEPTHWISE_CONV_2D; then its norm or bias, and activation.
 */
int tk_build_filter(tk_builder *builder, tk_op_kind kind, int input, const tk_arch_block *block,
                    tk_activation activation);
int tk_build_pool(tk_builder *builder, tk_op_kind kind, int input, const tk_arch_block *block);
/* MEAN, REDUCE_MAX or RESHAPE: from a picture to features. */
int tk_build_features(tk_builder *builder, tk_op_kind kind, int input);
/* ADD, or CONCATENATION of channels. */
int tk_build_join(tk_builder *builder, tk_op_kind kind, int first, int second);
int tk_build_slice(tk_builder *builder, int input, int first_channel, int channels);
int tk_build_upsample(tk_builder *builder, int input);
int tk_build_dropout(tk_builder *builder, int input, float rate);

/* The base's operators up to the end of that layer, fitted to the input, which must be all there is so far.
 * Returns, in the graph's pool, the place of each of the base's tensors. */
const int *tk_build_from_base(tk_builder *builder, int layer);

static inline const tk_shape *tk_builder_shape(const tk_builder *builder, int tensor)
{
    return &builder->graph->tensors[tensor].shape;
}

static inline int tk_builder_channels(const tk_builder *builder, int tensor)
{
    return tk_shape_channels(tk_builder_shape(builder, tensor));
}

static inline bool tk_builder_is_flat(const tk_builder *builder, int tensor)
{
    return tk_builder_shape(builder, tensor)->rank != 4;
}
