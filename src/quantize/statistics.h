/* The values that a float graph's tensors take on sample inputs. */
#pragma once

#include "graph/chains.h"
#include "quantize/quantize.h"

enum { TK_HISTOGRAM_MOST_BINS = 2048 };

typedef struct {
    tk_range extent;
    float start, bin_width; /* the bins just cover the extent */
    int bins;
    const uint64_t *counts; /* zeros, which int8 holds exactly, are left out. */
} tk_histogram;

/* Indexed by tensor; those that are not stored have no counts. */
tk_histogram *tk_histograms_gather(tk_pool *pool, const tk_chains *chains, const tk_samples *samples,
                                   tk_error *error);

int tk_samples_threads(const tk_samples *samples);
