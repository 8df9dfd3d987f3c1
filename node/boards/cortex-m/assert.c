/* The C library's own would print, and so bring a heap. The node restarts, and its next status says why. */
#include "node/boards/cortex-m/cortex_m.h"

#include <assert.h>

void __assert_func(const char *file, int line, const char *function, const char *condition) // NOLINT
{
    (void)file, (void)line, (void)function, (void)condition;
    for (;;)
        tk_crash();
}
