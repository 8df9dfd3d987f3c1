/* Runs a generated model on the inputs on standard input. Built with AddressSanitizer, which puts guard bytes
 * on both sides of the arena and stops at any access to them. */
#include "model.h"

#include <stdio.h>

#ifndef RUNS_BEFORE_RESET
#define RUNS_BEFORE_RESET (-1)
#endif

int main(void)
{
    for (int run = 0; fread(model_input(), MODEL_INPUT_BYTES, 1, stdin) == 1; run++) {
        if (run == RUNS_BEFORE_RESET)
            model_reset();
        model_run();
        fwrite(model_output(), MODEL_OUTPUT_BYTES, 1, stdout);
    }
    return 0;
}
