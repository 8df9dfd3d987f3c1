#include "sim/slots.h"

#include "node/boards/nrf52840/storage.h"
#include "sim/board.h"

#include <string.h>

struct tk_sim_slots {
    tk_slots slots;
    tk_area areas[TK_AREA_COUNT];
    uint8_t *bytes;
};

/* The same flash as the storage, so that one countdown cuts the power in either. */
static tk_flash_model view_of_slots(const tk_sim_chip *chip)
{
    tk_flash_model flash = chip->flash;
    flash.bytes = chip->slots->bytes;
    flash.areas = chip->slots->areas;
    return flash;
}

static void write_slot(void *context, int slot, uint32_t offset, const void *words, size_t bytes)
{
    tk_sim_chip *chip = context;
    tk_flash_model flash = view_of_slots(chip);
    uint64_t end_us = chip->sim->now_us;
    bool has_power = tk_flash_model_write(&flash, &end_us, flash.areas[slot].offset + offset, words, bytes);
    chip->flash.cut_countdown = flash.cut_countdown;
    tk_sim_end_flash_work(chip, end_us, has_power);
}

static void erase_slot(void *context, int slot, size_t bytes)
{
    tk_sim_chip *chip = context;
    for (uint32_t at = 0; at < bytes; at += TK_NRF52840_PAGE_BYTES) {
        tk_flash_model flash = view_of_slots(chip);
        uint64_t end_us = chip->sim->now_us;
        bool has_power =
            tk_flash_model_erase(&flash, &end_us, flash.areas[slot].offset + at, TK_NRF52840_PAGE_BYTES);
        chip->flash.cut_countdown = flash.cut_countdown;
        tk_sim_end_flash_work(chip, end_us, has_power);
    }
}

void tk_sim_flash_firmware(tk_sim_chip *chip, const void *firmware, uint32_t slot_bytes)
{
    const tk_firmware_header *header = firmware;
    struct tk_sim_slots *made = chip->slots = TK_NEW(chip->sim->pool, struct tk_sim_slots, 1);
    made->bytes =
        memset(tk_pool_alloc(chip->sim->pool, TK_SLOTS, slot_bytes), 0xff, TK_SLOTS * (size_t)slot_bytes);
    memcpy(made->bytes, firmware, header->bytes);
    for (uint32_t slot = 0; slot < TK_SLOTS; slot++)
        made->areas[slot] =
            (tk_area){slot * slot_bytes, TK_NRF52840_PAGE_BYTES, slot_bytes / TK_NRF52840_PAGE_BYTES};
    made->slots = (tk_slots){chip,
                             {made->bytes, made->bytes + slot_bytes},
                             {header->address, header->address + slot_bytes},
                             slot_bytes,
                             TK_SLOTS * slot_bytes,
                             write_slot,
                             erase_slot};
    chip->board.slots = &made->slots;
}

void tk_sim_boot(tk_sim_chip *chip)
{
    if (!chip->slots)
        return;
    int slot = tk_slots_choose(&chip->slots->slots);
    if (slot < 0)
        tk_bench_violate(&chip->sim->bench, chip->sim->now_us, "neither slot holds a whole firmware");
    else
        chip->slots->slots.running = slot;
}
