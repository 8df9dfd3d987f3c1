/* A model compiled for a Cortex-M core and run in an emulator that models its cycles. Needs
 * arm-none-eabi-gcc. */
#pragma once

#include "graph/graph.h"

typedef struct {
    uint64_t cycles;
    size_t flash_bytes, ram_bytes; /* RAM includes the stack */
} tk_cost;

/* `target` is "cortex-m4" or "cortex-m7". */
bool tk_profile_cost(const tk_graph *graph, const char *target, tk_cost *cost, tk_error *error);
/* Of the fastest plan within that much flash. */
bool tk_profile_cost_within(const tk_graph *graph, const char *target, size_t max_flash, tk_cost *cost,
                            tk_error *error);
