/* The slots of a chip that runs them in place. The build sets FIRST_SLOT, SECOND_SLOT and SLOTS_END. */
#pragma once

#include "node/boot/port.h"

#define TK_SLOT_ADDRESS(slot) ((slot) ? SECOND_SLOT : FIRST_SLOT)

static inline const tk_slots *tk_slots_in_place(void (*write)(void *, int, uint32_t, const void *, size_t),
                                                void (*erase)(void *, int, size_t))
{
    static tk_slots slots;
    slots = (tk_slots){NULL,
                       {(const uint8_t *)FIRST_SLOT, (const uint8_t *)SECOND_SLOT},
                       {FIRST_SLOT, SECOND_SLOT},
                       SECOND_SLOT - FIRST_SLOT,
                       SLOTS_END - FIRST_SLOT,
                       write,
                       erase};
    const tk_firmware_header *first = tk_slot_header(&slots, 0);
    bool takes_both = tk_slot_state_of(&slots, 0) != TK_SLOT_EMPTY && first->bytes > slots.slot_bytes;
    slots.running = (uintptr_t)write >= SECOND_SLOT && !takes_both;
    return &slots;
}
