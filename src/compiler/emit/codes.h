/* A kernel for each step of a plan. */
#pragma once

#include "compiler/emit/compile.h"

/* The target's kernels where it has any; with no target, the plain ones. */
tk_code *tk_codes_make(tk_pool *pool, const tk_plan *plan, const tk_target *target, tk_savings savings);

/* Kernels that are faster than a step's usual one for more flash or RAM. Each has its step's number. */
typedef struct {
    int count;
    tk_code *codes;
} tk_large_codes;

tk_large_codes tk_codes_make_large(tk_pool *pool, const tk_plan *plan, const tk_target *target,
                                   tk_savings savings);

/* `codes` if they fit the flash. Otherwise each step's smallest kernel, and its others join `large`, so that
 * a tight limit slows only the steps that it must. */
tk_code *tk_codes_shrink(tk_pool *pool, const tk_plan *plan, const tk_compile_options *options,
                         tk_savings savings, tk_code *codes, tk_large_codes *large);

/* A copy with large kernels where they save the most time for their size, as far as the flash allows, but
 * none that needs more scratch than `most_scratch`. That is set to the most that one of them does need. NULL
 * if there is none to put in. */
tk_code *tk_codes_enlarge(tk_pool *pool, const tk_plan *plan, const tk_compile_options *options,
                          const tk_code *codes, tk_large_codes large, size_t *most_scratch);

typedef struct {
    size_t data_bytes, flash_bytes;
    double cycles;
} tk_code_totals;

tk_code_totals tk_codes_total(const tk_plan *plan, const tk_code *codes);
