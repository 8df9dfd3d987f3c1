/* A trained network that another starts from. */
#pragma once

#include "graph/graph.h"
#include "train/network.h"
#include "train/options.h"

typedef struct {
    tk_network network;
    float *weights;
    tk_notes notes;
} tk_pretrained;

/* `path` is a run's folder, a checkpoint, or a float or int8 model file. Everything lives in the pool. */
bool tk_pretrained_read(tk_pool *pool, const char *path, tk_pretrained *pretrained, tk_error *error);

/* The network that the options describe. If they have `init`, *pretrained gets that. */
bool tk_train_network(tk_pool *pool, const tk_train_options *options, int class_count, tk_network *network,
                      tk_pretrained *pretrained, tk_error *error);

/* The trainable form of a graph. Its notes still point into the graph. */
bool tk_pretrained_from_graph(tk_pool *pool, const tk_graph *graph, tk_pretrained *pretrained,
                              tk_error *error);

/* Copies the weights of the layers that the two networks have in common from the start, and returns the first
 * layer that is new. Classes that both know keep their rows of the classifier. */
int tk_pretrained_transfer(const tk_pretrained *pretrained, const tk_network *network, const tk_notes *notes,
                           float *weights);

/* The index of the label, in any letter case, or -1. */
int tk_notes_find_label(const tk_notes *notes, const char *label);
