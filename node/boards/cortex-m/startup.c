#include "node/boards/cortex-m/cortex_m.h"

#include <string.h>

/* From sections.ld. */
extern char tk_vectors[], tk_stack_top[], tk_data_start[], tk_data_bytes[], tk_data_image[], tk_bss_start[],
    tk_bss_bytes[];

int main(void);
void tk_reset(void);

void tk_reset(void)
{
    SCB_VTOR = (uintptr_t)tk_vectors;
    SCB_CPACR |= 0xfu << 20; /* the FPU */
    tk_barrier();
    memcpy(tk_data_start, tk_data_image, (size_t)tk_data_bytes);
    memset(tk_bss_start, 0, (size_t)tk_bss_bytes);
    main();
    tk_crash();
}

void tk_port_restart(void *context)
{
    (void)context;
    tk_restart();
}

/* The trace unit is left as it was, because it draws current. */
uint32_t tk_port_count_cycles(void *context, void (*work)(void *argument), void *argument)
{
    (void)context;
    enum { TRACE_ENABLE = 1 << 24 };
    uint32_t debugging = DEBUG_DEMCR;
    DEBUG_DEMCR = debugging | TRACE_ENABLE;
    DWT_LAR = 0xc5acce55; /* a Cortex-M7 keeps the unit locked */
    DWT_CTRL |= 1;
    uint32_t start = DWT_CYCCNT;
    work(argument);
    uint32_t cycles = DWT_CYCCNT - start;
    DEBUG_DEMCR = debugging;
    return cycles;
}

__attribute__((section(".vectors.core"), used)) static const struct {
    void *stack;
    tk_interrupt_handler handlers[14];
} core_vectors = {tk_stack_top, {tk_reset, tk_crash, tk_crash, tk_crash, tk_crash, tk_crash}};
