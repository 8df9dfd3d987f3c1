/* Runs a model's self-test on QEMU's mps2-an386, a Cortex-M4. The exit status is 0 if it passes. */
#ifdef __arm__
#include "../engine/bare_metal.h"
#include "model.h"

/* NOLINTBEGIN(bugprone-reserved-identifier): the stack protector's names */
__attribute__((used)) uintptr_t __stack_chk_guard = 0x5afe57ac;
__attribute__((used)) void __stack_chk_fail(void)
{
    fault();
}
/* NOLINTEND(bugprone-reserved-identifier) */

static bool run(void)
{
    return model_self_test();
}
#endif
