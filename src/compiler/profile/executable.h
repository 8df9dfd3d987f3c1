/* A program built for a Cortex-M core with arm-none-eabi-gcc -O2, and the addresses that matter in it. */
#pragma once

#include "compiler/emit/compile.h"

enum {
    TK_FLASH_ADDRESS = 0x08000000,
    TK_RAM_ADDRESS = 0x20000000,
    TK_STATICS_ADDRESS = 0x38000000,
    TK_PAGE_BYTES = 4096
};

typedef struct {
    uint8_t *flash; /* followed by zeros up to a whole page, and one more */
    uint32_t flash_bytes;
    uint8_t *statics; /* the state, and what libm keeps; up to a whole page */
    uint32_t static_bytes;
    uint32_t input_function, output_function, run_function;
    uint32_t *step_functions;
} tk_executable;

/* The arena lies at TK_RAM_ADDRESS, and all other variables at TK_STATICS_ADDRESS. */
bool tk_executable_build(tk_pool *pool, const tk_program *program, tk_executable *executable,
                         tk_error *error);
