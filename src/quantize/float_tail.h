/* One int8 tensor has one scale, which cannot serve boxes in hundreds of pixels and scores below 1. */
#pragma once

#include "quantize/statistics.h"

/* For each tensor, whether it must stay in float: it has parts of unlike ranges, or is made from one that
 * has, and nothing but cheap operators lie between it and the outputs. */
bool *tk_find_float_tail(tk_pool *pool, const tk_chains *chains, const tk_histogram *histograms);
