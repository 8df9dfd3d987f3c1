/* The storage and the slots. Offsets count from the start of flash. */
#include "node/boards/cortex-m/slot_layout.h"
#include "node/boards/stm32f767/parts.h"
#include "node/boards/stm32f767/storage.h"

/* An erasure takes seconds, but the processor stalls through most of it. */
static void await_flash(void)
{
    tk_barrier();
    for (int polls = 0; polls < CORE_HZ && REG(FLASH, SR) & BIT(FLASH_SR_BSY); polls++)
        continue;
}

static void begin_flash(uint32_t job)
{
    enum { WORD_WIDE = 2 };
    REG(FLASH, KEYR) = 0x45670123;
    REG(FLASH, KEYR) = 0xcdef89ab;
    REG(FLASH, SR) = REG(FLASH, SR); /* clears old errors */
    REG(FLASH, CR) = WORD_WIDE << FLASH_CR_PSIZE_BIT | job;
    tk_barrier();
}

static void end_flash(uint32_t offset, size_t bytes)
{
    REG(FLASH, CR) = BIT(FLASH_CR_LOCK);
    for (uint32_t at = offset / CACHE_LINE * CACHE_LINE; at < offset + bytes; at += CACHE_LINE)
        SCB_DCIMVAC = TK_STM32F767_FLASH_START + at;
    tk_barrier();
}

static void flash_write(void *context, uint32_t offset, const void *words, size_t bytes)
{
    (void)context;
    begin_flash(BIT(FLASH_CR_PG));
    for (size_t at = 0; at < bytes; at += 4) {
        uint32_t word;
        __builtin_memcpy(&word, (const uint8_t *)words + at, sizeof word);
        REGISTER(TK_STM32F767_FLASH_START + offset + at) = word;
        await_flash();
    }
    end_flash(offset, bytes);
}

/* Each block is one sector: 0 to 3 have 32 KiB, 4 has 128, and the rest 256. */
static void flash_erase(void *context, uint32_t offset, size_t bytes)
{
    (void)context;
    uint32_t sector = offset < 0x20000 ? offset / 0x8000 : 4 + offset / 0x40000;
    begin_flash(BIT(FLASH_CR_SER) | sector << FLASH_CR_SNB_BIT);
    REG(FLASH, CR) |= BIT(FLASH_CR_STRT);
    await_flash();
    end_flash(offset, bytes);
}

static void write_slot(void *context, int slot, uint32_t offset, const void *words, size_t bytes)
{
    flash_write(context, TK_SLOT_ADDRESS(slot) - TK_STM32F767_FLASH_START + offset, words, bytes);
}

static void erase_slot(void *context, int slot, size_t bytes)
{
    uint32_t start = TK_SLOT_ADDRESS(slot) - TK_STM32F767_FLASH_START;
    for (uint32_t offset = start, size; offset < start + bytes; offset += size) {
        size = offset < 0x40000 ? 0x20000 : 0x40000;
        flash_erase(context, offset, size);
    }
}

const tk_slots *tk_port_slots(void)
{
    return tk_slots_in_place(write_slot, erase_slot);
}

void tk_stm_flash_start(tk_board *board)
{
    board->flash = (const uint8_t *)TK_STM32F767_FLASH_START;
    board->flash_write = flash_write;
    board->flash_erase = flash_erase;
    board->slots = tk_port_slots();
}
