/* Starts a Cortex-M program under QEMU, which loads the data and clears the rest. The program that includes
 * this defines run(), and its linker script defines stack_top. */
#ifndef TESTS_ENGINE_BARE_METAL_H
#define TESTS_ENGINE_BARE_METAL_H

#include <stdbool.h>
#include <stdint.h>

enum { OPEN = 1, WRITE = 5, READ = 6, EXIT = 0x18 }; /* semihosting's operations */
enum { DONE = 0x20026, FAILED = 0x20023 };           /* and its reasons to exit */

/* QEMU's exit status is 0 if this returns true. Inlined, it might use the unit that reset() turns on. */
__attribute__((noinline)) static bool run(void);

static int ask_host(int operation, uintptr_t argument)
{
    register int r0 __asm__("r0") = operation;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

static void fault(void)
{
    ask_host(EXIT, FAILED);
}

static void reset(void)
{
    *(volatile uint32_t *)0xe000ed88 |= 0xf << 20; /* CPACR: the floating-point and vector unit */
    __asm__ volatile("dsb\nisb" ::: "memory");
    ask_host(EXIT, run() ? DONE : FAILED);
}

void stack_top(void); /* only an address */
__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {stack_top, reset, fault,
                                                                                   fault};

#endif
