/* A trained network as a float graph: norms folded into kernels, dropout left out, a softmax at the end. */
#pragma once

#include "graph/graph.h"
#include "train/network.h"

/* Fills an empty graph. Returns, in the graph's pool, the tensor that holds each layer's output. */
const int *tk_network_export(const tk_network *network, const float *weights, const tk_notes *notes,
                             tk_graph *graph);

/* Where a graph's kernel holds the weight from input `in` of `inputs` to output `out`. */
static inline size_t tk_exported_place(const tk_layer *layer, int inputs, int out, int in, int tap)
{
    if (layer->spec.kind == TK_LAYER_DEPTHWISE)
        return (size_t)tap * layer->channels + out;
    return ((size_t)out * layer->spec.height * layer->spec.width + tap) * inputs + in;
}
