/* The boot loader: it starts the firmware of one slot. Updates never replace it. */
#include "node/boards/cortex-m/cortex_m.h"
#include "node/boot/port.h"

void tk_crash(void)
{
    tk_restart();
}

int main(void)
{
    tk_port_prepare();
    const tk_slots *slots = tk_port_slots();
    int slot = tk_slots_choose(slots);
    if (slot < 0) /* only a debug probe can help */
        for (;;)
            __asm__ volatile("wfi");
    if (tk_slot_state_of(slots, slot) != TK_SLOT_PROVEN)
        tk_port_guard_trial();
    const uint32_t *vectors = (const uint32_t *)(slots->memory[slot] + TK_FIRMWARE_HEADER_BYTES);
    __asm__ volatile("msr msp, %0\n\tbx %1" : : "r"(vectors[0]), "r"(vectors[1]));
    __builtin_unreachable();
}
