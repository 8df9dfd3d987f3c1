#include "node/boards/cortex-m/cortex_m.h"

#include <string.h>

/* From sections.ld. */
extern char tk_stack_top[], tk_data_start[], tk_data_bytes[], tk_data_image[], tk_bss_start[], tk_bss_bytes[];

int main(void);
void tk_reset(void);

void tk_reset(void)
{
    SCB_CPACR |= 0xfu << 20; /* the FPU */
    tk_barrier();
    memcpy(tk_data_start, tk_data_image, (size_t)tk_data_bytes);
    memset(tk_bss_start, 0, (size_t)tk_bss_bytes);
    main();
    tk_crash();
}

__attribute__((section(".vectors.core"), used)) static const struct {
    void *stack;
    tk_interrupt_handler handlers[14];
} core_vectors = {tk_stack_top, {tk_reset, tk_crash, tk_crash, tk_crash, tk_crash, tk_crash}};
