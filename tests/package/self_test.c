/* Runs a model's self-test on QEMU's mps2-an386, a Cortex-M4. The exit status is 0 if it passes. */
#ifdef __arm__
#include "model.h"

enum { EXIT = 0x18, DONE = 0x20026, FAILED = 0x20023 }; /* semihosting */

static void leave(int reason)
{
    register int operation __asm__("r0") = EXIT;
    register int argument __asm__("r1") = reason;
    __asm__ volatile("bkpt 0xab" : "+r"(operation) : "r"(argument) : "memory");
}

static void fault(void)
{
    leave(FAILED);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the stack protector's names */
__attribute__((used)) uintptr_t __stack_chk_guard = 0x5afe57ac;
__attribute__((used)) void __stack_chk_fail(void)
{
    fault();
}
/* NOLINTEND(bugprone-reserved-identifier) */

__attribute__((noinline)) static void run(void)
{
    leave(model_self_test() ? DONE : FAILED);
}

static void reset(void)
{
    *(volatile uint32_t *)0xe000ed88 |= 0xf << 20; /* CPACR: the floating-point unit */
    __asm__ volatile("dsb\nisb" ::: "memory");
    run();
}

__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {(void (*)(void))0x20400000,
                                                                                   reset, fault, fault};
#endif
