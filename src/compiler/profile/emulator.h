/* A compiled model's machine code, run in Unicorn. Any access outside its flash, arena and stack stops it. */
#pragma once

#include "compiler/emit/compile.h"

typedef struct tk_emulator tk_emulator;

typedef struct {
    uint64_t cycles, instructions;
    const uint64_t *step_cycles; /* good until the next run */
    size_t flash_bytes, stack_bytes;
    size_t ram_bytes; /* the arena, the state and the stack */
} tk_run_cost;

/* Builds the program, which must outlive the emulator. That lives in the pool. */
tk_emulator *tk_emulator_open(tk_pool *pool, const tk_program *program, tk_error *error);
/* Caches and branch predictors start cold, as after sleep. */
bool tk_emulator_run(tk_emulator *emulator, const void *input, void *output, tk_run_cost *cost,
                     tk_error *error);

/* The next run starts from the model's initial state. */
void tk_emulator_reset(tk_emulator *emulator);
