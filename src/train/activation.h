/* Which of the back end's activations a layer ends in. A graph can spell one in many ways, so it is told by
 * what it does to a range of numbers. */
#pragma once

#include "graph/chains.h"
#include "train/layers.h"

/* Sets the layer's activation to a tk_fused_activation followed by the chain that computes `tensor`, which
 * may be its root. Returns false, and changes nothing, if that is none of them. */
bool tk_activation_recognise(const tk_chains *chains, int32_t fused, int tensor, tk_layer *layer);

const char *tk_activation_name(tk_activation activation);
