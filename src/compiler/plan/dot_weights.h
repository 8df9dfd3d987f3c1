/* Weights as tk_dot() reads them. */
#pragma once

#include "compiler/kernels/dot.h"
#include "graph/graph.h"

/* The method for these weights and values of this size, or the more general `other`. */
int32_t tk_dot_method(const tk_tensor *weights, size_t value_bytes, int32_t other);

/* Writes the words of four rows of `depth` weights, and returns their end. A NULL row is all zeros. */
int32_t *tk_dot_pack(int32_t *words, int32_t method, const int8_t *const rows[TK_DOT_ROWS], int32_t depth);

/* Writes one of the biases, which may be NULL, as two words. */
int32_t *tk_long_bias_pack(int32_t *words, const tk_tensor *biases, int32_t index);
