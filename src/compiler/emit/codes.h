/* A kernel for each step of a plan. */
#pragma once

#include "compiler/emit/compile.h"

/* The target's kernels where it has any; with no target, the plain ones. */
tk_code *tk_codes_make(tk_pool *pool, const tk_plan *plan, const tk_target *target, tk_savings savings);

/* A copy with large kernels where they save the most time for their size, as far as the flash allows. NULL if
 * there is none to put in. */
tk_code *tk_codes_enlarge(tk_pool *pool, const tk_plan *plan, const tk_compile_options *options,
                          tk_savings savings, const tk_code *codes);

typedef struct {
    size_t data_bytes, flash_bytes;
    double cycles;
} tk_code_totals;

tk_code_totals tk_codes_total(const tk_plan *plan, const tk_code *codes);
