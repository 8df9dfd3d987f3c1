/* Runs the model named "model" on QEMU's mps3-an547, from in.bin to out.bin in the host's folder. */
#ifdef __arm__
#include "model.h"

#include <stdint.h>
#include <string.h>

enum { OPEN = 1, WRITE = 5, READ = 6, EXIT = 0x18 }; /* semihosting */
enum { READ_BINARY = 1, WRITE_BINARY = 5, DONE = 0x20026, FAILED = 0x20023 };

static int ask_host(int operation, const void *arguments)
{
    register int result __asm__("r0") = operation;
    register const void *block __asm__("r1") = arguments;
    __asm__ volatile("bkpt 0xab" : "+r"(result) : "r"(block) : "memory");
    return result;
}

static int ask(int operation, uintptr_t a, uintptr_t b, uintptr_t c)
{
    const uintptr_t arguments[] = {a, b, c};
    return ask_host(operation, arguments);
}

__attribute__((noinline)) static void run(void)
{
    const int in = ask(OPEN, (uintptr_t) "in.bin", READ_BINARY, strlen("in.bin"));
    const int out = ask(OPEN, (uintptr_t) "out.bin", WRITE_BINARY, strlen("out.bin"));
    while (ask(READ, in, (uintptr_t)model_input(), MODEL_INPUT_BYTES) == 0) {
        model_run();
        ask(WRITE, out, (uintptr_t)model_output(), MODEL_OUTPUT_BYTES);
    }
}

static void fault(void)
{
    ask_host(EXIT, (const void *)FAILED);
}

/* QEMU loads the data and clears the rest. */
static void reset(void)
{
    *(volatile uint32_t *)0xe000ed88 |= 0xf << 20; /* CPACR: the vector and floating-point unit */
    __asm__ volatile("dsb\nisb" ::: "memory");
    run();
    ask_host(EXIT, (const void *)DONE);
}

__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {(void (*)(void))0x20080000,
                                                                                   reset, fault, fault};
#endif
