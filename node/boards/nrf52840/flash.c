/* The storage and the slots. The processor stalls while the flash is at work. */
#include "node/boards/cortex-m/slot_layout.h"
#include "node/boards/nrf52840/parts.h"
#include "node/boards/nrf52840/storage.h"

_Static_assert(SLOTS_END <= TK_NRF52840_STORAGE_START, "no image may reach the storage");

static void set_mode(uint32_t mode)
{
    tk_await_bits(&REG(NVMC, READY), 1);
    REG(NVMC, CONFIG) = mode;
    tk_barrier();
}

void tk_nrf_flash_write(uint32_t address, const void *words, size_t bytes)
{
    set_mode(NVMC_CONFIG_WEN_WEN);
    for (size_t at = 0; at < bytes; at += 4) {
        uint32_t word;
        __builtin_memcpy(&word, (const uint8_t *)words + at, sizeof word);
        REGISTER(address + at) = word;
        tk_await_bits(&REG(NVMC, READY), 1);
    }
    set_mode(NVMC_CONFIG_WEN_REN);
}

static void erase(uint32_t address, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += TK_NRF52840_PAGE_BYTES) {
        set_mode(NVMC_CONFIG_WEN_EEN);
        REG(NVMC, ERASEPAGE) = address + at;
    }
    set_mode(NVMC_CONFIG_WEN_REN);
}

static void write_storage(void *context, uint32_t offset, const void *words, size_t bytes)
{
    (void)context;
    tk_nrf_flash_write(TK_NRF52840_STORAGE_START + offset, words, bytes);
}

static void erase_storage(void *context, uint32_t offset, size_t bytes)
{
    (void)context;
    erase(TK_NRF52840_STORAGE_START + offset, bytes);
}

static void write_slot(void *context, int slot, uint32_t offset, const void *words, size_t bytes)
{
    (void)context;
    tk_nrf_flash_write(TK_SLOT_ADDRESS(slot) + offset, words, bytes);
}

static void erase_slot(void *context, int slot, size_t bytes)
{
    (void)context;
    erase(TK_SLOT_ADDRESS(slot), bytes);
}

const tk_slots *tk_port_slots(void)
{
    return tk_slots_in_place(write_slot, erase_slot);
}

void tk_nrf_flash_start(tk_board *board)
{
    board->flash = (const uint8_t *)TK_NRF52840_STORAGE_START;
    board->flash_write = write_storage;
    board->flash_erase = erase_storage;
    board->slots = tk_port_slots();
}
