#include "node/boot/slots.h"

#include "common/crc.h"

_Static_assert(sizeof(tk_firmware_header) == 72, "loaders in the field know this layout");

uint32_t tk_firmware_crc(const uint8_t *firmware, uint32_t bytes)
{
    return tk_crc32(firmware + TK_FIRMWARE_CHECKED_FROM, bytes - TK_FIRMWARE_CHECKED_FROM);
}

tk_slot_state tk_slot_state_of(const tk_slots *slots, int slot)
{
    const tk_firmware_header *header = tk_slot_header(slots, slot);
    if (header->magic != TK_FIRMWARE_MAGIC || header->address != slots->address[slot] ||
        header->bytes <= TK_FIRMWARE_HEADER_BYTES ||
        header->bytes > (slot == 0 ? slots->both_bytes : slots->slot_bytes))
        return TK_SLOT_EMPTY;
    if (header->rejected != TK_UNMARKED)
        return TK_SLOT_REJECTED;
    if (header->proven != TK_UNMARKED)
        return TK_SLOT_PROVEN;
    return header->tried != TK_UNMARKED ? TK_SLOT_ON_TRIAL : TK_SLOT_NEW;
}

bool tk_slot_is_whole(const tk_slots *slots, int slot)
{
    const tk_firmware_header *header = tk_slot_header(slots, slot);
    return tk_slot_state_of(slots, slot) != TK_SLOT_EMPTY &&
           tk_firmware_crc(slots->memory[slot], header->bytes) == header->crc;
}

bool tk_slot_mark(const tk_slots *slots, int slot, tk_slot_state state)
{
    static const uint8_t offsets[] = {[TK_SLOT_ON_TRIAL] = offsetof(tk_firmware_header, tried),
                                      [TK_SLOT_PROVEN] = offsetof(tk_firmware_header, proven),
                                      [TK_SLOT_REJECTED] = offsetof(tk_firmware_header, rejected)};
    uint32_t mark = 0;
    if (tk_slot_state_of(slots, slot) < state)
        slots->write(slots->context, slot, offsets[state], &mark, sizeof mark);
    return tk_slot_state_of(slots, slot) == state;
}

/* A start that cannot be marked would be tried for ever. */
static bool may_start(const tk_slots *slots, int slot)
{
    tk_slot_state state = tk_slot_state_of(slots, slot);
    if (state == TK_SLOT_NEW)
        return tk_slot_is_whole(slots, slot) && tk_slot_mark(slots, slot, TK_SLOT_ON_TRIAL);
    return state == TK_SLOT_PROVEN && tk_slot_is_whole(slots, slot);
}

int tk_slots_choose(const tk_slots *slots)
{
    int newer = tk_slot_header(slots, 1)->generation > tk_slot_header(slots, 0)->generation;
    const int order[TK_SLOTS] = {newer, !newer};
    for (int i = 0; i < TK_SLOTS; i++)
        if (may_start(slots, order[i]))
            return order[i];
    for (int i = 0; i < TK_SLOTS; i++) /* a firmware that was given up is better than none */
        if (tk_slot_is_whole(slots, order[i]))
            return order[i];
    return -1;
}
