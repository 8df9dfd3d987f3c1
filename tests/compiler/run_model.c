/* Runs a generated model on the inputs on standard input. Built with AddressSanitizer, which puts guard bytes
 * on both sides of the arena and stops at any access to them. */
#include "model.h"

#include <stdio.h>

int main(void)
{
    while (fread(model_input(), MODEL_INPUT_BYTES, 1, stdin) == 1) {
        model_run();
        fwrite(model_output(), MODEL_OUTPUT_BYTES, 1, stdout);
    }
    return 0;
}
