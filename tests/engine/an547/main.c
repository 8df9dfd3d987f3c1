/* Runs the model named "model" on QEMU's mps3-an547, from in.bin to out.bin in the host's folder. */
#ifdef __arm__
#include "../bare_metal.h"
#include "model.h"

#include <string.h>

enum { READ_BINARY = 1, WRITE_BINARY = 5 };

static int ask(int operation, uintptr_t a, uintptr_t b, uintptr_t c)
{
    const uintptr_t arguments[] = {a, b, c};
    return ask_host(operation, (uintptr_t)arguments);
}

static bool run(void)
{
    const int in = ask(OPEN, (uintptr_t) "in.bin", READ_BINARY, strlen("in.bin"));
    const int out = ask(OPEN, (uintptr_t) "out.bin", WRITE_BINARY, strlen("out.bin"));
    while (ask(READ, in, (uintptr_t)model_input(), MODEL_INPUT_BYTES) == 0) {
        model_run();
        ask(WRITE, out, (uintptr_t)model_output(), MODEL_OUTPUT_BYTES);
    }
    return true;
}
#endif
